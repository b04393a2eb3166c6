//! What the Plugins page says about the plugin.

use dsh_core::{Health, Words};

use crate::catalog::Catalog;
use crate::qmd::{Endpoint, INSTALL_QMD, Progress, START_QMD};
use crate::settings::Off;

pub fn while_off(off: Off) -> Health {
    match off {
        Off::NoCollections => Health::off(
            Words::new("It has no notes to search.", "还没有可搜索的笔记。"),
            Words::new("Run `dsh-qmd-autosearch setup FOLDER`.", "运行 `dsh-qmd-autosearch setup 文件夹`。"),
        ),
        Off::WrongUrl => Health::faulty(
            Words::new("`qmdUrl` is not an address.", "`qmdUrl` 不是有效的地址。"),
            Words::new(
                "Write one such as http://localhost:8181/mcp, or remove it.",
                "请写成 http://localhost:8181/mcp 这样的地址，或删除该项。",
            ),
        ),
    }
}

/// The cause is left to the ledger, since its words vary from one try to the next.
pub fn while_down(endpoint: &Endpoint) -> Health {
    match endpoint {
        Endpoint::Url(_) => Health::faulty(
            Words::new(format!("QMD does not answer at {endpoint}."), format!("QMD（{endpoint}）没有响应。")),
            Words::new(
                format!("To mend it, {START_QMD}."),
                "用 `qmd mcp --http --port <端口>` 启动它，或删除 `qmdUrl`，让插件自己运行 QMD。",
            ),
        ),
        Endpoint::Program(_) => Health::faulty(
            Words::new("QMD is missing, or does not run.", "找不到 QMD，或它无法运行。"),
            Words::new(
                format!("If it is missing, {INSTALL_QMD}. `dsh-qmd-autosearch doctor` shows the cause."),
                "如果尚未安装，请运行 `npm install -g @tobilu/qmd`，或把 `qmdCommand` 设为它的路径。`dsh-qmd-autosearch doctor` 会显示原因。",
            ),
        ),
    }
}

/// The cause is left to the ledger here too.
pub fn while_indexing_fails(embedding: Option<Progress>) -> Health {
    Health::faulty(
        with_progress(Words::new("QMD fails to index some notes.", "QMD 无法为部分笔记建立索引。"), embedding),
        Words::new(
            "`dsh-qmd-autosearch setup FOLDER` shows the cause.",
            "`dsh-qmd-autosearch setup 文件夹` 会显示原因。",
        ),
    )
}

/// `catalog` is `None` before QMD's first answer.
pub fn while_up(catalog: Option<&Catalog>, embedding: Option<Progress>) -> Health {
    let Some(catalog) = catalog else {
        return Health::working(Words::new("It is looking for QMD.", "正在连接 QMD。"));
    };
    if let Some(problem) = catalog.grave_problem() {
        return Health::faulty(Words::new(&problem.what, &problem.what), Words::new(&problem.fix, &problem.fix));
    }
    let names: Vec<_> = catalog.collections.iter().map(|collection| collection.name.as_str()).collect();
    let says = Words::new(format!("It searches {}.", names.join(", ")), format!("搜索范围：{}。", names.join("、")));
    Health::working(with_progress(says, embedding))
}

fn with_progress(mut says: Words, embedding: Option<Progress>) -> Words {
    if let Some(Progress { done, total }) = embedding {
        says.en += &format!(" So far {done} of {total} notes are found by meaning, and the rest by keyword.");
        says.zh += &format!("{total} 篇笔记中已有 {done} 篇可按语义检索，其余暂时只能按关键词检索。");
    }
    says
}

#[cfg(test)]
mod tests {
    use dsh_core::State;

    use super::*;
    use crate::catalog::{Collection, Problem};

    #[test]
    fn a_fault_is_what_the_user_has_to_mend_and_shows_no_secret() {
        assert_eq!(while_off(Off::NoCollections).state, State::Off);
        for url in ["https://me:hunter2@kb/hunter2?hunter2#hunter2", "http://hunter2:12/34@kb"] {
            let down = while_down(&Endpoint::Url(url.parse().unwrap()));
            assert!(down.state == State::Faulty && !format!("{down:?}").contains("hunter2"), "{down:?}");
        }

        let mut catalog = Catalog { collections: vec![Collection::listed("notes", None)], ..Catalog::default() };
        catalog.problems.push(Problem { what: "slow".into(), fix: String::new(), is_grave: false });
        assert_eq!(while_up(Some(&catalog), None).says.en, "It searches notes.");
        assert!(while_up(Some(&catalog), Some(Progress { done: 358, total: 450 })).says.en.contains("358 of 450"));
        catalog.problems[0].is_grave = true;
        assert_eq!(while_up(Some(&catalog), None).state, State::Faulty);
    }
}

//! What the Plugins page says about the plugin.

use dsh_core::{Health, Words, address, cli, words};

use crate::catalog::Catalog;
use crate::qmd::{Endpoint, Progress};
use crate::settings::Off;
use crate::wording::{qmd_is_down, sentence, set_up_a_folder};

pub fn while_off(off: Off) -> Health {
    match off {
        Off::NoCollections => Health::off(
            words!("It has no notes to search.", "还没有可搜索的笔记。"),
            sentence(set_up_a_folder()).then(words!(
                "Or name QMD's collections under “Collections”.",
                "也可以在“集合”中填写 QMD 已有的集合。"
            )),
        ),
        Off::WrongUrl => Health::faulty(
            words!("`qmdUrl` is not an address.", "`qmdUrl` 不是有效的地址。"),
            words!(
                "In the profile's cordis.patch.yml, write one such as http://localhost:8181/mcp, or remove it.",
                "请在配置文件 cordis.patch.yml 中写成 http://localhost:8181/mcp 这样的地址，或删除该项。",
            ),
        ),
    }
}

/// The cause is left to the ledger, since its words vary from one try to the next.
pub fn while_down(endpoint: &Endpoint) -> Health {
    match endpoint {
        Endpoint::Url(url) => {
            // Of an address that may not be shown, what parses as the port may be part of a password.
            let shown_port = address::server(url.as_str()).and(url.port_or_known_default());
            let port = shown_port.map(|port| format!(" --port {port}")).unwrap_or_default();
            Health::faulty(
                qmd_is_down(endpoint),
                words!(
                    "Start it with `qmd mcp --http{port}`, or remove `qmdUrl` from the profile's cordis.patch.yml to have the plugin run QMD.",
                    "请用 `qmd mcp --http{port}` 启动它，或从配置文件 cordis.patch.yml 中删除 `qmdUrl`，让插件自己运行 QMD。",
                ),
            )
        }
        Endpoint::Program(_) => Health::faulty(
            qmd_is_down(endpoint),
            words!(
                "If it is missing, run `npm install -g @tobilu/qmd`, or set `qmdCommand` to its path in the profile's cordis.patch.yml.",
                "如果尚未安装，请运行 `npm install -g @tobilu/qmd`，或在配置文件 cordis.patch.yml 中把 `qmdCommand` 设为它的路径。",
            )
            .then(ask_doctor()),
        ),
    }
}

/// The cause is left to the ledger here too.
pub fn while_indexing_fails(embedding: Option<Progress>) -> Health {
    let says = words!("QMD fails to index some notes.", "QMD 无法为部分笔记建立索引。");
    Health::faulty(with_progress(says, embedding), ask_doctor())
}

/// `catalog` is `None` before QMD's first answer. `emptied` are the collections whose folder has no notes.
pub fn while_up(catalog: Option<&Catalog>, emptied: &[String], embedding: Option<Progress>) -> Health {
    let Some(catalog) = catalog else {
        return Health::working(words!("It is looking for QMD.", "正在连接 QMD。"));
    };
    if let Some(problem) = catalog.grave_problem() {
        return Health::faulty(sentence(problem.what.clone()), sentence(problem.fix.clone()));
    }
    if let Some(name) = emptied.first() {
        return Health::faulty(
            words!("The folder of the collection `{name}` has no notes.", "集合 `{name}` 的文件夹里没有笔记。"),
            words!(
                "Add notes to it or bring them back, or take it out of “Collections”.",
                "请添加或恢复笔记，或把它从“集合”中去掉。"
            ),
        );
    }
    let names: Vec<_> = catalog.collections.iter().map(|collection| collection.name.as_str()).collect();
    let says = Words::new(format!("It searches {}.", names.join(", ")), format!("搜索范围：{}。", names.join("、")));
    Health::working(with_progress(says, embedding))
}

/// For "Lately".
pub fn gave_notes(count: usize) -> Words {
    words!("Pointed the model to {count} of your notes.", "向模型提供了 {count} 篇笔记。")
}

fn ask_doctor() -> Words {
    let doctor = cli::command("doctor");
    words!("To see the cause, run `{doctor}`.", "请运行 `{doctor}` 查看原因。")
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
        catalog.problems.push(Problem { what: words!("slow", "慢"), fix: Words::default(), is_grave: false });
        assert_eq!(while_up(Some(&catalog), &[], None).says.en, "It searches notes.");
        assert_eq!(while_up(Some(&catalog), &["notes".into()], None).state, State::Faulty);
        assert!(while_up(Some(&catalog), &[], Some(Progress { done: 358, total: 450 })).says.en.contains("358 of 450"));
        catalog.problems[0].is_grave = true;
        assert_eq!(while_up(Some(&catalog), &[], None).says.zh, "慢。");
    }
}

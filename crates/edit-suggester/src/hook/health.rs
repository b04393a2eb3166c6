//! The plugin's state, for the Plugins page and `doctor`.

use dsh_core::{Health, Words, cli, words};

use crate::config::Settings;

/// `pack_fault` is what is wrong with a pack that has been asked, if anything.
pub fn health(settings: &Settings, pack_fault: Option<&Words>) -> Health {
    if !settings.enabled {
        let setup = cli::command("setup");
        return Health::off(
            words!("It is switched off, as it ships.", "插件处于关闭状态（安装后默认如此）。"),
            words!(
                "Switch on “Suggest companion files” and “Check each turn's changes” in its settings, or run `{setup}`.",
                "请在它的设置中开启“提示关联文件”和“检查每一轮的改动”，或运行 `{setup}`。",
            ),
        );
    }
    if let Some(fault) = pack_fault {
        return Health::faulty(
            of_pack(fault),
            words!("Mend the pack. It applies when you save it.", "请修正规则包，保存后即生效。"),
        );
    }
    Health::working(if settings.infer {
        Words::new(
            "It checks what each turn leaves behind, and follows packs.",
            "它会检查每一轮遗漏的内容，并遵循规则包。",
        )
    } else {
        Words::new(
            "It follows packs. Without “Check each turn's changes”, a repository that has none gets no notes.",
            "它只遵循规则包。未开启“检查每一轮的改动”时，没有规则包的仓库不会有提示。",
        )
    })
}

pub fn of_pack(Words { en, zh }: &Words) -> Words {
    words!("A pack has a fault: {en}", "规则包有错误：{zh}")
}

/// For "Lately": a note has named `files` files, because of a change to `cause`.
pub fn noted(files: usize, cause: &str) -> Words {
    let counted = if files == 1 { "1 file".to_owned() } else { format!("{files} files") };
    words!(
        "Pointed the model to {counted}, after a change to `{cause}`.",
        "`{cause}` 改动后，提醒模型查看 {files} 个文件。"
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use dsh_core::{Home, State};

    use super::*;
    use crate::advisor::Advisor;

    #[test]
    fn a_broken_pack_is_a_fault_until_it_is_mended() {
        let folder = tempfile::tempdir().unwrap();
        let advisor = Advisor::new(&Home::at(folder.path().join("home")));
        let state = |settings: &Settings| health(settings, advisor.fault().as_ref()).state;
        let pack = folder.path().join(".dsh/pack.yml");
        fs::create_dir(folder.path().join(".dsh")).unwrap();
        fs::write(&pack, "families: [").unwrap();
        advisor.prepare(folder.path());
        assert_eq!(state(&Settings::default()), State::Faulty);
        assert_eq!(state(&Settings { enabled: false, ..Settings::default() }), State::Off);
        fs::write(&pack, "families: {}").unwrap();
        advisor.check_again();
        assert_eq!(state(&Settings::default()), State::Working);
    }
}

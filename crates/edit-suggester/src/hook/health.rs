//! The plugin's state, for the Plugins page and `doctor`.

use dsh_core::{Health, Words};

use crate::config::Settings;

/// `pack_fault` is what is wrong with a pack that has been asked, if anything.
pub fn health(settings: &Settings, pack_fault: Option<&str>) -> Health {
    if !settings.enabled {
        return Health::off(
            Words::new("It is switched off, as it ships.", "插件处于关闭状态（安装后默认如此）。"),
            Words::new("Set `enabled: true` and `infer: true`.", "设置 `enabled: true` 和 `infer: true`。"),
        );
    }
    if let Some(fault) = pack_fault {
        return Health::faulty(
            Words::new(format!("A pack has a fault: {fault}"), format!("规则包有错误：{fault}")),
            Words::new("Mend the pack. It applies when you save it.", "请修正规则包，保存后即生效。"),
        );
    }
    Health::working(if settings.infer {
        Words::new(
            "It checks what each turn leaves behind, and follows packs.",
            "它会检查每一轮遗漏的内容，并遵循规则包。",
        )
    } else {
        Words::new(
            "It follows packs. Without `infer`, a repository that has none gets no notes.",
            "它只遵循规则包。未开启 `infer` 时，没有规则包的仓库不会有提示。",
        )
    })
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
        let state = |settings: &Settings| health(settings, advisor.fault().as_deref()).state;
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

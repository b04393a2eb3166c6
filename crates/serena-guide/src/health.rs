//! The plugin's state in a sentence, for the Plugins page and `doctor`.

use std::path::{Path, PathBuf};

use dsh_core::{Health, Words, cli, words};

use crate::languages::Languages;

#[derive(Default)]
pub(crate) struct Condition {
    /// The `command`, if it is not found.
    pub missing: Option<String>,
    /// The workspaces in which Serena does not start.
    pub failing: Vec<PathBuf>,
    pub running: usize,
    pub reports_errors: bool,
    /// For each workspace, the languages whose last edit could not be checked for errors.
    pub unchecked: Vec<(PathBuf, Languages)>,
}

impl Condition {
    pub fn health(&self) -> Health {
        if let Some(command) = &self.missing {
            return Health::faulty(
                words!(
                    "The program `{command}` is not found, so there are no symbol tools, and new errors are not checked.",
                    "找不到程序 `{command}`，因此没有符号工具，也不会检查新错误。",
                ),
                words!(
                    "Run `uv tool install serena-agent`, or set `command` to its path in the profile's cordis.patch.yml.",
                    "请运行 `uv tool install serena-agent`，或在配置文件 cordis.patch.yml 中把 `command` 设为它的路径。",
                ),
            );
        }
        if let Some(root) = self.failing.first() {
            let doctor = cli::command_in(root, "doctor");
            return Health::faulty(
                self.with_errors(does_not_start(root)),
                words!("To see why, run `{doctor}`.", "请运行 `{doctor}` 查看原因。"),
            );
        }
        Health::working(self.with_errors(match self.running {
            0 => words!("Serena starts with the next prompt in a project.", "Serena 将在项目中下一次提问时启动。"),
            1 => words!("Serena runs in one project.", "Serena 正在 1 个项目中运行。"),
            count => words!("Serena runs in {count} projects.", "Serena 正在 {count} 个项目中运行。"),
        }))
    }

    /// People take silence about errors for a clean bill.
    fn with_errors(&self, says: Words) -> Words {
        if !self.reports_errors {
            return says.then(words!(
                "New errors are not checked, since “Tell the model its new errors” is off.",
                "“把新错误告诉模型”未开启，因此不检查新错误。",
            ));
        }
        self.unchecked.iter().fold(says, |says, (root, languages)| {
            let root = root.display();
            let languages = languages.names();
            says.then(words!(
                "New errors in {languages} are not being checked in {root}: at the last edit, no language server for it worked there.",
                "{root} 中 {languages} 的新错误没有得到检查：上次修改时，那里没有可用的语言服务器。",
            ))
        })
    }
}

pub(crate) fn does_not_start(root: &Path) -> Words {
    let root = root.display();
    words!("Serena does not start in {root}.", "Serena 无法在 {root} 中启动。")
}

pub(crate) fn told_errors(count: usize) -> Words {
    let errors = if count == 1 { "error" } else { "errors" };
    words!("Told the model of {count} new {errors}.", "已把 {count} 个新错误告诉模型。")
}

#[cfg(test)]
mod tests {
    use dsh_core::State;

    use super::*;

    #[test]
    fn it_says_when_errors_are_not_checked() {
        let unchecked = vec![("/srv/shop".into(), Languages::of_ending("go"))];
        let mut condition = Condition { reports_errors: true, unchecked, ..Condition::default() };
        assert!(condition.health().says.en.contains("are not being checked in /srv/shop"));
        condition.reports_errors = false;
        assert!(condition.health().says.zh.ends_with("因此不检查新错误。"));
    }

    #[test]
    fn a_fault_comes_before_what_works() {
        let mut condition = Condition { running: 2, reports_errors: true, ..Condition::default() };
        assert_eq!(condition.health().says.en, "Serena runs in 2 projects.");
        condition.failing.push("/srv/shop".into());
        assert!(condition.health().state == State::Faulty && condition.health().says.zh.contains("/srv/shop"));
        condition.missing = Some("serina".into());
        assert!(condition.health().says.en.contains("`serina` is not found"));
    }
}

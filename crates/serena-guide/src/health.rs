//! The plugin's state in a sentence, for the Plugins page and `doctor`.

use std::path::PathBuf;

use dsh_core::{Health, Words};

#[derive(Default)]
pub(crate) struct Condition {
    /// The `command`, if it is not found.
    pub missing: Option<String>,
    /// The workspaces in which Serena does not start.
    pub failing: Vec<PathBuf>,
    pub running: usize,
}

impl Condition {
    pub fn health(&self) -> Health {
        if let Some(command) = &self.missing {
            return Health::faulty(
                Words::new(format!("The program `{command}` is not found."), format!("找不到程序 `{command}`。")),
                Words::new(
                    "Run `uv tool install serena-agent`, or set `command` to its path.",
                    "请运行 `uv tool install serena-agent`，或把 `command` 设为它的路径。",
                ),
            );
        }
        if let Some(root) = self.failing.first().map(|root| root.display()) {
            return Health::faulty(
                Words::new(format!("Serena does not start in {root}."), format!("Serena 无法在 {root} 中启动。")),
                Words::new(
                    "Run `dsh-serena-guide doctor` in that folder to see why.",
                    "请在该目录中运行 `dsh-serena-guide doctor` 查看原因。",
                ),
            );
        }
        Health::working(match self.running {
            0 => Words::new("Serena starts with the next prompt in a project.", "Serena 将在项目中下一次提问时启动。"),
            1 => Words::new("Serena runs in one project.", "Serena 正在 1 个项目中运行。"),
            count => {
                Words::new(format!("Serena runs in {count} projects."), format!("Serena 正在 {count} 个项目中运行。"))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use dsh_core::State;

    use super::*;

    #[test]
    fn a_fault_comes_before_what_works() {
        let mut condition = Condition { running: 2, ..Condition::default() };
        assert_eq!(condition.health().says.en, "Serena runs in 2 projects.");
        condition.failing.push("/srv/shop".into());
        assert!(condition.health().state == State::Faulty && condition.health().says.zh.contains("/srv/shop"));
        condition.missing = Some("serina".into());
        assert!(condition.health().says.en.contains("`serina` is not found"));
    }
}

//! The plugin's settings.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use dsh_core::{Config, paths, words};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The context that is ours, unless the user has made one of that name.
pub(crate) const DEFAULT_CONTEXT: &str = "dsh";
const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// The row's `config`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Tools are called `mcp__<serverName>__<tool>`.
    #[serde(deserialize_with = "trimmed")]
    pub(crate) server_name: String,
    /// The Serena program: a name to look for, or a path.
    #[serde(deserialize_with = "trimmed")]
    pub(crate) command: String,
    /// A Serena context, by name or path. `dsh` is the plugin's own, unless you have made one of that name.
    #[serde(deserialize_with = "trimmed")]
    pub(crate) context: String,
    /// Extra environment variables for Serena.
    pub(crate) env: BTreeMap<String, Value>,
    /// How long one call may take, from when it is sent to Serena.
    #[schemars(range(min = 1, max = DAY_MS))]
    pub(crate) tool_call_timeout_ms: u64,
    /// How long a workspace's first request waits for Serena.
    #[schemars(range(max = DAY_MS))]
    pub(crate) startup_timeout_ms: u64,
    /// Fail the turn when Serena does not start, rather than go on with the built-in tools.
    pub(crate) fail_on_startup_error: bool,
    /// Tell the model the errors that its edits have caused.
    pub(crate) report_errors: bool,
    /// How long a request waits for those errors. Later ones come with a later request.
    #[schemars(range(max = DAY_MS))]
    pub(crate) error_wait_ms: u64,
    /// Give the model one more step if its turn is about to end with such errors. It costs a model call.
    pub(crate) final_check: bool,
    /// After a run of built-in searches and reads of code, answer a search for a symbol from Serena instead.
    pub(crate) guard: bool,
    /// From which search or read in a row a search may be denied. From 2, so that a denied call can be repeated.
    #[schemars(range(min = 2))]
    pub(crate) guard_threshold: u32,
    /// How long the guard rests after a denial.
    #[schemars(range(max = DAY_MS))]
    pub(crate) guard_cooldown_ms: u64,
    /// How long a search waits for Serena's answer, before it runs after all.
    #[schemars(range(max = DAY_MS))]
    pub(crate) guard_wait_ms: u64,
    /// How long an unused Serena keeps running.
    #[schemars(range(min = 1, max = DAY_MS))]
    pub(crate) idle_timeout_ms: u64,
    /// How long the plugin's own language server keeps running unused.
    #[schemars(range(min = 1, max = DAY_MS))]
    pub(crate) language_server_idle_ms: u64,
    /// How many Serenas may run at once. The one unused for longest makes room.
    #[schemars(range(min = 1, max = 64))]
    pub(crate) max_servers: usize,
    /// Leave the dashboard, its browser tab and the log window to Serena's own configuration.
    pub(crate) dashboard: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            server_name: "serena".into(),
            command: "serena".into(),
            context: DEFAULT_CONTEXT.into(),
            env: BTreeMap::new(),
            tool_call_timeout_ms: 60_000,
            startup_timeout_ms: 15_000,
            fail_on_startup_error: false,
            report_errors: true,
            error_wait_ms: 5000,
            final_check: false,
            guard: true,
            guard_threshold: 3,
            guard_cooldown_ms: 120_000,
            guard_wait_ms: 3000,
            idle_timeout_ms: 900_000,
            language_server_idle_ms: 180_000,
            max_servers: 4,
            dashboard: false,
        }
    }
}

impl Config for Settings {
    fn check(&self) -> Result<()> {
        let name = &self.server_name;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let is_name = is_plain && (1..=32).contains(&name.len());
        ensure!(is_name, words!("use 1 to 32 letters, digits, `_` or `-`", "请使用 1 到 32 个字母、数字、`_` 或 `-`"));
        ensure!(!self.command.is_empty() && !self.context.is_empty(), words!("it is empty", "不能为空"));
        for (name, value) in &self.env {
            let is_name = !name.is_empty() && !name.contains('=');
            ensure!(is_name, words!("a variable's name cannot be empty or hold `=`", "变量名不能为空，也不能含有 `=`"));
            ensure!(
                !value.is_array() && !value.is_object(),
                words!("`{name}` needs a single value", "`{name}` 只能有一个值")
            );
        }
        Ok(())
    }
}

impl Settings {
    pub(crate) fn call_timeout(&self) -> Duration {
        Duration::from_millis(self.tool_call_timeout_ms)
    }

    pub(crate) fn startup_timeout(&self) -> Duration {
        Duration::from_millis(self.startup_timeout_ms)
    }

    /// `env` as text, since YAML reads an unquoted `false` or `8` as something else. `~/` is expanded, as in a shell.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        self.env.iter().map(|(name, value)| match value {
            Value::String(path) if path.starts_with("~/") => {
                (name.as_str(), paths::expand_home(path).display().to_string())
            }
            Value::String(text) => (name.as_str(), text.clone()),
            Value::Null => (name.as_str(), String::new()),
            other => (name.as_str(), other.to_string()),
        })
    }

    /// Whether Serenas started under the other settings may keep running.
    pub(crate) fn starts_like(&self, other: &Self) -> bool {
        (&self.command, &self.context, &self.env, self.dashboard, self.max_servers)
            == (&other.command, &other.context, &other.env, other.dashboard, other.max_servers)
    }
}

fn trimmed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(String::deserialize(deserializer)?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_that_cannot_work_are_refused() {
        Settings::default().check().unwrap();
        for written in [
            json!({"serverName": "my serena"}),
            json!({"serverName": "s".repeat(33)}),
            json!({"command": " "}),
            json!({"env": {"A=B": "c"}}),
            json!({"env": {"A": ["b"]}}),
            json!({"toolCallTimeoutMs": 0}),
            json!({"startupTimeoutMs": u64::MAX}),
            json!({"guardThreshold": 1}),
            json!({"maxServers": 0}),
        ] {
            assert_eq!(dsh_core::wrong_settings::<Settings>(&written).len(), 1, "{written}");
        }
    }

    #[test]
    fn stray_spaces_and_a_tilde_mean_what_they_do_in_a_shell() {
        let written =
            json!({"serverName": "lsp ", "command": " my serena ", "context": "ide\n", "env": {"A": "~/配 置"}});
        let settings = Settings::deserialize(written).unwrap();
        assert_eq!([&settings.server_name, &settings.command, &settings.context], ["lsp", "my serena", "ide"]);
        assert_eq!(settings.variables().next().unwrap().1, std::env::home_dir().unwrap().join("配 置"));
    }

    #[test]
    fn variables_need_no_quotes() {
        let settings = Settings::deserialize(json!({"env": {"A": false, "B": 8, "C": "x y", "D": null}})).unwrap();
        assert_eq!(settings.variables().map(|(_, value)| value).collect::<Vec<_>>(), ["false", "8", "x y", ""]);
    }
}

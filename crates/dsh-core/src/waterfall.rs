//! What a hook sees and may answer, and the one place where hooks fail open.

use std::future::Future;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::wire::ToAdapter;
use crate::{Agent, Ledger, shell};

/// What every hook may take, on top of the wait that its plugin has stated.
pub(crate) const HOOK_DEADLINE: Duration = Duration::from_secs(1);

/// A call of a tool.
#[derive(Clone)]
pub struct ToolCall {
    /// The caller.
    pub agent: Agent,
    /// The host's id for the call, the same before and after it.
    pub id: String,
    /// The tool.
    pub name: String,
    /// As the model sent them, unchecked: a string if its JSON was broken. In hooks a string over 1 MiB
    /// has lost its middle.
    pub arguments: Value,
    /// Whether a program in `run_code` made the call, rather than the model.
    pub nested: bool,
}

impl ToolCall {
    /// The argument of that name, if it is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_str()
    }

    /// The searches and reads of a `bash` or `pwsh` call. None for any other tool.
    pub fn shell_accesses(&self) -> Vec<shell::Access> {
        match (self.name.as_str(), self.text("command")) {
            ("bash", Some(line)) => shell::accesses(line),
            ("pwsh", Some(line)) => shell::powershell_accesses(line),
            _ => Vec::new(),
        }
    }

    /// For a call of the plugin's own tool, before it returns: says that it has shown or changed these files. If the
    /// call succeeds, the host gives the model the `AGENTS.md` of their folders, as it does after a `read`.
    pub fn visited(&self, paths: Vec<PathBuf>) {
        self.agent.host().notify(&ToAdapter::Visited {
            agent: self.agent.id().to_owned(),
            call: self.id.clone(),
            paths,
        });
    }

    /// All the arguments, or an error that the model can act on.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        anyhow::ensure!(self.arguments.is_object(), "{}: the arguments must be one JSON object", self.name);
        T::deserialize(&self.arguments).map_err(|error| anyhow::anyhow!("{}: {error}", self.name))
    }
}

/// A model request that is about to be made.
pub struct Step {
    /// Whether it is the first of its turn.
    pub first: bool,
    /// The last message that enters with it from the user: what the person typed, or a subagent's task.
    pub typed: Option<String>,
}

/// The answer of [`Plugin::before_tool`](crate::Plugin::before_tool).
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// Leaves the decision as it is.
    #[default]
    Allow,
    /// The tool does not run, and the model reads `Error: <reason>`.
    Deny(String),
}

/// The answer of [`Plugin::prepare`](crate::Plugin::prepare).
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Readiness {
    /// The turn goes on.
    #[default]
    Proceed,
    /// The turn fails with this reason. Only for a user who has asked for that in a setting.
    Refuse(String),
}

/// Runs a hook. An error, a panic or a missed deadline is a ledger line, and the answer that changes nothing.
pub(crate) async fn fail_open<T: Default + Send + 'static>(
    ledger: &Ledger,
    name: &str,
    deadline: Duration,
    hook: impl Future<Output = Result<T>> + Send + 'static,
) -> T {
    match tokio::time::timeout(deadline, AbortOnDropHandle::new(tokio::spawn(hook))).await {
        Ok(Ok(Ok(answer))) => return answer,
        Ok(Ok(Err(error))) => ledger.fault(format_args!("{name} failed: {error:#}")),
        Ok(Err(_panic)) => ledger.fault(format_args!("{name} panicked, and was skipped")),
        Err(_) => ledger.fault(format_args!("{name} took over {} ms, and was skipped", deadline.as_millis())),
    }
    T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn verdict_and_faults(hook: impl Future<Output = Result<Verdict>> + Send + 'static) -> (Verdict, String) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("ledger");
        let ledger = Ledger::at(Some(file.clone()));
        let verdict = fail_open(&ledger, "hook", Duration::from_secs(60), hook).await;
        ledger.flush();
        (verdict, std::fs::read_to_string(file).unwrap_or_default())
    }

    #[tokio::test(start_paused = true)]
    async fn only_an_answer_in_time_counts() {
        let deny = || Ok(Verdict::Deny("no".into()));
        assert_eq!(verdict_and_faults(async move { deny() }).await, (Verdict::Deny("no".into()), String::new()));
        let late = async move {
            tokio::time::sleep(Duration::from_secs(61)).await;
            deny()
        };
        for ((verdict, faults), expected) in [
            (verdict_and_faults(async { anyhow::bail!("no disk") }).await, "fault: hook failed: no disk"),
            (verdict_and_faults(async { panic!("bug") }).await, "fault: hook panicked"),
            (verdict_and_faults(late).await, "fault: hook took over 60000 ms"),
        ] {
            assert_eq!(verdict, Verdict::Allow);
            assert!(faults.contains(expected), "{faults}");
        }
    }
}

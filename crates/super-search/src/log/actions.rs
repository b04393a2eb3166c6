//! What the agent did: the files that it changed, the commands that it ran and the errors that it met.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Role;

/// What is kept of a failed call's output, in characters. The cause is usually at its end.
const ERROR_TAIL: usize = 2000;
/// How far that cut moves on so as not to start inside a word, which may be a secret that has lost its name.
const WORD_REACH: usize = 200;
const SHELLS: [&str; 2] = ["bash", "pwsh"];
const EDITORS: [&str; 3] = ["write", "edit", "str_replace_editor"];
/// Old logs hold calls of tools that Serena no longer has.
const FORMER_SERENA_EDITORS: [&str; 2] = ["replace_regex", "delete_symbol"];
/// How the host's shells end the output of a command that failed. They do not flag it as an error.
const FAILURE_MARKS: [&str; 4] =
    ["[exit code: ", "[Command finished with exit code ", "[killed by signal: ", "[timed out after "];

/// A call whose result can add something.
#[derive(Clone, Deserialize, Serialize)]
pub struct OpenCall {
    pub id: String,
    pub effect: Effect,
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Effect {
    Runs,
    Changes(String),
    /// Earlier hosts return a subagent's report as the call's result.
    Delegates,
}

/// What a call does, and its command line if it has one. `arguments` is called only for a tool that matters.
pub fn of_call(tool: &str, arguments: impl FnOnce() -> Value) -> (Option<Effect>, Option<String>) {
    let text = |value: &Value| value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    let mcp_tool = tool.strip_prefix("mcp__").and_then(|rest| rest.rsplit_once("__")).map(|(_, tool)| tool);
    if SHELLS.contains(&tool) {
        (Some(Effect::Runs), text(&arguments()["command"]))
    } else if EDITORS.contains(&tool) || mcp_tool.is_some_and(is_serena_editor) {
        let arguments = arguments();
        let path = ["file_path", "path", "relative_path"].into_iter().find_map(|name| text(&arguments[name]));
        (path.filter(|_| arguments["command"] != "view").map(Effect::Changes), None)
    } else {
        (matches!(tool, "subagent" | "subagent_fork").then_some(Effect::Delegates), None)
    }
}

fn is_serena_editor(tool: &str) -> bool {
    dsh_core::serena::EDITING_TOOLS.contains(&tool) || FORMER_SERENA_EDITORS.contains(&tool)
}

/// What a result adds: an error, the file that was changed, or, as [`Role::Assistant`], a subagent's report.
pub fn of_result(effect: Option<Effect>, is_error: bool, output: &str) -> Option<(Role, String)> {
    match effect {
        _ if is_error => Some((Role::Error, tail(output))),
        Some(Effect::Runs) if shows_failure(output) => Some((Role::Error, tail(output))),
        Some(Effect::Changes(path)) => Some((Role::File, path)),
        Some(Effect::Delegates) if !only_says_started(output) => Some((Role::Assistant, output.to_owned())),
        _ => None,
    }
}

fn shows_failure(output: &str) -> bool {
    let last = output.lines().next_back().unwrap_or_default();
    FAILURE_MARKS.iter().any(|mark| last.strip_prefix(mark).is_some_and(|rest| rest != "0]" && rest.ends_with(']')))
}

fn only_says_started(output: &str) -> bool {
    output.starts_with("started subagent ") || output.starts_with("started background ")
}

fn tail(output: &str) -> String {
    let Some((cut, _)) = output.char_indices().rev().nth(ERROR_TAIL - 1).filter(|&(at, _)| at > 0) else {
        return output.to_owned();
    };
    let rest = &output[cut..];
    let boundary =
        rest.find('\n').filter(|&at| at <= WORD_REACH).or_else(|| rest.find(' ').filter(|&at| at <= WORD_REACH));
    rest[boundary.unwrap_or(0)..].trim_start().to_owned()
}

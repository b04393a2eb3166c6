//! What the agent did: the files that it changed, the commands that it ran and the errors that it met.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

/// What is kept of a failed call's output, in characters. The cause is usually at its end.
pub const ERROR_TAIL: usize = 2000;
/// How far that cut moves on so as not to start inside a word, which may be a secret that has lost its name.
const WORD_REACH: usize = 200;
pub const SHELLS: [&str; 2] = ["bash", "pwsh"];
const EDITORS: [&str; 3] = ["write", "edit", "str_replace_editor"];
const PATH_ARGUMENTS: [&str; 3] = ["file_path", "path", "relative_path"];
/// Old logs hold calls of tools that Serena no longer has.
const FORMER_SERENA_EDITORS: [&str; 2] = ["replace_regex", "delete_symbol"];
/// How the host's shells end the output of a command that failed. They do not flag it as an error.
pub const FAILURE_MARKS: [&str; 4] =
    ["[exit code: ", "[Command finished with exit code ", "[killed by signal: ", "[timed out after "];

/// How they say that a command has neither failed nor succeeded.
const UNFINISHED_MARKS: [&str; 5] =
    ["[still running after ", "[shell exited", "[shell killed", "[sandbox: ", "Your command timed out after "];

/// A call whose result can add something.
#[derive(Clone, Deserialize, Serialize)]
pub struct OpenCall {
    pub id: String,
    pub effect: Effect,
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Effect {
    /// With the call's `seq`.
    Runs(u64),
    Changes(Vec<String>),
    /// The call names one file, and its result the others.
    Renames(Option<String>),
    /// Earlier hosts return a subagent's report as the call's result.
    Delegates,
}

pub struct Command {
    pub line: String,
    /// As [`Message::folder`](super::Message::folder).
    pub folder: u32,
}

/// What a result adds to a transcript.
pub enum Outcome {
    /// With the `seq` of the command that failed, if it was one.
    Error(String, Option<u64>),
    /// The command with this `seq` succeeded.
    Passed(u64),
    Files(Vec<String>),
    /// Of a subagent.
    Report(String),
}

/// What a call does, and its command line if it has one. `arguments` is called only for a tool that matters.
pub fn of_call(tool: &str, seq: u64, arguments: impl FnOnce() -> Value) -> (Option<Effect>, Option<Command>) {
    let text = |value: &Value| value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    let path = |arguments: &Value| PATH_ARGUMENTS.into_iter().find_map(|name| text(&arguments[name]));
    let mcp_tool = tool.strip_prefix("mcp__").and_then(|rest| rest.rsplit_once("__")).map(|(_, tool)| tool);
    if SHELLS.contains(&tool) {
        let arguments = arguments();
        let folder =
            text(&arguments["workdir"]).map_or(0, |folder| xxh3_64(folder.trim_end_matches('/').as_bytes()) as u32);
        return (Some(Effect::Runs(seq)), text(&arguments["command"]).map(|line| Command { line, folder }));
    }
    let effect = if tool == "apply_patch" {
        let patch = text(&arguments()["input"]).unwrap_or_default();
        Some(Effect::Changes(dsh_core::patch::files(&patch).map(str::to_owned).collect()))
    } else if mcp_tool == Some("rename_symbol") {
        Some(Effect::Renames(path(&arguments())))
    } else if EDITORS.contains(&tool) || mcp_tool.is_some_and(is_serena_editor) {
        let arguments = arguments();
        path(&arguments).filter(|_| arguments["command"] != "view").map(|path| Effect::Changes(vec![path]))
    } else {
        matches!(tool, "subagent" | "subagent_fork").then_some(Effect::Delegates)
    };
    (effect, None)
}

fn is_serena_editor(tool: &str) -> bool {
    dsh_core::serena::EDITING_TOOLS.contains(&tool) || FORMER_SERENA_EDITORS.contains(&tool)
}

pub fn of_result(effect: Option<Effect>, is_error: bool, output: &str) -> Option<Outcome> {
    match effect {
        Some(Effect::Runs(seq)) if is_error || shows_failure(output) => Some(Outcome::Error(tail(output), Some(seq))),
        _ if is_error => Some(Outcome::Error(tail(output), None)),
        Some(Effect::Runs(seq)) if !only_says_started(output) && !is_unfinished(output) => Some(Outcome::Passed(seq)),
        Some(Effect::Changes(paths)) => Some(Outcome::Files(paths)),
        Some(Effect::Renames(given)) => {
            let named: Vec<_> = dsh_core::serena::renamed_files(output).map(str::to_owned).collect();
            Some(Outcome::Files(if named.is_empty() { Vec::from_iter(given) } else { named }))
        }
        Some(Effect::Delegates) if !only_says_started(output) => Some(Outcome::Report(output.to_owned())),
        _ => None,
    }
}

fn shows_failure(output: &str) -> bool {
    let last = output.lines().next_back().unwrap_or_default();
    FAILURE_MARKS.iter().any(|mark| last.strip_prefix(mark).is_some_and(|rest| rest != "0]" && rest.ends_with(']')))
}

fn is_unfinished(output: &str) -> bool {
    output.lines().any(|line| UNFINISHED_MARKS.iter().any(|mark| line.starts_with(mark)))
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

//! What callers get as JSON. `docs/search-api.md` describes it, and the palette's `answers.ts` is generated from it.

use serde::Serialize;

use crate::log::{Role, Skipped};

/// A range of UTF-16 units, as JavaScript counts them.
pub type Highlight = [usize; 2];

/// How much of the history an answer rests on.
#[derive(Clone, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub complete: bool,
    pub indexed: usize,
    pub total: usize,
    pub skipped_count: usize,
    pub skipped: Vec<Skipped>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Results {
    pub query: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub query_cut: bool,
    pub hits: Vec<Hit>,
    pub sessions: usize,
    pub messages: usize,
    /// The messages, titles and actions in scope.
    pub searched: usize,
    pub workspaces: Vec<Workspace>,
    pub truncated: bool,
    /// Whether there are hits, and none is whole.
    pub loose: bool,
    pub total: usize,
    /// This many of `total` are whole, and come first.
    pub whole_total: usize,
    pub offset: usize,
    /// What was not simply taken as it was typed, or could have been taken otherwise.
    pub readings: Vec<Reading>,
    pub mended: Vec<Mended>,
    pub excluded: Vec<String>,
    /// How many hits the exclusions removed.
    pub left_out: usize,
    /// The roles that were not searched, and have what the messages lack.
    pub other_roles: Vec<Role>,
    pub ignored: Vec<Ignored>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    pub index: Progress,
}

/// How a part of a request was read. `text` is that part.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Reading {
    /// Hits from these days come first.
    Period {
        text: String,
        after: i64,
        before: i64,
    },
    Excluded {
        text: String,
    },
    /// It looks like syntax, and was searched as text.
    Literal {
        text: String,
    },
    /// The filter of that name, where it was given in words.
    After {
        text: String,
        time: i64,
    },
    Before {
        text: String,
        time: i64,
    },
}

/// What followed a command's error, until it next succeeded or else until the end of the turn.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Fix {
    /// Whether the command succeeded later in the conversation.
    pub fixed: bool,
    pub command: String,
    pub steps: Vec<Step>,
    /// How many more steps there were.
    pub omitted: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

/// A command that was run, or a file that was changed.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Step {
    pub role: Role,
    pub text: String,
}

/// A word that nothing has, and the one that was searched in its place.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Mended {
    pub typed: String,
    pub used: String,
}

/// An argument that could not be read, and so narrowed nothing.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Ignored {
    pub argument: &'static str,
    pub value: String,
    pub reason: String,
}

/// The total that each choice of workspace gives.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub all: usize,
    pub workspaces: Vec<WorkspaceCount>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceCount {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub total: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Workspaces {
    pub workspaces: Vec<Workspace>,
    pub index: Progress,
}

#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub sessions: usize,
    pub messages: usize,
}

/// What names a session to a person.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Label {
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub archived: bool,
    pub subagent: bool,
}

/// What tells a message from the others of its session, here and on the host's page.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Anchor {
    pub role: Role,
    /// A title's is -1.
    pub seq: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    pub time: i64,
    /// Whether a subagent reported it to this session.
    pub report: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Match {
    /// It has every term as typed.
    Whole,
    Near,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    #[serde(flatten)]
    pub session: Label,
    #[serde(flatten)]
    pub anchor: Anchor,
    #[serde(rename = "match")]
    pub kind: Match,
    /// Whether the terms that it lacks are in other messages of its conversation.
    pub spread: bool,
    /// How many hits its conversation has. Only with `grouped`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_hits: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub text_cut: bool,
    pub snippet: String,
    pub highlights: Vec<Highlight>,
    pub title_highlights: Vec<Highlight>,
    pub occurrences: usize,
    pub score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    /// For a file, what the person had asked when it was changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Recent {
    pub conversations: Vec<Latest>,
    pub total: usize,
    pub offset: usize,
    pub truncated: bool,
    pub readings: Vec<Reading>,
    pub ignored: Vec<Ignored>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    pub index: Progress,
}

/// A session and its last message.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Latest {
    #[serde(flatten)]
    pub session: Label,
    #[serde(flatten)]
    pub anchor: Anchor,
    pub messages: usize,
    pub snippet: String,
    /// The start of the question that opens it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Preview {
    pub session: Option<Session>,
    pub messages: Vec<Shown>,
    pub earlier: usize,
    pub later: usize,
    pub index: Progress,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Session {
    #[serde(flatten)]
    pub label: Label,
    pub created_at: i64,
    pub messages: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    #[serde(flatten)]
    pub anchor: Anchor,
    pub text: String,
    pub cut: bool,
    pub highlights: Vec<Highlight>,
    pub focus: bool,
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ts_rs::TS;

    use super::*;

    #[test]
    fn the_palettes_types_are_current() {
        let config = ts_rs::Config::new().with_large_int("number");
        macro_rules! declarations {
            ($($name:ty),*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
        }
        let types = declarations! {
            Role, Match, Progress, Skipped, Results, Reading, Fix, Step, Mended, Ignored, Counts, WorkspaceCount, Workspace,
            Hit, Recent, Latest, Preview, Session, Shown
        };
        let command = "UPDATE_ANSWERS=1 cargo test -p dsh-super-search";
        let generated = format!("// Generated from src/answers.rs by `{command}`.\n\n{types}");
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("palette/search/answers.ts");
        if std::env::var_os("UPDATE_ANSWERS").is_some() {
            std::fs::write(&file, &generated).unwrap();
        }
        assert!(std::fs::read_to_string(file).unwrap() == generated, "answers.ts is stale: run `{command}`");
    }
}

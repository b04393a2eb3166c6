//! How a plugin is doing. Only its running engine works that out; the page, the slash command and `doctor` show it.

mod health;
pub(crate) mod published;
pub(crate) mod reporter;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use health::{Health, State, Words};

use crate::ledger::Line;

/// How many ledger lines the status has in its text form. The page has room for all.
const LINES_IN_TEXT: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub health: Health,
    /// The settings in force, less any that could hold a secret.
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    pub settings: Map<String, Value>,
    /// The latest ledger lines, newest first.
    pub recent: Vec<Line>,
    /// The latest turns that ended with open findings.
    #[serde(default)]
    pub left_open: Vec<LeftOpen>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LeftOpen {
    pub session: String,
    pub turn: u64,
    pub count: usize,
    /// The first few, such as `src/cart.py:5`.
    pub places: Vec<String>,
}

impl Status {
    /// The settings and the recent work, as a terminal or a chat shows them.
    pub fn details(&self) -> String {
        let settings: Vec<_> = self.settings.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let mut text = format!("Settings in force: {}", settings.join(", "));
        if !self.recent.is_empty() {
            text += "\n\nLately, newest first:";
        }
        for Line { time, message } in self.recent.iter().take(LINES_IN_TEXT) {
            text += &format!("\n  {time}  {message}");
        }
        text
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", self.health.sentence())?;
        if let Some(fix) = &self.health.fix {
            writeln!(formatter, "To fix it: {}", fix.en)?;
        }
        write!(formatter, "\n{}", self.details())
    }
}

//! How a plugin is doing. Only its running engine works that out; the page, the slash command and `doctor` show it.

mod health;
pub(crate) mod published;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use health::{Health, State};

use crate::ledger::{Deed, Line};
use crate::words::Language;
use crate::{Words, words};

/// How many deeds the status has in its text form. The page has room for all.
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
    /// What it has done for the person, and what has gone wrong, newest first.
    #[serde(default)]
    pub lately: Vec<Deed>,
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
    /// All of it, as a chat shows it.
    pub fn text(&self, language: Language) -> String {
        let mut text = format!("{}\n", plain(self.health.sentence().say(language)));
        if let Some(Words { en, zh }) = &self.health.fix {
            text += &plain(words!("To fix it: {en}\n", "解决办法：{zh}\n").say(language));
        }
        format!("{text}\n{}", self.details(language))
    }

    /// The settings and the recent work.
    pub fn details(&self, language: Language) -> String {
        let settings: Vec<_> = self.settings.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let settings = settings.join(", ");
        let mut text = words!("Settings in force: {settings}", "当前生效的设置：{settings}").say(language).to_owned();
        if !self.lately.is_empty() {
            text += words!("\n\nLately, newest first:", "\n\n最近的活动（从新到旧）：").say(language);
        }
        for Deed { time, says } in self.lately.iter().take(LINES_IN_TEXT) {
            let local = time.parse().map(|time: jiff::Timestamp| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
            let time = local.map_or_else(|_| time.clone(), |local| local.strftime("%Y-%m-%d %H:%M").to_string());
            text += &format!("\n  {time}  {}", plain(says.say(language)));
        }
        text
    }
}

/// The page draws what stands between backticks as code. A chat would show the backticks, so it gets quotation marks.
fn plain(sentence: &str) -> String {
    let pieces = sentence.split('`').enumerate();
    pieces.map(|(index, piece)| if index % 2 == 1 { format!("“{piece}”") } else { piece.to_owned() }).collect()
}

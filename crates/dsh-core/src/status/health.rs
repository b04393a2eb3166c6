//! A plugin's state, in a sentence.

use serde::{Deserialize, Serialize};

/// One sentence for people, in both of the host's languages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Words {
    /// In English.
    pub en: String,
    /// In Chinese.
    pub zh: String,
}

impl Words {
    /// Both sentences. A cause that only exists in English can stand in both.
    pub fn new(en: impl Into<String>, zh: impl Into<String>) -> Self {
        Self { en: en.into(), zh: zh.into() }
    }
}

/// Whether a plugin does its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It does.
    Working,
    /// The user has not switched it on, or not set it up.
    Off,
    /// Something is wrong until the user mends it. The page says so once, wherever the user is.
    Faulty,
}

/// What [`Plugin::health`](crate::Plugin::health) answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Health {
    /// Whether it does its job.
    pub state: State,
    /// What it does, why it is off, or what is wrong. A fault is announced again if these words change.
    pub says: Words,
    /// What the user can do about it.
    pub fix: Option<Words>,
}

impl Health {
    /// `says` what the plugin is doing.
    pub fn working(says: Words) -> Self {
        Self { state: State::Working, says, fix: None }
    }

    /// `says` why it does nothing, and `fix` how to start it.
    pub fn off(says: Words, fix: Words) -> Self {
        Self { state: State::Off, says, fix: Some(fix) }
    }

    /// `says` what is wrong, and `fix` how to mend it. Neither may hold a secret.
    pub fn faulty(says: Words, fix: Words) -> Self {
        Self { state: State::Faulty, says, fix: Some(fix) }
    }

    pub(crate) fn sentence(&self) -> String {
        let state = match self.state {
            State::Working => "Working",
            State::Off => "Off",
            State::Faulty => "Needs attention",
        };
        format!("{state}. {}", self.says.en)
    }
}

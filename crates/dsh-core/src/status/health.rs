//! A plugin's state, in a sentence.

use serde::{Deserialize, Serialize};

use crate::{Words, words};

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

    pub(crate) fn sentence(&self) -> Words {
        let state = match self.state {
            State::Working => words!("Working.", "工作中。"),
            State::Off => words!("Off.", "未开启。"),
            State::Faulty => words!("Needs attention.", "需要处理。"),
        };
        state.then(self.says.clone())
    }
}

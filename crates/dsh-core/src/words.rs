//! What is said to people, in both of the host's languages.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One text for people, in English and Chinese. It displays as the English, and can be the message of an error.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Words {
    /// In English.
    pub en: String,
    /// In Chinese.
    pub zh: String,
}

/// [`Words`] from two format strings, which name the variables that they show.
#[macro_export]
macro_rules! words {
    ($en:literal, $zh:literal $(,)?) => {
        $crate::Words { en: format!($en), zh: format!($zh) }
    };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Chinese,
}

impl Words {
    /// Both texts. A cause that only exists in English can stand in both.
    pub fn new(en: impl Into<String>, zh: impl Into<String>) -> Self {
        Self { en: en.into(), zh: zh.into() }
    }

    /// An error with its causes. What the system or a library has said stays as it is.
    pub fn of_error(error: &anyhow::Error) -> Self {
        let en = format!("{error:#}");
        let zh = error.downcast_ref::<Self>().map_or_else(|| en.clone(), |own| en.replacen(&own.en, &own.zh, 1));
        Self { en, zh }
    }

    /// The parts, with `between` between them.
    pub fn join(parts: &[Self], between: &Self) -> Self {
        let (en, zh): (Vec<_>, Vec<_>) = parts.iter().map(|part| (part.en.as_str(), part.zh.as_str())).unzip();
        Self { en: en.join(&between.en), zh: zh.join(&between.zh) }
    }

    /// This sentence, and then another.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        Self::join(&[self, next], &Self::new(" ", ""))
    }

    pub(crate) fn say(&self, language: Language) -> &str {
        match language {
            Language::English => &self.en,
            Language::Chinese => &self.zh,
        }
    }
}

impl fmt::Display for Words {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.en)
    }
}

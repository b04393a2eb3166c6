//! A signal's regular expression. Packs were first written for JavaScript's.

use std::sync::{Arc, LazyLock};

use fancy_regex::{CompileError, Error, Regex, RegexBuilder};
use serde::{Deserialize, Deserializer};

use super::values::checked_text;

const MAX_COMPILED_BYTES: usize = 512 << 10;
const MAX_BACKTRACKS: usize = 100_000;

#[derive(Clone)]
pub struct Pattern {
    pub source: Arc<str>,
    pub regex: Arc<Regex>,
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        checked_text(deserializer, |source| {
            let regex = RegexBuilder::new(&with_ascii_classes(source))
                .backtrack_limit(MAX_BACKTRACKS)
                .delegate_size_limit(MAX_COMPILED_BYTES)
                .build()
                .map_err(|error| format!("not a usable regular expression ({})", cause(&error)))?;
            Ok(Self { source: source.into(), regex: regex.into() })
        })
    }
}

pub fn look_arounds(source: &str) -> usize {
    ["(?=", "(?!", "(?<=", "(?<!"].iter().map(|opening| source.matches(opening).count()).sum()
}

/// `\w` and `\d` as JavaScript means them. Unicode's are so large that `\w{11}` would be past the limit.
fn with_ascii_classes(source: &str) -> String {
    static ESCAPE: LazyLock<regex::Regex> = LazyLock::new(|| regex::Regex::new(r"\\.").expect("it is fixed"));
    let narrowed = |escape: &regex::Captures| match &escape[0] {
        r"\w" => "[0-9A-Za-z_]".to_owned(),
        r"\W" => "[^0-9A-Za-z_]".to_owned(),
        r"\d" => "[0-9]".to_owned(),
        r"\D" => "[^0-9]".to_owned(),
        other => other.to_owned(),
    };
    ESCAPE.replace_all(source, narrowed).into_owned()
}

/// The library's own message for these says only that compiling failed.
fn cause(error: &Error) -> String {
    match error {
        Error::CompileError(inner) if let CompileError::InnerError(built) = &**inner => match built.syntax_error() {
            Some(syntax) => syntax.to_string().lines().last().unwrap_or_default().replace("error: ", ""),
            None => format!("the limit is {} KiB when compiled; repeat less", MAX_COMPILED_BYTES >> 10),
        },
        other => other.to_string(),
    }
}

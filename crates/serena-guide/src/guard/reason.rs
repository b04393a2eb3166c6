//! What the model reads when the guard denies a call.

use serde_json::json;

use super::lookup::Lookup;
use crate::serena::Example;
use crate::settings::Settings;
use crate::toolbox::{FIND_SYMBOL, OVERVIEW, public_name};

/// Words that stand beside a name in a search for its definition or use.
const KEYWORDS: &str = "async await class const def enum export extends fn from fun func function impl import \
                        interface let new private protected pub public return self static struct this trait type \
                        var void";
const MAX_NAME_CHARS: usize = 200;

/// Gives a call that can be sent as it stands.
pub(super) fn write(lookup: &Lookup, example: &Example, settings: &Settings) -> String {
    let (tool, arguments) = match (lookup.pattern.as_deref().and_then(symbol_name), &lookup.file) {
        (Some(name), _) => (FIND_SYMBOL, json!({"name_path_pattern": name, "substring_matching": true})),
        (None, Some(file)) => (OVERVIEW, json!({"relative_path": file.to_string_lossy()})),
        (None, None) => (FIND_SYMBOL, json!({"name_path_pattern": example.name, "relative_path": example.file})),
    };
    format!(
        "That makes {} searches or reads of code in a row without Serena, so this one was not run. Look code up by \
         symbol, for example: {} {arguments}\nIf Serena cannot answer this, repeat your call and it will run.",
        settings.guard_threshold,
        public_name(&settings.server_name, tool),
    )
}

/// The name that a regular expression most likely looks for: its longest word, keywords aside.
pub(super) fn symbol_name(pattern: &str) -> Option<String> {
    let (mut words, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' => _ = characters.find(|&c| c == ']'),
            '(' if characters.as_str().starts_with('?') => _ = characters.find(|c| ":)>=!".contains(*c)),
            _ if character.is_alphanumeric() || character == '_' => {
                words.push(character);
                continue;
            }
            _ => {}
        }
        words.push(' ');
    }
    let is_name = |word: &&str| {
        let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == *word);
        !is_keyword && !word.starts_with(char::is_numeric) && word.chars().count() <= MAX_NAME_CHARS
    };
    words.split_whitespace().rev().filter(is_name).max_by_key(|word| word.len()).map(str::to_owned)
}

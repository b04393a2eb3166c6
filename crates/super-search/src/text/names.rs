//! The styles in which code spells one name: `maxChunks`, `max_chunks`, `--max-chunks`.

use std::sync::LazyLock;

use regex::Regex;

use super::fold::fold;

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z][A-Za-z0-9_-]+").expect("the pattern is valid"));
const JOINTS: [&str; 4] = ["", "_", "-", " "];

/// The other styles of a folded name. Only `typed`, the text that it came from, still has its capitals.
pub fn other_styles(name: &str, typed: &str) -> Vec<String> {
    let words = Some(words_of(name.trim_matches(['-', '_', '$', '(', ')']), typed)).filter(|words| words.len() > 1);
    words.into_iter().flat_map(|words| JOINTS.map(|joint| words.join(joint))).collect()
}

/// Likewise, the words that it is made of. It is one itself, unless it is a name in ASCII.
pub fn words_of(name: &str, typed: &str) -> Vec<String> {
    let with_dashes = NAME.find_iter(typed).map(|found| found.as_str().trim_matches(['-', '_']));
    let written = with_dashes.flat_map(|whole| whole.split('-').chain([whole]));
    let most_parted = written.filter(|written| fold(written) == name).map(parts).max_by_key(Vec::len);
    most_parted.unwrap_or_else(|| vec![name.to_owned()])
}

/// `http`, `server` and `id` for `HTTPServer_id`.
fn parts(name: &str) -> Vec<String> {
    let letters = name.as_bytes();
    let mut parts = vec![String::new()];
    for (at, &letter) in letters.iter().enumerate() {
        let follows_capital = at > 0 && letters[at - 1].is_ascii_uppercase();
        let starts_word = letters.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let is_joint = !letter.is_ascii_alphanumeric();
        if is_joint || letter.is_ascii_uppercase() && (!follows_capital || starts_word) {
            parts.push(String::new());
        }
        if let Some(part) = parts.last_mut().filter(|_| !is_joint) {
            part.push(letter.to_ascii_lowercase().into());
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_parted_at_its_joints_and_capitals() {
        assert_eq!(parts("HTTPServer_id"), ["http", "server", "id"]);
        assert_eq!(parts("MAX_CHUNKS"), ["max", "chunks"]);
        assert_eq!(other_styles("maxchunks", "set maxChunks"), ["maxchunks", "max_chunks", "max-chunks", "max chunks"]);
        assert_eq!(other_styles("--max-chunks", "--max-chunks").len(), 4);
        assert_eq!(other_styles("redis", "Redis REDIS"), [""; 0]);
    }
}

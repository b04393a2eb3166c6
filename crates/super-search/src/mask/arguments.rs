//! Writes a command's arguments on one line, so that one pattern serves for every way to give them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::patterns::labelled;

static LIST: LazyLock<Regex> = LazyLock::new(|| labelled("list"));
static LINES: LazyLock<Regex> = LazyLock::new(|| labelled("lines"));
static BULLET: LazyLock<Regex> = LazyLock::new(|| labelled("bullet"));
static OPTION: LazyLock<Regex> = LazyLock::new(|| labelled("option"));
static ITEM: LazyLock<Regex> = LazyLock::new(|| labelled("item"));

/// The text without continued lines, and with `["mysql", "-px"]` as a shell has it. Every byte keeps its place.
/// `None` if it has neither.
pub fn as_typed(text: &str) -> Option<String> {
    let mut typed = text.replace("\\\r\n", "   ").replace("\\\n", "  ");
    if OPTION.is_match(text) {
        typed = LIST.replace_all(&typed, |list: &Captures| unlisted(&list[0], &ITEM, item)).into_owned();
        typed = LINES.replace_all(&typed, |list: &Captures| unlisted(&list[0], &BULLET, blank)).into_owned();
    }
    (typed != text).then_some(typed)
}

/// A list with no option in it is no command, and stays as it is.
fn unlisted(list: &str, piece: &Regex, rewrite: fn(&Captures) -> String) -> String {
    if OPTION.is_match(list) { piece.replace_all(list, rewrite).into_owned() } else { list.to_owned() }
}

fn blank(found: &Captures) -> String {
    " ".repeat(found[0].len())
}

fn item(found: &Captures) -> String {
    let written = &found[0];
    if found.name("variable").is_some() {
        // Its value is kept elsewhere, as a placeholder's is.
        "*".repeat(written.len())
    } else if found.name("gap").is_some() {
        blank(found)
    } else if found.name("word").is_some() {
        format!(" {} ", &written[1..written.len() - 1])
    } else {
        written.to_owned()
    }
}

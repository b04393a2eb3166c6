//! What a text holds that nobody saw on screen: Markdown's inline marks and a terminal's codes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memchr3};
use regex::Regex;

/// A control sequence, a string such as a window title, or a short escape. A string that never ends is not taken, so
/// that it cannot swallow the rest of a message.
static TERMINAL_CODE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:\x1b\[|\u{9b})[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The text without colours, cursor moves and window titles.
pub fn without_terminal_codes(text: &str) -> Cow<'_, str> {
    if memchr(0x1b, text.as_bytes()).is_none() && !text.contains('\u{9b}') {
        return text.into();
    }
    TERMINAL_CODE.replace_all(text, "")
}

/// Where the text has the backticks of inline code, or the pairs of `*`, `**`, `***` and `~~` around emphasis, in order.
///
/// Code is not treated apart: a query is a fragment, and has to lose the same marks as the text that it came from.
pub fn inline_marks(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut marks = Vec::new();
    // Where `~~`, `*`, `**` and `***` were last opened.
    let mut opened: [Option<Range<usize>>; 4] = Default::default();
    let mut from = 0;
    while let Some(distance) = memchr3(b'*', b'`', b'~', &bytes[from..]) {
        let start = from + distance;
        let length = bytes[start..].iter().take_while(|&&byte| byte == bytes[start]).count();
        let run = start..start + length;
        from = run.end;
        let kind = match (bytes[start], length) {
            (b'`', 1..=2) => {
                marks.push(run);
                continue;
            }
            (b'~', 2) => 0,
            (b'*', 1..=3) => length,
            _ => continue,
        };
        let before = text[..run.start].chars().next_back().unwrap_or(' ');
        let after = text[run.end..].chars().next().unwrap_or(' ');
        // Stricter than Markdown, so that `a*b*c` and `src/**/*.rs` keep their stars.
        let can_close = !before.is_whitespace() && before != '/' && !after.is_ascii_alphanumeric();
        let can_open =
            !after.is_whitespace() && !"/.".contains(after) && !before.is_ascii_alphanumeric() && before != '/';
        let opening = if can_close { opened[kind].take() } else { None };
        match opening.filter(|opening| memchr(b'\n', &bytes[opening.end..run.start]).is_none()) {
            Some(opening) => marks.extend([opening, run]),
            None if can_open => opened[kind] = Some(run),
            None => {}
        }
    }
    marks.sort_unstable_by_key(|mark| mark.start);
    marks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::fold::fold;

    #[test]
    fn emphasis_goes_and_other_stars_stay() {
        assert_eq!(fold("set **max** `retries` to ~~4~~ ***5***"), "set max retries to 4 5");
        assert_eq!(fold("先**备份**数据库, **a *b* c**"), "先备份数据库, a b c");
        for kept in ["*.rs *.ts", "src/**/*.rs lib/**/*.rs", "x**2 + y**2", "f(*args, **kwargs)", "/* a */", "```sh"] {
            assert_eq!(fold(kept), kept);
        }
    }

    #[test]
    fn codes_go_whole_and_take_no_text_along() {
        let pasted =
            "\x1b]0;~/app\x07\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\ \x1b]cut\nrest";
        assert_eq!(without_terminal_codes(pasted), "red link cut\nrest");
    }
}

//! Keeps text from files, servers and people in its place.

use std::borrow::Cow;

/// The text without the byte order mark that some editors put at the start of a file.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// At most `max` characters; the last is `…` if any were cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.chars().nth(max).is_none() {
        return text.into();
    }
    text.chars().take(max.saturating_sub(1)).chain((max > 0).then_some('…')).collect::<String>().into()
}

/// One [clipped](clip) line: each run of line breaks and other control characters becomes a space, so the text cannot
/// forge a row of a note or of the ledger, or steer a terminal. Spaces stay, since they may be part of a path.
pub fn one_line(text: &str, max: usize) -> String {
    let parts = text.split(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'));
    let joined = parts.filter(|part| !part.is_empty()).flat_map(|part| " ".chars().chain(part.chars())).skip(1);
    clip(&joined.take(max.saturating_add(1)).collect::<String>(), max).into_owned()
}

/// The text with each `<` that would open or close the element `tag` written as `&lt;`.
pub fn defuse_tag(text: &str, tag: &str) -> String {
    let mut pieces = text.split('<');
    let mut defused = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_tag = name.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        defused.push_str(if is_tag { "&lt;" } else { "<" });
        defused.push_str(piece);
    }
    defused
}

/// The first `max` items, and how many more there are.
pub fn brief_list(mut items: Vec<String>, max: usize) -> String {
    if items.len() > max {
        let rest = items.split_off(max).len();
        items.push(format!("and {rest} more"));
    }
    items.join(", ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn examples() {
        assert_eq!([clip("数据库", 3), clip("数据库", 2), clip("数据库", 0)], ["数据库", "数…", ""]);
        assert_eq!(one_line("\na  b\r\n- forged\u{1b}[0m\n", 99), "a  b - forged [0m");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn a_line_is_one_line_within_its_limit(text in "(?s).{0,80}", max in 0..60usize) {
            let line = one_line(&text, max);
            prop_assert!(line.chars().count() <= max && !line.contains(char::is_control));
        }

        #[test]
        fn no_tag_survives(text in "(<|/| |x|X|>|é|&lt;){0,30}") {
            let squeezed = defuse_tag(&text, "x").to_lowercase().replace([' ', '/'], "");
            prop_assert!(!squeezed.contains("<x"));
        }
    }
}

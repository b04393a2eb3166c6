//! Text as it is compared: folded, and cut into tokens.

pub mod fold;
pub mod markup;
pub mod names;
pub mod pinyin;
pub mod words;

/// Han, kana and Hangul: scripts in which each character is a token of its own.
pub fn is_cjk(c: char) -> bool {
    matches!(c as u32, 0x4E00..=0x9FFF | 0x3400..=0x4DBF | 0x3005..=0x3007 | 0x3041..=0x30FA | 0x30FC..=0x30FF
        | 0xAC00..=0xD7A3 | 0xF900..=0xFAFF | 0x20000..=0x3FFFF)
}

/// Whether it is part of a word: a letter, digit or `_` outside [CJK](is_cjk).
pub fn is_word(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() || c == '_' } else { !is_cjk(c) && c.is_alphanumeric() }
}

/// Whether that offset lies between two characters of one word.
pub fn splits_word(text: &str, at: usize) -> bool {
    text[..at].ends_with(is_word) && text[at..].starts_with(is_word)
}

/// A whole word, or any other single character but the space.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its offset in the text.
    pub start: usize,
    pub is_word: bool,
    /// Whether a space comes before it.
    pub spaced: bool,
}

impl Token<'_> {
    /// How far it moves the position: a word by its bytes, so that a match inside it has a position too.
    pub fn width(&self) -> u32 {
        if self.is_word { self.text.len() as u32 } else { 1 }
    }
}

/// The tokens of folded text.
pub fn tokens(folded: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = folded;
    std::iter::from_fn(move || {
        let spaced = rest.starts_with(' ');
        rest = &rest[usize::from(spaced)..];
        let first = rest.chars().next()?;
        let is_word = is_word(first);
        let length = if is_word { rest.find(|c| !self::is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let start = folded.len() - rest.len();
        let text;
        (text, rest) = rest.split_at(length);
        Some(Token { text, start, is_word, spaced })
    })
}

/// The tokens as the index lists them: a [CJK](is_cjk) character together with the next, if that is one too. Single
/// characters are so common that aligning them would be most of a search.
pub fn paired_tokens(folded: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(folded).map(move |token| {
        if token.is_word || !token.text.starts_with(is_cjk) {
            return token;
        }
        let end = token.start + token.text.len();
        let next = folded[end..].chars().next().filter(|&next| is_cjk(next));
        Token { text: &folded[token.start..end + next.map_or(0, char::len_utf8)], ..token }
    })
}

/// The longest start of `text` with at most that many UTF-16 units.
pub fn utf16_prefix(text: &str, units: usize) -> &str {
    let mut used = 0;
    let beyond = text.char_indices().find(|(_, c)| {
        used += c.len_utf16();
        used > units
    });
    &text[..beyond.map_or(text.len(), |(at, _)| at)]
}

//! What a value looks like: code, a word, or something random.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::words::is_filler;

/// What code has where a setting has its value.
const CODE_WORDS: &str = "any async await bool boolean byte bytes char class const dyn false float fn func function \
    impl int integer lambda let mut new nil none null number object option optional require return self str string \
    text this true typeof undefined unknown usize value var varchar void yield";
/// What a sentence says about a password, other than what it is.
const DESCRIPTIONS: &str = "absent already always bad blank case correct currently default different empty fine \
    given gone good hidden incorrect invalid kept long longer mandatory missing never now null okay only optional \
    option options present read right safe same secret secure sent set short shown still strong there too true \
    unknown unset valid visible weak written wrong";
/// A shorter run of letters and digits can look random by chance.
const MIN_RANDOM_RUN: usize = 20;

/// A call, an index, a generic type, a path of names, a lifetime, or an opening bracket.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z_$@#][A-Za-z0-9_]*";
    let dot = r"(?:\.|::|->|\?\.)";
    let argument = r#"[A-Za-z_"'`&)\]\[({.][\w"'`&.,:=*$/(\[<{)\]>}?;!-]*"#;
    let number = r"-?[0-9]+:?[0-9]*[)\],][)\],;]*(?:\.[a-z].*)?";
    let opens = format!(r"{name}(?:{dot}{name})*(?:!|::|\?\.)?[(\[<](?:\).*|{argument}|{number})?$");
    let path = format!(r"[A-Za-z_$@]+(?:{dot}#?[A-Za-z_]+[0-9]{{0,3}})+[?!]?(?:[,;:)}}\].]*$|[(\[])");
    let opening = r"'[a-z_]+$|[(\[{|>]+[)\]}-]*[,;]?$|\[[a-z]|/\^";
    Regex::new(&format!(r"^[&*!(]*(?:{opens}|{path}|{opening})")).expect("the pattern is valid")
});

/// What stands for a value that is kept elsewhere.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r#"\$[A-Za-z_]+[0-9]?["'`,;)]*$|\$[{(]|\$env:|%\w+%"#;
    let template = r"\{\{|\{[\w.]*(?:!r)?\}|<[\w -]+(?:>|$)|%[sv]$|[*.…]+$|\[masked\]";
    Regex::new(&format!("^(?:{variable}|{template})")).expect("the pattern is valid")
});

/// The inside of a quoted string at the start of the text, and its length with its quotes.
pub fn quoted(text: &str) -> Option<(&str, usize)> {
    // As in Python's `b"…"`, or in JSON inside a string.
    let prefix = usize::from(text.starts_with(['b', 'r', 'f', 'u', '\\']));
    let quote = text.as_bytes().get(prefix).copied().filter(|byte| b"\"'`".contains(byte))?;
    let has_escapes = quote == b'"' && !text.starts_with('\\');
    let mut bytes = text.bytes().enumerate().skip(prefix + 1).take_while(|&(_, byte)| byte != b'\n');
    loop {
        match bytes.next()? {
            (_, b'\\') if has_escapes => _ = bytes.next(),
            (at, byte) if byte == quote => return Some((&text[prefix + 1..at], at + 1)),
            _ => {}
        }
    }
}

/// Up to white space, or to the Chinese sentence that goes on after it.
pub fn first_word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || c >= '\u{2e80}').next().unwrap_or_default()
}

pub fn is_placeholder(value: &str) -> bool {
    PLACEHOLDER.is_match(value)
}

pub fn is_code(word: &str) -> bool {
    EXPRESSION.is_match(word) || is_listed(CODE_WORDS, word)
}

/// `next_token` or `userInput`.
pub fn is_identifier(value: &str) -> bool {
    let is_camel = value.starts_with(char::is_lowercase) && value.contains(char::is_uppercase);
    value.len() < 32 && value.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && (value.contains('_') || is_camel)
}

/// Whether it has what no word has: a digit among letters, or a symbol.
pub fn looks_random(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_symbol = value.contains(|c| "!@#$%^&+=~".contains(c));
    has_symbol || (has_digit && (value.len() >= 6 || value.contains(char::is_alphabetic)))
}

/// Whether it has a long run that changes between digits and letters, or into capitals, as often as only a generated
/// key does. Hashes and ids in hexadecimal do not count.
pub fn is_generated(token: &str) -> bool {
    token.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| run.len() >= MIN_RANDOM_RUN).any(|run| {
        let is_change = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        };
        let changes = run.as_bytes().windows(2).filter(is_change).count();
        changes * 10 >= run.len() * 3
            && run.contains(|c: char| c.is_ascii_digit())
            && !run.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// Whether a sentence would say it of a password: "is wrong", "is stored".
pub fn is_description(value: &str) -> bool {
    let word = value.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    is_filler(&word)
        || is_listed(DESCRIPTIONS, &word)
        || ["ed", "ing", "ly", "able"].iter().any(|end| word.ends_with(end))
}

fn is_listed(list: &str, value: &str) -> bool {
    let word = value.trim_matches(|c: char| c.is_ascii_punctuation());
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

//! Values that follow a telling name, in settings, commands and sentences, but not in code.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::MASK;
use crate::text::words::is_filler;

/// What code has where a setting has its value.
const CODE_WORDS: &str = "any async await bool boolean byte bytes char class const dyn false float fn func function \
    impl int integer lambda let mut new nil none null number object option optional require return self str string \
    text this true typeof undefined unknown usize var varchar void yield";
/// What a sentence says about a password, other than what it is.
const DESCRIPTIONS: &str = "absent already always bad blank case correct currently default different empty fine \
    gone good hidden incorrect invalid kept long longer mandatory missing never now null okay only optional present \
    read right safe same secret secure sent set short shown still strong there too true unknown unset valid \
    visible weak written wrong";
/// How far a value, or the line around it, is looked at to tell what it is.
const REACH: usize = 200;

/// A telling name, and what joins it to its value.
static NAMES: LazyLock<Regex> = LazyLock::new(|| {
    let password = r"(?<password>(?i:pass(?:word|wd|phrase|code)|pwd|[_.-]pass)|密码|密碼|口令)";
    let other = r"(?i:secret|token|credentials?|(?:api|access|secret|private|account|auth|client|service|app|master|signing|encryption|license)[_ -]?key(?:_base)?)|[A-Z]_KEY|密钥|令牌";
    let assigned = r#"[0-9]?["'`*\]]*(?<assigned>[ \t]*(?::=|=>|==?|[:：]))"#;
    let owner = r"(?: (?:for|of|on|to) (?:\S+ ){0,3}?\S+?)?";
    let said = format!(
        r"[`*]*(?<said>{owner} (?:(?:is|was|has been) (?:set|changed|reset) to|is now|is|was)[ :]| to | ?(?:改为|改成|设为|设置为|[是为為])[:：]?)"
    );
    let pattern = format!(r"(?:{password}|{other})(?:{assigned}|{said}|[ \t])(?:[ \t]|\*\*)*");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A call, an index, a generic type, or a path of names.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z_$@][A-Za-z0-9_]*";
    let dot = r"(?:\.|::|->|\?\.)";
    let argument = r#"[A-Za-z_"'`&)\]\[({.][\w"'`&.,:=*$/(\[<{)\]>}?;!-]*"#;
    let number = r"[0-9]+[)\],][)\],;]*(?:\.[a-z].*)?";
    let opens = format!(r"{name}(?:{dot}{name})*(?:!|::)?[(\[<](?:{argument}|{number})?$");
    let path = format!(r"[A-Za-z_$@]+(?:{dot}[A-Za-z_]+[0-9]{{0,3}})+[?!]?[,;:)}}\].]*$");
    Regex::new(&format!(r"^[&*!(]*(?:{opens}|{path}|'[a-z_]+$|[(\[{{|>]+[)\]}}-]*[,;]?$|\[[a-z])"))
        .expect("the pattern is valid")
});

/// What stands for a value that is kept elsewhere.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:\$[A-Z_a-z][A-Z_a-z]*[0-9]?["'`,;)]*$|\$[{(]|\$env:|\{\{|\{\w*\}|<[\w -]+(?:>|$)|%\w+%|%[sv]$|[*.…]+$|\[masked\])"#)
        .expect("the pattern is valid")
});

pub fn masked(text: &str) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    let mut from = 0;
    while let Some(name) = NAMES.captures_at(text, from) {
        let start = name.get_match().end();
        from = start;
        if let Some(length) = secret_length(text, &name) {
            masked.extend([&text[copied..start], MASK]);
            from += length;
            copied = from;
        }
    }
    masked + &text[copied..]
}

/// The length of the value after the name, if it is a secret.
fn secret_length(text: &str, name: &Captures) -> Option<usize> {
    let before =
        &text[text.ceil_char_boundary(name.get_match().start().saturating_sub(REACH))..name.get_match().start()];
    let line = before.rsplit('\n').next().unwrap_or_default();
    let rest = &text[name.get_match().end()..];
    let is_password = name.name("password").is_some();
    let assigned = name.name("assigned").map(|joint| joint.as_str());
    let is_flag = line.rsplit(' ').next().is_some_and(|word| word.starts_with('-'));
    let is_said = name.name("said").is_some();
    // A key's own pattern takes all of its lines.
    if rest.trim_start_matches(['"', '\'', '`']).starts_with("-----BEGIN") {
        return None;
    }
    if let Some(length) = quoted_length(rest) {
        let inner = &rest[1..length - 1];
        let is_value = inner.len() >= 4 && !PLACEHOLDER.is_match(inner) && !inner.starts_with([' ', ',', ')']);
        // Backticks in a sentence are as often around the name of something.
        let is_name = rest.starts_with('`') && (is_identifier(inner) || EXPRESSION.is_match(inner));
        return (is_value && !is_name && (assigned.is_some() || is_said || is_flag)).then_some(length);
    }

    let near = &rest[..rest.floor_char_boundary(REACH)];
    let word = &near[..bare_length(near)];
    let value = word.trim_end_matches([',', ';', '.', ')', '}', '"', '\'', '`', ':']);
    if value.chars().count() < 4
        || PLACEHOLDER.is_match(word)
        || EXPRESSION.is_match(word)
        || is_listed(CODE_WORDS, value)
    {
        return None;
    }
    let after = near[word.len()..].lines().next().unwrap_or_default().trim_start();
    let is_plain = value.chars().all(|c| c.is_alphabetic() || c == '_');
    let is_secret = match assigned {
        Some(joint) => {
            let is_shell = joint == "=" && name.get_match().as_str().ends_with('=');
            let is_declared =
                line.split_whitespace().any(|word| ["const", "let", "var", "pub", "fn", "def", "if"].contains(&word));
            let is_variable = is_shell && !name.get_match().as_str().contains(char::is_lowercase);
            let ends_in_code = word.ends_with([',', ';', ')']) || after.starts_with(['|', '=', '{', '}', '?', '+']);
            match is_plain {
                false => {
                    !(is_declared && is_identifier(value))
                        && (is_password || value.parse::<f64>().is_err() || value.len() >= 8)
                }
                true if is_variable => true,
                true if is_declared || joint.ends_with("==") || is_description(value) && !after.is_empty() => false,
                true if ends_in_code => is_password && word.ends_with(';') && line.contains(';') && is_shell,
                true => {
                    (is_shell && is_flag) || (!is_identifier(value) && (is_password || is_shell || after.is_empty()))
                }
            }
        }
        None if is_flag => {
            !value.starts_with('-') && (!is_plain || !is_description(value) && !value.chars().all(char::is_uppercase))
        }
        None if is_said && is_password => {
            let ends_clause =
                after.is_empty() || word.len() > value.len() || !after.starts_with(|c: char| c.is_ascii_alphabetic());
            let is_weak_joint = &name["said"] == " to ";
            let is_telling =
                !is_weak_joint || ["set", "change", "reset"].iter().any(|verb| line.to_lowercase().contains(verb));
            looks_random(value) || is_telling && !is_description(value) && (ends_clause || !is_weak_joint)
        }
        None => looks_random(value) && (is_said || value.len() >= 8),
    };
    is_secret.then(|| whole_length(rest, line, assigned.is_none()))
}

/// Of a quoted string at the start, with its quotes.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.bytes().next().filter(|byte| b"\"'`".contains(byte))?;
    let mut bytes = text.bytes().enumerate().skip(1).take_while(|&(_, byte)| byte != b'\n');
    loop {
        match bytes.next()? {
            (_, b'\\') if quote == b'"' => _ = bytes.next(),
            (at, byte) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// Up to white space, or to the Chinese sentence that goes on after it.
fn bare_length(text: &str) -> usize {
    text.find(|c: char| c.is_whitespace() || c >= '\u{2e80}').unwrap_or(text.len())
}

/// All of a bare value, but not the quote that closes around it, nor the mark that ends its sentence.
fn whole_length(text: &str, line_before: &str, is_in_sentence: bool) -> usize {
    let mut value = &text[..bare_length(text)];
    if is_in_sentence {
        value = value.strip_suffix([',', '.']).unwrap_or(value);
    }
    let closes = |quote: char| line_before.matches(quote).count() % 2 == 1;
    value.strip_suffix(|c| "\"'`".contains(c) && closes(c)).unwrap_or(value).len()
}

/// `next_token`, `userInput`, `CancellationToken`: a name that code would use.
fn is_identifier(value: &str) -> bool {
    let has_hump = value.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_telling =
        NAMES.is_match(&format!("{value}=")) && (has_hump || value.starts_with(char::is_uppercase) || value == "token");
    let is_joined = value.contains('_') || (has_hump && value.starts_with(char::is_lowercase));
    value.len() < 32 && value.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && (is_joined || is_telling)
}

/// Whether it has what no word has: a digit among letters, or a symbol.
fn looks_random(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    (has_digit && (value.len() >= 6 || value.contains(char::is_alphabetic)))
        || value.contains(|c| "!@#$%^&+=~".contains(c))
}

fn is_description(value: &str) -> bool {
    let word = value.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    is_filler(&word)
        || is_listed(DESCRIPTIONS, &word)
        || ["ed", "ing", "ly", "able"].iter().any(|end| word.ends_with(end))
}

fn is_listed(list: &str, value: &str) -> bool {
    let word = value.trim_matches(['&', '?', '*']);
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

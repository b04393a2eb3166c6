//! Values that follow a telling name, in settings, commands and sentences, but not in code.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::MASK;
use super::values::{self, is_code, is_description, is_identifier, is_placeholder, looks_random};

/// How far a value, or the line before its name, is looked at to tell what it is.
const REACH: usize = 200;
const MIN_SECRET: usize = 4;
const DECLARATIONS: [&str; 7] = ["const", "let", "var", "pub", "fn", "def", "if"];

/// A telling name, and what joins it to its value.
static NAMES: LazyLock<Regex> = LazyLock::new(|| {
    let password = r"(?i:pass(?:word|wd|phrase|code)|pwd|pswd|[_.-]pass|[_.-]pw)|密码|密碼|口令|비밀번호|パスワード";
    let kind_of_key = "api|access|secret|private|account|auth|client|service|app|master|signing|encryption|license";
    let token = format!(r"(?i:secret|token|credentials?|(?:{kind_of_key})[_ -]?key(?:_base)?)|[A-Z]_KEY|密钥|令牌");
    let vague = r"(?i:(?-u:\b)(?:pw|pass|auth|sig)|key|salt)";
    let assigned = r#"[0-9]?(?:\\*["'`]\]?|\*+)?(?<assigned>[ \t]*(?::=|=>|==?|[:：]))"#;
    let owner = r"(?: (?:for|of|on|to) (?:\S+ ){0,3}?\S+?)?";
    let verb = "(?:is|was|has been) (?:set|changed|reset) to|is now|is|was";
    let said = format!(r"[`*]*(?<said>{owner} (?:{verb})[ :]| to | ?(?:改为|改成|设为|设置为|[是为為])[:：]?)");
    let name = format!("(?<password>{password})|{token}|(?<vague>{vague})");
    Regex::new(&format!(r"(?:{name})(?:{assigned}|{said}|[ \t])(?:[ \t]|\*\*)*")).expect("the pattern is valid")
});

/// How much a name promises.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    /// Its value may be any word.
    Password,
    /// Code and prose use such a name for other things too.
    Token,
    /// Only a value that looks random counts.
    Vague,
}

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `NAME=`, with capitals and no spaces.
    Variable,
    /// `--name ` or `--name=`.
    Flag,
    /// `name=`.
    Tight,
    /// `name = `, `name := ` or `name => `.
    Spaced,
    Colon,
    Comparison,
    /// `is`, `was changed to`.
    Verb,
    Space,
}

/// A name that was found, and the text on each side.
struct Mention<'a> {
    name: Name,
    joint: Joint,
    /// Its line, up to the name.
    before: &'a str,
    /// The whole text from the value on.
    rest: &'a str,
}

pub fn masked(text: &str) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    let mut from = 0;
    while let Some(found) = NAMES.captures_at(text, from) {
        from = found.get_match().end();
        if let Some(length) = Mention::new(text, &found).secret_length() {
            masked.extend([&text[copied..from], MASK]);
            from += length;
            copied = from;
        }
    }
    masked + &text[copied..]
}

/// Whether the text has a telling name in it, as a label or a variable does and a secret seldom.
fn has_name(text: &str) -> bool {
    NAMES.captures_iter(&format!("{text} ")).any(|found| found.name("vague").is_none())
}

impl<'a> Mention<'a> {
    fn new(text: &'a str, found: &Captures) -> Self {
        let whole = found.get_match();
        let reached = &text[text.ceil_char_boundary(whole.start().saturating_sub(REACH))..whole.start()];
        let before = reached.rsplit('\n').next().unwrap_or_default();
        let is_flag = before.rsplit(' ').next().is_some_and(|word| word.starts_with('-'));
        let is_tight = whole.as_str().ends_with('=');
        let joint =
            match (found.name("assigned").map(|joint| joint.as_str()), found.name("said").map(|said| said.as_str())) {
                (Some("="), _) if is_tight && !whole.as_str().contains(char::is_lowercase) => Joint::Variable,
                (Some("=") | None, None) if is_flag => Joint::Flag,
                (Some("="), _) if is_tight => Joint::Tight,
                // The second half of `a ? "password" : "text"`.
                (Some(" :"), _) if before.contains('?') => Joint::Space,
                (Some(joint), _) if joint.ends_with("==") => Joint::Comparison,
                (Some(joint), _) if joint.contains('=') => Joint::Spaced,
                (Some(_), _) => Joint::Colon,
                (None, Some(" to ")) if !["set", "change"].iter().any(|verb| before.to_lowercase().contains(verb)) => {
                    Joint::Space
                }
                (None, Some(_)) => Joint::Verb,
                (None, None) => Joint::Space,
            };
        let name = match (found.name("password"), found.name("vague")) {
            (Some(_), _) => Name::Password,
            (_, Some(_)) => Name::Vague,
            _ => Name::Token,
        };
        Self { name, joint, before, rest: &text[whole.end()..] }
    }

    /// The length of the value, if it is a secret.
    fn secret_length(&self) -> Option<usize> {
        // A private key's own pattern takes all of its lines.
        if self.rest.trim_start_matches(['"', '\'', '`']).starts_with("-----BEGIN") {
            return None;
        }
        match values::quoted(self.rest) {
            Some((inner, length)) => self.is_secret_string(inner).then_some(length),
            None => self.is_secret_word().then(|| self.bare_length()),
        }
    }

    fn is_secret_string(&self, inner: &str) -> bool {
        if inner.len() < MIN_SECRET || is_placeholder(inner) || inner.starts_with([' ', ',', ')']) {
            return false;
        }
        // Backticks are as often around the name of something.
        if self.rest.starts_with('`') && (is_identifier(inner) || is_code(inner)) {
            return false;
        }
        let is_random = looks_random(inner) && !inner.contains(' ');
        match (self.name, self.joint) {
            (Name::Vague, _) | (_, Joint::Space) => is_random && inner.len() >= 8,
            (Name::Token, Joint::Comparison) => is_random,
            // Labels, such as `apiKey: "API Key"`.
            _ => is_random || !has_name(inner),
        }
    }

    fn is_secret_word(&self) -> bool {
        let near = &self.rest[..self.rest.floor_char_boundary(REACH)];
        let word = values::first_word(near);
        let value = word.trim_end_matches([',', ';', '.', ')', '}', '"', '\'', '`', ':']);
        if value.chars().count() < MIN_SECRET || is_placeholder(word) || is_code(word) {
            return false;
        }
        let after = near[word.len()..].lines().next().unwrap_or_default().trim_start();
        let is_in_code = self.before.split_whitespace().any(|word| DECLARATIONS.contains(&word))
            || self.before.contains("self.")
            || self.before.contains("this.");
        let is_plain = value.chars().all(|c| c.is_alphabetic() || c == '_');
        match (self.name, self.joint) {
            (Name::Vague, Joint::Space) => false,
            (Name::Vague, _) => {
                looks_random(value) && value.len() >= 8 && value.contains(char::is_uppercase) && !is_in_code
            }
            (_, Joint::Variable) => true,
            (_, Joint::Flag) => {
                !value.starts_with('-') && !(is_plain && (is_description(value) || value == value.to_uppercase()))
            }
            (Name::Password, Joint::Verb) => looks_random(value) || !is_description(value),
            (_, Joint::Verb) => looks_random(value),
            (_, Joint::Space | Joint::Comparison) => looks_random(value) && value.len() >= 8,
            _ if is_in_code && !looks_random(value) => false,
            // A short number is a count of tokens.
            (name, _) if !is_plain => name == Name::Password || value.parse::<f64>().is_err() || value.len() >= 8,
            _ => self.is_secret_letters(value, word, after),
        }
    }

    /// For a value of letters alone, which in code is a variable or a type, and in prose the next word.
    fn is_secret_letters(&self, value: &str, word: &str, after: &str) -> bool {
        let is_argument = word.ends_with([',', ';', ')']) || after.starts_with(['|', '=', '{', '}', '?', '+']);
        let is_connection_string = self.joint == Joint::Tight && word.ends_with(';') && self.before.contains(';');
        let is_variable = is_identifier(value)
            || (has_name(value) && (self.joint != Joint::Colon || value.starts_with(char::is_uppercase)));
        if is_variable || (is_argument && !is_connection_string) {
            return false;
        }
        match self.name {
            _ if after.is_empty() => true,
            Name::Password => !is_description(value),
            _ => false,
        }
    }

    /// All of a bare value, but not the quote that closes around it, nor the mark that ends its sentence.
    fn bare_length(&self) -> usize {
        let mut value = values::first_word(self.rest);
        if matches!(self.joint, Joint::Verb | Joint::Space) {
            value = value.strip_suffix([',', '.']).unwrap_or(value);
        }
        let closes = |c: char| "\"'`".contains(c) && self.before.matches(c).count() % 2 == 1;
        value.strip_suffix(closes).unwrap_or(value).len()
    }
}

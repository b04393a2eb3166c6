//! The one rule of name, joint and value. The more the name and the joint promise, the less the value has to show.

use std::iter::successors;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::layout;
use super::patterns::{labelled, place_in};
use super::values::{is_common_word, is_mixed, is_ordinary, is_random};

/// How far the text on each side of a name is looked at, and a table or block below it, in bytes.
const REACH: usize = 600;
const TABLE_REACH: usize = 20_000;
/// How many words after a name may be its value, where nothing joins the two.
const NEAR_WORDS: usize = 5;

static MENTION: LazyLock<Regex> = LazyLock::new(|| labelled("mention"));
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| labelled("password"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| labelled("token"));
static VAGUE: LazyLock<Regex> = LazyLock::new(|| labelled("vague"));
static JOINT: LazyLock<Regex> = LazyLock::new(|| labelled("joint"));
static VALUE: LazyLock<Regex> = LazyLock::new(|| labelled("value"));
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| labelled("expression"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| labelled("variable"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| labelled("label"));
static ABOUT_A_TOKEN: LazyLock<Regex> = LazyLock::new(|| labelled("about"));
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| labelled("declaration"));
static WORD: LazyLock<Regex> = LazyLock::new(|| labelled("word"));
static STOP: LazyLock<Regex> = LazyLock::new(|| labelled("stop"));
static SUCCESSOR: LazyLock<Regex> = LazyLock::new(|| labelled("successor"));
static NEIGHBOUR: LazyLock<Regex> = LazyLock::new(|| labelled("neighbour"));

#[derive(Clone, Copy, PartialEq)]
enum Name {
    /// Its value may be any word.
    Password,
    /// Code and prose use such a name for other things too.
    Token,
    /// `key`, or a name that only has a telling part, such as `token_type`.
    Vague,
}

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// What follows is data, never code: `NAME=`, `--name`, `?name=`, or `<name>`.
    Setting,
    /// `name = ` or `name: `, which code has too.
    Assignment,
    /// `is`, `was changed to`, `是`, or the next cell of a table.
    Sentence,
    None,
}

#[derive(Clone, Copy)]
struct Mention<'t> {
    name: Name,
    joint: Joint,
    /// Its line, up to the end of the name.
    line: &'t str,
    /// The whole name, such as `DB_PASSWORD`. Empty if it is not in Latin letters.
    identifier: &'t str,
    /// The text after the name.
    after: &'t str,
    /// The text after the joint.
    rest: &'t str,
}

pub fn values(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mentions = MENTION.find_iter(text).filter_map(|found| Mention::ending_at(text, found.end()));
    mentions.flat_map(|mention| mention.secrets()).map(|secret| place_in(text, secret))
}

fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

impl<'t> Mention<'t> {
    fn ending_at(text: &'t str, end: usize) -> Option<Self> {
        let line = text[text.ceil_char_boundary(end.saturating_sub(REACH))..end].rsplit('\n').next()?;
        let lead = line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
        let identifier = &line[lead.len()..];
        let names = [(&PASSWORD, Name::Password), (&TOKEN, Name::Token), (&VAGUE, Name::Vague)];
        let (_, name) = names.into_iter().find(|(pattern, _)| pattern.is_match(line))?;
        // Go says so of a test.
        if line.ends_with("--- PASS") {
            return None;
        }

        let found = JOINT.captures(start_of(&text[end..], REACH))?;
        let is_never_code = !identifier.contains(char::is_lowercase) || lead.ends_with(['?', '&', ';']);
        let is_variable = &found[0] == "=" && is_never_code;
        let rest = &text[end + found[0].len()..];
        let is_in_tag = lead.ends_with(['<', ':']) || lead.ends_with("name=\"") || lead.ends_with("key=\"");
        let is_element = found.name("tag").is_some() && is_in_tag && start_of(rest, REACH).contains("</");
        let is_flag =
            identifier.starts_with("--") && matches!(found[0].trim_end_matches(' '), "=" | "") && !found[0].is_empty();
        let joint = if is_variable || is_element || is_flag || found.name("entry").is_some() {
            Joint::Setting
        } else if found.name("other").is_some() {
            Joint::None
        } else if found.name("said").is_some() || identifier.is_empty() {
            Joint::Sentence
        } else if found.name("assigned").is_some() {
            Joint::Assignment
        } else {
            Joint::None
        };
        Some(Self { name, joint, line, identifier, after: &text[end..], rest })
    }

    fn secrets(&self) -> Vec<&'t str> {
        let below = start_of(self.after, TABLE_REACH);
        let heading = Self { joint: Joint::Sentence, ..*self };
        let cells = layout::column(self.line, below);
        // The next cell of such a line is a heading too.
        let heads_table = cells.is_some() && (self.line.contains('|') || self.after.trim_start().starts_with('|'));
        let mut secrets: Vec<_> = cells.into_iter().flatten().filter_map(|cell| heading.value(cell)).collect();

        let is_password = |line: &str| self.name == Name::Password && !is_ordinary(line) && !LABEL.is_match(line);
        let lines = layout::block(self.line, below).into_iter();
        secrets.extend(lines.filter(|line| is_password(line) || heading.value(line).is_some()));

        let rest = if heads_table { "" } else { start_of(self.rest, REACH) };
        let first = self.value(rest).or_else(|| self.value_nearby(rest));
        secrets.extend(successors(first, |secret| self.successor(&rest[place_in(rest, secret).end..])));
        secrets
    }

    /// The secret that replaces the one before this text, or is named beside it.
    fn successor(&self, text: &'t str) -> Option<&'t str> {
        let found = SUCCESSOR.captures(text)?;
        let rest = &text[found[0].len()..];
        let value = Self { joint: Joint::Sentence, ..*self }.value(rest)?;
        (found.name("replaces").is_some() || self.value_nearby(rest) == Some(value)).then_some(value)
    }

    /// The secret that the text starts with, if it is one.
    fn value(&self, text: &'t str) -> Option<&'t str> {
        let found = VALUE.captures(text)?;
        let written = found.iter().skip(1).flatten().next()?;
        let (after, written) = (&text[written.end()..], written.as_str());
        let is_quoted = found.name("bare").is_none();
        let value = if is_quoted { written } else { self.without_surroundings(written) };
        // `"password: " + x + "…"` has no quoted value, and `--password --verbose` none at all.
        let is_no_value = self.joint == Joint::None || value.starts_with([' ', ',']) || value.starts_with("--");
        // Such as `resetPassword: "reset-password"` or `apiKey: "Your API key"`.
        let repeats_name = MENTION.is_match(value) && letters(self.identifier).contains(&letters(value));
        if is_no_value || is_ordinary(value) || repeats_name || (is_quoted && LABEL.is_match(value)) {
            return None;
        }
        let is_data = is_quoted || self.joint == Joint::Setting;
        let is_random = is_random(value, 5) && value.contains(char::is_numeric) && !value.contains(' ');
        let is_secret = match self.name {
            Name::Password if is_data => true,
            Name::Password | Name::Token if is_random => true,
            _ if !is_data && (EXPRESSION.is_match(written) || self.is_variable(written, after)) => false,
            Name::Vague => is_random || value.bytes().filter(u8::is_ascii_digit).count() >= 16,
            _ if is_mixed(value) => true,
            Name::Password => !is_description(value, after),
            Name::Token if self.joint == Joint::Sentence && !is_quoted => value.len() >= 12 && is_coined(value, after),
            Name::Token => (is_data || value.len() >= 12) && !ABOUT_A_TOKEN.is_match(value),
        };
        is_secret.then_some(value)
    }

    /// The first of the next few words that nothing but a secret looks like.
    fn value_nearby(&self, text: &'t str) -> Option<&'t str> {
        let is_secret = |word: &&str| {
            let has_both = word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
            let is_enough = self.name == Name::Password || (self.name == Name::Token && is_random(word, 5));
            let is_other = is_ordinary(word) || NEIGHBOUR.is_match(word) || PASSWORD.is_match(word);
            has_both && is_enough && is_mixed(word) && !is_other
        };
        let line = text.trim_start_matches([' ', '\t', '\r', '\n', '`']).lines().next()?;
        let words = WORD.find_iter(line).take(NEAR_WORDS).map(|word| word.as_str().trim_end_matches('.'));
        words.take_while(|word| !STOP.is_match(word)).find(is_secret)
    }

    /// Whether a bare word after `=` or `:` is a variable or a type.
    fn is_variable(&self, written: &str, after: &str) -> bool {
        let Some(found) = VARIABLE.captures(written).filter(|_| self.joint == Joint::Assignment) else { return false };
        let ends_statement = written.ends_with([',', ';']) && after.lines().next().is_none_or(str::is_empty);
        let is_operand = [" = ", " | ", " || ", " ? ", " ?? ", " + "].iter().any(|sign| after.starts_with(sign));
        found.name("sure").is_some() || ends_statement || is_operand || DECLARATION.is_match(self.line)
    }

    /// Without the next parameter of its address or connection string, and the marks that close its sentence.
    fn without_surroundings(&self, written: &'t str) -> &'t str {
        let separator = match self.line[..self.line.len() - self.identifier.len()].chars().next_back() {
            Some('?' | '&') => '&',
            Some(';') => ';',
            _ => ' ',
        };
        written.split(separator).next().unwrap_or(written).trim_end_matches(|c| ".,;:)}\"'*\\".contains(c))
    }
}

/// Whether a sentence says it of a password: "is rejected", "is missing from".
fn is_description(word: &str, after: &str) -> bool {
    let goes_on = after.starts_with(' ');
    word.ends_with("ed") || (goes_on && ["ing", "ly", "able"].iter().any(|ending| word.ends_with(ending)))
}

fn is_coined(word: &str, after: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase()) && !is_description(word, after) && !is_common_word(word)
}

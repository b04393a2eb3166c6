//! What an edit did to a file: how large it was, and which names it took away.

use std::collections::{HashMap, HashSet};

use super::index::{MAX_LINE_BYTES, MIN_LINE_BYTES, MIN_TOKEN_BYTES};
use super::role::Role;
use super::tokens::{defined_key, defined_symbol, is_comment, is_distinctive, is_quoted, is_version, tokens};
use crate::advisor::Texts;

/// Of a larger edit, only the first lines are searched for clues.
const MAX_EXAMINED_LINES: usize = 400;
const MAX_CLUES_OF_A_KIND: usize = 8;
const MAX_TYPOS: usize = 3;

/// The strongest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A version that gave way to another.
    Version,
    /// A symbol that is no longer defined here.
    Symbol,
    /// A name that gave way to another, on a line that is otherwise the same.
    Renamed,
    /// A configuration file's key, or a program's flag, that is gone.
    Key,
    /// A symbol whose defining line has changed.
    Signature,
    /// A line that was replaced or removed.
    Line,
    /// Any other name or version that is gone.
    Name,
    /// A name that the edit wrote.
    Mention,
}

/// Something to look for in other files.
#[derive(Debug)]
pub struct Clue<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The line that it was on.
    pub line: &'a str,
    /// What took its place.
    pub successor: Option<&'a str>,
}

pub struct Change<'a> {
    role: Role,
    pub texts: &'a Texts,
    pub removed: Vec<&'a str>,
    pub added: Vec<&'a str>,
}

impl<'a> Change<'a> {
    /// Lines that only moved, or were only indented, have not changed.
    pub fn new(path: &str, texts: &'a Texts) -> Self {
        let (before, after) = without_common_ends(&texts.before, &texts.after);
        Self { role: Role::of(path), texts, removed: lines_missing(before, after), added: lines_missing(after, before) }
    }

    /// Whether it changed only layout, punctuation in prose, or the spelling of a few words that are not code.
    pub fn is_cosmetic(&self) -> bool {
        let squeezed = |lines: &[&'a str]| lines.concat().split_whitespace().collect::<String>();
        if squeezed(&self.removed) == squeezed(&self.added) {
            return true;
        }
        let typos = self.removed.iter().zip(&self.added).map(|(old, new)| self.typos_mended(old, new));
        self.removed.len() == self.added.len() && typos.sum::<Option<usize>>().is_some_and(|count| count <= MAX_TYPOS)
    }

    /// `None` if the line changed in any other way.
    fn typos_mended(&self, old: &str, new: &str) -> Option<usize> {
        let is_text = self.role.is_prose() || (is_comment(old) && is_comment(new));
        let words = |line| tokens(line).collect::<Vec<_>>();
        let (mut old_words, new_words) = (words(old), words(new));
        let outline = |line: &str| {
            line.replace(
                |c: char| c.is_ascii_alphabetic() || c.is_whitespace() || (is_text && !c.is_alphanumeric()),
                "",
            )
        };
        if old_words.len() > new_words.len() {
            old_words.dedup_by_key(|(_, word)| *word);
        }
        let (old_outline, new_outline) = (outline(old), outline(new));
        let is_respelled = is_text && differ_in_one_letter(&old_outline, &new_outline);
        if old_words.len() != new_words.len() || (old_outline != new_outline && !is_respelled) {
            return None;
        }
        let mended = old_words.iter().zip(&new_words).filter(|((_, old), (_, new))| old != new).map(
            |(&(at, before), &(_, after))| {
                let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic()) && !is_distinctive(word);
                let tolerance = if before.len().max(after.len()) > 4 { 2 } else { 1 };
                let is_close = || {
                    before.len() < 40
                        && strsim::osa_distance(&before.to_lowercase(), &after.to_lowercase()) <= tolerance
                };
                (is_word(before) && is_word(after) && (is_text || is_in_words(old, at)) && is_close()).then_some(1)
            },
        );
        mended.chain(is_respelled.then_some(Some(1))).sum()
    }

    /// The lines that are neither prose nor comments.
    pub fn code(&self, lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
        examined(lines).filter(|line| !self.role.is_prose() && !is_comment(line))
    }

    pub fn symbols(&self, lines: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.code(lines).filter(|_| self.role.is_code()).filter_map(|line| Some((defined_symbol(line)?, line)))
    }

    pub fn clues(&self) -> Vec<Clue<'a>> {
        let names = |lines: &[&'a str]| -> Vec<_> {
            examined(lines).flat_map(|line| tokens(line).map(move |(_, name)| (name, line))).collect()
        };
        let (old_names, new_names) = (names(&self.removed), names(&self.added));
        let written: HashSet<_> = new_names.iter().map(|(name, _)| *name).collect();
        let erased: HashSet<_> = old_names.iter().map(|(name, _)| *name).collect();
        let remaining: HashSet<_> =
            tokens(&self.texts.after).map(|(_, name)| name).filter(|name| erased.contains(name)).collect();
        let successors = self.successors();
        let redefined: HashSet<_> = self.symbols(&self.added).map(|(name, _)| name).collect();

        let mut found: Vec<(Kind, &str, &str)> = Vec::new();
        for (name, line) in self.symbols(&self.removed) {
            let is_still_defined =
                || self.texts.after.lines().any(|line| line.contains(name) && defined_symbol(line) == Some(name));
            let is_kept = redefined.contains(name) || (remaining.contains(name) && is_still_defined());
            // A test's helper, or a method called `close`, has many namesakes: only its renaming is telling.
            let is_shared = self.role == Role::Source && (is_distinctive(name) || !line.starts_with([' ', '\t']));
            let kind = if is_shared || successors.contains_key(name) { Kind::Symbol } else { Kind::Name };
            found.push((if is_kept { Kind::Signature } else { kind }, name, line));
        }
        let has_new_version = written.iter().any(|name| is_version(name) && !erased.contains(name));
        for &(name, line) in old_names.iter().filter(|(name, _)| !written.contains(name)) {
            let is_key = || {
                !self.role.is_prose()
                    && defined_key(line) == Some(name)
                    && (is_distinctive(name) || !self.role.is_code())
            };
            let kind = match () {
                () if is_version(name) && has_new_version && !is_address(name) => Kind::Version,
                () if remaining.contains(name) => continue,
                () if successors.contains_key(name) && (is_distinctive(name) || is_key()) => Kind::Renamed,
                () if self.declares(name, line) => Kind::Key,
                () if is_distinctive(name) || is_key() => Kind::Name,
                () => continue,
            };
            found.push((kind, name, line));
        }
        let telling = examined(&self.removed).filter(|line| line.trim().len() >= MIN_LINE_BYTES);
        found.extend(telling.map(|line| (Kind::Line, line.trim(), line)));
        let mentions = new_names.iter().filter(|(name, _)| is_distinctive(name) && !erased.contains(name));
        found.extend(mentions.map(|&(name, line)| (Kind::Mention, name, line)));

        found.sort_by_key(|&(kind, ..)| kind);
        let mut seen = HashSet::new();
        found.retain(|&(_, text, _)| text.len() >= MIN_TOKEN_BYTES && seen.insert(text));
        let strongest = found.chunk_by(|a, b| a.0 == b.0).flat_map(|kind| kind.iter().take(MAX_CLUES_OF_A_KIND));
        strongest
            .map(|&(kind, text, line)| Clue { kind, text, line, successor: successors.get(text).copied() })
            .collect()
    }

    /// Whether the line is where a configuration key or a flag comes from, and not one of its uses.
    pub fn declares(&self, name: &str, line: &str) -> bool {
        match self.role {
            Role::Source => name.starts_with("--") && is_quoted(name, line),
            Role::Other => defined_key(line) == Some(name) && is_distinctive(name),
            _ => false,
        }
    }

    /// Each token that is all that differs between a removed line and an added one, with the token that replaced it.
    fn successors(&self) -> HashMap<&'a str, &'a str> {
        let gaps = |line: &'a str| {
            let line = line.trim();
            tokens(line).take(40).map(move |(at, token)| ((&line[..at], &line[at + token.len()..]), token))
        };
        let filled: HashMap<_, _> = examined(&self.added).flat_map(gaps).collect();
        examined(&self.removed).flat_map(gaps).filter_map(|(gap, old)| Some((old, *filled.get(&gap)?))).collect()
    }
}

fn examined<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    lines.iter().copied().filter(|line| line.len() <= MAX_LINE_BYTES).take(MAX_EXAMINED_LINES)
}

/// Such as `127.0.0.1`.
fn is_address(version: &str) -> bool {
    version.matches('.').count() >= 3 && !version.contains('-')
}

/// For what is not spelled in ASCII, such as Chinese: one letter was replaced, added or dropped.
fn differ_in_one_letter(old: &str, new: &str) -> bool {
    let head: usize = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let (old, new) = (&old[head..], &new[head..]);
    let endings = |text| [Some(text), str::strip_prefix(text, char::is_alphabetic)].into_iter().flatten();
    old != new && endings(old).any(|ending| endings(new).any(|other| other == ending))
}

/// Whether a place in a line of code is within a trailing comment, a quoted sentence, or a line of nothing but words.
fn is_in_words(line: &str, at: usize) -> bool {
    let (head, tail) = line.split_at(at);
    let is_quoted_with_spaces = |quote: char| {
        let around = head.rsplit(quote).next().into_iter().chain(tail.split(quote).next());
        head.matches(quote).count() % 2 == 1 && around.into_iter().any(|part| part.contains(' '))
    };
    let code = &line[..[" // ", " # "].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len())];
    let is_key = defined_key(line).is_some_and(|key| line.find(key) == Some(at));
    let is_sentence =
        code.split_whitespace().count() >= 5 && !code.contains(['=', '(', '{', ';']) && !code.contains("import ");
    at > code.len() || ['"', '\''].into_iter().any(is_quoted_with_spaces) || (is_sentence && !is_key)
}

/// Both texts without the whole lines that they start and end with alike, which is most of them.
fn without_common_ends<'a>(a: &'a str, b: &'a str) -> (&'a str, &'a str) {
    let common = |(a, b): (&str, &str)| (a == b).then_some(a.len());
    let head: usize = a.split_inclusive('\n').zip(b.split_inclusive('\n')).map_while(common).sum();
    let (a, b) = (&a[head..], &b[head..]);
    let tail: usize = a.split_inclusive('\n').rev().zip(b.split_inclusive('\n').rev()).map_while(common).sum();
    (&a[..a.len() - tail], &b[..b.len() - tail])
}

/// The lines of `text` that `other` has fewer of.
fn lines_missing<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut spare: HashMap<&str, isize> = HashMap::new();
    other.lines().for_each(|line| *spare.entry(line.trim()).or_default() += 1);
    let is_missing = |line: &&str| {
        let count = spare.get_mut(line.trim()).map(|count| std::mem::replace(count, *count - 1));
        !line.trim().is_empty() && count.is_none_or(|count| count <= 0)
    };
    text.lines().filter(is_missing).collect()
}

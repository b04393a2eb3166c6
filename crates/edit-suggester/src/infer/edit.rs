//! What a change did to each of its files, line by line.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use dsh_core::change::{Change, Content};
use imara_diff::{Algorithm, Diff, InternedInput};

use super::cosmetic::{is_cosmetic, with_one_kind_of_quote};
use super::syntax::options::{self, Declared, Sort};
use super::syntax::symbols::Language;
use super::syntax::tokens::{MAX_LINE_BYTES, holds, is_comment, tokens};
use crate::role::{Role, typed_path};
use crate::{contents, files, secrets};

/// Of a larger edit, only the first lines are searched for clues.
const MAX_EXAMINED_LINES: usize = 400;
/// A longer file is generated, and a diff of many lines that are alike takes time in their square.
const MAX_COMPARED_LINES: usize = 30_000;
/// In a larger block of rewritten lines, a line is compared with those near its own place only.
const PAIRING_REACH: usize = 12;
const MIN_LIKENESS: f64 = 0.4;
/// Deleted and created files are compared to find moves, up to this many of each.
const MAX_MOVES: usize = 200;

/// One changed file, as text.
pub struct Texts {
    /// For a deleted file, the one that it had.
    pub path: String,
    /// `None` for a created file.
    pub old_path: Option<String>,
    pub is_deleted: bool,
    /// `None` if only the path is known, or if the file is binary or too large.
    pub before_and_after: Option<(String, String)>,
}

impl Texts {
    pub fn path_only(path: &str) -> Self {
        Self { path: path.to_owned(), old_path: Some(path.to_owned()), is_deleted: false, before_and_after: None }
    }

    /// The change's paths start at the repository's root. A deleted and a created file that are alike become one move.
    pub fn of(change: &Change, is_wanted: impl Fn(&str) -> bool) -> Vec<Self> {
        let mut all = Vec::new();
        for (path, file) in change.files() {
            let path = path.to_string_lossy().into_owned();
            if !is_wanted(&path) {
                continue;
            }
            let text = |content: &Content| {
                content.as_ref().map_or(Some(String::new()), |bytes| contents::decode(&path, bytes))
            };
            let before_and_after = text(&file.before).zip(text(&file.after));
            let old_path = file.before.is_some().then(|| path.clone());
            all.push(Self { path, old_path, is_deleted: file.after.is_none(), before_and_after });
        }
        let deleted: Vec<_> = all.extract_if(.., |texts| texts.is_deleted).collect();
        for (count, source) in deleted.into_iter().enumerate() {
            let created = all.iter_mut().filter(|texts| texts.old_path.is_none() && count < MAX_MOVES).take(MAX_MOVES);
            let scored = created.map(|target| (source.likeness_to(target), target));
            match scored.filter(|(likeness, _)| *likeness >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((_, target)) => target.take_over(source),
                None => all.push(source),
            }
        }
        all
    }

    fn likeness_to(&self, created: &Self) -> f64 {
        let by_name = if files::split(&self.path).1 == files::split(&created.path).1 { 0.5 } else { 0.0 };
        let (Some((before, _)), Some((_, after))) = (&self.before_and_after, &created.before_and_after) else {
            return by_name;
        };
        let sample = |text| str::lines(text).map(str::trim).filter(|line| !line.is_empty()).take(100).collect();
        let old: HashSet<_> = sample(before);
        let new: HashSet<_> = sample(after);
        by_name + old.intersection(&new).count() as f64 / old.len().max(new.len()).max(1) as f64
    }

    fn take_over(&mut self, source: Self) {
        self.old_path = Some(source.path);
        let both = source.before_and_after.zip(self.before_and_after.take());
        self.before_and_after = both.map(|((before, _), (_, after))| (before, after));
    }
}

/// One changed file, compared. Lines are given by their place in `old` or `new`, counted from 0.
pub struct Edit<'a> {
    pub path: &'a str,
    pub old_path: Option<&'a str>,
    pub is_deleted: bool,
    pub has_text: bool,
    pub role: Role,
    pub language: Language,
    pub before: &'a str,
    pub after: &'a str,
    pub old: Vec<&'a str>,
    pub new: Vec<&'a str>,
    /// Without the lines that are blank, or only moved or were indented.
    pub removed: Vec<usize>,
    pub added: Vec<usize>,
    /// Each removed line that has an added one in its place.
    pub rewritten: Vec<(usize, usize)>,
    /// Whether only its layout or spelling changed. It then has no removed or added lines.
    pub is_cosmetic: bool,
    options: OnceCell<Options>,
}

/// What a changed file declares for its users.
#[derive(Default)]
pub struct Options {
    before: Vec<Declared>,
    pub after: Vec<Declared>,
    names_before: HashSet<(Sort, String)>,
}

impl Options {
    pub fn had(&self, option: &Declared) -> bool {
        self.names_before.contains(&(option.sort, option.name.clone()))
    }
}

impl<'a> Edit<'a> {
    pub fn new(texts: &'a Texts) -> Self {
        let path = texts.path.as_str();
        let (before, after) = texts.before_and_after.as_ref().map_or(("", ""), |(before, after)| (before, after));
        let typed = typed_path(path, if texts.is_deleted { before } else { after });
        let mut edit = Self {
            path,
            old_path: texts.old_path.as_deref(),
            is_deleted: texts.is_deleted,
            has_text: texts.before_and_after.is_some(),
            role: Role::of(&typed),
            language: Language::of(&typed),
            before,
            after,
            old: before.lines().collect(),
            new: after.lines().collect(),
            removed: Vec::new(),
            added: Vec::new(),
            rewritten: Vec::new(),
            is_cosmetic: false,
            options: OnceCell::new(),
        };
        // A generated file's lines say nothing that its source does not.
        let is_generated = edit.role == Role::Lock || edit.old.len().max(edit.new.len()) > MAX_COMPARED_LINES;
        if edit.has_text && !is_generated {
            // The values of a file of secrets are not read, so any of them may have changed.
            let is_read_whole = !secrets::are_in(path);
            edit.is_cosmetic = is_read_whole && edit.stays_in_place() && is_cosmetic(&typed, &edit.old, &edit.new);
            if !edit.is_cosmetic {
                edit.compare(&typed);
            }
        }
        edit
    }

    /// Whether it was neither created, deleted nor moved.
    pub fn stays_in_place(&self) -> bool {
        !self.is_deleted && self.old_path == Some(self.path)
    }

    /// The path under which history knows it.
    pub fn known_path(&self) -> &'a str {
        self.old_path.unwrap_or(self.path)
    }

    pub fn removed_lines(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.removed.iter().map(|&number| self.old[number])
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.added.iter().map(|&number| self.new[number])
    }

    pub fn rewritten_lines(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.rewritten.iter().map(|&(old, new)| (self.old[old], self.new[new]))
    }

    pub fn is_added(&self, number: usize) -> bool {
        self.added.binary_search(&number).is_ok()
    }

    pub fn may_declare(&self) -> bool {
        options::may_declare(&typed_path(self.path, self.after))
    }

    pub fn options(&self) -> &Options {
        self.options.get_or_init(|| {
            if self.removed.is_empty() && self.added.is_empty() {
                return Options::default();
            }
            let before = options::declared(self.known_path(), self.before);
            let names_before = before.iter().map(|option| (option.sort, option.name.clone())).collect();
            Options { before, after: options::declared(self.path, self.after), names_before }
        })
    }

    /// Those that it declared on a removed line, and no longer does.
    pub fn lost_options(&self) -> impl Iterator<Item = &Declared> {
        let Options { before, after, .. } = self.options();
        let stays = |old: &Declared| after.iter().any(|new| new.sort == old.sort && new.name == old.name);
        before.iter().filter(move |old| self.removed.binary_search(&old.line).is_ok() && !stays(old))
    }

    pub fn new_options(&self) -> impl Iterator<Item = &Declared> {
        self.options().after.iter().filter(|new| !self.options().had(new))
    }

    /// Where the change wrote this token, as `path:line`. It stands for a token that may not be quoted.
    pub fn place_of(&self, token: &str) -> String {
        let line = self.added.iter().find(|&&number| holds(self.new[number], token));
        line.map_or_else(|| self.path.to_owned(), |number| format!("{}:{}", self.path, number + 1))
    }

    /// Whether a line of this file is neither prose nor a comment.
    pub fn is_code(&self, line: &str) -> bool {
        !self.role.is_prose() && !is_comment(line)
    }

    fn compare(&mut self, typed_path: &str) {
        let mut input = InternedInput::default();
        input.update_before(self.old.iter().map(|line| with_one_kind_of_quote(typed_path, line.trim())));
        input.update_after(self.new.iter().map(|line| with_one_kind_of_quote(typed_path, line.trim())));
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_no_heuristic(&input);
        let span = |lines: Range<u32>| lines.start as usize..lines.end as usize;
        let hunks: Vec<_> = diff.hunks().map(|hunk| (span(hunk.before), span(hunk.after))).collect();

        let taken: HashSet<_> =
            hunks.iter().flat_map(|(old, _)| &self.old[old.clone()]).map(|line| line.trim()).collect();
        let put: HashSet<_> =
            hunks.iter().flat_map(|(_, new)| &self.new[new.clone()]).map(|line| line.trim()).collect();
        for (old, new) in hunks {
            let removed = examined(&self.old, old, &put, MAX_EXAMINED_LINES - self.removed.len());
            let added = examined(&self.new, new, &taken, MAX_EXAMINED_LINES - self.added.len());
            self.pair(&removed, &added);
            self.removed.extend(removed);
            self.added.extend(added);
        }
    }

    fn pair(&mut self, removed: &[usize], added: &[usize]) {
        // Between two unchanged lines, one line can only have replaced the other.
        let is_only_pair = removed.len() == 1 && added.len() == 1;
        let mut unpaired = added;
        for &old in removed {
            let near = unpaired.iter().enumerate().take(PAIRING_REACH).rev();
            let scored = near.map(|(place, &new)| (likeness(self.old[old], self.new[new]), place));
            let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, place)) = best.filter(|(likeness, _)| is_only_pair || *likeness >= MIN_LIKENESS) {
                self.rewritten.push((old, unpaired[place]));
                unpaired = &unpaired[place + 1..];
            }
        }
    }
}

fn examined(lines: &[&str], span: Range<usize>, moved: &HashSet<&str>, limit: usize) -> Vec<usize> {
    let counts = |line: &str| !line.is_empty() && line.len() <= MAX_LINE_BYTES && !moved.contains(line);
    span.filter(|&number| counts(lines[number].trim())).take(limit).collect()
}

/// From 0 to 1: how much of two lines is the same, at their ends or in their words.
pub fn likeness(old: &str, new: &str) -> f64 {
    let old = old.trim();
    let new = new.trim();
    let head = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let tail = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    let at_ends = (head + tail).min(old.len()).min(new.len());
    let in_words: usize = tokens(old).take(40).filter(|(_, word)| new.contains(word)).map(|(_, word)| word.len()).sum();
    (2.0 * at_ends.max(in_words) as f64 / (old.len() + new.len()).max(1) as f64).min(1.0)
}

/// The tokens that gave way to others, if the two lines are otherwise the same.
pub fn replaced_tokens<'a>(old: &'a str, new: &'a str) -> Vec<(&'a str, &'a str)> {
    let outline = |line: &str| line.replace(|c: char| c.is_ascii_alphanumeric() || "_-. \t".contains(c), "");
    if tokens(old).count() != tokens(new).count() || outline(old) != outline(new) {
        return Vec::new();
    }
    let pairs = tokens(old).zip(tokens(new)).map(|((_, old), (_, new))| (old, new));
    let mut replaced: Vec<_> = pairs.filter(|(old, new)| old != new).collect();
    replaced.sort_unstable();
    replaced.dedup();
    // `PAID = "paid"` is renamed in two places. With more, it is another line.
    if replaced.len() <= 2 { replaced } else { Vec::new() }
}

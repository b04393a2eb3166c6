//! Real commits, whole or with a part left out, as the files that a step would write.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};
use xtask::harness::Rig;

const MAX_FILES: usize = 8;

/// Each file with its new text, or with none if it is deleted.
pub type Writes = Vec<(String, Option<String>)>;

pub struct Commit {
    pub id: String,
    pub whole: Writes,
    /// Of its diff without context.
    hunks: Vec<Hunk>,
}

struct Hunk {
    file: String,
    /// The lines that it gives, counted from 0 in the new text.
    added: Range<usize>,
    removed: String,
    /// The names on only one of its two sides.
    names: BTreeSet<String>,
}

impl Commit {
    /// Its change to the files with this ending. `None` if they are too many.
    pub fn read(rig: &Rig, id: &str, ending: &str) -> Result<Option<Self>> {
        let show = |what: &str| rig.git(&format!("show --format= --no-renames {what}"));
        let files = show(&format!("--name-status {id} -- *.{ending}"))?;
        if !(1..=MAX_FILES).contains(&files.lines().count()) {
            return Ok(None);
        }
        let mut commit = Self { id: id.into(), whole: Vec::new(), hunks: Vec::new() };
        for (status, file) in files.lines().filter_map(|line| line.split_once('\t')) {
            let text = rig.command("git")?.args(["show", &format!("{id}:{file}")]).output()?.stdout;
            commit.whole.push((file.into(), Some(String::from_utf8(text)?).filter(|_| status != "D")));
            if status == "M" {
                for hunk in show(&format!("-U0 {id} -- {file}"))?.split("\n@@ ").skip(1) {
                    commit.hunks.push(Hunk::parse(file, hunk).context("a hunk has no header")?);
                }
            }
        }
        Ok(Some(commit))
    }

    /// Ways to leave it unfinished: without a file, and without a hunk. Each is chosen by the commit's id, among those
    /// that add or remove a name which another does too.
    pub fn unfinished(&self) -> Vec<Writes> {
        let choose = |is_other: fn(&Hunk, &Hunk) -> bool| {
            let shares = |hunk: &Hunk, other: &Hunk| is_other(hunk, other) && !other.names.is_disjoint(&hunk.names);
            let shared: Vec<_> =
                self.hunks.iter().filter(|hunk| self.hunks.iter().any(|other| shares(hunk, other))).collect();
            Some(shared[usize::from_str_radix(&self.id[..6], 16).ok()?.checked_rem(shared.len())?])
        };
        let without_file = choose(|hunk, other| hunk.file != other.file)
            .map(|hunk| self.whole.iter().filter(|(file, _)| *file != hunk.file).cloned().collect());
        let without_hunk = choose(|hunk, other| !std::ptr::eq(hunk, other)).and_then(|hunk| self.without(hunk));
        without_file.into_iter().chain(without_hunk).collect()
    }

    fn without(&self, hunk: &Hunk) -> Option<Writes> {
        let mut writes = self.whole.clone();
        let text = writes.iter_mut().find(|(file, _)| *file == hunk.file)?.1.as_mut()?;
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        lines.splice(hunk.added.clone(), [hunk.removed.as_str()]);
        *text = lines.concat();
        Some(writes)
    }
}

impl Hunk {
    /// From `-3,2 +3,4 @@` and the lines below it.
    fn parse(file: &str, text: &str) -> Option<Self> {
        let side = |sign| {
            text.lines().skip(1).filter_map(|line| Some(format!("{}\n", line.strip_prefix(sign)?))).collect::<String>()
        };
        let added = side('+');
        let removed = side('-');
        let line: usize = text.split('+').nth(1)?.split([',', ' ']).next()?.parse().ok()?;
        // A hunk that adds nothing names the line before it.
        let start = if added.is_empty() { line } else { line - 1 };
        let names = |code: &str| -> BTreeSet<String> {
            let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.filter(|word| word.len() > 4 || word.contains('_')).map(Into::into).collect()
        };
        Some(Self {
            file: file.into(),
            added: start..start + added.lines().count(),
            names: &names(&added) ^ &names(&removed),
            removed,
        })
    }
}

//! Real commits, whole or unfinished, as the files that a step would write.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use xtask::harness::Rig;

const MAX_FILES: usize = 8;

/// The name of a function, a type or an exported constant, where it is defined.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"def|class|func(?: \(.*?\))?|fn|function\*?|struct|enum|type|interface|trait|(?:export|pub) const";
    Regex::new(&format!(r"(?m)^[\w\t ()]*?\b(?:{keyword}) (\w+)")).unwrap()
});
/// The name of a variable, a field, a variant or a module where it may be declared, or of what is imported.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?:(?:pub|let|mut|const|var|mod|use|import|from \S+) )*(\w+)(?::| :?=|[,;]?$)").unwrap()
});

/// Each file with its new text, or with none if it is deleted.
pub type Writes = Vec<(String, Option<String>)>;

/// What a step finds, as writes to the commit's parent, and what it writes.
#[derive(Clone)]
pub struct Step {
    pub start: Writes,
    pub writes: Writes,
}

pub struct Commit {
    pub id: String,
    pub whole: Writes,
    /// What would undo it.
    reverse: Writes,
    /// Of its diff without context.
    hunks: Vec<Hunk>,
}

struct Hunk {
    file: String,
    /// The lines that it gives, counted from 0 in the new text.
    span: Range<usize>,
    added: String,
    removed: String,
    /// The names on only one of its two sides.
    names: BTreeSet<String>,
}

impl Step {
    pub fn forward(writes: Writes) -> Self {
        Self { start: Writes::new(), writes }
    }

    /// The files after it, as writes to the commit's parent.
    pub fn end(&self) -> Writes {
        let kept = self.start.iter().filter(|(file, _)| !has(&self.writes, file));
        kept.chain(&self.writes).cloned().collect()
    }
}

impl Commit {
    /// Its change to the files with this ending. `None` if they are too many.
    pub fn read(rig: &Rig, id: &str, ending: &str) -> Result<Option<Self>> {
        let show = |what: &str| rig.git(&format!("show --format= --no-renames {what}"));
        let files = show(&format!("--name-status {id} -- *.{ending}"))?;
        if !(1..=MAX_FILES).contains(&files.lines().count()) {
            return Ok(None);
        }
        let mut commit = Self { id: id.into(), whole: Vec::new(), reverse: Vec::new(), hunks: Vec::new() };
        for (status, file) in files.lines().filter_map(|line| line.split_once('\t')) {
            let text_at = |revision: &str| -> Result<Option<String>> {
                let shown = rig.command("git")?.args(["show", &format!("{revision}:{file}")]).output()?;
                Ok(Some(String::from_utf8(shown.stdout)?).filter(|_| shown.status.success()))
            };
            commit.whole.push((file.into(), text_at(id)?));
            commit.reverse.push((file.into(), text_at(&format!("{id}^"))?));
            if status == "M" {
                for hunk in show(&format!("-U0 {id} -- {file}"))?.split("\n@@ ").skip(1) {
                    commit.hunks.push(Hunk::parse(file, hunk).context("a hunk has no header")?);
                }
            }
        }
        Ok(Some(commit))
    }

    /// Ways to leave it unfinished: without a file, and without a hunk. Each is chosen by the commit's id, among those
    /// that add or remove a name which another does too. It is worth a checker's time if one of the two declares it.
    pub fn unfinished(&self) -> Vec<Step> {
        let choose = |is_other: fn(&Hunk, &Hunk) -> bool| {
            let partners = |hunk| self.hunks.iter().filter(move |other| is_other(hunk, other));
            let shares = |hunk| partners(hunk).any(|other| !other.names.is_disjoint(&hunk.names));
            let hunk = self.choose(self.hunks.iter().filter(|hunk| shares(hunk)).collect())?;
            partners(hunk).any(|other| hunk.declares_for(other) || other.declares_for(hunk)).then_some(hunk)
        };
        let without_file = choose(|hunk, other| hunk.file != other.file)
            .map(|hunk| self.whole.iter().filter(|(file, _)| *file != hunk.file).cloned().collect());
        let without_hunk = choose(|hunk, other| !std::ptr::eq(hunk, other)).and_then(|hunk| self.without(hunk));
        without_file.into_iter().chain(without_hunk).map(Step::forward).collect()
    }

    /// Ways to change a definition and leave its users behind: the defining file alone gets the commit, or loses it.
    pub fn defining_halves(&self) -> Vec<Step> {
        let half = |side: fn(&Hunk) -> &str, writes: &Writes| {
            let is_used = |hunk: &Hunk, name: &str| {
                let uses = |other: &Hunk| words(side(other)).contains(name) && !defined(side(other)).contains(name);
                self.hunks.iter().any(|other| other.file != hunk.file && uses(other))
            };
            let definers = self.hunks.iter().filter(|hunk| defined(side(hunk)).iter().any(|name| is_used(hunk, name)));
            let definer = self.choose(definers.collect())?;
            Some(writes.iter().filter(|(file, _)| *file == definer.file).cloned().collect())
        };
        let applied = half(|hunk| &hunk.removed, &self.whole).map(Step::forward);
        let undone = half(|hunk| &hunk.added, &self.reverse).map(|writes| Step { start: self.whole.clone(), writes });
        applied.into_iter().chain(undone).collect()
    }

    fn choose<'a>(&self, hunks: Vec<&'a Hunk>) -> Option<&'a Hunk> {
        Some(hunks[usize::from_str_radix(&self.id[..6], 16).ok()?.checked_rem(hunks.len())?])
    }

    fn without(&self, hunk: &Hunk) -> Option<Writes> {
        let mut writes = self.whole.clone();
        let text = writes.iter_mut().find(|(file, _)| *file == hunk.file)?.1.as_mut()?;
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        lines.splice(hunk.span.clone(), [hunk.removed.as_str()]);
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
        let one_sided = &words(&added) ^ &words(&removed);
        let names = one_sided.into_iter().filter(|word| word.len() > 4 || word.contains('_')).map(Into::into).collect();
        Some(Self { file: file.into(), span: start..start + added.lines().count(), names, added, removed })
    }

    /// Whether it declares a name that both add or remove.
    fn declares_for(&self, other: &Self) -> bool {
        let sides = [&self.added, &self.removed].into_iter();
        let mut declared = sides.flat_map(|code| &defined(code) | &captured(&DECLARATION, code));
        declared.any(|name| self.names.contains(name) && other.names.contains(name))
    }
}

pub fn has(writes: &Writes, file: &str) -> bool {
    writes.iter().any(|(changed, _)| changed == file)
}

fn words(code: &str) -> BTreeSet<&str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').collect()
}

fn defined(code: &str) -> BTreeSet<&str> {
    captured(&DEFINITION, code)
}

fn captured<'a>(pattern: &Regex, code: &'a str) -> BTreeSet<&'a str> {
    pattern.captures_iter(code).map(|found| found.extract::<1>().1[0]).collect()
}

//! Finds the cases in a project's history, by asking its own checker.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};
use xtask::harness::Rig;
use xtask::workspace::target;

use crate::commits::{Commit, Step, Writes, has};

/// File, line and message.
pub type Error = (String, usize, String);

pub struct Case {
    pub commit: String,
    pub step: Step,
    /// All that the checker finds after the step.
    pub errors: BTreeSet<Error>,
    /// Those of which a file has more than before the step.
    pub new: BTreeSet<Error>,
    /// Those that neither the commit nor its parent has. A whole commit has none.
    pub breaks: BTreeSet<Error>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A whole commit that brings no error.
    Whole,
    /// One that does. It should not be silent, so it is counted apart.
    Faulty,
    /// A break that shows in a file that the step has changed.
    InChanged,
    /// One that shows only in other files.
    Elsewhere,
}

/// A clone in the rig's workspace.
pub struct Project<'a> {
    pub rig: &'a Rig,
    pub ending: &'a str,
    /// A shell command that prints each error with its file and line.
    pub checker: &'a str,
    pub variables: &'a Value,
}

impl Case {
    pub fn kind(&self) -> Kind {
        if self.breaks.is_empty() {
            if self.new.is_empty() { Kind::Whole } else { Kind::Faulty }
        } else if self.breaks.iter().any(|(file, ..)| has(&self.step.writes, file)) {
            Kind::InChanged
        } else {
            Kind::Elsewhere
        }
    }
}

impl Project<'_> {
    /// The newest whole commits, breaks in changed files and breaks elsewhere, as many as `counts` says.
    /// Only commits whose ids match `only` are looked at.
    pub fn cases(&self, counts: [usize; 3], only: &Regex) -> Result<Vec<Case>> {
        self.keep_what_is_installed()?;
        let wanted = [(Kind::Whole, counts[0]), (Kind::InChanged, counts[1]), (Kind::Elsewhere, counts[2])];
        let lacks = |cases: &[Case], kind: Kind| {
            let found = cases.iter().filter(|case| case.kind() == kind).count();
            wanted.iter().any(|(its, count)| *its == kind && found < *count)
        };
        let mut cases = Vec::new();
        for id in self.rig.git(&format!("log --no-merges --min-parents=1 --format=%H -- *.{}", self.ending))?.lines() {
            if !wanted.iter().any(|(kind, _)| lacks(&cases, *kind)) {
                break;
            }
            if !only.is_match(id) {
                continue;
            }
            let Some(commit) = Commit::read(self.rig, id, self.ending)? else { continue };
            let (unfinished, halves) = (commit.unfinished(), commit.defining_halves());
            // A commit whose parts do not depend on each other would be too easy.
            if lacks(&cases, Kind::Whole) && !(unfinished.is_empty() && halves.is_empty()) {
                let (step, errors) = (Step::forward(commit.whole.clone()), self.errors(id, &commit.whole)?);
                let new = added(&self.errors(id, &step.start)?, &errors);
                cases.push(Case { commit: id.into(), step, errors, new, breaks: BTreeSet::new() });
            }
            for (likely_kind, steps) in [(Kind::InChanged, unfinished), (Kind::Elsewhere, halves)] {
                for step in steps {
                    let is_known = cases.iter().any(|case| case.step.writes == step.writes);
                    if lacks(&cases, likely_kind) && !is_known {
                        let found = self.as_break(&commit, step)?;
                        cases.extend(found.filter(|case| lacks(&cases, case.kind())));
                    }
                }
            }
            eprintln!("{}: {} cases", &id[..8], cases.len());
        }
        Ok(cases)
    }

    /// Checks out the commit's parent, and makes these writes.
    pub fn go_to(&self, commit: &str, writes: &Writes) -> Result<()> {
        self.rig.git(&format!("add -A -- *.{}", self.ending))?;
        self.rig.git(&format!("checkout -qf --detach {commit}^"))?;
        for (file, text) in writes {
            let path = self.rig.workspace().join(file);
            match text {
                Some(text) => drop(self.rig.write(file, text)?),
                None if path.exists() => fs::remove_file(path)?,
                None => {}
            }
        }
        Ok(())
    }

    /// An older `.gitignore` may not name it, and a checkout would then take it away.
    fn keep_what_is_installed(&self) -> Result<()> {
        let untracked = self.rig.git("ls-files --others --directory")?;
        let rules: String = untracked.lines().map(|path| format!("/{path}\n")).collect();
        self.rig.write(".git/info/exclude", &rules).map(drop)
    }

    fn as_break(&self, commit: &Commit, step: Step) -> Result<Option<Case>> {
        let errors = self.errors(&commit.id, &step.end())?;
        let mut breaks = errors.clone();
        for other in [&commit.whole, &Writes::new()] {
            if !breaks.is_empty() {
                let known = self.errors(&commit.id, other)?;
                breaks.retain(|(file, _, message)| !known.iter().any(|old| old.0 == *file && old.2 == *message));
            }
        }
        if breaks.is_empty() {
            return Ok(None);
        }
        let new = added(&self.errors(&commit.id, &step.start)?, &errors);
        Ok(Some(Case { commit: commit.id.clone(), step, errors, new, breaks }))
    }

    /// What the checker finds in the whole project. Kept for later runs.
    fn errors(&self, commit: &str, writes: &Writes) -> Result<BTreeSet<Error>> {
        self.go_to(commit, writes)?;
        self.rig.git(&format!("add -A -- *.{}", self.ending))?;
        let key = Sha256::digest(self.rig.git("write-tree")? + self.checker);
        let kept = target("checker-reports").join(key.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        if !kept.exists() {
            let mut command = self.rig.command("bash")?;
            for name in ["PATH", "CARGO_HOME"] {
                command.env(name, self.variables[name].as_str().unwrap_or_default());
            }
            let printed = command.args(["-c", &format!("exec 2>&1; {}", self.checker)]).output()?.stdout;
            let root = fs::canonicalize(self.rig.workspace())?;
            fs::create_dir_all(target("checker-reports"))?;
            fs::write(&kept, String::from_utf8_lossy(&printed).replace(&format!("{}/", root.display()), ""))?;
        }
        let error = Regex::new(&format!(r"(?m)^\s*(?:\./)?(\S+\.{})[:(](\d+)[:,]\d+\)?[ :-]*(.*)", self.ending))?;
        let report = fs::read_to_string(kept)?;
        let all = error.captures_iter(&report).filter(|found| !found[3].starts_with("warning"));
        all.map(|found| Ok((found[1].to_owned(), found[2].parse()?, found[3].to_owned()))).collect()
    }
}

/// Lines move, so errors are compared by file and message.
fn added(before: &BTreeSet<Error>, after: &BTreeSet<Error>) -> BTreeSet<Error> {
    let count = |all: &BTreeSet<Error>, one: &Error| all.iter().filter(|it| it.0 == one.0 && it.2 == one.2).count();
    after.iter().filter(|error| count(after, error) > count(before, error)).cloned().collect()
}

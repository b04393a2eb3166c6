//! The checkers of one running Serena, and the two questions that they answer.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use dsh_core::{Ledger, blocking};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::checker::Checker;
use super::dialect::Dialect;
use super::names::{self, Version};
use super::novelty::{self, Error};
use super::sources;
use crate::serena::{Diagnostic, Launch};

/// Of the unchanged files that mention a changed name, how many are checked.
const MAX_USERS: usize = 30;
/// After that many failures in a row a checker is not started again.
const MAX_FAILURES: u32 = 3;

pub(crate) struct Checkers {
    launch: Arc<Launch>,
    /// In the environment of Serena's processes.
    mark: String,
    ledger: Ledger,
    slots: BTreeMap<Dialect, Mutex<Slot>>,
}

#[derive(Default)]
struct Slot {
    checker: Option<Checker>,
    failures: u32,
}

/// A changed file. One that was created was empty before.
pub(super) struct Texts {
    pub file: PathBuf,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Default)]
pub(super) struct Findings {
    pub errors: Vec<Error>,
    /// The possible users that there were too many of.
    pub unchecked: usize,
}

/// A check under way.
#[derive(Default)]
pub(super) struct Progress {
    /// Those in the changed files come first, since their users can take much longer.
    pub found: parking_lot::Mutex<Findings>,
    /// Stops it early.
    pub outdated: CancellationToken,
}

impl Checkers {
    pub fn new(launch: Arc<Launch>, mark: String, ledger: Ledger) -> Self {
        let is_served = |dialect: &Dialect| launch.servers.iter().any(|server| server == dialect.name());
        let slots = Dialect::ALL.into_iter().filter(is_served).map(|dialect| (dialect, Mutex::default())).collect();
        Self { launch, mark, ledger, slots }
    }

    /// A file's syntax errors with each of two texts. `None` if no checker can tell.
    pub async fn syntax_errors(&self, file: &Path, texts: [&str; 2]) -> Option<[Vec<Diagnostic>; 2]> {
        let dialect = Dialect::of_file(file)?;
        let mut slot = self.slots.get(&dialect)?.lock().await;
        let mut checker = self.take(dialect, &mut slot).await?;
        let outcome = syntax_errors(&mut checker, file, texts).await;
        self.put_back(dialect, &mut slot, outcome.map(|errors| (checker, errors)))
    }

    /// Finds the errors that a change has caused, in its files and in their users.
    pub(super) async fn check(&self, change: &[Texts], progress: &Progress) {
        for (&dialect, slot) in &self.slots {
            let change: Vec<_> = change.iter().filter(|texts| Dialect::of_file(&texts.file) == Some(dialect)).collect();
            if change.is_empty() {
                continue;
            }
            let mut slot = slot.lock().await;
            let Some(mut checker) = self.take(dialect, &mut slot).await else { continue };
            let outcome = check(&mut checker, self.launch.root(), &change, progress).await;
            self.put_back(dialect, &mut slot, outcome.map(|()| (checker, ())));
        }
    }

    async fn take(&self, dialect: Dialect, slot: &mut Slot) -> Option<Checker> {
        if slot.checker.is_none() && slot.failures < MAX_FAILURES {
            match Checker::start(dialect, self.launch.clone(), self.mark.clone()).await {
                Ok(checker) => return Some(checker),
                Err(error) => self.fail(dialect, slot, &error),
            }
        }
        slot.checker.take()
    }

    /// A checker that has failed is not kept, so the next question starts a new one.
    fn put_back<T>(&self, dialect: Dialect, slot: &mut Slot, outcome: Result<(Checker, T)>) -> Option<T> {
        let (checker, answer) = outcome.inspect_err(|error| self.fail(dialect, slot, error)).ok()?;
        *slot = Slot { checker: Some(checker), failures: 0 };
        Some(answer)
    }

    fn fail(&self, dialect: Dialect, slot: &mut Slot, error: &anyhow::Error) {
        slot.failures += 1;
        let root = self.launch.root().display();
        self.ledger.fault(format_args!("cannot check {} for new errors in {root}: {error:#}", dialect.name()));
    }
}

async fn syntax_errors(checker: &mut Checker, file: &Path, texts: [&str; 2]) -> Result<[Vec<Diagnostic>; 2]> {
    checker.catch_up().await?;
    let mut found = [Vec::new(), Vec::new()];
    for (text, errors) in texts.into_iter().zip(&mut found) {
        checker.show(file, text).await?;
        *errors = checker.errors(file).await?;
        errors.retain(Diagnostic::is_syntax_error);
    }
    Ok(found)
}

async fn check(checker: &mut Checker, root: &Path, change: &[&Texts], progress: &Progress) -> Result<()> {
    let changed: Vec<_> = change.iter().map(|texts| texts.file.clone()).collect();
    let mut others = checker.catch_up().await?;
    others.retain(|file| !changed.contains(file));
    let others = Arc::new(others);

    let names = changed_names(checker, change).await?;
    let errors = new_errors(checker, change, change, &progress.outdated).await?;
    let errors = without_known_packages(errors, root, &others).await;
    progress.found.lock().errors.extend(errors);

    let mentioning = {
        let others = others.clone();
        blocking(move || sources::mentioning(&others, &names, &changed)).await
    };
    let unchecked = mentioning.len().saturating_sub(MAX_USERS);
    let unchanged = |file: PathBuf| sources::read(&file).map(|text| Texts { file, before: text.clone(), after: text });
    let users: Vec<_> = blocking(move || mentioning.into_iter().take(MAX_USERS).filter_map(unchanged).collect()).await;
    let errors = new_errors(checker, change, &users.iter().collect::<Vec<_>>(), &progress.outdated).await?;
    let errors = without_known_packages(errors, root, &others).await;
    let mut found = progress.found.lock();
    found.errors.extend(errors);
    found.unchecked += unchecked;
    Ok(())
}

/// The errors that `files` have after the change, and did not have before it.
async fn new_errors(
    checker: &mut Checker,
    change: &[&Texts],
    files: &[&Texts],
    outdated: &CancellationToken,
) -> Result<Vec<Error>> {
    for texts in change {
        checker.show(&texts.file, &texts.after).await?;
    }
    let mut after = Vec::new();
    for Texts { file, after: text, .. } in files {
        if outdated.is_cancelled() {
            return Ok(Vec::new());
        }
        checker.show(file, text).await?;
        after.extend(Error::all(file.clone(), text, text, checker.errors(file).await?));
    }
    if after.is_empty() {
        return Ok(after);
    }

    for texts in change {
        checker.show(&texts.file, &texts.before).await?;
    }
    let mut before = Vec::new();
    // An error may have moved out of a changed file.
    let had_them = |texts: &&&Texts| texts.before != texts.after || after.iter().any(|error| error.file == texts.file);
    for texts in files.iter().filter(had_them).collect::<Vec<_>>() {
        before.extend(Error::all(texts.file.clone(), &texts.before, &texts.after, checker.errors(&texts.file).await?));
    }
    Ok(blocking(move || novelty::new_among(after, before)).await)
}

/// Leaves out that a package cannot be found, if the project's `others` import it too.
async fn without_known_packages(mut errors: Vec<Error>, root: &Path, others: &Arc<Vec<PathBuf>>) -> Vec<Error> {
    let root = root.to_owned();
    let others = others.clone();
    blocking(move || {
        let modules: BTreeSet<_> = errors.iter().filter_map(|error| error.diagnostic.missing_module()).collect();
        let known = modules.into_iter().filter(|module| sources::is_known_package(&others, &root, module));
        let known: BTreeSet<String> = known.map(Into::into).collect();
        errors.retain(|error| error.diagnostic.missing_module().is_none_or(|module| !known.contains(module)));
        errors
    })
    .await
}

async fn changed_names(checker: &mut Checker, change: &[&Texts]) -> Result<BTreeSet<String>> {
    let mut all = BTreeSet::new();
    for Texts { file, before, after } in change {
        checker.show(file, before).await?;
        let before = Version { text: before, outline: checker.outline(file).await.context("outlining a file")? };
        checker.show(file, after).await?;
        let after = Version { text: after, outline: checker.outline(file).await.context("outlining a file")? };
        all.extend(names::changed(&before, &after));
    }
    Ok(all)
}

//! Finds the errors that a change has caused, in its files and in their users.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use dsh_core::blocking;
use lsp_types::{Diagnostic, DiagnosticSeverity};
use tokio_util::sync::CancellationToken;

use super::names::{self, Version};
use super::novelty::{self, Error};
use super::sources;
use crate::files;
use crate::lsp::{self, Outlined, Refusal, Slot, Text};

/// Of the unchanged files that mention a changed name, how many are checked.
const MAX_USERS: usize = 30;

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

/// What the server is to see. It is leased anew for each question, so that the model's own calls can come between.
struct View<'a> {
    slot: &'a Arc<Slot>,
    texts: lsp::Texts,
}

impl View<'_> {
    fn show(&mut self, file: &Path, text: &str) {
        self.texts.insert(file.to_owned(), Arc::new(Text::new(text.to_owned())));
    }

    async fn outline(&self, file: &Path) -> Result<Vec<Outlined>> {
        let mut server = self.slot.lease().await?;
        server.show(&self.texts)?;
        unless_refused(server.outline(file).await)
    }

    async fn errors(&self, file: &Path) -> Result<Vec<Diagnostic>> {
        let mut server = self.slot.lease().await?;
        server.show(&self.texts)?;
        let mut errors = unless_refused(server.diagnostics(file).await)?;
        errors.retain(|found| found.severity == Some(DiagnosticSeverity::ERROR));
        Ok(errors)
    }
}

/// A file that the server will not look at, such as one behind a Go build tag, does not keep it from the others.
fn unless_refused<T: Default>(answer: Result<T>) -> Result<T> {
    answer.or_else(|error| if error.is::<Refusal>() { Ok(T::default()) } else { Err(error) })
}

/// Checks the files of the change that are in the server's language.
pub(super) async fn run(slot: &Arc<Slot>, root: &Path, change: &[Texts], progress: &Progress) -> Result<()> {
    let dialect = slot.dialect();
    let change: Vec<_> = change.iter().filter(|texts| dialect.serves(&texts.file)).collect();
    if change.is_empty() {
        return Ok(());
    }
    let _alone = slot.background().await;
    slot.lease().await?.catch_up().await?;
    let mut view = View { slot, texts: lsp::Texts::new() };
    let changed: Vec<_> = change.iter().map(|texts| texts.file.clone()).collect();
    let project = root.to_owned();
    let mut others = blocking(move || sources::of_project(&project, |other| other.name == dialect.name)).await;
    others.retain(|file| !changed.contains(file));
    let others = Arc::new(others);

    let names = changed_names(&mut view, &change).await?;
    let errors = new_errors(&mut view, &change, &change, &progress.outdated).await?;
    let errors = without_known_packages(errors, root, &others).await;
    progress.found.lock().errors.extend(errors);

    let mentioning = {
        let others = others.clone();
        blocking(move || sources::mentioning(&others, &names, &changed)).await
    };
    let unchecked = mentioning.len().saturating_sub(MAX_USERS);
    let unchanged =
        |file: PathBuf| files::read_source(&file).map(|text| Texts { file, before: text.clone(), after: text });
    let users: Vec<_> = blocking(move || mentioning.into_iter().take(MAX_USERS).filter_map(unchanged).collect()).await;
    let errors = new_errors(&mut view, &change, &users.iter().collect::<Vec<_>>(), &progress.outdated).await?;
    let errors = without_known_packages(errors, root, &others).await;
    let mut found = progress.found.lock();
    found.errors.extend(errors);
    found.unchecked += unchecked;
    Ok(())
}

/// The errors that `files` have after the change, and did not have before it.
async fn new_errors(
    view: &mut View<'_>,
    change: &[&Texts],
    files: &[&Texts],
    outdated: &CancellationToken,
) -> Result<Vec<Error>> {
    for texts in change {
        view.show(&texts.file, &texts.after);
    }
    let mut after = Vec::new();
    for Texts { file, after: text, .. } in files {
        if outdated.is_cancelled() {
            return Ok(Vec::new());
        }
        view.show(file, text);
        after.extend(Error::all(file.clone(), text, text, view.errors(file).await?));
    }
    if after.is_empty() {
        return Ok(after);
    }

    for texts in change {
        view.show(&texts.file, &texts.before);
    }
    let mut before = Vec::new();
    // An error may have moved out of a changed file.
    let had_them = |texts: &&&Texts| texts.before != texts.after || after.iter().any(|error| error.file == texts.file);
    for texts in files.iter().filter(had_them).collect::<Vec<_>>() {
        before.extend(Error::all(texts.file.clone(), &texts.before, &texts.after, view.errors(&texts.file).await?));
    }
    Ok(blocking(move || novelty::new_among(after, before)).await)
}

/// Leaves out that a package cannot be found, if the project's `others` import it too.
async fn without_known_packages(mut errors: Vec<Error>, root: &Path, others: &Arc<Vec<PathBuf>>) -> Vec<Error> {
    let root = root.to_owned();
    let others = others.clone();
    blocking(move || {
        let modules: BTreeSet<_> = errors.iter().filter_map(Error::missing_module).collect();
        let known = modules.into_iter().filter(|module| sources::is_known_package(&others, &root, module));
        let known: BTreeSet<String> = known.map(Into::into).collect();
        errors.retain(|error| error.missing_module().is_none_or(|module| !known.contains(module)));
        errors
    })
    .await
}

async fn changed_names(view: &mut View<'_>, change: &[&Texts]) -> Result<BTreeSet<String>> {
    let mut all = BTreeSet::new();
    for Texts { file, before, after } in change {
        view.show(file, before);
        let before = Version { text: before, outline: view.outline(file).await? };
        view.show(file, after);
        let after = Version { text: after, outline: view.outline(file).await? };
        all.extend(names::changed(&before, &after));
    }
    Ok(all)
}

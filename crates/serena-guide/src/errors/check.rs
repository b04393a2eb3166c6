//! Finds the errors that a change has caused in one language, in its files and in their users.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use dsh_core::{Ledger, blocking};
use lsp_types::Diagnostic;
use tokio::sync::watch;

use super::names::{self, Version};
use super::novelty::{self, Error};
use super::{belief, sources};
use crate::files;
use crate::lsp::{self, Disk, Outlined, Refusal, Seen, Slot, Text};

/// Of the unchanged files that mention a changed name, a request waits for this many,
const LIKELY_USERS: usize = 30;
/// and this many are checked in all.
const MAX_USERS: usize = 300;
/// A longer file is generated, and would keep its server from the others for minutes.
const MAX_LINES: usize = 50_000;
const FAILED: &str = "the language server failed on it";

/// A file at the turn's start and now. `None` where there was no such file.
#[derive(Clone)]
pub(super) struct Texts {
    pub file: PathBuf,
    pub before: Option<Arc<Text>>,
    pub after: Option<Arc<Text>>,
}

/// How far a check has come.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Stage {
    #[default]
    Begun,
    /// The changed files are checked, and those that had errors before.
    Suspects,
    LikelyUsers,
    Finished,
}

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub stage: Stage,
    /// The files that the server went by.
    pub disk: Option<Arc<Disk>>,
    pub errors: Vec<Error>,
    /// If so, no other errors are looked for, since any may follow from that one.
    pub has_syntax_error: bool,
    /// Files that the server does not fully understand, each with the reason.
    pub misread: Vec<(PathBuf, &'static str)>,
    /// The possible users that there were too many of.
    pub unchecked_users: usize,
    /// Why the check could not be made, if so.
    pub failure: Option<&'static str>,
}

/// What a server says of one text.
enum Answer {
    Found(Vec<Diagnostic>),
    /// As a file behind a Go build tag is.
    LeftOut,
    /// The ledger has its words.
    Failed,
}

struct Check<'a> {
    slot: &'a Arc<Slot>,
    change: &'a [Texts],
    disk: Arc<Disk>,
    /// The names whose users may be broken.
    names: Arc<BTreeSet<String>>,
    /// The words by which the deleted files were imported.
    gone: Arc<Vec<String>>,
    /// The project's unchanged files.
    others: Arc<Vec<PathBuf>>,
    progress: &'a watch::Sender<Progress>,
    ledger: &'a Ledger,
}

/// `suspects` are the files in which an earlier check has found errors.
pub(super) async fn run(
    slot: &Arc<Slot>,
    change: &[Texts],
    suspects: &BTreeSet<PathBuf>,
    progress: &watch::Sender<Progress>,
    ledger: &Ledger,
) -> Result<()> {
    let _alone = slot.background().await;
    let starting = slot.clone();
    // It runs to its end, as a question does.
    let disk = tokio::spawn(async move { starting.lease().await.map(|server| server.disk()) }).await??;
    progress.send_modify(|progress| progress.disk = Some(disk.clone()));
    let changed: Vec<_> = change.iter().map(|texts| texts.file.clone()).collect();
    let others: Vec<_> = disk.own.iter().filter(|file| !changed.contains(file)).cloned().collect();
    let deleted = change.iter().filter(|texts| texts.after.is_none());
    let gone: Vec<_> = deleted.filter_map(|texts| sources::module_name(&texts.file)).map(str::to_owned).collect();
    let mut check =
        Check { slot, change, disk, names: Arc::default(), gone: gone.into(), others: others.into(), progress, ledger };
    check.names = check.changed_names().await?.into();

    let earlier = check.others.iter().filter(|file| suspects.contains(*file)).cloned().collect();
    check.add([change.to_vec(), unchanged(earlier).await].concat(), Stage::Suspects).await?;
    if progress.borrow().has_syntax_error {
        return Ok(());
    }

    let (others, names) = (check.others.clone(), check.names.clone());
    let mut users = blocking(move || sources::mentioning(&others, &names, &changed)).await;
    users.retain(|file| !suspects.contains(file));
    progress.send_modify(|progress| progress.unchecked_users = users.len().saturating_sub(MAX_USERS));
    for some in users[..users.len().min(MAX_USERS)].chunks(LIKELY_USERS) {
        check.add(unchanged(some.to_vec()).await, Stage::LikelyUsers).await?;
    }
    Ok(())
}

/// `None` if it has too many lines.
pub(super) fn checkable(text: String) -> Option<Arc<Text>> {
    text.lines().nth(MAX_LINES).is_none().then(|| Arc::new(Text::new(text)))
}

async fn unchanged(files: Vec<PathBuf>) -> Vec<Texts> {
    let read = |file: PathBuf| {
        let text = Some(checkable(files::read_source(&file)?)?);
        Some(Texts { file, before: text.clone(), after: text })
    };
    blocking(move || files.into_iter().filter_map(read).collect()).await
}

impl Texts {
    /// A file that was created cannot be hidden from the server, so it is shown as empty.
    fn text_before(&self) -> Arc<Text> {
        self.before.clone().unwrap_or_else(|| Arc::new(Text::new(String::new())))
    }
}

impl Check<'_> {
    fn view_before(&self) -> lsp::Texts {
        self.change.iter().map(|texts| (texts.file.clone(), texts.text_before())).collect()
    }

    fn view_after(&self) -> lsp::Texts {
        self.change.iter().filter_map(|texts| Some((texts.file.clone(), texts.after.clone()?))).collect()
    }

    async fn changed_names(&self) -> Result<BTreeSet<String>> {
        let before = self.outlines(&self.view_before()).await?;
        let after = self.outlines(&self.view_after()).await?;
        let change = self.change.to_vec();
        let mut names = BTreeSet::from_iter(self.gone.iter().cloned());
        Ok(blocking(move || {
            for (texts, (before, after)) in change.iter().zip(before.into_iter().zip(after)) {
                let before = Version { text: whole(&texts.before), outline: before };
                names.extend(names::changed(&before, &Version { text: whole(&texts.after), outline: after }));
            }
            names
        })
        .await)
    }

    /// One for each changed file.
    async fn outlines(&self, view: &lsp::Texts) -> Result<Vec<Vec<Outlined>>> {
        let mut outlines = Vec::new();
        for Texts { file, .. } in self.change {
            if !view.contains_key(file) {
                outlines.push(Vec::new());
                continue;
            }
            let (slot, view, file) = (self.slot.clone(), view.clone(), file.clone());
            let outline = answer_to(async move {
                let mut server = slot.lease_again().await?;
                server.show(&view)?;
                server.outline(&file).await
            });
            outlines.push(outline.await?.unwrap_or_default());
        }
        Ok(outlines)
    }

    /// The server is leased for each question, so that the model's own calls can come between.
    async fn ask(&self, view: &lsp::Texts, file: &Path, text: &Arc<Text>) -> Result<Answer> {
        let question = || {
            let (slot, mut view, file) = (self.slot.clone(), view.clone(), file.to_owned());
            view.insert(file.clone(), text.clone());
            answer_to(async move {
                let mut server = slot.lease_again().await?;
                server.show(&view)?;
                server.diagnostics(&file).await
            })
        };
        let mut answer = question().await?;
        if answer.as_ref().is_err_and(Refusal::needs_new_start) {
            answer = question().await?;
        }
        Ok(match answer {
            Ok(found) => Answer::Found(found),
            Err(refusal) if self.slot.dialect().sight.leaves_out(&refusal) => Answer::LeftOut,
            Err(refusal) => {
                self.ledger.fault(format_args!("cannot check {} for new errors. {refusal}", file.display()));
                Answer::Failed
            }
        })
    }

    /// Adds the errors that `files` have now, and did not have at the turn's start.
    async fn add(&self, files: Vec<Texts>, stage: Stage) -> Result<()> {
        let mut after = self.errors_after(&files).await?;
        let mut errors = Vec::new();
        if !after.is_empty() {
            let before = self.errors_before(&files, &mut after).await?;
            let (dialect, site) = (self.slot.dialect(), self.slot.site().clone());
            let (others, gone) = (self.others.clone(), self.gone.clone());
            errors = blocking(move || {
                let new = novelty::new_among(after, before);
                let new = belief::without_known_packages(new, &site.root, &others, &gone);
                belief::without_followers(dialect, belief::syntax_first(dialect, new))
            })
            .await;
        }
        self.progress.send_modify(|progress| {
            progress.has_syntax_error |=
                errors.iter().any(|error| (self.slot.dialect().sight.is_syntax)(&error.diagnostic));
            progress.errors.extend(errors);
            progress.stage = stage;
        });
        Ok(())
    }

    async fn errors_after(&self, files: &[Texts]) -> Result<Vec<Error>> {
        let view = self.view_after();
        let mut errors = Vec::new();
        for texts in files {
            let Some(text) = texts.after.clone() else { continue };
            let diagnostics = match self.ask(&view, &texts.file, &text).await? {
                Answer::Found(diagnostics) => diagnostics,
                Answer::LeftOut => {
                    self.misread(&texts.file, "the language server leaves it out of its build");
                    continue;
                }
                Answer::Failed => {
                    self.misread(&texts.file, FAILED);
                    continue;
                }
            };
            let (dialect, site) = (self.slot.dialect(), self.slot.site().clone());
            let (own, names, disk) = (texts.clone(), self.names.clone(), self.disk.clone());
            let credible = blocking(move || {
                let seen = Seen {
                    site: &site,
                    file: &own.file,
                    text: text.whole(),
                    diagnostics: &diagnostics,
                    sources: &disk.own,
                };
                belief::credible(dialect, &seen, whole(&own.before), &names)
            });
            let (credible, gap) = credible.await;
            errors.extend(credible);
            if let Some(reason) = gap {
                self.misread(&texts.file, reason);
            }
        }
        Ok(errors)
    }

    /// Takes a file's errors out of `after` if its earlier ones show that it is not understood.
    async fn errors_before(&self, files: &[Texts], after: &mut Vec<Error>) -> Result<Vec<Error>> {
        let view = self.view_before();
        let mut errors = Vec::new();
        for texts in files {
            let has_errors = after.iter().any(|error| error.file == texts.file);
            // An error may have moved out of a changed file.
            let Some(text) = texts.before.as_ref().filter(|_| has_errors || texts.before != texts.after) else {
                continue;
            };
            let mut found = match self.ask(&view, &texts.file, text).await? {
                Answer::Found(found) => found,
                Answer::LeftOut => continue,
                // Its old errors would look new.
                Answer::Failed => {
                    after.retain(|error| error.file != texts.file);
                    self.misread(&texts.file, FAILED);
                    continue;
                }
            };
            // Some servers cannot import a deleted file, though they are shown it.
            found.retain(|found| lsp::is_error(found) && !self.misses_a_deleted_file(found));
            if self.slot.dialect().sight.needs_clean_start && !found.is_empty() {
                after.retain(|error| error.file != texts.file);
                self.misread(&texts.file, "the language server could not compile it before the change either");
            }
            let own = texts.clone();
            errors.extend(blocking(move || Error::all(own.file, whole(&own.before), whole(&own.after), found)).await);
        }
        Ok(errors)
    }

    fn misses_a_deleted_file(&self, found: &Diagnostic) -> bool {
        let sight = &self.slot.dialect().sight;
        let is_about_import = sight.broken_imports.contains(&lsp::code_of(found).as_str())
            || sight.missing_submodule.iter().any(|words| found.message.contains(words));
        is_about_import && belief::names_any(&found.message, &self.gone)
    }

    fn misread(&self, file: &Path, reason: &'static str) {
        self.progress.send_modify(|progress| progress.misread.push((file.to_owned(), reason)));
    }
}

fn whole(text: &Option<Arc<Text>>) -> &str {
    text.as_deref().map_or("", Text::whole)
}

/// The question runs to its end even if the check is dropped, since a server that owes an answer is taken for hung.
async fn answer_to<T: Send + 'static>(
    question: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<Result<T, Refusal>> {
    let answer = tokio::spawn(question).await?;
    answer.map(Ok).or_else(|error| error.downcast().map(Err))
}

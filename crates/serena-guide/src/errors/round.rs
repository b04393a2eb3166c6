//! The checks of one state of a turn's change, one for each language. Dropping a round stops them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dsh_core::Ledger;
use dsh_core::change::{Change, Content};
use dsh_core::disk::{Journal, MAX_CHANGED_FILES};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::check::{self, Progress, Stage, Texts};
use super::note::Gap;
use super::novelty::Error;
use crate::languages::Languages;
use crate::lsp::{Dialect, Text};
use crate::pool::Workspace;

pub(super) struct Round {
    checks: Vec<Running>,
    /// What no check can look at.
    gaps: Vec<Gap>,
}

struct Running {
    language: Languages,
    progress: watch::Receiver<Progress>,
    _task: AbortOnDropHandle<()>,
}

/// What a round has found so far.
#[derive(Default)]
pub(super) struct Outcome {
    pub errors: Vec<Error>,
    pub gaps: Vec<Gap>,
    /// What is still being checked.
    pub pending: Vec<Gap>,
    /// An earlier error that is not among these has been mended.
    pub covers_suspects: bool,
}

impl Round {
    /// `suspects` are the files in which earlier rounds have found errors.
    pub fn begin(workspace: &Arc<Workspace>, journal: &Journal, suspects: &BTreeSet<PathBuf>, ledger: &Ledger) -> Self {
        let (by_language, mut gaps) = sort(&workspace.root, &journal.change());
        if journal.is_too_large() {
            gaps.push(Gap::Other(format!("this turn's change, since it is to more than {MAX_CHANGED_FILES} files")));
        }
        for gap in &gaps {
            if let Gap::Language(languages, _) = gap {
                workspace.note_check(*languages, false);
            }
        }
        let begin = |dialect: &'static Dialect| {
            let change = by_language.get(dialect.name)?.clone();
            Some(Running::begin(workspace.clone(), dialect, change, suspects.clone(), ledger.clone()))
        };
        Self { checks: Dialect::all().filter_map(begin).collect(), gaps }
    }

    pub async fn reach(&self, stage: Stage) {
        for check in &self.checks {
            _ = check.progress.clone().wait_for(|progress| progress.stage >= stage).await;
        }
    }

    /// Whether its errors may have been mended where no journal looks, as by installing a package.
    pub async fn may_be_outdated(&self) -> bool {
        for check in &self.checks {
            let Progress { errors, disk, .. } = check.progress.borrow().clone();
            if let Some(disk) = disk.filter(|_| !errors.is_empty())
                && disk.is_outdated().await
            {
                return true;
            }
        }
        false
    }

    pub fn outcome(&self) -> Outcome {
        let mut outcome = Outcome { gaps: self.gaps.clone(), covers_suspects: true, ..Outcome::default() };
        for check in &self.checks {
            let Progress { stage, errors, misread, unchecked_users, has_syntax_error, failure, .. } =
                check.progress.borrow().clone();
            outcome.covers_suspects &= stage >= Stage::Suspects && !has_syntax_error;
            outcome.errors.extend(errors);
            outcome.gaps.extend(misread.into_iter().map(|(file, reason)| Gap::File(file, reason)));
            outcome.gaps.extend(failure.map(|reason| Gap::Language(check.language, reason)));
            if stage < Stage::Suspects {
                outcome.pending.push(Gap::Language(check.language, "its check did not end in time"));
            } else if stage < Stage::Finished {
                outcome.pending.push(Gap::Language(check.language, "the check of unchanged files did not end in time"));
            }
            if has_syntax_error {
                outcome.gaps.push(Gap::Language(check.language, "beyond its syntax, until that is mended"));
            }
            if unchecked_users > 0 {
                outcome.gaps.push(Gap::Other(format!("{unchecked_users} more files that mention the changed names")));
            }
        }
        outcome
    }
}

impl Running {
    fn begin(
        workspace: Arc<Workspace>,
        dialect: &'static Dialect,
        change: Vec<Texts>,
        suspects: BTreeSet<PathBuf>,
        ledger: Ledger,
    ) -> Self {
        let (sender, progress) = watch::channel(Progress::default());
        let task = tokio::spawn(async move {
            let fail = |reason| sender.send_modify(|progress| progress.failure = Some(reason));
            if let Some(slot) = workspace.error_finder(dialect).await {
                if let Err(error) = check::run(&slot, &change, &suspects, &sender, &ledger).await {
                    let (language, root) = (dialect.name, workspace.root.display());
                    ledger.fault(format_args!("cannot check {language} for new errors in {root}: {error:#}"));
                    fail("its language server does not work in this project");
                }
            } else {
                fail("its language server is not installed, or may not run in this project");
            }
            workspace.note_check(Languages::of_type(dialect.name), sender.borrow().failure.is_none());
            sender.send_modify(|progress| progress.stage = Stage::Finished);
        });
        Self { language: Languages::of_type(dialect.name), progress, _task: AbortOnDropHandle::new(task) }
    }
}

/// The changed files by their server's name, and those that none can read.
fn sort(root: &Path, change: &Change) -> (BTreeMap<&'static str, Vec<Texts>>, Vec<Gap>) {
    let mut by_language = BTreeMap::<_, Vec<_>>::new();
    let mut gaps = Vec::new();
    for (path, content) in change.files() {
        let file: PathBuf = root.join(path).components().collect();
        match (Dialect::of_file(path), as_text(&content.before), as_text(&content.after)) {
            (None, ..) => gaps.push(Gap::Language(Languages::of_file(path), "no language server is set up for it")),
            (Some(dialect), Some(before), Some(after)) => {
                by_language.entry(dialect.name).or_default().push(Texts { file, before, after });
            }
            _ if content.after.is_none() => {}
            _ => gaps.push(Gap::File(file, "it is over 1 MB or 50,000 lines, or is not UTF-8")),
        }
    }
    (by_language, gaps)
}

/// `None` if there is a file, and it is no text that can be checked.
fn as_text(content: &Content) -> Option<Option<Arc<Text>>> {
    let Some(bytes) = content else { return Some(None) };
    let text = std::str::from_utf8(bytes).ok().filter(|text| !text.starts_with('\0'))?;
    check::checkable(text.to_owned()).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errors::note::not_checked;
    use crate::place::Place;

    #[tokio::test]
    async fn a_check_is_pending_until_it_has_finished() {
        let (sender, progress) = watch::channel(Progress::default());
        let task = AbortOnDropHandle::new(tokio::spawn(async {}));
        let check = Running { language: Languages::of_type("rust"), progress, _task: task };
        let round = Round { checks: vec![check], gaps: Vec::new() };
        let place = Place { root: "/shop".into(), cwd: "/shop".into() };
        for (stage, expected) in [
            (Stage::Begun, "Not checked for errors: rust code (its check did not end in time)."),
            (
                Stage::LikelyUsers,
                "Not checked for errors: rust code (the check of unchanged files did not end in time).",
            ),
            (Stage::Finished, ""),
        ] {
            sender.send_modify(|progress| progress.stage = stage);
            assert_eq!(not_checked(&round.outcome().pending, &place).concat(), expected);
        }
    }

    #[test]
    fn a_generated_file_of_short_lines_is_named_and_holds_up_no_other() {
        let mut change = Change::default();
        change.record("table.py", None, Some("7\n".repeat(450_000).as_bytes().into()));
        change.record("cart.py", None, Some("7\n".repeat(5_000).as_bytes().into()));
        let (by_language, gaps) = sort(Path::new("/shop"), &change);
        assert_eq!(Vec::from_iter(by_language["python"].iter().map(|texts| &texts.file)), [Path::new("/shop/cart.py")]);
        assert!(matches!(&gaps[..], [Gap::File(file, _)] if file.ends_with("table.py")));
    }
}

//! Carries out a planned edit, checks what it did, and puts the files back if that is wrong.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dsh_core::change::Change;
use dsh_core::{blocking, text};
use parking_lot::Mutex;

use super::Request;
use super::intent::Finding;
use super::plan::{Kind, Plan};
use super::snapshot::{self, Reached};
use super::undo::{self, Undone};
use crate::errors::Checkers;
use crate::pool::Reservation;
use crate::serena::Diagnostic;
use crate::toolbox::DIAGNOSTICS;

const MAX_MESSAGE_CHARS: usize = 300;

/// One edit, from the moment at which files may change.
pub(super) struct Attempt {
    pub request: Request,
    pub plan: Arc<Plan>,
    /// The real path of the file that the call names.
    pub target: Option<PathBuf>,
    pub serena: Reservation,
    /// `None` if the user has turned them off.
    pub checkers: Option<Arc<Checkers>>,
    pub reached: Arc<Mutex<Vec<Reached>>>,
}

impl Attempt {
    /// The answer for the model. After an error the files have to be [put back](Self::put_back).
    pub async fn run(&self) -> Result<String> {
        let written = self.write().await;
        let plan = self.plan.clone();
        let has_failed = written.is_err();
        *self.reached.lock() = blocking(move || {
            if has_failed {
                plan.snapshot.remove_leftovers();
            }
            plan.snapshot.compare()
        })
        .await;
        let mut answer = written?;

        let wrong = self.reached.lock().iter().find_map(|file| match file.finding {
            Finding::Wrong { why, .. } => Some(format!("{} {why}.", self.request.place.for_model(&file.path))),
            _ => None,
        });
        if let Some(wrong) = wrong {
            bail!("{wrong} Use `edit` for this change.");
        }
        self.on_disk(|reached| reached.iter_mut().try_for_each(Reached::mend))
            .await
            .context("Cannot finish the edit")?;

        if Kind::of(&self.request.tool).is_by_symbol() {
            let shared = self.shared_files();
            if !shared.is_empty() {
                let files = undo::list(&shared, &self.request.place);
                answer.push_str(&format!("\nThe result could not be checked, so read it: {files}."));
            } else if !self.check_syntax().await? {
                answer.push_str("\nThe language server could not be asked for syntax errors.");
            }
        }
        Ok(answer)
    }

    pub async fn put_back(&self) -> Undone {
        self.on_disk(Undone::put_back).await
    }

    /// What stands of the edit.
    pub fn change(&self) -> Change {
        let mut change = Change::default();
        for file in self.reached.lock().iter() {
            change.record(&file.path, Some(file.before[..].into()), None);
            change.record(&file.new_path, None, Some(file.now[..].into()));
        }
        change
    }

    /// The files that hold nothing of anyone else's: they are as the edit, or its undoing, left them.
    pub async fn files_as_written(&self) -> Vec<PathBuf> {
        let shared = self.shared_files();
        self.on_disk(move |reached| {
            let is_as_written = |file: &&Reached| fs::read(&file.new_path).is_ok_and(|bytes| bytes == file.now);
            let unshared = reached.iter().filter(|file| !shared.contains(&file.new_path) || file.now == file.before);
            unshared.filter(is_as_written).map(|file| file.new_path.clone()).collect()
        })
        .await
    }

    /// The files that someone else may have changed at the same time.
    fn shared_files(&self) -> Vec<PathBuf> {
        let by_symbol = Kind::of(&self.request.tool).is_by_symbol();
        let is_shared = |file: &&Reached| match file.finding {
            Finding::Intended(_) => false,
            Finding::Unattributed(_) => by_symbol,
            Finding::Wrong { .. } | Finding::Foreign => true,
        };
        self.reached.lock().iter().filter(is_shared).map(|file| file.new_path.clone()).collect()
    }

    async fn write(&self) -> Result<String> {
        if self.plan.replacement.is_none() {
            return self.serena.call(&self.request.tool, self.request.arguments.clone()).await;
        }
        let plan = self.plan.clone();
        let written = blocking(move || {
            let saved = &plan.snapshot.files[0];
            snapshot::replace(&saved.path, &saved.bytes, plan.replacement.as_deref().unwrap_or_default())
        });
        written.await.context("Cannot write the file")?;
        Ok("OK".into())
    }

    /// Fails if the target has gained a syntax error. Gives whether that could be checked.
    async fn check_syntax(&self) -> Result<bool> {
        let is_target = |file: &&Reached| Some(&file.path) == self.target.as_ref();
        let describe = |file: &Reached| {
            (file.new_path.clone(), [&file.before, &file.now].map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
        };
        let target = self.reached.lock().iter().find(is_target).map(describe);
        let Some((path, [old, new])) = target else { return Ok(true) };
        let mut errors = None;
        if let Some(checkers) = &self.checkers {
            errors = checkers.syntax_errors(&path, [&old, &new]).await;
        }
        if errors.is_none() {
            errors = self.syntax_errors_from_serena(&path).await?;
        }
        let Some([before, after]) = errors else { return Ok(false) };
        if after.len() <= before.len() {
            return Ok(true);
        }
        let is_new = |error: &&Diagnostic| before.iter().all(|old| old.message != error.message);
        let error = after.iter().find(is_new).unwrap_or(&after[0]);
        bail!(
            "The edit would leave a syntax error at {}:{}: {}.",
            self.request.place.for_model(&path),
            error.range.start.line + 1,
            text::one_line(error.message.trim_end_matches('.'), MAX_MESSAGE_CHARS),
        )
    }

    /// Before and after the edit. This works for every language, but takes seconds.
    async fn syntax_errors_from_serena(&self, path: &Path) -> Result<Option<[Vec<Diagnostic>; 2]>> {
        let Some(after) = self.syntax_errors(path).await else { return Ok(None) };
        if after.is_empty() {
            return Ok(Some([Vec::new(), after]));
        }
        // Serena can only look at what is on disk, so the old text is put there to learn if it was as broken.
        let edited = self.rewrite(path, |file| file.before.clone()).await?;
        let before = self.syntax_errors(path).await.unwrap_or_default();
        self.rewrite(path, move |_| edited).await?;
        Ok(Some([before, after]))
    }

    async fn syntax_errors(&self, file: &Path) -> Option<Vec<Diagnostic>> {
        let file = file.strip_prefix(&self.request.place.root).ok()?;
        let answer = self.serena.call(DIAGNOSTICS, Diagnostic::question(file)).await.ok()?;
        let mut errors = Diagnostic::all_in(&answer)?;
        errors.retain(Diagnostic::is_syntax_error);
        errors.sort_by_key(|error| error.range.start.line);
        Some(errors)
    }

    /// Gives the bytes that the file had.
    async fn rewrite(&self, path: &Path, bytes: impl FnOnce(&Reached) -> Vec<u8> + Send + 'static) -> Result<Vec<u8>> {
        let path = path.to_owned();
        self.on_disk(move |reached| {
            let file = reached.iter_mut().find(|file| file.new_path == path).context("the edit did not reach it")?;
            let previous = file.now.clone();
            file.write(bytes(file))?;
            Ok(previous)
        })
        .await
    }

    async fn on_disk<T: Send + 'static>(&self, work: impl FnOnce(&mut [Reached]) -> T + Send + 'static) -> T {
        let reached = self.reached.clone();
        blocking(move || work(&mut reached.lock())).await
    }
}

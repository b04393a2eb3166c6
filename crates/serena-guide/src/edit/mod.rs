//! Carries out the tools that write, as safely as the host's `edit`.
//!
//! An edit is worked out in memory (`at_symbol`, `rename`), and then written only to files that still have the bytes
//! that it was made from (`write`). What only Serena can do is in `by_serena`.

mod account;
mod at_symbol;
mod by_serena;
mod comments;
mod journal;
mod line_ends;
mod rename;
mod renamed;
mod request;
mod statement;
#[cfg(test)]
mod tests;
mod write;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use dsh_core::{Home, blocking};
use tokio::sync::OwnedMutexGuard;

use crate::pool::Workspace;
use crate::seen::ShownBodies;
use by_serena::Delegated;
use journal::{Author, Entry};
pub(crate) use journal::{Interrupted, Journal};
use request::Kind;
pub(crate) use request::Request;
pub(crate) use write::Rewrite;
use write::{Cause, Failure};

/// A rename goes by what is in the files, so it is worked out again if someone saves one meanwhile.
const RENAME_TRIES: usize = 3;

pub(crate) struct Planned {
    pub rewrites: Vec<Rewrite>,
    pub answer: String,
    /// A name that should be gone afterwards.
    removed_name: Option<String>,
    /// The one symbol that changes, unless any part of the files may.
    name_path: Option<String>,
}

/// Held from an edit's first read to its last record, so that this engine's edits follow one another.
type Turn = Arc<OwnedMutexGuard<()>>;

pub(crate) async fn run(request: Request, workspace: &Arc<Workspace>, home: &Home) -> Result<Planned> {
    let turn = Arc::new(workspace.edits.clone().lock_owned().await);
    let mut done = match request.kind() {
        Kind::Replace | Kind::Delete | Kind::InsertBefore | Kind::InsertAfter => {
            let planned = at_symbol::plan(&request, workspace).await?;
            let written = commit(planned, &request, workspace, home, &turn).await?;
            written.map_err(|failure| match failure.cause {
                Cause::Changed => request.changed_since_seen(),
                _ => anyhow!(account::failure(&failure, &request.place)),
            })?
        }
        Kind::Rename => rename(&request, workspace, home, &turn).await?,
        _ => delegate(&request, workspace, home, &turn).await?,
    };
    drop(turn);
    if let Some(name) = done.removed_name.take() {
        let mentions = blocking(move || account::mentions(&name, &request.place));
        done.answer = format!("{}\n{}", done.answer, mentions.await);
    }
    Ok(done)
}

async fn rename(request: &Request, workspace: &Arc<Workspace>, home: &Home, turn: &Turn) -> Result<Planned> {
    request.read_needed_target().await?;
    let Some(slot) = workspace.servers().await?.of_file(request.path()) else {
        return delegate(request, workspace, home, turn).await;
    };
    let mut tries = 0;
    loop {
        tries += 1;
        let planned = rename::plan(request, workspace, &slot).await?;
        match commit(planned, request, workspace, home, turn).await? {
            Ok(done) => return Ok(done),
            Err(Failure { cause: Cause::Changed, left, .. }) if left.is_empty() && tries < RENAME_TRIES => {}
            Err(failure) => return Err(anyhow!(account::failure(&failure, &request.place))),
        }
    }
}

async fn commit(
    planned: Planned,
    request: &Request,
    workspace: &Workspace,
    home: &Home,
    turn: &Turn,
) -> Result<Result<Planned, Failure>> {
    let known = request.known_among(planned.rewrites.iter().map(|rewrite| rewrite.path.clone()).collect()).await;
    let (request, home, turn) = (request.clone(), home.clone(), turn.clone());
    // From here on it is finished, even if the call is cancelled.
    let work = workspace.spawn(async move {
        let checked = request.clone();
        let written = blocking(move || {
            checked.check_sandbox(planned.rewrites.iter().map(|rewrite| rewrite.path.as_path()))?;
            anyhow::Ok(write_with_journal(&planned.rewrites, &checked.author(), &home)?.map(|()| planned))
        });
        let written = written.await?;
        if let Ok(done) = &written {
            record(&request, done, known).await;
        }
        drop(turn);
        Ok(written)
    });
    work.await.context(BROKE_OFF)?
}

async fn delegate(request: &Request, workspace: &Arc<Workspace>, home: &Home, turn: &Turn) -> Result<Planned> {
    let delegated = Delegated::prepare(request, workspace).await?;
    let known = request.known_among(delegated.files()).await;
    let (request, home, turn) = (request.clone(), home.clone(), turn.clone());
    // Serena finishes every call that it has received, so the files are looked after even if this one is cancelled.
    let work = workspace.spawn(async move {
        let done = delegated.run(home).await?;
        record(&request, &done, known).await;
        drop(turn);
        Ok(done)
    });
    work.await.context(BROKE_OFF)?
}

const BROKE_OFF: &str = "The edit broke off, and may have been applied";

/// One file is replaced in one step, and needs no journal. Blocks.
fn write_with_journal(rewrites: &[Rewrite], author: &Author, home: &Home) -> Result<Result<(), Failure>> {
    let _alone = write::lock(&author.root);
    if rewrites.len() == 1 {
        return Ok(write::all(rewrites));
    }
    let entries =
        rewrites.iter().map(|file| Entry { path: file.path.clone(), before: &*file.before, after: Some(&*file.after) });
    let journal = Journal::open(home, author, &entries.collect::<Vec<_>>())
        .map_err(|error| anyhow!("Cannot keep a copy of the files: {error}. Nothing was changed."))?;
    let written = write::all(rewrites);
    journal.close();
    Ok(written)
}

/// An agent that `knew` a file still does after its own edit, so `edit` has to accept it.
async fn record(request: &Request, done: &Planned, knew: Vec<PathBuf>) {
    let shown = request.agent.state::<ShownBodies>();
    for Rewrite { path, .. } in &done.rewrites {
        match &done.name_path {
            Some(name_path) => shown.lock().forget_symbol(path, name_path),
            None => shown.lock().forget_file(path),
        }
    }
    let known: Vec<_> = done.rewrites.iter().filter(|rewrite| knew.contains(&rewrite.path)).cloned().collect();
    let is_as_written = |rewrite: &Rewrite| fs::read_to_string(&rewrite.path).is_ok_and(|now| now == rewrite.after);
    let files = blocking(move || known.into_iter().filter(is_as_written).map(|rewrite| rewrite.path).collect());
    _ = request.agent.mark_seen(files.await).await;
}

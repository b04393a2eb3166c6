//! Makes Serena's edits as safe as the host's `edit`.
//!
//! An edit is refused if the agent has not seen what it would replace. Otherwise the files that it may reach are saved
//! (`plan`, `journal`), it is made and checked (`apply`, `intent`), and it is either mended or put back.

mod apply;
mod intent;
mod journal;
mod line_ends;
mod plan;
mod reach;
mod rename;
mod snapshot;
mod statement;
mod undo;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail};
use dsh_core::change::Change;
use dsh_core::{Agent, Context, SandboxPolicy, Seen, ToolCall, blocking, text};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::errors::Edits;
use crate::place::{self, Place};
use crate::pool::Workspace;
use crate::seen::ShownBodies;
use crate::serena::Symbol;
use crate::settings::Settings;
use crate::toolbox::{FIND_SYMBOL, REFERENCES};
use apply::Attempt;
pub(crate) use journal::{Interrupted, Journal};
use plan::{Kind, Plan, Target};

/// A call that the sandbox policy allows.
#[derive(Clone)]
pub(crate) struct Request {
    pub tool: String,
    /// With Serena's path.
    pub arguments: Value,
    pub place: Place,
    pub policy: Option<SandboxPolicy>,
}

impl Request {
    fn text(&self, argument: &str) -> &str {
        self.arguments[argument].as_str().unwrap_or_default()
    }

    fn path(&self) -> &Path {
        Path::new(self.text("relative_path"))
    }

    fn name_path(&self) -> &str {
        self.arguments["name_path"].as_str().unwrap_or(self.text("name_path_pattern"))
    }
}

pub(crate) async fn run(
    call: &ToolCall,
    request: Request,
    workspace: &Arc<Workspace>,
    context: &Context<Settings>,
) -> Result<String> {
    let kind = Kind::of(&request.tool);
    let target = read_target(&request).await?;
    let symbol = match &target {
        Some(_) if kind.is_by_symbol() => look_up(&request, workspace).await?,
        _ => None,
    };
    let serena = workspace.reserve().await?;
    if let Some(target) = target.as_ref().filter(|_| kind != Kind::Rename) {
        check_seen(&call.agent, &request, target, symbol.as_ref()).await?;
    }
    let target = match read_target(&request).await? {
        // A rename goes by what is in the file when it runs.
        now if kind == Kind::Rename => now,
        now if now.as_ref().map(|now| &now.text) == target.as_ref().map(|target| &target.text) => now,
        _ => bail!(changed_since_seen(&request)),
    };
    let plan = {
        let request = request.clone();
        let target = target.clone();
        let symbol = symbol.clone();
        Arc::new(blocking(move || Plan::make(&request, target.as_ref(), symbol.as_ref())).await?)
    };
    let known = seen_as_they_are(&call.agent, &plan).await;
    let target = target.map(|target| target.path);
    let reports_errors = context.config().report_errors;
    let checkers = if reports_errors { workspace.checkers().await } else { None };
    let attempt = Attempt { request, plan, target, serena, checkers, reached: Arc::default() };
    let records = Records { agent: call.agent.clone(), known, symbol };

    // From here on the edit has to be finished or put back, even if the call is cancelled.
    let (reply, outcome) = oneshot::channel();
    workspace.spawn(carry_out(attempt, records, context.clone(), reply));
    let Edited { mut answer, change } = outcome.await.context("The edit broke off, and may have been applied")??;
    let root = workspace.root.clone();
    if kind == Kind::Rename && blocking(move || place::is_part_of_a_checkout(&root)).await {
        let root = text::one_line(&workspace.root.to_string_lossy(), place::MAX_PATH_BYTES);
        answer.push_str(&format!("\nOnly {root} was searched. Look for uses in the rest of its repository."));
    }
    if reports_errors {
        Edits::after_serenas_edit(call, workspace, &change);
    }
    call.visited(change.files().map(|(path, _)| path.to_owned()).collect());
    Ok(answer)
}

struct Edited {
    answer: String,
    change: Change,
}

async fn carry_out(
    attempt: Attempt,
    records: Records,
    context: Context<Settings>,
    reply: oneshot::Sender<Result<Edited>>,
) {
    let request = attempt.request.clone();
    let plan = attempt.plan.clone();
    let agent = records.agent.id().to_owned();
    let home = context.home.clone();
    let opened = blocking(move || Journal::open(&home, &agent, &request.tool, &request.place.root, &plan.snapshot));
    let journal = match opened.await {
        Ok(journal) => journal,
        Err(error) => {
            return drop(reply.send(Err(anyhow!("Cannot keep a copy of the files: {error}. Nothing was changed."))));
        }
    };
    let outcome = match attempt.run().await {
        Ok(_) if reply.is_closed() => Err(anyhow!("The call was cancelled.")),
        outcome => outcome,
    };
    let outcome = match outcome {
        Ok(answer) => {
            records.forget_changed_bodies(&attempt);
            Ok(Edited { answer, change: attempt.change() })
        }
        Err(error) => {
            let undone = attempt.put_back().await;
            let account = undone.account(&attempt.request.place);
            if !undone.put_back.is_empty() || !undone.left.is_empty() {
                let tool = &attempt.request.tool;
                context.ledger.record(format_args!("{tool} failed for agent {}. {account}", records.agent.id()));
            }
            Err(anyhow!("{error:#}\n{account}"))
        }
    };
    records.mark_seen(&attempt).await;
    blocking(|| journal.close()).await;
    _ = reply.send(outcome);
}

/// What the agent knew before the edit.
struct Records {
    agent: Agent,
    /// The files that it had seen as they were.
    known: Vec<PathBuf>,
    symbol: Option<Symbol>,
}

impl Records {
    /// An agent that knew a file still does after its own edit, so `edit` has to accept it.
    async fn mark_seen(&self, attempt: &Attempt) {
        let files = attempt.files_as_written().await;
        _ = self.agent.mark_seen(files.into_iter().filter(|file| self.known.contains(file)).collect()).await;
    }

    fn forget_changed_bodies(&self, attempt: &Attempt) {
        let shown = self.agent.state::<ShownBodies>();
        let is_rename = Kind::of(&attempt.request.tool) == Kind::Rename;
        for (file, _) in attempt.change().files() {
            match &self.symbol {
                Some(symbol) if !is_rename => shown.lock().forget_symbol(file, &symbol.name_path),
                _ => shown.lock().forget_file(file),
            }
        }
    }
}

async fn read_target(request: &Request) -> Result<Option<Target>> {
    let request = request.clone();
    blocking(move || Target::read(&request)).await
}

/// The symbol that the call means. Without one, Serena is left to say what is wrong with the call.
async fn look_up(request: &Request, workspace: &Arc<Workspace>) -> Result<Option<Symbol>> {
    let found = workspace.ask_if_able(FIND_SYMBOL, Symbol::question(request.name_path(), request.path())).await?;
    let symbol = found.and_then(|found| Symbol::meant_by(request.name_path(), Symbol::all_in(&found)));
    if symbol.is_some() && Kind::of(&request.tool) == Kind::Rename {
        // Serena waits for the language server to know the whole project before this, but not before a rename.
        let uses = json!({"name_path": request.name_path(), "relative_path": request.path(), "max_answer_chars": 1000});
        workspace.ask_if_able(REFERENCES, uses).await?;
    }
    Ok(symbol)
}

async fn check_seen(agent: &Agent, request: &Request, target: &Target, symbol: Option<&Symbol>) -> Result<()> {
    let kind = Kind::of(&request.tool);
    // A profile without a file service keeps no records.
    let seen = agent.seen(vec![target.path.clone()]).await.ok().and_then(|mut seen| seen.pop());
    let shown = agent.state::<ShownBodies>();
    let is_outdated = symbol.is_some_and(|symbol| shown.lock().is_outdated(&target.path, symbol));
    if seen == Some(Seen::Stale) || (is_outdated && kind != Kind::Insert) {
        bail!(changed_since_seen(request));
    }
    if seen == Some(Seen::Never) && matches!(kind, Kind::Replace | Kind::Overwrite) {
        bail!(
            "Read what you would replace in {} first, with `include_body` or `read`. Nothing was changed.",
            request.place.for_model(request.path())
        );
    }
    Ok(())
}

fn changed_since_seen(request: &Request) -> String {
    let file = request.place.for_model(request.path());
    format!("{file} has changed since you saw it. Nothing was changed. Read it again, with `include_body` or `read`.")
}

async fn seen_as_they_are(agent: &Agent, plan: &Plan) -> Vec<PathBuf> {
    let files: Vec<_> = plan.snapshot.files.iter().map(|saved| saved.path.clone()).collect();
    let seen = agent.seen(files.clone()).await.unwrap_or_default();
    files.into_iter().zip(seen).filter(|(_, seen)| *seen == Seen::Current).map(|(file, _)| file).collect()
}

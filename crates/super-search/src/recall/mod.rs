//! When a command fails as one did in an earlier conversation of the project, tells the model what was done then.

mod substance;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::{Note, ToolCall, ToolOutcome};
use foldhash::HashSet;

use crate::index::view::Place;
use crate::log::Role;
use crate::log::actions::{self, Effect, Outcome};
use crate::mask::Mask;
use crate::project;
use crate::query::period::shown;
use crate::refresher::Refresher;
use crate::search::ranking::Ranking;
use crate::search::scope::Scope;
use crate::search::{Question, Request, Snapshot, aftermath};
use crate::text::markup::without_terminal_codes;
use crate::tools::{self, fix};
pub use substance::Substance;

/// A hook has a second in all.
const WAIT: Duration = Duration::from_millis(300);
/// So many of the errors with the same words are compared.
const CANDIDATES: usize = 200;
/// Of those that are alike, the latest so many are followed up.
const FOLLOWED_UP: usize = 20;

/// The errors that an agent has had a note on.
#[derive(Default)]
struct Told(HashSet<Substance>);

pub async fn note(refresher: &Arc<Refresher>, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
    let output = without_terminal_codes(&outcome.output);
    // A call that was denied, or never started, is no error of the command's.
    let ran = actions::of_result(Some(Effect::Runs(0)), false, output.trim()).filter(|_| !outcome.failed);
    let Some(Outcome::Error(end, _)) = ran else { return Ok(None) };
    // The index keeps only an error's end, so that is compared, unless it is all warnings.
    let Some((error, start)) = Substance::of(&end).or_else(|| Substance::of(&output)).zip(call.agent.starting_dir())
    else {
        return Ok(None);
    };
    let told = call.agent.state::<Told>();
    if told.lock().0.iter().any(|told| told.is_like(&error)) {
        return Ok(None);
    }
    let (asker, wanted) = (call.agent.id().to_owned(), error.clone());
    let recall = move |snapshot: &Snapshot| {
        let workspaces = project::workspaces(&snapshot.view, &start);
        let scope =
            Scope { workspaces, roles: vec![Role::Error], asking: Some((asker.clone(), 0)), ..Scope::default() };
        earlier_fix(snapshot, scope, &wanted)
    };
    let Some(text) = refresher.answer(WAIT, None, recall).await? else { return Ok(None) };
    told.lock().0.insert(error);
    refresher.context.ledger.record("recalled an earlier fix of a command's error");
    Ok(Some(Note::reminder("This error was fixed before", text)))
}

/// What was done the last time that the error was met and its command then succeeded.
pub fn earlier_fix(snapshot: &Snapshot, scope: Scope, error: &Substance) -> Option<String> {
    let view = &*snapshot.view;
    let question = Question { scope, literal: true, near: true, ..Question::new(error.longest_line()) };
    let candidates = Ranking::of(snapshot, &question).first(view, CANDIDATES).into_iter().map(|hit| hit.place);
    let is_alike =
        |place: &Place| Substance::of(&view.doc(*place).text()).is_some_and(|earlier| earlier.is_like(error));
    let mut alike: Vec<_> =
        candidates.filter(is_alike).map(|place| (view.conversation(view.session_at(place)), view.doc(place))).collect();
    alike.sort_by_key(|(_, doc)| std::cmp::Reverse(doc.time));
    let mut latest = alike.into_iter().take(FOLLOWED_UP);
    let (conversation, doc) = latest
        .find(|&(conversation, doc)| aftermath::of_error(conversation, doc).is_some_and(|after| after.is_fixed))?;

    let mask = Arc::new(Mask::of(snapshot));
    let request = Request { rewrite: Some(tools::rewrite(&mask)), ..question.into() };
    let lines = fix::lines(&request.fix(conversation, doc)?).join("\n");
    let id = tools::short_id(view, &conversation.summary.id);
    let date = shown(doc.time, "%Y-%m-%d");
    Some(format!(
        "This project met the same error on {date} (session {id}, seq {}).\n{lines}\n{}",
        doc.seq(),
        tools::QUOTED
    ))
}

//! `super_search`: hits, or with no query the latest conversations.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::ValueEnum;
use dsh_core::text::one_line;
use dsh_core::{Agent, Ledger};
use serde::Deserialize;

use super::{QUOTED, READ, Room, caveat, iso, masked, notes, place};
use crate::answers::{Hit, Latest, Match, Results};
use crate::index::segment::Doc;
use crate::log::Role;
use crate::mask::Mask;
use crate::query::MAX_QUERY;
use crate::refresher::{MAX_WAIT, Refresher};
use crate::search::period::{Moment, Period};
use crate::search::scope::Scope;
use crate::search::{Request, Snapshot};
use crate::settings::MAX_RESULTS;
use crate::{notices, project};

/// More would cost the model thousands of tokens, and seldom hold the answer.
const DEFAULT_HITS: usize = 10;
/// How much of the answer to a question comes with it, in characters.
const ANSWER_START: usize = 300;
/// Enough to show a usual command, or the lines around an error, whole.
const ACTION_RADIUS: usize = 240;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Arguments {
    query: Option<String>,
    workspace: Option<String>,
    role: Option<String>,
    after: Option<String>,
    before: Option<String>,
    session_id: Option<String>,
    subagents: Option<bool>,
    limit: Option<usize>,
    offset: Option<usize>,
}

/// Who asks.
pub struct Caller {
    pub session_id: String,
    /// Sessions are filed under the folder that they started in, wherever their agent has moved since.
    pub starting_dir: Option<PathBuf>,
    /// Where a relative path starts.
    pub cwd: PathBuf,
    /// The `seq` from which the model has its own session in front of it, if that is known.
    pub turn_start: Option<u64>,
    pub page_size: usize,
    /// Is told how much was found, but not what was asked.
    pub ledger: Ledger,
}

pub async fn call(refresher: &Arc<Refresher>, agent: &Agent, arguments: Arguments) -> Result<String> {
    let caller = Caller {
        session_id: agent.id().to_owned(),
        starting_dir: agent.starting_dir(),
        cwd: agent.resolve("."),
        turn_start: refresher.live.lock().turn_start(agent.id()),
        page_size: refresher.context.config().page_size(),
        ledger: refresher.context.ledger.clone(),
    };
    refresher.answer(MAX_WAIT, None, move |snapshot| answer(snapshot, &caller, &arguments)).await?
}

pub fn answer(snapshot: &Snapshot, caller: &Caller, arguments: &Arguments) -> Result<String> {
    masked(snapshot, |mask| search(snapshot, mask, caller, arguments))
}

fn search(snapshot: &Snapshot, mask: &Arc<Mask>, caller: &Caller, arguments: &Arguments) -> Result<String> {
    let for_snippets = mask.clone();
    let mut request = Request {
        scope: scope(snapshot, caller, arguments)?,
        offset: arguments.offset.unwrap_or(0),
        limit: arguments
            .limit
            .filter(|&limit| limit > 0)
            .unwrap_or(DEFAULT_HITS.min(caller.page_size))
            .min(MAX_RESULTS),
        near: true,
        with_text: false,
        rewrite: Some(Arc::new(move |conversation, doc| for_snippets.doc(conversation, doc))),
        ..Request::new(arguments.query.as_deref().unwrap_or_default())
    };
    if request.scope.roles.iter().any(|role| role.is_action()) {
        request.radius = ACTION_RADIUS;
    }
    let mut parts = if request.query.text.is_empty() {
        list_latest(snapshot, mask, request, &caller.ledger)
    } else {
        list_hits(snapshot, mask, request, &caller.ledger)
    };
    parts.extend(caveat(mask, &snapshot.progress));
    Ok(parts.join("\n\n"))
}

fn scope(snapshot: &Snapshot, caller: &Caller, arguments: &Arguments) -> Result<Scope> {
    let view = &snapshot.view;
    let session_id = given(&arguments.session_id).map(str::to_owned);
    let workspaces = match (given(&arguments.workspace), &caller.starting_dir) {
        (Some(given), _) => project::spellings(view, given, &caller.cwd),
        (None, Some(start)) if session_id.is_none() => project::workspaces(view, start),
        (None, _) => Vec::new(),
    };
    let role = |name: &str| {
        Role::from_str(name.trim(), true).ok().with_context(|| format!("`role` is one of {}", Role::NAMES.join(", ")))
    };
    let moment = |text| given(text).map(Moment::parse).transpose();
    let last_question = || {
        let mut messages = view.find(&caller.session_id)?.messages().iter();
        Some(messages.rfind(|doc| doc.role() == Role::User && !doc.has(Doc::INHERITED))?.seq)
    };
    Ok(Scope {
        workspaces,
        session_id,
        roles: given(&arguments.role)
            .into_iter()
            .flat_map(|roles| roles.split(','))
            .map(role)
            .collect::<Result<_>>()?,
        period: Period::between(moment(&arguments.after)?, moment(&arguments.before)?),
        subagents: arguments.subagents.unwrap_or(false),
        asking: caller.turn_start.or_else(last_question).map(|seq| (caller.session_id.clone(), seq)),
    })
}

/// Models fill in what they do not need with an empty string.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn list_hits(snapshot: &Snapshot, mask: &Mask, mut request: Request, ledger: &Ledger) -> Vec<String> {
    let mut results = snapshot.search(&request);
    if !results.mended.iter().all(|word| is_readable(snapshot, &request, &word.used)) {
        request.mend = false;
        results = snapshot.search(&request);
    }
    let Results { sessions, total, offset, .. } = results;
    ledger.record(format_args!("the model searched, and had {total} hit(s)"));
    let query = mask.line(&results.query, usize::MAX);
    let mut room = Room::new();
    let entries: Vec<_> =
        results.hits.iter().map_while(|hit| room.take(entry(snapshot, mask, hit, &results.hits))).collect();
    let mut parts = Vec::from_iter(notices::mended(&results).map(|notice| mask.hide(&notice)));
    if total == 0 {
        parts
            .push(format!("No matches for \"{query}\" in {} across {sessions} sessions.", notices::searched(&results)));
    } else if entries.is_empty() {
        parts.push(format!("There are only {total} match(es) for \"{query}\", so none is left at offset {offset}."));
    } else {
        parts.push(format!("{} match(es) for \"{query}\" across {sessions} sessions:", entries.len()));
        parts.push(entries.join("\n"));
        parts.extend(results.loose.then(|| "No message has every term; these are near matches.".to_owned()));
        parts.extend(more("hits", offset, entries.len(), total));
        parts.push(format!("{QUOTED} {READ} shows the messages around a hit."));
    }
    if !results.other_roles.is_empty() {
        parts.push(format!("What the agent did has matches: pass role \"{}\".", notices::other_roles(&results)));
    }
    parts.extend(elsewhere(snapshot, request, &results));
    parts.extend(results.query_cut.then(|| format!("The query was cut to its first {MAX_QUERY} characters.")));
    parts.extend(notices::left_out(&results).map(|notice| mask.hide(&notice)));
    parts
}

/// Whether the word shows in a masked message. A mended word that does not is a secret, or a part of one.
fn is_readable(snapshot: &Snapshot, asked: &Request, word: &str) -> bool {
    let request = Request {
        scope: asked.scope.clone(),
        limit: DEFAULT_HITS,
        mend: false,
        with_text: false,
        rewrite: asked.rewrite.clone(),
        ..Request::new(&format!("\"{word}\""))
    };
    snapshot.search(&request).hits.iter().any(|hit| hit.occurrences > 0)
}

/// Says so if other workspaces have a better kind of hit than these.
fn elsewhere(snapshot: &Snapshot, request: Request, here: &Results) -> Option<String> {
    if here.whole_total > 0 || !request.scope.allowed_workspaces(&snapshot.view).contains(&false) {
        return None;
    }
    let anywhere =
        snapshot.search(&Request { scope: request.scope.in_every_workspace(), limit: 0, near: false, ..request });
    let advice = "pass workspace \"all\"";
    if anywhere.whole_total > 0 {
        Some(format!("Other workspaces have {} match(es) with every term: {advice}.", anywhere.whole_total))
    } else if here.total == 0 && anywhere.total > 0 {
        Some(format!("Other workspaces have near matches: {advice}."))
    } else if here.other_roles.is_empty() && !anywhere.other_roles.is_empty() {
        Some(format!(
            "What the agent did in other workspaces has matches: {advice} and role \"{}\".",
            notices::other_roles(&anywhere)
        ))
    } else {
        None
    }
}

fn entry(snapshot: &Snapshot, mask: &Mask, hit: &Hit, page: &[Hit]) -> String {
    let Hit { session, anchor, snippet, .. } = hit;
    let is_title = anchor.role == Role::Title;
    let when = if is_title { String::new() } else { format!(" at {} (seq {})", iso(anchor.time), anchor.seq) };
    let mut lines = vec![
        format!("- [{}] {}{when}", notices::author(anchor), place(mask, session)),
        format!("> {}", one_line(snippet, 1000)),
    ];
    lines.extend(answer_to(snapshot, mask, hit, page));
    let mut notes = notes(mask, session, !is_title);
    notes.extend((hit.kind == Match::Near).then(|| "near match".to_owned()));
    lines.extend((!notes.is_empty()).then(|| format!("({})", notes.join("; "))));
    lines.join("\n  ")
}

/// The start of the last answer before the next question. Earlier ones are remarks between tool calls.
fn answer_to(snapshot: &Snapshot, mask: &Mask, question: &Hit, page: &[Hit]) -> Option<String> {
    let id = &question.session.session_id;
    let conversation = (question.anchor.role == Role::User).then(|| snapshot.view.find(id))??;
    let later = conversation.messages().iter().skip_while(|doc| doc.seq as i64 != question.anchor.seq);
    let answers = later.skip_while(|doc| doc.role() == Role::User).take_while(|doc| doc.role() != Role::User);
    let answer = answers.filter(|doc| !doc.has(Doc::REPORT)).last()?;
    if page.iter().any(|hit| hit.session.session_id == *id && hit.anchor.seq == answer.seq as i64) {
        return None;
    }
    let text = conversation.segment.text(answer);
    Some(format!("Answer (seq {}) > {}", answer.seq, mask.line(&text, ANSWER_START)))
}

fn list_latest(snapshot: &Snapshot, mask: &Mask, request: Request, ledger: &Ledger) -> Vec<String> {
    let request = Request { counts: true, ..request };
    let recent = snapshot.recent(&request);
    ledger.record(format_args!("the model listed {} conversation(s)", recent.conversations.len()));
    let entry = |Latest { session, anchor, messages, snippet }: &Latest| {
        let notes = [notes(mask, session, true), vec![format!("{messages} messages")]].concat().join("; ");
        let when = format!("{} (seq {})", iso(anchor.time), anchor.seq);
        format!(
            "- [{}] {} at {when}\n  > {}\n  ({notes})",
            notices::author(anchor),
            place(mask, session),
            one_line(snippet, 1000)
        )
    };
    let mut room = Room::new();
    let entries: Vec<_> = recent.conversations.iter().map_while(|latest| room.take(entry(latest))).collect();
    if entries.is_empty() {
        return vec![match (recent.total, recent.counts.map_or(0, |counts| counts.all)) {
            (0, 0) => "No conversations.".to_owned(),
            (0, all) => format!("No conversations here. Other workspaces have {all}: pass workspace \"all\"."),
            (total, _) => {
                format!("There are only {total} conversation(s), so none is left at offset {}.", recent.offset)
            }
        }];
    }
    let mut parts = vec![
        format!("{} conversation(s), the latest first, each with its last message:", entries.len()),
        entries.join("\n"),
    ];
    parts.extend(more("conversations", recent.offset, entries.len(), recent.total));
    parts.push(format!("{QUOTED} {READ} shows a conversation."));
    parts
}

fn more(what: &str, offset: usize, shown: usize, total: usize) -> Option<String> {
    let next = offset + shown;
    (next < total).then(|| {
        format!(
            "These are {what} {} to {next} of {total}. Narrow the search, or pass offset {next} for more.",
            offset + 1
        )
    })
}

//! `super_search`: hits, or with no query the latest conversations.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use dsh_core::{Agent, Ledger};
use serde::Deserialize;

use super::listing::Listing;
use super::{QUOTED, READ, caveat, languages, masked, rewrite};
use crate::answers::{Reading, Results};
use crate::index::doc::Brief;
use crate::log::Role;
use crate::mask::Mask;
use crate::query::MAX_QUERY;
use crate::query::period::{Moment, Period};
use crate::refresher::{MAX_WAIT, Refresher};
use crate::search::ranking::{MAX_ALSO, Ranking};
use crate::search::scope::Scope;
use crate::search::{Question, Request, Snapshot};
use crate::settings::MAX_RESULTS;
use crate::{notices, project};

/// More would cost the model thousands of tokens, and seldom hold the answer.
const DEFAULT_HITS: usize = 10;
/// Enough to show a usual command, or the lines around an error, whole.
const ACTION_RADIUS: usize = 240;
/// Of a notice that quotes the query, in characters.
const MAX_NOTICE: usize = 250;
const MAX_NOTICES: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Arguments {
    query: Option<String>,
    also: Option<Vec<String>>,
    workspace: Option<String>,
    role: Option<String>,
    after: Option<String>,
    before: Option<String>,
    session_id: Option<String>,
    subagents: Option<bool>,
    literal: Option<bool>,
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
    let limit = arguments.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_HITS.min(caller.page_size));
    let mut request = Request {
        offset: arguments.offset.unwrap_or(0),
        limit: limit.min(MAX_RESULTS),
        with_text: false,
        rewrite: Some(rewrite(mask)),
        ..question(snapshot, caller, arguments)?.into()
    };
    if request.question.scope.roles.iter().any(|role| role.is_action()) {
        request.radius = ACTION_RADIUS;
    }
    let listing = Listing { snapshot, mask, here: caller.starting_dir.as_deref() };
    let mut parts = match request.question.query.is_empty() {
        true => list_latest(&listing, request, &caller.ledger),
        false => list_hits(&listing, request, &caller.ledger),
    };
    let has_surplus = arguments.also.as_ref().is_some_and(|also| also.len() > MAX_ALSO);
    parts.extend(has_surplus.then(|| format!("Only the first {MAX_ALSO} of `also` were used.")));
    parts.extend(caveat(mask, &snapshot.progress));
    Ok(parts.join("\n\n"))
}

fn question(snapshot: &Snapshot, caller: &Caller, arguments: &Arguments) -> Result<Question> {
    let also = arguments.also.iter().flatten().map(|wording| wording.trim()).filter(|wording| !wording.is_empty());
    let mut wordings = given(&arguments.query).into_iter().chain(also);
    let moment = |text| given(text).map(Moment::parse).transpose();
    let question = Question {
        scope: scope(snapshot, caller, arguments)?,
        near: true,
        literal: arguments.literal.unwrap_or(false),
        grouped: true,
        ..Question::new(wordings.next().unwrap_or_default())
    };
    let question = Question { also: wordings.map(str::to_owned).collect(), ..question };
    let question = question.between(moment(&arguments.after)?, moment(&arguments.before)?);
    let Period { after, before } = question.scope.period;
    ensure!(after.zip(before).is_none_or(|(after, before)| after < before), "`after` has to be earlier than `before`");
    Ok(question)
}

fn scope(snapshot: &Snapshot, caller: &Caller, arguments: &Arguments) -> Result<Scope> {
    let view = &snapshot.view;
    let session_id = given(&arguments.session_id).map(|id| project::full_id(view, id)).transpose()?;
    let workspaces = match (given(&arguments.workspace), &caller.starting_dir) {
        (Some(given), _) => project::spellings(snapshot, given, &caller.cwd)?,
        (None, Some(start)) if session_id.is_none() => project::workspaces(view, start),
        (None, _) => Vec::new(),
    };
    let role = |name: &str| {
        Role::from_str(name.trim(), true).ok().with_context(|| format!("`role` is one of {}", Role::NAMES.join(", ")))
    };
    let last_question =
        || Some(view.find(&caller.session_id)?.questions().rfind(|doc| !doc.has(Brief::INHERITED))?.seq());
    Ok(Scope {
        workspaces,
        session_id,
        roles: given(&arguments.role)
            .into_iter()
            .flat_map(|roles| roles.split(','))
            .map(role)
            .collect::<Result<_>>()?,
        period: Period::default(),
        subagents: arguments.subagents.unwrap_or(false),
        asking: caller.turn_start.or_else(last_question).map(|seq| (caller.session_id.clone(), seq)),
    })
}

/// Models fill in what they do not need with an empty string.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn list_hits(listing: &Listing, request: Request, ledger: &Ledger) -> Vec<String> {
    let Listing { snapshot, mask, .. } = *listing;
    let (ranking, results) = readable_search(snapshot, &request);
    let Results { sessions, total, offset, .. } = results;
    ledger.record(format_args!("the model searched, and had {total} hit(s)"));
    // Masked before it is cut.
    let query = mask.line(&request.question.query, MAX_NOTICE);
    let (blocks, shown) = listing.hits(&results);

    let mut opening = Vec::new();
    if total == 0 {
        opening
            .push(format!("No matches for \"{query}\" in {} across {sessions} sessions.", notices::searched(&results)));
    }
    opening.extend(notices::loose(&results));
    opening.extend(notices::mended(&results).map(|notice| mask.line(&notice, MAX_NOTICE)));
    opening.extend(readings(mask, &results.readings, results.left_out));
    opening.extend(results.query_cut.then(|| format!("The query was cut to {MAX_QUERY} characters.")));
    if results.whole_total == 0 {
        opening.extend(other_ways(snapshot, &request.question, &ranking, &results));
    }
    if total > 0 {
        opening.push(match shown {
            0 => format!("There are only {total} match(es), so none is left at offset {offset}."),
            _ => format!("{}:", extent("match(es)", offset, shown, total)),
        });
    }
    let closing = (shown > 0).then(|| format!("{QUOTED} Pass a session and a seq in brackets to {READ} for more."));
    std::iter::once(opening.join("\n")).chain(blocks).chain(closing).collect()
}

fn readings(mask: &Mask, readings: &[Reading], left_out: usize) -> Vec<String> {
    let sentences = notices::readings(readings, left_out, "literal: true");
    sentences.iter().take(MAX_NOTICES).map(|sentence| mask.line(sentence, MAX_NOTICE)).collect()
}

/// A search that mends no word to a secret.
pub fn readable_search(snapshot: &Snapshot, request: &Request) -> (Ranking, Results) {
    let (ranking, results) = snapshot.rank_and_page(request);
    if results.mended.iter().all(|word| is_readable(snapshot, request, &word.used)) {
        return (ranking, results);
    }
    let question = Question { mend: false, ..request.question.clone() };
    snapshot.rank_and_page(&Request { question, ..request.clone() })
}

/// Whether the word shows in a masked message. A mended word that does not is a secret, or a part of one.
fn is_readable(snapshot: &Snapshot, asked: &Request, word: &str) -> bool {
    let question = Question { scope: asked.question.scope.clone(), ..Question::new(&format!("\"{word}\"")) };
    let request = Request { limit: DEFAULT_HITS, with_text: false, rewrite: asked.rewrite.clone(), ..question.into() };
    snapshot.search(&request).hits.iter().any(|hit| hit.occurrences > 0)
}

/// Where a whole hit may be had, when there is none here.
fn other_ways(snapshot: &Snapshot, question: &Question, ranking: &Ranking, results: &Results) -> Vec<String> {
    let mut ways = Vec::new();
    let whole_elsewhere = ranking.whole_elsewhere();
    let roles_elsewhere = &ranking.wordings[0].other_roles_elsewhere;
    if whole_elsewhere > 0 {
        ways.push(format!(
            "Other workspaces have {whole_elsewhere} match(es) with every term: pass workspace \"all\"."
        ));
    }
    if !results.other_roles.is_empty() {
        ways.push(format!("What the agent did has matches: pass role \"{}\".", notices::roles(&results.other_roles)));
    } else if whole_elsewhere == 0 && !roles_elsewhere.is_empty() {
        let roles = notices::roles(roles_elsewhere);
        ways.push(format!(
            "What the agent did in other workspaces has matches: pass workspace \"all\" and role \"{roles}\"."
        ));
    }
    if let Some(days) = notices::unread_days(results).filter(|_| !question.literal) {
        ways.push(format!(
            "To list the conversations of \"{days}\", omit the query and pass that as after and before."
        ));
    }
    let languages = languages::of(&snapshot.view, &ranking.allowed);
    if results.sessions > 0 && !languages.is_empty() {
        let advice = if question.also.is_empty() { "; try other wordings in `also`" } else { "" };
        ways.push(format!("The conversations here are in {}{advice}.", languages.join(" and ")));
    }
    ways
}

fn list_latest(listing: &Listing, request: Request, ledger: &Ledger) -> Vec<String> {
    let recent = listing.snapshot.recent(&Request { counts: true, ..request });
    ledger.record(format_args!("the model listed {} conversation(s)", recent.conversations.len()));
    let blocks = listing.conversations(&recent.conversations);
    let mut opening = readings(listing.mask, &recent.readings, 0);
    opening.push(match (recent.total, recent.counts.map_or(0, |counts| counts.all)) {
        (0, 0) => "No conversations.".to_owned(),
        (0, all) => format!("No conversations here. Other workspaces have {all}: pass workspace \"all\"."),
        (total, _) if blocks.is_empty() => {
            format!("There are only {total} conversation(s), so none is left at offset {}.", recent.offset)
        }
        (total, _) => format!("{}, the latest first:", extent("conversation(s)", recent.offset, blocks.len(), total)),
    });
    let closing = (!blocks.is_empty()).then(|| format!("{QUOTED} {READ} outlines a session."));
    std::iter::once(opening.join("\n")).chain(blocks).chain(closing).collect()
}

/// `3 match(es)`, or `1 to 10 of 40 match(es) (offset 10 has more)`.
fn extent(what: &str, offset: usize, shown: usize, total: usize) -> String {
    let next = offset + shown;
    match (offset, next < total) {
        (0, false) => format!("{total} {what}"),
        (_, false) => format!("{} to {next} of {total} {what}", offset + 1),
        (_, true) => format!("{} to {next} of {total} {what} (offset {next} has more)", offset + 1),
    }
}

//! Answers questions from a [`View`].
//!
//! `scope` selects the docs, `gather` collects the `whole` and `near` hits among them, `rank` orders those, and
//! `passage` cuts a snippet for each hit of the page.

mod bits;
pub mod browse;
mod gather;
mod matching;
mod mend;
mod near;
mod neighbours;
mod pairs;
pub mod passage;
pub mod period;
mod rank;
pub mod scope;
mod whole;

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use crate::answers::{Anchor, Counts, Hit, Label, Match, Progress, Results, Workspace, WorkspaceCount};
use crate::index::State;
use crate::index::segment::Doc;
use crate::index::view::{Conversation, Place, View};
use crate::log::Role;
use crate::query::Query;
use crate::settings;
use crate::text::utf16_prefix;
use passage::{Marked, Wanted};
use rank::{Hits, Ranked};
use scope::{Scope, Selections, Size, Visible};

pub const DEFAULT_RADIUS: usize = 120;
pub const MAX_RADIUS: usize = 2000;
/// The bytes of whole messages in one result, which the host's thread has to parse.
const TEXT_BUDGET: usize = 4 << 20;
/// What is left of a message that no longer fits, in UTF-16 units.
const CUT_TEXT: usize = 2000;

/// All that can be searched, at one moment. Cheap to clone.
#[derive(Clone)]
pub struct Snapshot {
    pub view: Arc<View>,
    pub progress: Progress,
    /// What a caller asks for to get a later page of the same history. A command has none.
    pub id: Option<String>,
    selections: Arc<Selections>,
}

pub struct Request {
    pub query: Query,
    pub scope: Scope,
    pub offset: usize,
    pub limit: usize,
    pub radius: usize,
    /// Whether near hits follow the whole ones. If not, they only stand in for them.
    pub near: bool,
    pub mend: bool,
    /// Whether the hits are rows of a list that has a heading for each conversation.
    pub grouped: bool,
    /// Whether to count the hits in every workspace.
    pub counts: bool,
    /// Keeps only this session's hits. Unlike a filter, it changes nothing about what is a hit.
    pub within: Option<String>,
    /// Whether each hit carries its whole message.
    pub with_text: bool,
    /// Gives the whole text of a message, which its snippet is then cut from.
    pub rewrite: Option<Rewrite>,
}

pub type Rewrite = Arc<dyn Fn(Conversation, &Doc) -> String + Send + Sync>;

impl Request {
    pub fn new(query: &str) -> Self {
        Self {
            query: Query::parse(query),
            scope: Scope::default(),
            offset: 0,
            limit: settings::DEFAULT_RESULTS,
            radius: DEFAULT_RADIUS,
            near: false,
            mend: true,
            grouped: false,
            counts: false,
            within: None,
            with_text: true,
            rewrite: None,
        }
    }

    fn rewritten<'t>(&self, conversation: Conversation, doc: &Doc, text: &'t str) -> Cow<'t, str> {
        self.rewrite.as_ref().map_or(text.into(), |rewrite| rewrite(conversation, doc).into())
    }
}

impl Snapshot {
    /// Its progress lists at most `listed` of the skipped logs.
    pub fn new(view: View, state: &State, listed: usize) -> Self {
        let snapshot = Self { view: view.into(), progress: Progress::default(), id: None, selections: Arc::default() };
        snapshot.with_progress(state, listed)
    }

    pub fn with_progress(self, state: &State, listed: usize) -> Self {
        let progress = Progress {
            complete: state.behind == 0,
            indexed: state.total - state.behind,
            total: state.total,
            skipped_count: state.unreadable.len() + self.view.damaged.len(),
            skipped: state.unreadable.iter().chain(&self.view.damaged).take(listed).cloned().collect(),
        };
        Self { progress, ..self }
    }

    pub fn search(&self, request: &Request) -> Results {
        // Entering the pool once, and not for each parallel step, saves waking its threads as often.
        rayon::scope(|_| self.search_in_pool(request))
    }

    fn search_in_pool(&self, request: &Request) -> Results {
        let view = &*self.view;
        let Request { query, offset, limit, .. } = request;
        // Counts have to agree with the hits, so both come from one search of every workspace.
        let scope = if request.counts { request.scope.in_every_workspace() } else { request.scope.clone() };
        let allowed = request.scope.allowed_workspaces(view);
        let visible = self.visible(&scope);
        let sizes = visible.workspaces.iter().zip(&allowed).filter(|(_, allowed)| **allowed);
        let size = sizes.fold(Size::default(), |sum, (size, _)| sum + *size);
        let mut results = Results {
            query: query.text.clone(),
            query_cut: query.is_cut,
            offset: *offset,
            sessions: size.sessions as usize,
            excluded: query.excluded.iter().map(|pattern| pattern.text.clone()).collect(),
            snapshot: self.id.clone(),
            index: self.progress.clone(),
            ..Results::default()
        };
        if query.terms.is_empty() {
            return results;
        }
        results.messages = size.messages as usize;
        results.searched = size.docs as usize;
        results.workspaces = self.workspaces(&request.scope);

        let gathered = self.gather(request, &scope);
        let mut hits = gathered.hits;
        if request.grouped {
            drop_titles_beside_messages(view, &mut hits);
        }
        results.counts =
            request.counts.then(|| self.counts(hits.iter().flatten().map(|hit| hit.place.session as usize)));
        let is_kept = |place: Place| {
            let session = place.session as usize;
            allowed[view.sessions[session].workspace]
                && request.within.as_ref().is_none_or(|id| view.conversation(session).summary.id == *id)
        };
        if request.counts || request.within.is_some() {
            hits.iter_mut().for_each(|hits| hits.retain(|hit| is_kept(hit.place)));
        }
        results.left_out = gathered.left_out.into_iter().filter(|&place| is_kept(place)).count();
        results.mended = gathered.mended;
        results.other_roles = gathered.other_roles;
        results.total = hits.iter().map(Vec::len).sum();
        // In each part the whole hits come before the near ones.
        results.whole_total = hits.iter().map(|hits| hits.partition_point(Ranked::is_whole)).sum();
        results.loose = results.total > 0 && results.whole_total == 0;
        results.truncated = offset.saturating_add(*limit) < results.total;
        if *offset < results.total {
            results.hits = self.page(request, hits, Wanted::new(query, &gathered.clues));
        }
        results
    }

    fn page(&self, request: &Request, hits: Hits, wanted: Wanted) -> Vec<Hit> {
        let view = &*self.view;
        let end = request.offset.saturating_add(request.limit);
        let mut session_hits = Vec::new();
        let best = if request.grouped {
            session_hits.resize(view.sessions.len(), 0);
            hits.iter().flatten().for_each(|hit| session_hits[hit.place.session as usize] += 1);
            rank::best_with_explanations(view, hits, end)
        } else {
            rank::best(view, hits, end)
        };
        let mut budget = TEXT_BUDGET;
        let mut page = Vec::new();
        for ranked in best.into_iter().skip(request.offset) {
            let left = budget.checked_sub(view.doc(ranked.place).1.text_length as usize);
            budget = left.unwrap_or(budget);
            page.push((ranked, left.is_some()));
        }
        let hit = |(ranked, fits): (Ranked, bool)| Hit {
            session_hits: session_hits.get(ranked.place.session as usize).copied(),
            ..self.hit(&ranked, request, wanted, fits)
        };
        page.into_par_iter().map(hit).collect()
    }

    /// `fits` says whether the result has room for its whole text.
    fn hit(&self, ranked: &Ranked, request: &Request, wanted: Wanted, fits: bool) -> Hit {
        let (conversation, doc) = self.view.doc(ranked.place);
        let is_title = doc.role() == Role::Title;
        let session = self.label(conversation);
        let whole = conversation.segment.text(doc);
        let text = request.rewritten(conversation, doc, &whole);
        let marked = Marked::new(&text, wanted, is_title);
        let passage = if is_title { marked.whole() } else { marked.snippet(request.radius) };
        let in_title = |title: &String| Marked::new(title, wanted, is_title).whole().highlights;
        let kept = if fits { &whole } else { utf16_prefix(&whole, CUT_TEXT) };
        Hit {
            title_highlights: session.title.as_ref().map(in_title).unwrap_or_default(),
            session,
            anchor: anchor(conversation, doc),
            kind: if ranked.is_whole() { Match::Whole } else { Match::Near },
            spread: ranked.is_spread,
            session_hits: None,
            text: request.with_text.then(|| kept.to_owned()),
            text_cut: request.with_text && kept.len() < whole.len(),
            snippet: passage.text,
            highlights: passage.highlights,
            occurrences: marked.occurrences,
            score: ranked.score(),
        }
    }

    pub fn label(&self, conversation: Conversation) -> Label {
        let summary = conversation.summary;
        Label {
            session_id: summary.id.clone(),
            cwd: summary.cwd.clone(),
            title: conversation.title().map(Cow::into_owned),
            archived: self.view.archived.contains(&summary.id),
            subagent: summary.depth > 0,
        }
    }

    /// The workspaces that the scope allows, with the most messages first. Its other filters do not count.
    pub fn workspaces(&self, scope: &Scope) -> Vec<Workspace> {
        let visible = self.visible(&Scope::default());
        let mut workspaces = Vec::new();
        for ((cwd, size), allowed) in
            self.view.directories.iter().zip(&visible.workspaces).zip(scope.allowed_workspaces(&self.view))
        {
            if allowed && size.sessions > 0 {
                workspaces.push(Workspace {
                    cwd: cwd.clone(),
                    sessions: size.sessions as usize,
                    messages: size.messages as usize,
                });
            }
        }
        workspaces.sort_by(|one, other| other.messages.cmp(&one.messages).then_with(|| one.cwd.cmp(&other.cwd)));
        workspaces
    }

    fn visible(&self, scope: &Scope) -> Arc<Visible> {
        self.selections.get(&self.view, scope)
    }

    /// Takes the session of each thing that is counted.
    fn counts(&self, sessions: impl Iterator<Item = usize>) -> Counts {
        let mut workspaces: Vec<_> =
            self.view.directories.iter().map(|cwd| WorkspaceCount { cwd: cwd.clone(), total: 0 }).collect();
        sessions.for_each(|session| workspaces[self.view.sessions[session].workspace].total += 1);
        workspaces.retain(|workspace| workspace.total > 0);
        workspaces.sort_by(|one, other| other.total.cmp(&one.total).then_with(|| one.cwd.cmp(&other.cwd)));
        Counts { all: workspaces.iter().map(|workspace| workspace.total).sum(), workspaces }
    }
}

/// A heading shows its title, which then needs no row, unless it is whole and the messages are only near.
fn drop_titles_beside_messages(view: &View, hits: &mut Hits) {
    let is_title = |hit: &Ranked| {
        hit.place.doc as usize == view.sessions[hit.place.session as usize].first_doc
            && view.doc(hit.place).1.role() == Role::Title
    };
    // For each session with a message among the hits, whether one of them is whole.
    let mut has_whole = vec![None; view.sessions.len()];
    for hit in hits.iter().flatten().filter(|hit| !is_title(hit)) {
        let known = &mut has_whole[hit.place.session as usize];
        *known = Some(hit.is_whole()).max(*known);
    }
    for hits in hits {
        hits.retain(|hit| !is_title(hit) || has_whole[hit.place.session as usize] < Some(hit.is_whole()));
    }
}

pub fn anchor(conversation: Conversation, doc: &Doc) -> Anchor {
    Anchor {
        role: doc.role(),
        seq: if doc.role() == Role::Title { -1 } else { doc.seq as i64 },
        message_id: conversation.segment.message_id(doc),
        turn: (doc.turn > 0).then_some(doc.turn),
        step: (doc.turn > 0).then_some(doc.step),
        time: conversation.time(doc),
        report: doc.has(Doc::REPORT),
    }
}

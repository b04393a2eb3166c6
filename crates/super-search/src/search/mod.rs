//! Answers questions from a [`View`]. The results are what callers get as JSON.

pub mod browse;
mod matching;
mod pairs;
pub mod passage;
mod rank;
pub mod scope;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

use crate::index::view::{Conversation, View};
use crate::log::{Role, Skipped};
use crate::query::Query;
use crate::text::utf16_prefix;
use crate::{mask, settings};
use passage::{Highlight, Marked};
use scope::Scope;

pub const DEFAULT_RADIUS: usize = 120;
pub const MAX_RADIUS: usize = 2000;
/// The bytes of whole messages in one result, which the host's thread has to parse.
const TEXT_BUDGET: usize = 4 << 20;
/// What is left of a message that no longer fits, in UTF-16 units.
const CUT_TEXT: usize = 2000;

/// All that can be searched, at one moment.
pub struct Library {
    pub view: Arc<View>,
    pub archived: Arc<HashSet<String>>,
    pub progress: Progress,
}

/// How much of the history an answer rests on.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub complete: bool,
    pub indexed: usize,
    pub total: usize,
    pub skipped_count: usize,
    pub skipped: Vec<Skipped>,
}

pub struct Request {
    pub query: Query,
    pub scope: Scope,
    pub offset: usize,
    pub limit: usize,
    pub radius: usize,
    /// Whether each hit carries its whole message.
    pub with_text: bool,
    /// Whether what looks like a credential is hidden.
    pub masked: bool,
}

impl Request {
    pub fn new(query: &str) -> Self {
        let (query, scope, limit) = (Query::parse(query), Scope::default(), settings::DEFAULT_RESULTS);
        Self { query, scope, offset: 0, limit, radius: DEFAULT_RADIUS, with_text: true, masked: false }
    }
}

#[derive(Default, Serialize)]
pub struct Results {
    pub query: String,
    #[serde(rename = "queryCut", skip_serializing_if = "std::ops::Not::not")]
    pub query_cut: bool,
    /// For the tool and the command, which say so: a pasted `rm -rf` does not look like an exclusion.
    #[serde(skip)]
    pub excluded: Vec<String>,
    pub hits: Vec<Hit>,
    pub sessions: usize,
    pub messages: usize,
    pub workspaces: Vec<Workspace>,
    pub truncated: bool,
    pub loose: bool,
    pub total: usize,
    pub offset: usize,
    pub index: Progress,
}

impl Results {
    pub fn exclusion_notice(&self) -> Option<String> {
        let notice =
            || format!("Left out: what has {}. To look for a flag, put it in quotes.", self.excluded.join(", "));
        (!self.excluded.is_empty()).then(notice)
    }
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Workspace {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub sessions: usize,
    pub messages: usize,
}

/// What names a session to a person.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Label {
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub archived: bool,
    pub subagent: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    #[serde(flatten)]
    pub session: Label,
    pub role: Role,
    pub seq: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    pub time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub text_cut: bool,
    pub snippet: String,
    pub highlights: Vec<Highlight>,
    pub title_highlights: Vec<Highlight>,
    pub occurrences: usize,
    pub score: f64,
}

impl Library {
    pub fn search(&self, request: &Request) -> Results {
        // Entering the pool once, and not for each parallel step, saves waking its threads as often.
        rayon::scope(|_| self.search_in_pool(request))
    }

    fn search_in_pool(&self, request: &Request) -> Results {
        let (view, Request { query, scope, offset, limit, .. }) = (&*self.view, request);
        let visible = scope.apply(view);
        let mut results =
            Results { query: query.text.clone(), offset: *offset, index: self.progress.clone(), ..Results::default() };
        results.query_cut = query.is_cut;
        results.excluded = query.excluded.iter().map(|term| term.text.clone()).collect();
        results.sessions = visible.messages.iter().flatten().count();
        if query.terms.is_empty() {
            return results;
        }
        results.messages = visible.messages.iter().flatten().sum();
        results.workspaces = scope::workspaces(view, scope);

        let (candidates, loose) = rank::candidates(view, &visible, query);
        results.total = candidates.iter().map(Vec::len).sum();
        results.loose = loose && results.total > 0;
        results.truncated = offset.saturating_add(*limit) < results.total;
        let wanted = if *offset < results.total { offset.saturating_add(*limit) } else { 0 };
        let page = rank::best(view, candidates, wanted);
        let page = page.get(*offset..).unwrap_or_default();
        let mut budget = TEXT_BUDGET;
        let fits = |ranked: &rank::Ranked| {
            budget.checked_sub(view.doc(ranked.place).1.text_length as usize).inspect(|&left| budget = left).is_some()
        };
        let fitting: Vec<_> = page.iter().map(fits).collect();
        results.hits = page.par_iter().zip(fitting).map(|(ranked, fits)| self.hit(ranked, request, fits)).collect();
        results
    }

    /// `fits` says whether the result has room for its whole text.
    fn hit(
        &self,
        ranked: &rank::Ranked,
        Request { query, radius, masked, with_text, .. }: &Request,
        fits: bool,
    ) -> Hit {
        let (conversation, doc) = self.view.doc(ranked.place);
        let (role, session) = (doc.role(), self.label(conversation, *masked));
        // Masked before it is cut, or a secret would lose the words that give it away.
        let whole = conversation.segment.text(doc);
        let text = shown(&whole, *masked);
        let marked = Marked::new(&text, query, role == Role::Title);
        let passage = if role == Role::Title { marked.whole() } else { marked.snippet(*radius) };
        let in_title = |title: &String| Marked::new(title, query, role == Role::Title).whole().highlights;
        let kept = if fits { &whole } else { utf16_prefix(&whole, CUT_TEXT) };
        Hit {
            title_highlights: session.title.as_ref().map(in_title).unwrap_or_default(),
            session,
            role,
            seq: if role == Role::Title { -1 } else { doc.seq as i64 },
            message_id: conversation.segment.message_id(doc),
            time: conversation.time(doc),
            text: with_text.then(|| kept.to_owned()),
            text_cut: *with_text && kept.len() < whole.len(),
            snippet: passage.text,
            highlights: passage.highlights,
            occurrences: marked.occurrences,
            score: ranked.score(),
        }
    }

    pub fn label(&self, conversation: Conversation, masked: bool) -> Label {
        let summary = conversation.summary;
        Label {
            session_id: summary.id.clone(),
            cwd: summary.cwd.clone(),
            title: conversation.title().map(|title| shown(&title, masked).into_owned()),
            archived: self.archived.contains(&summary.id),
            subagent: summary.depth > 0,
        }
    }
}

fn shown(text: &str, masked: bool) -> Cow<'_, str> {
    if masked { mask::credentials(text) } else { text.into() }
}

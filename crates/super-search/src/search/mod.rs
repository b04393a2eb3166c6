//! Answers questions from a [`View`].
//!
//! `scope` selects the docs, and `reading` decides what the query means. `lookup` finds its terms and `score` weighs
//! them; `gather` does all that for one wording. A `ranking` puts the hits in `order`, and a `page` is a slice of it.

pub mod aftermath;
mod bits;
pub mod browse;
mod closeness;
mod copies;
mod gather;
mod lookup;
mod matching;
mod mend;
mod order;
mod page;
mod pairs;
pub mod passage;
pub mod ranking;
pub mod reading;
pub mod scope;
mod score;
mod weights;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use crate::answers::{Anchor, Counts, Label, Progress, Reading, Results, Workspace, WorkspaceCount};
use crate::index::State;
use crate::index::conversation::Conversation;
use crate::index::doc::{Brief, Doc, Record};
use crate::index::view::View;
use crate::log::{Role, Skipped};
use crate::query::period::{Moment, Period};
use crate::settings;
use copies::Copies;
use ranking::Ranking;
use scope::{Scope, Visible};

pub const DEFAULT_RADIUS: usize = 120;
pub const MAX_RADIUS: usize = 2000;

/// All that can be searched, at one moment. Cheap to clone.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub view: Arc<View>,
    /// The ids of the archived sessions.
    pub archived: Arc<HashSet<String>>,
    pub progress: Progress,
    /// What a caller asks for to get a later page of the same history. A command has none.
    pub id: Option<String>,
    copies: Arc<Copies>,
    /// Logs that were read in part, or not at all.
    damaged: Arc<[Skipped]>,
    /// What is in the default scope. Each answer counts it.
    unfiltered: Arc<OnceLock<Arc<Visible>>>,
}

/// All that a ranking depends on.
#[derive(Clone, Default, PartialEq)]
pub struct Question {
    pub query: String,
    /// Other wordings of it.
    pub also: Vec<String>,
    pub scope: Scope,
    /// How the dates of `scope` were read, where they were given in words.
    pub worded_filters: Vec<Reading>,
    /// Whether near hits follow the whole ones. If not, they only stand in for them.
    pub near: bool,
    pub mend: bool,
    /// Whether nothing in the query is syntax, a date or a typo.
    pub literal: bool,
    /// Whether the hits are rows of a list that has a heading for each conversation.
    pub grouped: bool,
}

/// A question, and which of its hits to show how.
#[derive(Clone)]
pub struct Request {
    pub question: Question,
    pub offset: usize,
    pub limit: usize,
    pub radius: usize,
    /// Whether to count the hits in every workspace.
    pub counts: bool,
    /// Keeps only this session's hits. Unlike a filter, it changes nothing about what is a hit.
    pub within: Option<String>,
    /// Whether each hit carries its whole message.
    pub with_text: bool,
    /// Gives the text of a doc, in place of the one that is stored.
    pub rewrite: Option<Rewrite>,
}

pub type Rewrite = Arc<dyn Fn(Conversation, Doc) -> String + Send + Sync>;

impl Question {
    pub fn new(query: &str) -> Self {
        Self { query: query.trim().to_owned(), mend: true, ..Self::default() }
    }

    /// Narrowed to the time between these.
    pub fn between(mut self, after: Option<Moment>, before: Option<Moment>) -> Self {
        self.scope.period = Period::between(after.as_ref(), before.as_ref());
        let worded = |moment: Option<Moment>, time: Option<i64>| moment?.wording.zip(time);
        let after = worded(after, self.scope.period.after).map(|(text, time)| Reading::After { text, time });
        let before = worded(before, self.scope.period.before).map(|(text, time)| Reading::Before { text, time });
        Self { worded_filters: after.into_iter().chain(before).collect(), ..self }
    }
}

impl From<Question> for Request {
    fn from(question: Question) -> Self {
        Self {
            question,
            offset: 0,
            limit: settings::DEFAULT_RESULTS,
            radius: DEFAULT_RADIUS,
            counts: false,
            within: None,
            with_text: true,
            rewrite: None,
        }
    }
}

impl Snapshot {
    /// The one for a later view, which takes over what still holds. `locate` names a log by its path in the store.
    pub fn next(&self, view: Arc<View>, archived: Arc<HashSet<String>>, locate: impl Fn(&str) -> String) -> Self {
        let with_problems = view
            .sessions
            .iter()
            .enumerate()
            .filter(|(_, session)| session.has_problem && !session.is_gone && !session.is_excluded);
        let report = |conversation: Conversation| Skipped {
            path: locate(&conversation.last.origin.path),
            session_id: Some(conversation.summary.id.clone()).filter(|id| !id.is_empty()),
            reason: conversation.summary.problem.clone().unwrap_or_default(),
        };
        let mut damaged: Vec<_> = with_problems.filter_map(|(session, _)| view.stored(session)).map(report).collect();
        damaged.sort_by(|one, other| one.path.cmp(&other.path));
        let copies = Copies::of(&view, &archived, &self.copies).into();
        Self { view, archived, copies, damaged: damaged.into(), ..Self::default() }
    }

    /// Its progress lists at most `listed` of the skipped logs.
    pub fn with_progress(self, state: &State, listed: usize) -> Self {
        let progress = Progress {
            complete: state.behind == 0,
            indexed: state.total - state.behind,
            total: state.total,
            skipped_count: state.unreadable.len() + self.damaged.len(),
            skipped: state.unreadable.iter().chain(&*self.damaged).take(listed).cloned().collect(),
        };
        Self { progress, ..self }
    }

    pub fn search(&self, request: &Request) -> Results {
        self.rank_and_page(request).1
    }

    pub fn rank_and_page(&self, request: &Request) -> (Ranking, Results) {
        // Entering the pool once, and not for each parallel step, saves waking its threads as often.
        rayon::scope(|_| {
            let ranking = Ranking::of(self, &request.question);
            let results = self.page(&ranking, request);
            (ranking, results)
        })
    }

    pub fn label(&self, conversation: Conversation) -> Label {
        let summary = conversation.summary;
        Label {
            session_id: summary.id.clone(),
            cwd: summary.cwd.clone(),
            title: conversation.title().map(Cow::into_owned),
            archived: self.archived.contains(&summary.id),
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
        let select = || Arc::new(scope.select(&self.view, &self.copies));
        if *scope == Scope::default() { self.unfiltered.get_or_init(select).clone() } else { select() }
    }

    /// Takes a total for each workspace.
    fn counts(&self, totals: impl Iterator<Item = usize>) -> Counts {
        let counted = self.view.directories.iter().zip(totals).filter(|(_, total)| *total > 0);
        let mut workspaces: Vec<_> = counted.map(|(cwd, total)| WorkspaceCount { cwd: cwd.clone(), total }).collect();
        workspaces.sort_by(|one, other| other.total.cmp(&one.total).then_with(|| one.cwd.cmp(&other.cwd)));
        Counts { all: workspaces.iter().map(|workspace| workspace.total).sum(), workspaces }
    }
}

pub fn anchor(doc: Doc) -> Anchor {
    let Record { seq, turn, step, .. } = *doc.record();
    Anchor {
        role: doc.role(),
        seq: if doc.role() == Role::Title { -1 } else { seq as i64 },
        message_id: doc.message_id(),
        turn: (turn > 0).then_some(turn),
        step: (turn > 0).then_some(step),
        time: doc.time,
        report: doc.has(Brief::REPORT),
    }
}

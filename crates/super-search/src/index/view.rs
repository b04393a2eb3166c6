//! The sessions that the segments add up to. A view never changes, so a search needs no lock.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::State;
use super::builder::Builder;
use super::segment::{Doc, Log, Segment};
use crate::log::{Role, Skipped, Summary, Transcript};

pub struct View {
    pub parts: Vec<Part>,
    pub sessions: Vec<Session>,
    /// One directory for each workspace, as its first session spells it.
    pub directories: Vec<Option<String>>,
    /// Each message that forks have copied: the original and its copies, the best one to show first.
    pub copies: Vec<Vec<Place>>,
    /// Logs that were read in part, or not at all.
    pub damaged: Vec<Skipped>,
    /// The time of the latest message.
    pub newest: i64,
    /// The ids of the archived sessions.
    pub archived: Arc<HashSet<String>>,
}

/// A segment, and which of the view's sessions lie in it.
pub struct Part {
    pub segment: Arc<Segment>,
    pub sessions: Range<usize>,
    /// For each doc, what its role and age are worth. Ranking then need not read the docs.
    pub priors: OnceLock<Vec<f32>>,
}

#[derive(Clone, Copy)]
pub struct Session {
    pub part: usize,
    log: usize,
    /// Its first doc in its segment, which is its title if it has one.
    pub first_doc: usize,
    /// An index into [`View::directories`].
    pub workspace: usize,
    /// Every query is compared with it, and reading each session's id for that would take longer than a rare word.
    pub id_start: Option<[u8; 8]>,
}

/// Where a doc is.
#[derive(Clone, Copy)]
pub struct Place {
    pub session: u32,
    /// Its index in its segment.
    pub doc: u32,
}

/// A session, ready to be read.
#[derive(Clone, Copy)]
pub struct Conversation<'a> {
    pub segment: &'a Segment,
    pub log: &'a Log,
    pub summary: &'a Summary,
}

impl<'a> Conversation<'a> {
    /// Its title, if it has one, and then its messages.
    pub fn docs(self) -> &'a [Doc] {
        &self.segment.docs()[self.log.docs.clone()]
    }

    pub fn title(self) -> Option<Cow<'a, str>> {
        self.docs().first().filter(|doc| doc.role() == Role::Title).map(|doc| self.segment.text(doc))
    }

    pub fn messages(self) -> &'a [Doc] {
        let docs = self.docs();
        &docs[usize::from(docs.first().is_some_and(|doc| doc.role() == Role::Title))..]
    }

    pub fn actions(self) -> &'a [Doc] {
        &self.segment.docs()[self.log.actions.clone()]
    }

    /// The index in its segment of each of its docs, actions last.
    pub fn doc_indices(self) -> impl DoubleEndedIterator<Item = usize> {
        self.log.docs.clone().chain(self.log.actions.clone())
    }

    /// A title dates from the start of its session.
    pub fn time(self, doc: &Doc) -> i64 {
        if doc.role() == Role::Title { self.summary.created } else { doc.time }
    }
}

/// What the spellings of one directory have in common.
pub fn workspace_key(directory: &str) -> String {
    let is_windows = directory.starts_with(r"\\") || directory.as_bytes().get(1) == Some(&b':');
    let directory = if is_windows { directory.replace('\\', "/").to_lowercase() } else { directory.to_owned() };
    directory.trim_end_matches('/').to_owned()
}

/// The first characters that tell a session's id from others, in lower case. Fewer may well be a word or a number.
pub fn id_start(id: &str) -> Option<[u8; 8]> {
    let start = id.strip_prefix("session-").unwrap_or(id).as_bytes().first_chunk()?;
    Some(start.map(|byte| byte.to_ascii_lowercase()))
}

impl View {
    /// `unflushed` is what live sessions hold that the index may not have yet. `locate` names a log by its key.
    pub fn new(
        state: &State,
        unflushed: Vec<Transcript>,
        archived: Arc<HashSet<String>>,
        locate: impl Fn(&str) -> String,
    ) -> Result<Self> {
        let mut segments = state.segments.clone();
        segments.extend(overlay(state, unflushed)?);
        let latest = super::latest(&segments);
        let mut parts = Vec::new();
        let mut sessions = Vec::new();
        let mut directories = Vec::new();
        let mut damaged = Vec::new();
        let mut by_spelling = HashMap::default();
        let mut by_key = HashMap::default();
        for (part, segment) in segments.iter().enumerate() {
            let first = sessions.len();
            for (at, log) in segment.logs.iter().enumerate() {
                if state.gone.contains(&log.key) || !std::ptr::eq(latest[log.key.as_str()].1, log) {
                    continue;
                }
                let Summary { id, cwd, problem, .. } = &log.summary;
                if let Some(reason) = problem.clone() {
                    let session_id = Some(id.clone()).filter(|id| !id.is_empty());
                    damaged.push(Skipped { path: locate(&log.key), session_id, reason });
                }
                if !id.is_empty() {
                    let workspace = *by_spelling.entry(cwd).or_insert_with(|| {
                        let workspace = *by_key.entry(cwd.as_deref().map(workspace_key)).or_insert(directories.len());
                        directories.resize(directories.len().max(workspace + 1), cwd.clone());
                        directories[workspace] = cwd.clone().min(directories[workspace].take());
                        workspace
                    });
                    sessions.push(Session {
                        part,
                        log: at,
                        first_doc: log.docs.start,
                        workspace,
                        id_start: id_start(id),
                    });
                }
            }
            parts.push(Part { segment: segment.clone(), sessions: first..sessions.len(), priors: OnceLock::new() });
        }
        damaged.sort_by(|one, other| one.path.cmp(&other.path));
        let mut view = Self { parts, sessions, directories, copies: Vec::new(), damaged, newest: 0, archived };
        view.copies = view.find_copies();
        view.newest = view.conversations().filter_map(|session| Some(session.docs().last()?.time)).max().unwrap_or(0);
        Ok(view)
    }

    pub fn conversation(&self, session: usize) -> Conversation<'_> {
        let Session { part, log, .. } = self.sessions[session];
        let segment = &*self.parts[part].segment;
        Conversation { segment, log: &segment.logs[log], summary: &segment.logs[log].summary }
    }

    pub fn conversations(&self) -> impl Iterator<Item = Conversation<'_>> {
        (0..self.sessions.len()).map(|session| self.conversation(session))
    }

    pub fn find(&self, id: &str) -> Option<Conversation<'_>> {
        self.conversations().filter(|session| session.summary.id == id).max_by_key(|session| session.log.docs.len())
    }

    pub fn doc(&self, place: Place) -> (Conversation<'_>, &Doc) {
        let conversation = self.conversation(place.session as usize);
        (conversation, &conversation.segment.docs()[place.doc as usize])
    }

    fn find_copies(&self) -> Vec<Vec<Place>> {
        let forks = self.conversations().filter(|session| session.summary.inherited > 0);
        let inherited =
            forks.flat_map(|fork| fork.docs().iter().chain(fork.actions())).filter(|doc| doc.has(Doc::INHERITED));
        let mut copies: HashMap<u64, Vec<Place>> = inherited.map(|doc| (doc.identity, Vec::new())).collect();
        if copies.is_empty() {
            return Vec::new();
        }
        for (session, conversation) in (0..).zip(self.conversations()) {
            for at in conversation.doc_indices() {
                if let Some(places) = copies.get_mut(&conversation.segment.docs()[at].identity) {
                    places.push(Place { session, doc: at as u32 });
                }
            }
        }
        let mut copies: Vec<_> = copies.into_values().filter(|places| places.len() > 1).collect();
        for places in &mut copies {
            places.sort_by_key(|&place| {
                let (Conversation { summary, .. }, doc) = self.doc(place);
                // An archived session cannot be opened as it is, so a person's live fork is the better place.
                let is_open = summary.depth == 0 && !self.archived.contains(&summary.id);
                (!is_open, doc.has(Doc::INHERITED), summary.depth, summary.created, &summary.id)
            });
        }
        copies
    }
}

/// A segment for this process alone, with each session that is ahead of its log.
fn overlay(state: &State, unflushed: Vec<Transcript>) -> Result<Option<Arc<Segment>>> {
    let mut builder = Builder::default();
    for live in unflushed {
        let newest_first =
            state.segments.iter().rev().flat_map(|segment| segment.logs.iter().map(move |log| (segment, log)));
        let mut stored =
            newest_first.filter(|(_, log)| log.summary.id == live.summary.id && !state.gone.contains(&log.key));
        let Some((segment, log)) = stored.next() else {
            builder.add(&format!("live {}", live.summary.id), 0, 0, live);
            continue;
        };
        let known: HashSet<_> = segment.docs()[log.docs.clone()].iter().map(|doc| doc.identity).collect();
        let mut new = live
            .title
            .into_iter()
            .chain(live.messages)
            .filter(|message| !known.contains(&message.identity()))
            .peekable();
        if new.peek().is_some() {
            let mut whole = segment.transcript(log)?;
            let title = new.next_if(|first| first.role == Role::Title);
            whole.title = whole.title.into_iter().chain(title).max_by_key(|title| title.time);
            whole.messages.extend(new);
            builder.add(&log.key, 0, 0, whole);
        }
    }
    (!builder.is_empty()).then(|| Ok(Segment::in_memory(&builder.finish(), u64::MAX)?.into())).transpose()
}

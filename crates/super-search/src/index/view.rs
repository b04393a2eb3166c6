//! The sessions that the segments add up to. A view that is shared never changes, so a search needs no lock.
//!
//! A session is a chain of stretches, which may lie in several segments. Adding a segment costs only its stretches.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::conversation::Conversation;
use super::doc::{Doc, Layer};
use super::exclusions::Exclusions;
use super::segment::{Segment, Stretch};

#[derive(Clone, Default)]
pub struct View {
    pub parts: Vec<Part>,
    /// One for each stretch of each part, in their order.
    pub pieces: Vec<Piece>,
    pub sessions: Vec<Session>,
    pub by_key: HashMap<u64, u32>,
    /// One directory for each workspace, in the spelling that sorts first.
    pub directories: Vec<Option<String>>,
    by_directory: HashMap<Option<String>, u32>,
    /// The time of the latest message.
    pub newest: i64,
    pub exclusions: Arc<Exclusions>,
}

#[derive(Clone)]
pub struct Part {
    pub segment: Arc<Segment>,
    /// In [`View::pieces`].
    pub pieces: Range<usize>,
}

/// What a stretch is to its session.
#[derive(Clone)]
pub struct Piece {
    pub part: u32,
    pub session: u32,
    pub previous: Option<u32>,
    /// Whether it is in its session's chain. If not, a later reading shadows it.
    pub is_current: bool,
    /// For each [`Layer`]. A title that a later one has replaced is left out.
    pub docs: [Range<u32>; 3],
}

/// What each search needs of every session. Reading that from its summary would take longer than a rare word.
#[derive(Clone, Copy, Default)]
pub struct Session {
    /// Its last piece. None if its first stretch has been lost.
    pub last: Option<u32>,
    /// The highest of all its stretches, current or not.
    pub version: u32,
    /// An index into [`View::directories`].
    pub workspace: u32,
    /// How many docs it has in each [`Layer`].
    pub sizes: [u32; 3],
    pub id_start: Option<[u8; 8]>,
    /// Zero if it has no message.
    pub family: u64,
    pub is_fork: bool,
    pub is_subagent: bool,
    pub has_problem: bool,
    pub has_header: bool,
    /// Its log has been deleted.
    pub is_gone: bool,
    /// The settings say that it is to be kept out, and its text has been kept out.
    pub is_excluded: bool,
    pub is_withheld: bool,
}

impl Session {
    pub fn is_searched(&self) -> bool {
        self.has_header && !self.is_gone && !self.is_excluded && !self.is_withheld
    }
}

/// Where a doc is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub piece: u32,
    /// Its index in its segment.
    pub doc: u32,
}

/// What the spellings of one directory have in common.
pub fn workspace_key(directory: &str) -> String {
    let is_windows = directory.starts_with(r"\\") || directory.as_bytes().get(1) == Some(&b':');
    let directory = if is_windows { directory.replace('\\', "/").to_lowercase() } else { directory.to_owned() };
    directory.trim_end_matches('/').to_owned()
}

/// A session's id without the word that most start with.
pub fn bare_id(id: &str) -> &str {
    id.strip_prefix("session-").unwrap_or(id)
}

/// The first characters that tell a session's id from others, in lower case. Fewer may well be a word or a number.
pub fn id_start(id: &str) -> Option<[u8; 8]> {
    Some(bare_id(id).as_bytes().first_chunk()?.map(|byte| byte.to_ascii_lowercase()))
}

impl View {
    /// `is_stored` says whether the log with that key still exists.
    pub fn new(mut segments: Vec<Arc<Segment>>, is_stored: impl Fn(u64) -> bool, exclusions: Arc<Exclusions>) -> Self {
        let mut view = Self::default();
        segments.sort_by_key(|segment| segment.number);
        segments.into_iter().for_each(|segment| view.add_part(segment));
        let mut pieces: Vec<_> = (0..view.pieces.len() as u32).collect();
        pieces.sort_by_key(|&piece| view.stretch(piece).origin.version);
        for piece in pieces {
            view.attach(piece, is_stored(view.stretch(piece).origin.key));
        }
        view.exclude(exclusions);
        view
    }

    /// With one more segment, whose stretches are later readings than any here.
    pub fn with(&self, segment: Arc<Segment>) -> Self {
        let mut view = self.clone();
        view.add_part(segment);
        for piece in self.pieces.len()..view.pieces.len() {
            view.attach(piece as u32, true);
        }
        view.exclude(self.exclusions.clone());
        view
    }

    pub fn exclude(&mut self, exclusions: Arc<Exclusions>) {
        self.sessions.iter_mut().for_each(|session| session.is_excluded = false);
        for session in exclusions.sessions(self) {
            self.sessions[session].is_excluded = true;
        }
        self.exclusions = exclusions;
    }

    pub fn segments(&self) -> Vec<Arc<Segment>> {
        self.parts.iter().map(|part| part.segment.clone()).collect()
    }

    pub fn segment(&self, piece: u32) -> &Segment {
        &self.parts[self.pieces[piece as usize].part as usize].segment
    }

    pub fn stretch(&self, piece: u32) -> &Stretch {
        let part = &self.parts[self.pieces[piece as usize].part as usize];
        &part.segment.stretches[piece as usize - part.pieces.start]
    }

    /// A session's pieces, the last first.
    pub fn chain(&self, session: usize) -> impl Iterator<Item = u32> {
        std::iter::successors(self.sessions[session].last, |&piece| self.pieces[piece as usize].previous)
    }

    /// Also for a session that is not searched.
    pub fn stored(&self, session: usize) -> Option<Conversation<'_>> {
        Some(Conversation::new(self, session, self.stretch(self.sessions[session].last?)))
    }

    pub fn conversation(&self, session: usize) -> Conversation<'_> {
        self.stored(session).expect("a session that is searched has a stretch")
    }

    pub fn searched(&self) -> impl Iterator<Item = usize> {
        (0..self.sessions.len()).filter(|&session| self.sessions[session].is_searched())
    }

    pub fn conversations(&self) -> impl Iterator<Item = Conversation<'_>> {
        self.searched().map(|session| self.conversation(session))
    }

    /// The sessions with that id: one, unless its folder has been copied.
    pub fn with_id(&self, id: &str) -> impl Iterator<Item = Conversation<'_>> {
        let start = id_start(id);
        let alike = self.searched().filter(move |&session| self.sessions[session].id_start == start);
        alike.map(|session| self.conversation(session)).filter(move |found| found.summary.id == id)
    }

    pub fn find(&self, id: &str) -> Option<Conversation<'_>> {
        self.with_id(id).max_by_key(|found| found.size(Layer::Messages))
    }

    pub fn session_at(&self, place: Place) -> usize {
        self.pieces[place.piece as usize].session as usize
    }

    pub fn workspace_at(&self, place: Place) -> usize {
        self.sessions[self.session_at(place)].workspace as usize
    }

    pub fn doc(&self, place: Place) -> Doc<'_> {
        Doc::new(self.segment(place.piece), place.doc)
    }

    fn add_part(&mut self, segment: Arc<Segment>) {
        let first = self.pieces.len();
        for stretch in &segment.stretches {
            let session = *self.by_key.entry(stretch.origin.key).or_insert_with(|| {
                self.sessions.push(Session::default());
                self.sessions.len() as u32 - 1
            });
            let part = self.parts.len() as u32;
            self.pieces.push(Piece { part, session, previous: None, is_current: false, docs: stretch.docs.clone() });
        }
        self.parts.push(Part { segment, pieces: first..self.pieces.len() });
    }

    /// Makes the piece its session's last, unless the stretch that it follows is missing.
    fn attach(&mut self, piece: u32, is_stored: bool) {
        let Piece { part, session, .. } = self.pieces[piece as usize];
        let session = session as usize;
        let Part { segment, pieces } = self.parts[part as usize].clone();
        let Stretch { origin, summary, newest, .. } = &segment.stretches[piece as usize - pieces.start];
        self.sessions[session].version = origin.version;
        self.sessions[session].is_gone = !is_stored;
        let mut chain: Vec<_> = self.chain(session).collect();
        let shadowed = match origin.follows {
            Some(end) => chain.iter().position(|&earlier| self.stretch(earlier).summary.end() == end),
            None => Some(chain.len()),
        };
        let Some(shadowed) = shadowed else { return };
        for earlier in chain.drain(..shadowed) {
            self.pieces[earlier as usize].is_current = false;
        }
        self.pieces[piece as usize].previous = chain.first().copied();
        self.pieces[piece as usize].is_current = true;

        let mut sizes = [0; 3];
        for piece in std::iter::once(piece).chain(chain) {
            let mut docs = self.stretch(piece).docs.clone();
            if sizes[Layer::Title as usize] > 0 {
                docs[Layer::Title as usize] = 0..0;
            }
            sizes.iter_mut().zip(&docs).for_each(|(size, docs)| *size += docs.len() as u32);
            self.pieces[piece as usize].docs = docs;
        }
        if is_stored {
            self.newest = self.newest.max(*newest);
        }
        self.sessions[session] = Session {
            last: Some(piece),
            workspace: self.workspace(&summary.cwd),
            sizes,
            id_start: id_start(&summary.id),
            family: summary.family.unwrap_or(0),
            is_fork: summary.inherited > 0,
            is_subagent: summary.depth > 0,
            has_problem: summary.problem.is_some(),
            has_header: !summary.id.is_empty(),
            is_withheld: origin.is_withheld,
            ..self.sessions[session]
        };
    }

    fn workspace(&mut self, cwd: &Option<String>) -> u32 {
        let next = self.directories.len() as u32;
        let workspace = *self.by_directory.entry(cwd.as_deref().map(workspace_key)).or_insert(next);
        match self.directories.get_mut(workspace as usize) {
            Some(spelling) if *cwd < *spelling => spelling.clone_from(cwd),
            Some(_) => {}
            None => self.directories.push(cwd.clone()),
        }
        workspace
    }
}

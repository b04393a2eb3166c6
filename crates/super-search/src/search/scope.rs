//! Which docs a search looks at.
//!
//! Workspaces are chosen later, from the hits. So a hit's score does not depend on that choice, and one search gives the
//! counts for all of them.

use foldhash::HashMap;

use super::copies::Copies;
use crate::index::doc::{Brief, Doc, Layer};
use crate::index::view::{Part, Place, View, id_start, workspace_key};
use crate::index::vocabulary::Vocabulary;
use crate::log::Role;
use crate::query::period::Period;

/// The filters. Each that is set has to hold.
#[derive(Clone, Default, PartialEq)]
pub struct Scope {
    /// Any of these directories, where `none` stands for sessions without one. Empty, or `all`, is no filter.
    pub workspaces: Vec<String>,
    pub session_id: Option<String>,
    /// Any of these; [`Role::SAID`] if there are none.
    pub roles: Vec<Role>,
    pub period: Period,
    pub subagents: bool,
    /// A session's id, and the `seq` from which it is left out. Its title is left out too.
    pub asking: Option<(String, u64)>,
}

/// What is in scope, in any workspace.
#[derive(Clone)]
pub struct Visible {
    pub layers: Vec<Layer>,
    /// For each session, how many of its docs are.
    pub sizes: Vec<Size>,
    /// For each part, the docs of these sessions and layers that are not. It may be shorter than the part.
    pub hidden: Vec<Vec<bool>>,
    /// The sum of `sizes` for each workspace.
    pub workspaces: Vec<Size>,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub sessions: u32,
    pub messages: u32,
    /// With titles and actions.
    pub docs: u32,
}

impl std::ops::Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            sessions: self.sessions + other.sessions,
            messages: self.messages + other.messages,
            docs: self.docs + other.docs,
        }
    }
}

impl Scope {
    /// For each of the view's workspaces, whether it is in scope.
    pub fn allowed_workspaces(&self, view: &View) -> Vec<bool> {
        let is_all = self.workspaces.is_empty() || self.workspaces.iter().any(|workspace| workspace == "all");
        let wanted: Vec<_> = self.workspaces.iter().map(|name| (name != "none").then(|| workspace_key(name))).collect();
        view.directories.iter().map(|cwd| is_all || wanted.contains(&cwd.as_deref().map(workspace_key))).collect()
    }

    /// All that the same caller could find.
    pub fn widest(&self) -> Self {
        let roles = [Role::SAID, Role::ACTIONS].concat();
        Self { roles, subagents: true, asking: self.asking.clone(), ..Self::default() }
    }

    pub fn has_role(&self, role: Role) -> bool {
        if self.roles.is_empty() { !role.is_action() } else { self.roles.contains(&role) }
    }

    pub fn layers(&self) -> Vec<Layer> {
        Layer::ALL.into_iter().filter(|layer| layer.roles().iter().any(|&role| self.has_role(role))).collect()
    }

    /// Whether it passes the filter by id.
    pub fn has_session(&self, view: &View, session: usize) -> bool {
        view.sessions[session].is_searched() && self.session_id.as_ref().is_none_or(|id| has_id(view, session, id))
    }

    /// The `seq` from which the session is left out, if it is the one that asks.
    pub fn asked_from(&self, view: &View, session: usize) -> Option<u64> {
        self.asking.as_ref().filter(|(id, _)| has_id(view, session, id)).map(|&(_, seq)| seq)
    }

    /// Whether a doc of a session in scope is, given its time.
    pub fn admits(&self, doc: Doc, time: i64, asked_from: Option<u64>) -> bool {
        let unwanted = Brief::UNSEARCHED | if self.subagents { 0 } else { Brief::DELEGATED };
        let is_asking = asked_from.is_some_and(|seq| doc.seq() >= seq || doc.role() == Role::Title);
        !doc.has(unwanted) && self.has_role(doc.role()) && self.period.contains(time) && !is_asking
    }

    pub fn select(&self, view: &View, copies: &Copies) -> Visible {
        let mut visible = Visible {
            layers: self.layers(),
            sizes: vec![Size::default(); view.sessions.len()],
            hidden: vec![Vec::new(); view.parts.len()],
            workspaces: vec![Size::default(); view.directories.len()],
        };
        let takes_all =
            |layer: Layer| self.period == Period::default() && layer.roles().iter().all(|&role| self.has_role(role));
        let layers: Vec<_> = visible.layers.iter().map(|&layer| (layer, takes_all(layer))).collect();
        for session in (0..view.sessions.len()).filter(|&session| self.has_session(view, session)) {
            let asked_from = self.asked_from(view, session);
            let is_ordinary = asked_from.is_none() && !view.sessions[session].is_subagent;
            for &(layer, takes_all) in &layers {
                let docs = view.sessions[session].sizes[layer as usize];
                let messages = if layer == Layer::Messages { docs } else { 0 };
                visible.sizes[session] = visible.sizes[session] + Size { sessions: 0, messages, docs };
                if !(takes_all && is_ordinary) {
                    self.hide_others(view, &mut visible, session, layer, asked_from);
                }
            }
        }
        // A fork with only its parent's words still counts, but not such a subagent.
        visible.sizes.iter_mut().for_each(|size| size.sessions = u32::from(size.docs > 0));
        visible.hide_copies(view, copies, &self.allowed_workspaces(view));
        if self.subagents {
            visible.hide_reported_answers(view);
        }
        for (size, session) in visible.sizes.iter().zip(&view.sessions) {
            if size.docs > 0 || (size.sessions > 0 && !session.is_subagent) {
                let sum = &mut visible.workspaces[session.workspace as usize];
                *sum = *sum + *size;
            }
        }
        visible
    }

    fn hide_others(&self, view: &View, visible: &mut Visible, session: usize, layer: Layer, asked_from: Option<u64>) {
        for piece in view.chain(session) {
            let docs = view.segment(piece).docs(view.pieces[piece as usize].docs[layer as usize].clone());
            for doc in docs.filter(|&doc| !self.admits(doc, doc.time, asked_from)) {
                visible.leave_out(view, Place { piece, doc: doc.index }, layer);
            }
        }
    }
}

fn has_id(view: &View, session: usize, id: &str) -> bool {
    view.sessions[session].id_start == id_start(id) && view.conversation(session).summary.id == id
}

impl Visible {
    pub fn docs(&self) -> usize {
        self.workspaces.iter().map(|size| size.docs as usize).sum()
    }

    pub fn vocabulary<'a>(&self, part: &'a Part) -> Vocabulary<'a> {
        let with_actions = self.layers.contains(&Layer::Actions);
        Vocabulary { segment: &part.segment, with_said: self.layers != [Layer::Actions], with_actions }
    }

    /// Whether any of the piece's docs may be in scope.
    pub fn has_piece(&self, view: &View, piece: usize) -> bool {
        view.pieces[piece].is_current && self.sizes[view.pieces[piece].session as usize].docs > 0
    }

    /// For a doc of one of its layers.
    pub fn shows(&self, view: &View, place: Place) -> bool {
        let hidden = &self.hidden[view.pieces[place.piece as usize].part as usize];
        self.has_piece(view, place.piece as usize) && hidden.get(place.doc as usize) != Some(&true)
    }

    /// It still counts as searched.
    pub fn hide(&mut self, view: &View, place: Place) {
        let hidden = &mut self.hidden[view.pieces[place.piece as usize].part as usize];
        if hidden.is_empty() {
            *hidden = vec![false; view.segment(place.piece).counts.docs as usize];
        }
        hidden[place.doc as usize] = true;
    }

    fn leave_out(&mut self, view: &View, place: Place, layer: Layer) {
        self.hide(view, place);
        let size = &mut self.sizes[view.session_at(place)];
        size.docs -= 1;
        size.messages -= u32::from(layer == Layer::Messages);
    }

    /// Leaves the first of a doc's copies that is in scope, and if possible in an allowed workspace.
    fn hide_copies(&mut self, view: &View, copies: &Copies, allowed: &[bool]) {
        for layer in self.layers.clone() {
            for group in copies.groups(layer) {
                let shown = group.iter().filter(|copy| self.shows(view, copy.place));
                let Some(kept) = shown.min_by_key(|copy| !allowed[view.workspace_at(copy.place)]) else { continue };
                // Two messages that only look alike both stay.
                let others =
                    group.iter().filter(|copy| copy.place != kept.place && (kept.is_inherited || copy.is_inherited));
                for copy in others {
                    if self.shows(view, copy.place) {
                        self.leave_out(view, copy.place, layer);
                    }
                }
            }
        }
    }

    /// A subagent's last answer is also the report in its parent.
    fn hide_reported_answers(&mut self, view: &View) {
        if !self.layers.contains(&Layer::Messages) || !view.sessions.iter().any(|session| session.is_subagent) {
            return;
        }
        let mut reports = HashMap::default();
        let mut answers = Vec::new();
        for piece in (0..view.pieces.len() as u32).filter(|&piece| self.has_piece(view, piece as usize)) {
            let docs = view.pieces[piece as usize].docs[Layer::Messages as usize].clone();
            for (brief, doc) in view.segment(piece).briefs(docs.clone()).iter().zip(docs) {
                let place = Place { piece, doc };
                if brief.has(Brief::REPORT) && self.shows(view, place) {
                    reports.insert((brief.wording, brief.length), place);
                } else if brief.has(Brief::DELEGATED) && self.shows(view, place) {
                    answers.push(((brief.wording, brief.length), place));
                }
            }
        }
        for (looks, answer) in answers {
            if reports.get(&looks).is_some_and(|&report| view.doc(report).text() == view.doc(answer).text()) {
                self.leave_out(view, answer, Layer::Messages);
            }
        }
    }
}

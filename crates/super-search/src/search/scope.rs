//! Which messages a search looks at.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::period::Period;
use crate::index::segment::{Doc, Layers};
use crate::index::view::{Conversation, Part, View, workspace_key};
use crate::log::Role;

/// Marks a doc that is out of scope.
pub const HIDDEN: u32 = u32::MAX;
/// One search looks at up to three scopes: its own, the same with actions, and the default one for its counts.
const KEPT_SELECTIONS: usize = 4;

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

/// What is in scope.
pub struct Visible {
    pub layers: Layers,
    /// For each part and each doc of its `layers`, the doc's session, or [`HIDDEN`].
    pub owners: Vec<Vec<u32>>,
    /// For each session that is in scope, how much of it is.
    pub sizes: Vec<Option<Size>>,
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

impl Visible {
    pub fn docs(&self) -> usize {
        self.workspaces.iter().map(|size| size.docs as usize).sum()
    }
}

/// The latest scopes of one view and what is in them, since they stay the same while a person types.
#[derive(Default)]
pub struct Selections(Mutex<VecDeque<(Scope, Arc<Visible>)>>);

impl Selections {
    pub fn get(&self, view: &View, scope: &Scope) -> Arc<Visible> {
        let mut kept = self.0.lock();
        let known = kept.iter().position(|(other, _)| other == scope).and_then(|at| kept.remove(at));
        // A thread of the pool takes on other searches while it waits, and they would need the lock too.
        let selection = known.unwrap_or_else(|| {
            parking_lot::MutexGuard::unlocked(&mut kept, || (scope.clone(), scope.select(view).into()))
        });
        kept.push_front(selection);
        kept.truncate(KEPT_SELECTIONS);
        kept[0].1.clone()
    }
}

impl Scope {
    /// For each of the view's workspaces, whether it is in scope.
    pub fn allowed_workspaces(&self, view: &View) -> Vec<bool> {
        let is_all = self.workspaces.is_empty() || self.workspaces.iter().any(|workspace| workspace == "all");
        let wanted: Vec<_> = self.workspaces.iter().map(|name| (name != "none").then(|| workspace_key(name))).collect();
        view.directories.iter().map(|cwd| is_all || wanted.contains(&cwd.as_deref().map(workspace_key))).collect()
    }

    pub fn in_every_workspace(&self) -> Self {
        Self { workspaces: Vec::new(), ..self.clone() }
    }

    pub fn layers(&self) -> Layers {
        match self.roles.iter().filter(|role| role.is_action()).count() {
            0 => Layers::Said,
            actions if actions == self.roles.len() => Layers::Actions,
            _ => Layers::Both,
        }
    }

    /// A test for the session's docs, given their times; `None` if it is not the session that was asked for.
    pub fn filter_for(&self, conversation: Conversation) -> Option<impl Fn(&Doc, i64) -> bool + use<>> {
        let id = &conversation.summary.id;
        if self.session_id.as_ref().is_some_and(|wanted| wanted != id) {
            return None;
        }
        let unwanted = Doc::UNSEARCHED | if self.subagents { 0 } else { Doc::DELEGATED };
        let roles = if self.roles.is_empty() { Role::SAID.as_slice() } else { &self.roles };
        let role_bits = roles.iter().fold(0u8, |bits, &role| bits | 1 << role as u8);
        let asked_from = self.asking.as_ref().filter(|(asker, _)| asker == id).map(|&(_, seq)| seq);
        let period = self.period;
        Some(move |doc: &Doc, time| {
            let is_asking = asked_from.is_some_and(|seq| doc.seq >= seq || doc.role() == Role::Title);
            !doc.has(unwanted) && role_bits & 1 << doc.role() as u8 != 0 && period.contains(time) && !is_asking
        })
    }

    fn select(&self, view: &View) -> Visible {
        let allowed = self.allowed_workspaces(view);
        let (owners, sizes): (Vec<_>, Vec<_>) =
            view.parts.par_iter().map(|part| self.in_part(view, part, &allowed)).unzip();
        let workspaces = vec![Size::default(); view.directories.len()];
        let mut visible = Visible { layers: self.layers(), owners, sizes: sizes.concat(), workspaces };
        visible.hide_copies(view);
        if self.subagents {
            visible.hide_reported_answers(view);
        }
        for (session, size) in visible.sizes.iter_mut().enumerate() {
            // A subagent that has only its parent's words does not count.
            size.take_if(|size| size.docs == 0 && view.conversation(session).summary.depth > 0);
            let sum = &mut visible.workspaces[view.sessions[session].workspace];
            *sum = *sum + size.unwrap_or_default();
        }
        visible
    }

    fn in_part(&self, view: &View, part: &Part, allowed: &[bool]) -> (Vec<u32>, Vec<Option<Size>>) {
        let layers = self.layers();
        let docs = part.segment.docs();
        let mut owners = vec![HIDDEN; part.segment.doc_count(layers)];
        let in_session = |session: usize| {
            let conversation = view.conversation(session);
            let admits = self.filter_for(conversation).filter(|_| allowed[view.sessions[session].workspace])?;
            let said = if layers == Layers::Actions { 0..0 } else { conversation.log.docs.clone() };
            let actions = if layers == Layers::Said { 0..0 } else { conversation.log.actions.clone() };
            let mut size = Size { sessions: 1, ..Size::default() };
            for at in said.chain(actions).filter(|&at| admits(&docs[at], conversation.time(&docs[at]))) {
                owners[at] = session as u32;
                size.docs += 1;
                size.messages += u32::from(is_message(&docs[at]));
            }
            (size.docs > 0).then_some(size)
        };
        let sizes = part.sessions.clone().map(in_session).collect();
        (owners, sizes)
    }
}

impl Visible {
    pub fn shows(&self, view: &View, session: usize, doc: usize) -> bool {
        self.owners[view.sessions[session].part].get(doc).is_some_and(|&owner| owner != HIDDEN)
    }

    fn hide(&mut self, view: &View, session: usize, doc: usize) {
        self.owners[view.sessions[session].part][doc] = HIDDEN;
        if let Some(size) = &mut self.sizes[session] {
            size.docs -= 1;
            size.messages -= u32::from(is_message(&view.conversation(session).segment.docs()[doc]));
        }
    }

    /// Leaves the first of a message's copies that is in scope.
    fn hide_copies(&mut self, view: &View) {
        for places in &view.copies {
            let mut shown = None::<&Doc>;
            for &place in places {
                if !self.shows(view, place.session as usize, place.doc as usize) {
                    continue;
                }
                let doc = view.doc(place).1;
                let first = *shown.get_or_insert(doc);
                // Two messages that only look alike both stay.
                if !std::ptr::eq(first, doc) && (first.has(Doc::INHERITED) || doc.has(Doc::INHERITED)) {
                    self.hide(view, place.session as usize, place.doc as usize);
                }
            }
        }
    }

    /// A subagent's last answer is also the report in its parent.
    fn hide_reported_answers(&mut self, view: &View) {
        let flagged = |visible: &Self, flag: u8| {
            let mut found = Vec::new();
            for (session, conversation) in view.conversations().enumerate() {
                let docs = conversation.log.docs.clone().zip(conversation.docs());
                let wanted = docs.filter(|&(at, doc)| doc.has(flag) && visible.shows(view, session, at));
                found.extend(wanted.map(|(at, doc)| (session, at, doc)));
            }
            found
        };
        let text = |session: usize, doc: &Doc| view.conversation(session).segment.text(doc);
        let reports: HashMap<_, _> = flagged(self, Doc::REPORT)
            .into_iter()
            .map(|(session, _, doc)| ((doc.wording, doc.text_length), (session, doc)))
            .collect();
        for (session, at, doc) in flagged(self, Doc::DELEGATED) {
            let report = reports.get(&(doc.wording, doc.text_length)).filter(|_| !doc.has(Doc::REPORT));
            if report.is_some_and(|&(parent, report)| text(parent, report) == text(session, doc)) {
                self.hide(view, session, at);
            }
        }
    }
}

fn is_message(doc: &Doc) -> bool {
    matches!(doc.role(), Role::User | Role::Assistant)
}

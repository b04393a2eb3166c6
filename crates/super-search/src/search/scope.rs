//! Which messages a search looks at.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::Workspace;
use crate::index::segment::Doc;
use crate::index::view::{Conversation, Part, View, workspace_key};
use crate::log::Role;

/// Marks a doc that is out of scope.
pub const HIDDEN: u32 = u32::MAX;

/// The filters. Each that is set has to hold.
#[derive(Clone, Default, PartialEq)]
pub struct Scope {
    /// A directory, or `none` for sessions without one. `all` is the same as no filter.
    pub workspace: Option<String>,
    pub session_id: Option<String>,
    /// Any of these; every role if there are none.
    pub roles: Vec<Role>,
    pub after: Option<i64>,
    pub before: Option<i64>,
    pub subagents: bool,
    /// A session's id, and the `seq` from which it is left out. Its title is left out too.
    pub asking: Option<(String, u64)>,
}

/// What is in scope.
pub struct Visible {
    /// For each part and each of its docs, the doc's session, or [`HIDDEN`].
    pub owners: Vec<Vec<u32>>,
    /// For each session, how many of its messages are in scope, if it is itself.
    pub messages: Vec<Option<usize>>,
}

/// Epoch milliseconds, or an ISO date or time. Without an offset it is local time.
pub fn parse_time(text: &str) -> Result<i64> {
    let text = text.trim();
    let local = || text.parse::<DateTime>()?.to_zoned_datetime(TimeZone::system()).map(|zoned| zoned.timestamp());
    // `2026` and `20260131` are more likely dates than moments in January 1970.
    let milliseconds = text.parse().ok().filter(|_| !matches!(text.len(), 4 | 6 | 8));
    let time = milliseconds.or_else(|| Some(text.parse::<Timestamp>().or_else(|_| local()).ok()?.as_millisecond()));
    time.with_context(|| format!("{:?} is not a date such as 2026-01-31", dsh_core::text::clip(text, 40)))
}

impl Scope {
    /// For each of the view's workspaces, whether it is in scope.
    pub fn workspaces(&self, view: &View) -> Vec<bool> {
        let wanted = self.workspace.as_deref().filter(|workspace| !["", "all"].contains(workspace));
        let wanted = wanted.map(|workspace| (workspace != "none").then(|| workspace_key(workspace)));
        let is_wanted =
            |cwd: &Option<String>| wanted.as_ref().is_none_or(|key| *key == cwd.as_deref().map(workspace_key));
        view.directories.iter().map(is_wanted).collect()
    }

    pub fn apply(&self, view: &View) -> Arc<Visible> {
        let last = view.visible.lock().clone().filter(|(scope, _)| scope == self);
        let visible = last.map_or_else(|| self.select(view).into(), |(_, visible)| visible);
        view.visible.lock().insert((self.clone(), visible)).1.clone()
    }

    fn select(&self, view: &View) -> Visible {
        let workspaces = self.workspaces(view);
        let (mut owners, messages): (Vec<_>, Vec<_>) =
            view.parts.par_iter().map(|part| self.in_part(view, part, &workspaces)).unzip();
        let mut messages = messages.concat();
        for places in &view.copies {
            let mut is_shown = false;
            for &place in places {
                let owner = &mut owners[view.sessions[place.session as usize].part][place.doc as usize];
                let doc = view.doc(place).1;
                if *owner != HIDDEN && std::mem::replace(&mut is_shown, true) && doc.has(Doc::INHERITED) {
                    *owner = HIDDEN;
                    if let Some(count) = &mut messages[place.session as usize] {
                        *count -= usize::from(doc.role() != Role::Title);
                    }
                }
            }
        }
        // Neither a subagent with nothing to show counts, nor the blank session that the web interface keeps ready.
        for (count, session) in messages.iter_mut().zip(view.conversations()) {
            count.take_if(|count| *count == 0 && (session.summary.depth > 0 || session.log.docs.is_empty()));
        }
        Visible { owners, messages }
    }

    fn in_part(&self, view: &View, part: &Part, workspaces: &[bool]) -> (Vec<u32>, Vec<Option<usize>>) {
        let mut owners = vec![HIDDEN; part.segment.docs().len()];
        let unwanted = Doc::UNSEARCHED | if self.subagents { 0 } else { Doc::DELEGATED };
        let roles =
            [Role::User, Role::Assistant, Role::Title].map(|role| self.roles.is_empty() || self.roles.contains(&role));
        let times = self.after.unwrap_or(i64::MIN)..self.before.unwrap_or(i64::MAX);
        let in_session = |session: usize| {
            let conversation @ Conversation { summary, log, .. } = view.conversation(session);
            if !workspaces[view.sessions[session].workspace]
                || self.session_id.as_ref().is_some_and(|id| *id != summary.id)
            {
                return None;
            }
            let asked_from = self.asking.as_ref().filter(|(id, _)| *id == summary.id).map(|&(_, seq)| seq);
            let mut messages = 0;
            for (owner, doc) in owners[log.docs.clone()].iter_mut().zip(conversation.docs()) {
                let is_asking = asked_from.is_some_and(|seq| doc.seq >= seq || doc.role() == Role::Title);
                if !doc.has(unwanted)
                    && roles[doc.role() as usize]
                    && times.contains(&conversation.time(doc))
                    && !is_asking
                {
                    *owner = session as u32;
                    messages += usize::from(doc.role() != Role::Title);
                }
            }
            Some(messages)
        };
        let messages = part.sessions.clone().map(in_session).collect();
        (owners, messages)
    }
}

/// The workspaces that the scope allows, with the most messages first. Its other filters do not count.
pub fn workspaces(view: &View, scope: &Scope) -> Vec<Workspace> {
    let count = || {
        let mut all: Vec<_> =
            view.directories.iter().map(|cwd| Workspace { cwd: cwd.clone(), sessions: 0, messages: 0 }).collect();
        for (session, messages) in view.sessions.iter().zip(&Scope::default().apply(view).messages) {
            all[session.workspace].sessions += usize::from(messages.is_some());
            all[session.workspace].messages += messages.unwrap_or(0);
        }
        all
    };
    // Counted outside the cell: a thread of the pool takes on other searches while it waits, and they would need it too.
    if view.workspaces.get().is_none() {
        _ = view.workspaces.set(count());
    }
    let all = view.workspaces.wait();
    let allowed =
        all.iter().zip(scope.workspaces(view)).filter(|&(workspace, allowed)| allowed && workspace.sessions > 0);
    let mut allowed: Vec<_> = allowed.map(|(workspace, _)| workspace.clone()).collect();
    allowed.sort_by(|one, other| other.messages.cmp(&one.messages).then_with(|| one.cwd.cmp(&other.cwd)));
    allowed
}

//! Every hit of a request: whole ones, then near ones, less what the query excludes.

use super::matching::Matcher;
use super::mend::{self, MAX_MENDED};
use super::near::{self, Holders};
use super::rank::{self, Hits, Ranked, Tier};
use super::scope::{Scope, Visible};
use super::{Request, Snapshot, whole};
use crate::answers::Mended;
use crate::index::view::{Place, View, id_start};
use crate::log::Role;
use crate::query::clues::{self, Clue};
use crate::query::pattern::Pattern;

/// Above the merit of any text.
const ID_MERIT: f32 = 1e6;

#[derive(Default)]
pub struct Gathered {
    pub hits: Hits,
    /// The hits that an exclusion removed.
    pub left_out: Vec<Place>,
    /// As they were searched, which is after mending. None if there was no search for near hits.
    pub clues: Vec<Clue>,
    pub mended: Vec<Mended>,
    pub other_roles: Vec<Role>,
}

impl Snapshot {
    pub(super) fn gather(&self, request: &Request, scope: &Scope) -> Gathered {
        let view = &*self.view;
        let query = &request.query;
        let visible = self.visible(scope);
        let mut whole = whole::find(view, &visible, &query.terms);
        add_named_sessions(view, scope, &query.text, &mut whole);
        let any_whole = !is_empty(&whole);
        let excluded = excluded_docs(view, &visible, &query.excluded);
        let is_excluded = |part: usize, hit: &Ranked| excluded[part].get(hit.place.doc as usize) == Some(&true);
        let any_left = whole.iter().enumerate().any(|(part, hits)| hits.iter().any(|hit| !is_excluded(part, hit)));

        let mut gathered = Gathered::default();
        if request.near || !any_left {
            gathered.clues = clues::of(query);
            // With one term, whatever has it as typed is a whole hit.
            let as_typed_is_whole = query.terms.len() == 1
                && gathered.clues.iter().all(|clue| clue.word() == Some(&query.terms[0].patterns[0].text));
            let mut holders = near::look_up(view, &visible, &gathered.clues, as_typed_is_whole);
            if !any_whole {
                self.explain_unknown_clues(request, scope, &mut holders, &mut gathered);
            }
            if !holders.is_empty() {
                let near = near::find(view, &visible, query, &gathered.clues, &holders, &whole);
                whole.iter_mut().zip(near).for_each(|(hits, near)| hits.extend(near));
            }
        }
        gathered.hits = whole;
        if !query.excluded.is_empty() {
            for (part, hits) in gathered.hits.iter_mut().enumerate() {
                gathered.left_out.extend(hits.extract_if(.., |hit| is_excluded(part, hit)).map(|hit| hit.place));
            }
        }
        if is_empty(&gathered.hits) && gathered.left_out.is_empty() {
            gathered.mended.clear();
        }
        gathered
    }

    /// A clue that nothing in scope has may be in what the agent did. If not, it may be mistyped.
    fn explain_unknown_clues(
        &self,
        request: &Request,
        scope: &Scope,
        holders: &mut [Holders],
        gathered: &mut Gathered,
    ) {
        let view = &*self.view;
        let mut unknown: Vec<_> = (0..holders.len()).filter(|&clue| holders[clue].count() == 0).collect();
        if scope.roles.is_empty() {
            let actions = self.visible(&Scope { roles: Role::ACTIONS.into(), ..scope.clone() });
            let whole = whole::find(view, &actions, &request.query.terms);
            let mut places: Vec<_> = whole.iter().flatten().map(|hit| hit.place).collect();
            let clues: Vec<_> = unknown.iter().map(|&clue| gathered.clues[clue].clone()).collect();
            let in_actions = near::look_up(view, &actions, &clues, false);
            if places.is_empty() {
                places.extend(in_actions.iter().flat_map(|holders| holders.places(&actions)));
            }
            let allowed = request.scope.allowed_workspaces(view);
            places.retain(|place| allowed[view.sessions[place.session as usize].workspace]);
            let has_role = |role: &Role| places.iter().any(|&place| view.doc(place).1.role() == *role);
            gathered.other_roles = Role::ACTIONS.into_iter().filter(has_role).collect();
            unknown = unknown
                .into_iter()
                .zip(in_actions)
                .filter(|(_, holders)| holders.count() == 0)
                .map(|(clue, _)| clue)
                .collect();
        }
        unknown.retain(|&clue| request.mend && gathered.clues[clue].word().is_some());
        let visible = self.visible(scope);
        for index in unknown.into_iter().take(MAX_MENDED) {
            let clue = &mut gathered.clues[index];
            let typed = clue.word().unwrap_or_default().to_owned();
            if let Some(used) = mend::likeliest(view, &visible, &typed) {
                clue.mend(&used);
                holders[index] = near::look_up(view, &visible, std::slice::from_ref(clue), false).remove(0);
                gathered.mended.push(Mended { typed, used });
            }
        }
    }
}

fn is_empty(hits: &Hits) -> bool {
    hits.iter().all(Vec::is_empty)
}

/// For each part and each of its docs, whether it has one of the patterns.
fn excluded_docs(view: &View, visible: &Visible, patterns: &[Pattern]) -> Vec<Vec<bool>> {
    if patterns.is_empty() {
        return vec![Vec::new(); view.parts.len()];
    }
    rank::each_part(view, visible, |index, part, owners| {
        let mut matcher = Matcher::new(&part.segment, visible.layers, false);
        patterns.iter().for_each(|pattern| matcher.add(pattern));
        rank::release(index, part);
        (0..owners.len()).map(|doc| matcher.evidence(doc).count > 0).collect()
    })
}

/// Puts first the sessions whose id the query is, or starts. Each is shown by its first doc in scope.
fn add_named_sessions(view: &View, scope: &Scope, typed: &str, hits: &mut Hits) {
    let start = typed.trim_matches(['"', '`']).to_ascii_lowercase();
    let start = start.strip_prefix("session-").unwrap_or(&start);
    let Some(wanted) = id_start(start).filter(|_| !start.contains(' ') && start.is_ascii()) else { return };
    let allowed = scope.allowed_workspaces(view);
    // Whoever has a subagent's id means that subagent.
    let scope = Scope { subagents: true, ..scope.clone() };
    for session in (0..view.sessions.len()).filter(|&session| view.sessions[session].id_start == Some(wanted)) {
        let conversation = view.conversation(session);
        let id = &conversation.summary.id;
        let as_long = id.strip_prefix("session-").unwrap_or(id).get(..start.len());
        if !as_long.is_some_and(|id| id.eq_ignore_ascii_case(start)) || !allowed[view.sessions[session].workspace] {
            continue;
        }
        let Some(admits) = scope.filter_for(conversation) else { continue };
        let docs = conversation.segment.docs();
        if let Some(doc) = conversation.doc_indices().find(|&doc| admits(&docs[doc], conversation.time(&docs[doc]))) {
            let hits = &mut hits[view.sessions[session].part];
            hits.retain(|hit| hit.place.doc != doc as u32);
            hits.push(Ranked::new(Place { session: session as u32, doc: doc as u32 }, Tier::Literal, ID_MERIT));
        }
    }
}

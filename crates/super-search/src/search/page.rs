//! A slice of a ranking, as callers get it.

use std::borrow::Cow;

use dsh_core::text::clip;
use rayon::prelude::*;

use super::gather::Tally;
use super::order::Ranked;
use super::passage::Marked;
use super::ranking::Ranking;
use super::{Request, Snapshot, aftermath, anchor};
use crate::answers::{Counts, Fix, Hit, Match, Results, Step};
use crate::index::conversation::Conversation;
use crate::index::doc::Doc;
use crate::log::Role;
use crate::query::Query;
use crate::text::utf16_prefix;

/// The bytes of whole messages in one result, which the host's thread has to parse.
const TEXT_BUDGET: usize = 4 << 20;
/// What is left of a message that no longer fits, in UTF-16 units.
const CUT_TEXT: usize = 2000;
/// Of each text that comes with an action, in characters.
const CONTEXT_TEXT: usize = 600;
const TOP_SCORE: f64 = 300.0;

impl Snapshot {
    pub fn page(&self, ranking: &Ranking, request: &Request) -> Results {
        let view = &*self.view;
        let Request { question, offset, limit, .. } = request;
        let Query { text, is_cut, .. } = Query::parse(&question.query);
        let asked = &ranking.wordings[0];
        let mut results = Results {
            query: text,
            query_cut: is_cut,
            offset: *offset,
            readings: question.worded_filters.clone(),
            sessions: ranking.size.sessions as usize,
            snapshot: self.id.clone(),
            index: self.progress.clone(),
            ..Results::default()
        };
        if ranking.wordings.iter().all(|wording| wording.query.terms.is_empty()) {
            return results;
        }
        let end = offset.saturating_add(*limit);
        let (hits, tally) = match &request.within {
            None => (ranking.first(view, end), ranking.tally),
            Some(id) => {
                let sessions: Vec<_> = view.with_id(id).map(|conversation| conversation.session).collect();
                let mut hits = ranking.first(view, usize::MAX);
                hits.retain(|hit| sessions.contains(&view.session_at(hit.place)));
                let whole = hits.iter().filter(|hit| hit.is_whole()).count();
                let near = hits.len() - whole;
                (hits, Tally { whole, near })
            }
        };
        let hits: Vec<_> = hits.into_iter().enumerate().take(end).skip(*offset).collect();
        for wording in &ranking.wordings {
            results.readings.extend(wording.readings.iter().cloned());
            results.mended.extend(wording.mended.iter().cloned());
        }
        let roles = Role::ACTIONS
            .into_iter()
            .filter(|role| ranking.wordings.iter().any(|wording| wording.other_roles.contains(role)));
        Results {
            hits: self.hits(ranking, request, &hits),
            messages: ranking.size.messages as usize,
            searched: ranking.size.docs as usize,
            workspaces: self.workspaces(&question.scope),
            total: tally.listed(true),
            whole_total: tally.whole,
            loose: tally.whole == 0 && tally.near > 0,
            truncated: end < tally.listed(true),
            excluded: asked.query.excluded.iter().map(|pattern| pattern.text.clone()).collect(),
            left_out: asked.left_out,
            other_roles: roles.collect(),
            counts: request.counts.then(|| self.counts_of(ranking, question.near || !asked.mended.is_empty())),
            ..results
        }
    }

    fn counts_of(&self, ranking: &Ranking, near: bool) -> Counts {
        let tallies = &ranking.wordings[0].tallies;
        let all = tallies.iter().copied().sum::<Tally>().listed(near);
        Counts { all, ..self.counts(tallies.iter().map(|tally| tally.listed(near))) }
    }

    /// Takes each hit with its rank.
    fn hits(&self, ranking: &Ranking, request: &Request, ranked: &[(usize, Ranked)]) -> Vec<Hit> {
        let view = &*self.view;
        let session_hits = if request.question.grouped { ranking.by_session(view) } else { Vec::new() };
        let mut budget = TEXT_BUDGET;
        let fits = |(_, hit): &(usize, Ranked)| {
            let left = budget.checked_sub(view.doc(hit.place).record().text_length as usize);
            budget = left.unwrap_or(budget);
            left.is_some()
        };
        let fitting: Vec<_> = ranked.iter().map(fits).collect();
        let hit = |(&(rank, ranked), fits): (&(usize, Ranked), bool)| {
            let score = if ranking.is_arranged { 1.0 / (1.0 + rank as f64) } else { ranked.score() };
            Hit {
                session_hits: session_hits.get(view.session_at(ranked.place)).copied(),
                score: (score * TOP_SCORE * 100.0).round() / 100.0,
                ..self.hit(&ranked, request, &ranking.wordings[usize::from(ranked.wording)].query, fits)
            }
        };
        ranked.par_iter().zip(fitting).map(hit).collect()
    }

    /// `fits` says whether the result has room for its whole text.
    fn hit(&self, ranked: &Ranked, request: &Request, query: &Query, fits: bool) -> Hit {
        let conversation = self.view.conversation(self.view.session_at(ranked.place));
        let doc = self.view.doc(ranked.place);
        let is_title = doc.role() == Role::Title;
        let session = self.label(conversation);
        let text = request.text_of(conversation, doc);
        let marked = Marked::new(&text, &query.terms, is_title);
        let passage = if is_title { marked.whole() } else { marked.snippet(request.radius) };
        let in_title = |title: &String| Marked::new(title, &query.terms, is_title).whole().highlights;
        let kept = if fits { &text } else { utf16_prefix(&text, CUT_TEXT) };
        let asked = (doc.role() == Role::File).then(|| aftermath::asked(conversation, doc)).flatten();
        Hit {
            title_highlights: session.title.as_ref().map(in_title).unwrap_or_default(),
            session,
            anchor: anchor(doc),
            kind: if ranked.is_whole() { Match::Whole } else { Match::Near },
            spread: ranked.is_spread,
            session_hits: None,
            text: request.with_text.then(|| kept.to_owned()),
            text_cut: request.with_text && kept.len() < text.len(),
            snippet: passage.text,
            highlights: passage.highlights,
            occurrences: marked.occurrences,
            score: 0.0,
            fix: request.fix(conversation, doc),
            asked: asked.map(|question| request.start_of(conversation, question)),
        }
    }
}

impl Request {
    pub fn text_of<'a>(&self, conversation: Conversation, doc: Doc<'a>) -> Cow<'a, str> {
        self.rewrite.as_ref().map_or_else(|| doc.text(), |rewrite| rewrite(conversation, doc).into())
    }

    pub fn start_of(&self, conversation: Conversation, doc: Doc) -> String {
        clip(&self.text_of(conversation, doc), CONTEXT_TEXT).into_owned()
    }

    pub fn fix(&self, conversation: Conversation, error: Doc) -> Option<Fix> {
        let aftermath = aftermath::of_error(conversation, error)?;
        let text = |doc| self.start_of(conversation, doc);
        Some(Fix {
            fixed: aftermath.is_fixed,
            command: text(aftermath.command),
            steps: aftermath.steps.into_iter().map(|doc| Step { role: doc.role(), text: text(doc) }).collect(),
            omitted: aftermath.omitted,
            answer: aftermath.answer.map(text),
        })
    }
}

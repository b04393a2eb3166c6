//! One search's query on its way through QMD, and what of it the agent has been told.

use std::sync::Arc;
use std::time::Duration;

use dsh_core::{Ledger, Turn};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::answer::Answer;
use crate::budget::Budget;
use crate::catalog::Catalog;
use crate::library::Library;
use crate::memory::Memory;
use crate::note::Listing;
use crate::query::Query;
use crate::search::Search;

pub struct Lookup {
    pub call_id: String,
    pub signature: u64,
    pub label: String,
    started: Instant,
    /// Closed once nothing more will come.
    answers: watch::Receiver<Option<Answer>>,
    /// Whether a step has gone by since it started. Only the first one waits.
    pub is_late: bool,
    /// How many files its notes have named.
    named: usize,
}

impl Lookup {
    /// Asks for the quick hits and then the reranked ones, in the background.
    pub fn start(
        search: &Search,
        query: Query,
        library: Arc<Library>,
        catalog: Arc<Catalog>,
        turn: Turn,
        wait: Duration,
    ) -> Self {
        let (sender, answers) = watch::channel(None);
        let lookup = Self::over(search, answers);
        tokio::spawn(async move {
            let quick = Answer::of(library.search(query, catalog).await.ok()?).await;
            sender.send(Some(quick.clone())).ok().filter(|()| !turn.has_ended())?;
            let reranked = library.rerank(&quick.ranking, wait).await?.ok()?;
            sender.send(Some(Answer::of(reranked).await)).ok()
        });
        lookup
    }

    fn over(search: &Search, answers: watch::Receiver<Option<Answer>>) -> Self {
        Self {
            call_id: search.call_id.clone(),
            signature: search.signature(),
            label: search.label(),
            started: Instant::now(),
            answers,
            is_late: false,
            named: 0,
        }
    }

    /// Ends with the quick hits, or with the reranked ones, or when there will be none.
    pub fn arrival(&self, reranked: bool) -> impl Future<Output = ()> + use<> {
        let mut answers = self.answers.clone();
        let is_awaited = move |answer: &Answer| answer.ranking.is_reranked || !reranked;
        async move { _ = answers.wait_for(|answer| answer.as_ref().is_some_and(is_awaited)).await }
    }

    pub fn forget_what_was_told(&mut self) {
        self.named = 0;
    }

    pub fn is_unanswered(&self) -> bool {
        self.answers.borrow().is_none()
    }

    /// The answer that has come since the last step.
    pub fn undelivered(&self) -> Option<Answer> {
        let latest = self.answers.borrow();
        if latest.has_changed() { latest.clone() } else { None }
    }

    /// Posts a note if an answer has come since the last step and names new files. Returns whether more may come.
    pub fn deliver(&mut self, turn: &Turn, memory: &mut Memory, ledger: &Ledger) -> bool {
        let is_open = self.answers.has_changed().is_ok();
        let latest = self.answers.borrow_and_update();
        let answer = if latest.has_changed() { latest.clone() } else { None };
        drop(latest);
        let named_before = self.named;
        let outcome = match answer {
            Some(answer) => self.post(&answer, turn, memory),
            None if self.is_late => return is_open,
            None if is_open => "no hits in time for the next step".to_owned(),
            None => "silent: QMD failed".to_owned(),
        };
        if self.named > named_before {
            ledger.tell(crate::health::gave_notes(self.named - named_before));
        }
        let millis = self.started.elapsed().as_millis();
        ledger.record(format_args!("{}: {outcome}, {millis} ms after the call", self.label));
        self.is_late = true;
        is_open
    }

    /// Returns what the ledger is to say.
    fn post(&mut self, answer: &Answer, turn: &Turn, memory: &mut Memory) -> String {
        let budget = turn.state::<Budget>();
        let mut budget = budget.lock();
        if budget.is_spent() {
            return "silent: the turn's budget of notes is spent".to_owned();
        }
        memory.answered.insert(self.signature);
        memory.has_searched = true;
        let stage = if answer.ranking.is_reranked { "reranked" } else { "quick" };
        let mut hits = answer.hits();
        if hits.is_empty() {
            return format!("silent: no {stage} hits");
        }
        // A file that the agent knows keeps its place, which would otherwise go to one from the tail.
        hits.retain(|hit| !memory.knows(&hit.identity));
        hits.truncate(answer.ranking.shortlist().len().saturating_sub(self.named));
        let listing = Listing::within(budget.room(), &answer.ranking, &hits, self.named > 0);
        if listing.listed == 0 {
            return format!("silent: the {stage} hits name no new file");
        }
        let note = listing.note();
        if !turn.inbox().post(note.clone()) {
            return "silent: the inbox is full".to_owned();
        }
        budget.spend(&note);
        memory.named_files.extend(hits.into_iter().take(listing.listed).map(|hit| hit.identity));
        self.named += listing.listed;
        format!("noted {} of the {stage} hits", listing.listed)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use dsh_core::paths;
    use serde_json::json;

    use super::*;
    use crate::hit::tests::{found, ranking};
    use crate::search::tests::call;

    fn lookup() -> (watch::Sender<Option<Answer>>, Lookup) {
        let search = &Search::all_in(&call(Path::new("/notes"), "grep", json!({"pattern": "pool"})))[0];
        let (sender, answers) = watch::channel(None);
        (sender, Lookup::over(search, answers))
    }

    /// An answer with these files, which it writes into the folder.
    async fn answer(folder: &Path, names: &str) -> Option<Answer> {
        for name in names.split(' ') {
            fs::write(folder.join(name), "The pool is small. ".repeat(20)).unwrap();
        }
        let files: Vec<_> = names.split(' ').map(|name| format!("notes/{name}")).collect();
        Some(Answer::of(ranking(folder, &files.iter().map(String::as_str).collect::<Vec<_>>())).await)
    }

    /// The files that a step is told of, and whether more may come.
    fn step(lookup: &mut Lookup, memory: &mut Memory) -> (String, bool) {
        let turn = Turn::default();
        let is_open = lookup.deliver(&turn, memory, &Ledger::default());
        let text: String = turn.inbox().take().iter().map(|note| note.text()).collect();
        let rows = text.lines().filter(|line| line.starts_with(char::is_numeric));
        (rows.filter_map(|row| row.rsplit(['/', '\\']).next()).collect::<Vec<_>>().join(" "), is_open)
    }

    #[tokio::test]
    async fn late_reranked_hits_add_only_what_has_moved_up() {
        let notes = tempfile::tempdir().unwrap();
        let (sender, mut lookup) = lookup();
        let mut memory = Memory::default();
        memory.opened_files.insert(paths::real(notes.path()).join("read"));
        assert_eq!(step(&mut lookup, &mut memory), (String::new(), true));
        let quick = answer(notes.path(), "a read b c d").await;
        sender.send_replace(quick.clone());
        assert_eq!(step(&mut lookup, &mut memory), ("a b c".into(), true));
        assert_eq!(step(&mut lookup, &mut memory), (String::new(), true));
        sender.send_replace(Some(Answer::of(quick.unwrap().ranking.reranked(&found(&["notes/a", "notes/d"]))).await));
        drop(sender);
        assert_eq!(step(&mut lookup, &mut memory), ("d".into(), false));
        assert!(memory.answered.contains(&lookup.signature));
    }

    #[tokio::test]
    async fn reranked_hits_that_are_in_time_replace_the_quick_ones() {
        let notes = tempfile::tempdir().unwrap();
        let (sender, mut lookup) = lookup();
        sender.send_replace(answer(notes.path(), "a b c").await);
        sender.send_replace(answer(notes.path(), "a c b").await);
        assert_eq!(step(&mut lookup, &mut Memory::default()).0, "a c b");
    }

    #[tokio::test]
    async fn an_answer_that_has_waited_for_its_step_can_be_brought_up_to_date() {
        let notes = tempfile::tempdir().unwrap();
        let (sender, mut lookup) = lookup();
        sender.send_replace(answer(notes.path(), "a b").await);
        fs::remove_file(notes.path().join("a")).unwrap();
        lookup.undelivered().unwrap().read_files().await;
        assert_eq!(step(&mut lookup, &mut Memory::default()).0, "b");
        assert!(lookup.undelivered().is_none());
    }

    #[test]
    fn a_search_that_qmd_failed_may_trigger_again() {
        let (_, mut lookup) = lookup();
        let mut memory = Memory::default();
        assert_eq!(step(&mut lookup, &mut memory), (String::new(), false));
        assert!(memory.answered.is_empty());
    }

    #[tokio::test]
    async fn many_searches_share_the_turns_budget() {
        let notes = tempfile::tempdir().unwrap();
        for (files_a_search, expected_notes) in [(1, 6..=6), (4, 4..=5)] {
            let turn = Turn::default();
            let mut told = Vec::new();
            for search in 0..20 {
                let names: Vec<_> = (0..files_a_search).map(|file| format!("{search}-{file:060}")).collect();
                let (sender, mut lookup) = lookup();
                sender.send_replace(answer(notes.path(), &names.join(" ")).await);
                lookup.deliver(&turn, &mut Memory::default(), &Ledger::default());
                told.extend(turn.inbox().take());
            }
            assert!(expected_notes.contains(&told.len()), "{}", told.len());
            assert!(told.iter().map(|note| note.text().chars().count()).sum::<usize>() <= 8000);
        }
    }
}

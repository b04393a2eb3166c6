//! One query on its way through QMD, and what of it the agent has been told.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dsh_core::{Ledger, Turn};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use crate::catalog::Catalog;
use crate::hit::{self, Hit};
use crate::memory::Memory;
use crate::note;
use crate::qmd::{Found, Server};
use crate::query::Query;
use crate::search::Search;

pub struct Lookup {
    pub call_id: String,
    pub signature: u64,
    pub label: String,
    meaning: String,
    started: Instant,
    /// Closed once nothing more will come.
    answers: watch::Receiver<Option<Answer>>,
    /// Whether a step has gone by since it started. Only the first one waits.
    pub is_late: bool,
    /// The files that its notes have named.
    named: Vec<PathBuf>,
}

#[derive(Clone)]
struct Answer {
    hits: Vec<Hit>,
    reranked: bool,
}

impl Lookup {
    /// Asks for the quick hits and then the reranked ones, in the background.
    pub fn start(
        search: &Search,
        query: Query,
        server: Arc<Server>,
        catalog: Arc<Catalog>,
        turn: Turn,
        wait: Duration,
    ) -> Self {
        let (sender, answers) = watch::channel(None);
        let lookup = Self::over(search, query.meaning.clone(), answers);
        tokio::spawn(async move {
            let is_local = server.client.is_loopback();
            let publish = async |results: Vec<Found>, reranked| {
                let catalog = catalog.clone();
                let hits = spawn_blocking(move || hit::usable(results, &catalog, is_local)).await.ok()?;
                sender.send(Some(Answer { hits, reranked })).ok()
            };
            let quick = server.quick(&query, wait).await?;
            let has_candidates = !quick.is_empty();
            publish(quick, false).await.filter(|()| has_candidates)?;
            publish(server.reranked(&query, &turn).await?, true).await
        });
        lookup
    }

    fn over(search: &Search, meaning: String, answers: watch::Receiver<Option<Answer>>) -> Self {
        let (call_id, signature, label) = (search.call_id.clone(), search.signature(), search.label());
        Self { call_id, signature, label, meaning, started: Instant::now(), answers, is_late: false, named: Vec::new() }
    }

    /// Ends with the quick hits, or with the reranked ones, or when there will be none.
    pub fn arrival(&self, reranked: bool) -> impl Future<Output = ()> + use<> {
        let mut answers = self.answers.clone();
        async move {
            _ = answers.wait_for(|answer| answer.as_ref().is_some_and(|answer| answer.reranked || !reranked)).await
        }
    }

    pub fn forget_what_was_told(&mut self) {
        self.named.clear();
    }

    pub fn is_unanswered(&self) -> bool {
        self.answers.borrow().is_none()
    }

    /// Posts a note if an answer has come since the last step and names new files. Returns whether more may come.
    pub fn deliver(&mut self, turn: &Turn, memory: &mut Memory, limit: usize, ledger: &Ledger) -> bool {
        let is_open = self.answers.has_changed().is_ok();
        let answer = Some(self.answers.borrow_and_update()).filter(watch::Ref::has_changed).and_then(|new| new.clone());
        let outcome = match answer {
            Some(answer) => self.post(answer, turn, memory, limit),
            None if self.is_late => return is_open,
            None if is_open => "no hits in time for the next step".to_owned(),
            None => "silent: QMD failed".to_owned(),
        };
        ledger.record(format_args!(
            "{}: {outcome}, {} ms after the call",
            self.label,
            self.started.elapsed().as_millis()
        ));
        self.is_late = true;
        is_open
    }

    fn post(
        &mut self,
        Answer { mut hits, reranked }: Answer,
        turn: &Turn,
        memory: &mut Memory,
        limit: usize,
    ) -> String {
        memory.answered.insert(self.signature);
        let stage = if reranked { "reranked" } else { "quick" };
        if hits.is_empty() {
            return format!("silent: no {stage} hits");
        }
        // Files of its own first note keep their places, so that a sequel has only what reranking has moved up.
        hits.retain(|hit| self.named.contains(&hit.identity) || !memory.known_files.contains(&hit.identity));
        hits.truncate(limit);
        hits.retain(|hit| !self.named.contains(&hit.identity));
        let (note, listed) = note::write(&self.meaning, &hits, !self.named.is_empty());
        if listed == 0 {
            return format!("silent: the {stage} hits name no new file");
        }
        if !turn.inbox().post(note) {
            return "silent: the inbox is full".to_owned();
        }
        for hit in hits.into_iter().take(listed) {
            memory.known_files.insert(&hit.identity);
            self.named.push(hit.identity);
        }
        format!("noted {listed} of the {stage} hits")
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;
    use crate::note::tests::hit;
    use crate::search::tests::call;

    fn lookup() -> (watch::Sender<Option<Answer>>, Lookup) {
        let search = &Search::all_in(&call(Path::new("/notes"), "grep", json!({"pattern": "pool"})))[0];
        let (sender, answers) = watch::channel(None);
        (sender, Lookup::over(search, "pool".into(), answers))
    }

    fn answer(files: &str, reranked: bool) -> Option<Answer> {
        Some(Answer { hits: files.split(' ').map(hit).collect(), reranked })
    }

    /// The files that a step is told of, with a limit of two, and whether more may come.
    fn step(lookup: &mut Lookup, memory: &mut Memory) -> (String, bool) {
        let turn = Turn::default();
        let is_open = lookup.deliver(&turn, memory, 2, &Ledger::default());
        let text: String = turn.inbox().take().iter().map(|note| note.text()).collect();
        (text.split_whitespace().filter(|word| word.starts_with('/')).collect::<Vec<_>>().join(" "), is_open)
    }

    #[test]
    fn late_reranked_hits_add_only_what_has_moved_up() {
        let ((sender, mut lookup), mut memory) = (lookup(), Memory::default());
        memory.known_files.insert(Path::new("/read"));
        assert_eq!(step(&mut lookup, &mut memory), (String::new(), true));
        sender.send_replace(answer("/a /read /b /c /d", false));
        assert_eq!(step(&mut lookup, &mut memory), ("/a /b".into(), true));
        assert_eq!(step(&mut lookup, &mut memory), (String::new(), true));
        sender.send_replace(answer("/a /read /d /c /b", true));
        drop(sender);
        assert_eq!(step(&mut lookup, &mut memory), ("/d".into(), false));
        assert!(memory.answered.contains(lookup.signature));
    }

    #[test]
    fn reranked_hits_that_are_in_time_replace_the_quick_ones() {
        let (sender, mut lookup) = lookup();
        sender.send_replace(answer("/a /b /c", false));
        sender.send_replace(answer("/a /c /b", true));
        assert_eq!(step(&mut lookup, &mut Memory::default()).0, "/a /c");
    }

    #[test]
    fn a_search_that_qmd_failed_may_trigger_again() {
        let ((_, mut lookup), mut memory) = (lookup(), Memory::default());
        assert_eq!(step(&mut lookup, &mut memory), (String::new(), false));
        assert!(memory.answered.is_empty());
    }
}

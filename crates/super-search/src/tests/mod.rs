//! Tests that go from logs on disk to results.

mod actions;
mod agreement;
mod exclusions;
mod fixes;
mod indexing;
mod logs;
mod matching;
mod near;
mod pasted;
mod public_logs;
mod secrets;
mod stores;
#[path = "../../tests/support/mod.rs"]
mod support;
mod tools;

use std::path::Path;
use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::answers::{Hit, Results};
use crate::index::{Index, Pace};
use crate::log::files::Files;
use crate::search::scope::Scope;
use crate::search::{Question, Request, Snapshot};
use support::Log;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

impl Request {
    fn new(query: &str) -> Self {
        Question::new(query).into()
    }

    fn with(mut self, change: impl FnOnce(&mut Question)) -> Self {
        change(&mut self.question);
        self
    }

    fn in_scope(self, scope: Scope) -> Self {
        self.with(|question| question.scope = scope)
    }

    fn near(self) -> Self {
        self.with(|question| question.near = true)
    }

    fn grouped(self) -> Self {
        self.with(|question| question.grouped = true)
    }
}

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("家 home").tempdir().unwrap())
    }

    /// One session for each text, which a person typed.
    fn with(texts: &[&str]) -> Self {
        let home = Self::new();
        texts.iter().enumerate().for_each(|(index, text)| _ = home.log(&format!("s{index}")).user(text));
        home
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn log(&self, id: &str) -> Log {
        self.log_with(id, json!({}))
    }

    fn log_with(&self, id: &str, header: Value) -> Log {
        Log::create(self.path(), id, header)
    }

    /// As a new process would open it.
    fn index(&self) -> Index {
        self.index_in(self.path())
    }

    fn index_in(&self, cache: &Path) -> Index {
        Index::new(cache, Box::new(Files::at(&self.path().join("sessions")))).unwrap()
    }

    fn ask(&self, request: &Request) -> Results {
        snapshot(&self.index()).search(request)
    }

    fn search(&self, query: &str) -> Results {
        self.ask(&Request::new(query))
    }

    /// The text of each hit that has every term, best first.
    fn find(&self, query: &str) -> Vec<String> {
        Some(self.search(query)).filter(|results| !results.loose).map(texts).unwrap_or_default()
    }
}

fn snapshot(index: &Index) -> Snapshot {
    snapshot_with_archived(index, &[])
}

fn snapshot_with_archived(index: &Index, archived: &[&str]) -> Snapshot {
    index.refresh(Pace::Thorough).unwrap();
    let state = index.state();
    let archived = Arc::new(archived.iter().map(|&id| id.to_owned()).collect());
    let snapshot = Snapshot::default().next(state.view.clone(), archived, |path| index.source.locate(path));
    snapshot.with_progress(&state, usize::MAX)
}

/// The parts of its snippet that are highlighted.
fn marked(hit: &Hit) -> Vec<String> {
    let units: Vec<_> = hit.snippet.encode_utf16().collect();
    hit.highlights.iter().map(|&[start, end]| String::from_utf16(&units[start..end]).unwrap()).collect()
}

fn texts(results: Results) -> Vec<String> {
    results.hits.into_iter().map(|hit| hit.text.unwrap()).collect()
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

const NOTHING: [&str; 0] = [];

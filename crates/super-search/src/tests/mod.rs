//! Tests that go from logs on disk to results.

mod agreement;
mod indexing;
mod logs;
mod matching;
mod public_logs;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::index::Index;
use crate::index::view::View;
use crate::keeper::progress;
use crate::log::files::Files;
use crate::search::{Library, Request, Results};
use support::Log;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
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
        library(&self.index()).search(request)
    }

    fn search(&self, query: &str) -> Results {
        self.ask(&Request::new(query))
    }

    /// The text of each hit that has every term, best first.
    fn find(&self, query: &str) -> Vec<String> {
        Some(self.search(query)).filter(|results| !results.loose).map(texts).unwrap_or_default()
    }
}

fn library(index: &Index) -> Library {
    index.refresh().unwrap();
    let state = index.state();
    let view = View::new(&state, Vec::new(), |key| index.source.locate(key)).unwrap();
    Library { progress: progress(&state, &view, usize::MAX), view: view.into(), archived: <_>::default() }
}

fn texts(results: Results) -> Vec<String> {
    results.hits.into_iter().map(|hit| hit.text.unwrap()).collect()
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

const NOTHING: [&str; 0] = [];

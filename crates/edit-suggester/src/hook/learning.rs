//! What has been learned from the model's follow-through, for each repository: in the `pattern` service while there
//! is one, and otherwise in memory.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use dsh_core::Context;
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::MODULE;
use crate::config::Settings;
use crate::heuristics::{HEURISTICS, Table};
use crate::proposal::Proposal;
use crate::score::{NEUTRAL_RATE, Ranked, Rates};

const ACCEPT_STEP: f64 = 0.1;
const REJECT_STEP: f64 = -0.2;
const REJECTIONS_TO_SILENCE: u32 = 3;
/// For one use of the service, with all its calls.
const SERVICE_PATIENCE: Duration = Duration::from_millis(500);
/// A service that took longer is left alone for this long, so that it cannot hold up every edit.
const SERVICE_PAUSE: Duration = Duration::from_secs(30);

/// A note, or a silence that is worth learning from.
#[derive(Clone)]
pub struct Decision {
    pub root: PathBuf,
    pub family: String,
    pub confidence: f64,
    pub companions: Vec<Ranked>,
    /// How many of the companions the note had room for. The others cannot have been rejected.
    pub shown: usize,
    pub weights: Table,
    heuristics: Vec<&'static str>,
}

pub enum Verdict {
    /// The companion that the model went on to edit.
    Accepted(String),
    Rejected,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Pattern,
    Memory,
}

/// One companion of one family.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Suggestion {
    pub root: PathBuf,
    pub family: String,
    pub path: String,
}

pub struct Learning {
    context: Context<Settings>,
    rates: Mutex<IndexMap<String, f64>>,
    /// How often each was rejected since it was last followed. A service moves rates its own way, so they cannot tell.
    rejections: Mutex<IndexMap<Suggestion, u32>>,
    service_timed_out: Mutex<Option<Instant>>,
}

impl Decision {
    pub fn new(root: &Path, proposal: &Proposal, companions: Vec<Ranked>, settings: &Settings) -> Self {
        Self {
            root: root.to_owned(),
            family: proposal.family.clone(),
            confidence: proposal.confidence,
            shown: companions.len(),
            companions,
            weights: settings.weights_in_force(),
            heuristics: HEURISTICS.into_iter().filter(|name| settings.uses(name)).collect(),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.companions.iter().map(|companion| companion.path.as_str())
    }

    pub fn id(&self) -> String {
        let mut paths: Vec<_> = self.paths().collect();
        paths.sort_unstable();
        record_id(&self.root, "decision", format_args!("{}:{}", self.family, paths.join("|")))
    }

    fn record(&self, outcome: &str) -> Value {
        let head = [
            format!("weights {}", self.weights),
            format!("enabled {}", self.heuristics.join(",")),
            format!("outcome {outcome}"),
        ];
        let rows = self.companions.iter().map(|companion| format!("{} {}", companion.path, companion.values));
        let mut record = self.blank_record(&self.id(), None);
        record["targets"] = self.paths().collect();
        record["transform"] = head.into_iter().chain(rows).collect();
        record["arbiter"] = outcome.into();
        record["confidence"] = self.confidence.into();
        record
    }

    /// The record of a rate, for one companion or for the family, before its first verdict.
    fn blank_record(&self, id: &str, companion: Option<&str>) -> Value {
        json!({
            "id": id,
            "intent": self.family,
            "trigger": {"keywords": [companion.unwrap_or(&self.family).to_lowercase()]},
            "targets": companion.as_slice(),
            "transform": [],
            "arbiter": MODULE,
            "confidence": NEUTRAL_RATE,
            "allowlist": false,
            "updatedAt": SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
        })
    }
}

impl Learning {
    pub fn new(context: Context<Settings>) -> Self {
        Self { context, rates: Mutex::default(), rejections: Mutex::default(), service_timed_out: Mutex::default() }
    }

    /// Also says where they came from, which spares the decision's record a second look for the service.
    pub async fn rates(&self, root: &Path, proposal: &Proposal) -> (Rates, Store) {
        let companions = proposal.companions.iter().map(|companion| record_id(root, "companion", &companion.path));
        let ids: Vec<_> = [record_id(root, "family", &proposal.family)].into_iter().chain(companions).collect();
        let served = self.use_service(async {
            let mut rates = Vec::new();
            for id in &ids {
                let Some(record) = self.call("Get", vec![json!(id)]).await? else { return Ok(None) };
                rates.push(record["confidence"].as_f64().unwrap_or(NEUTRAL_RATE));
            }
            Ok(Some(rates))
        });
        let (mut companions, store) = match served.await {
            Some(rates) => (rates, Store::Pattern),
            None => (ids.iter().map(|id| self.remembered_rate(id)).collect(), Store::Memory),
        };
        (Rates { family: companions.remove(0), companions }, store)
    }

    /// Gives a decision to the service, if there is one, and says where its rates are kept.
    pub async fn remember(&self, decision: &Decision, outcome: &str, store: Store) -> &'static str {
        if store == Store::Pattern && self.use_service(self.call("Put", vec![decision.record(outcome)])).await.is_some()
        {
            return "pattern";
        }
        "memory"
    }

    pub async fn learn(&self, decision: &Decision, verdict: &Verdict) {
        let (outcome, step, paths) = match verdict {
            Verdict::Accepted(path) => ("accepted", ACCEPT_STEP, vec![path.as_str()]),
            Verdict::Rejected => ("rejected", REJECT_STEP, decision.paths().take(decision.shown).collect()),
        };
        let root = &decision.root;
        let companions = paths.into_iter().map(|path| (record_id(root, "companion", path), Some(path)));
        let rows: Vec<_> =
            [(record_id(root, "family", &decision.family), None)].into_iter().chain(companions).collect();
        let served = self.use_service(async {
            for (id, companion) in &rows {
                let Some(record) = self.call("Get", vec![json!(id)]).await? else { return Ok(None) };
                if record.is_null() {
                    self.call("Put", vec![decision.blank_record(id, *companion)]).await?;
                }
                self.call("Record", vec![json!(id), json!(outcome)]).await?;
            }
            Ok(Some(Store::Pattern))
        });
        let store = served.await.unwrap_or(Store::Memory);
        if store == Store::Memory {
            for (id, _) in &rows {
                self.keep(&self.rates, id.clone(), (self.remembered_rate(id) + step).clamp(0.0, 1.0));
            }
        }
        for path in decision.paths().take(decision.shown).filter(|_| matches!(verdict, Verdict::Rejected)) {
            let suggestion = Suggestion { root: root.clone(), family: decision.family.clone(), path: path.to_owned() };
            let count = self.rejections(&suggestion) + 1;
            self.keep(&self.rejections, suggestion, count);
        }
        self.remember(decision, outcome, store).await;
    }

    pub fn is_silenced(&self, suggestion: &Suggestion) -> bool {
        self.rejections(suggestion) >= REJECTIONS_TO_SILENCE
    }

    pub fn forgive(&self, suggestion: &Suggestion) {
        self.rejections.lock().shift_remove(suggestion);
    }

    fn rejections(&self, suggestion: &Suggestion) -> u32 {
        self.rejections.lock().get(suggestion).copied().unwrap_or(0)
    }

    fn remembered_rate(&self, id: &str) -> f64 {
        self.rates.lock().get(id).copied().unwrap_or(NEUTRAL_RATE)
    }

    /// First in, first out.
    fn keep<K: std::hash::Hash + Eq, V>(&self, table: &Mutex<IndexMap<K, V>>, key: K, value: V) {
        let mut table = table.lock();
        table.insert(key, value);
        let excess = table.len().saturating_sub(self.context.config().store_limit.max(1));
        table.drain(..excess);
    }

    /// `None` if there is no service now.
    async fn call(&self, method: &str, arguments: Vec<Value>) -> Result<Option<Value>> {
        self.context.host.call_service("pattern", &["Get", "Put", "Record"], method, arguments).await
    }

    /// A service that fails or dawdles counts as absent.
    async fn use_service<T>(&self, calls: impl Future<Output = Result<Option<T>>>) -> Option<T> {
        if self.service_timed_out.lock().is_some_and(|time| time.elapsed() < SERVICE_PAUSE) {
            return None;
        }
        let answer = tokio::time::timeout(SERVICE_PATIENCE, calls).await.unwrap_or_else(|_| {
            *self.service_timed_out.lock() = Some(Instant::now());
            Err(anyhow!("no answer within {SERVICE_PATIENCE:?}"))
        });
        answer.unwrap_or_else(|error| {
            self.context
                .ledger
                .fault(format_args!("{MODULE}: the `pattern` service failed, so memory stood in: {error:#}"));
            None
        })
    }
}

fn record_id(root: &Path, kind: &str, name: impl Display) -> String {
    format!("{MODULE}:{kind}:{name}@{}", root.display())
}

//! Works out a running engine's status.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::Notify;

use super::published::Publication;
use super::{Health, LeftOpen, State, Status, Words};
use crate::{Home, Ledger, Plugin, blocking};

/// How old the status that `doctor` reads may be.
const PUBLISH_EVERY: Duration = Duration::from_secs(3);
const HEALTH_DEADLINE: Duration = Duration::from_secs(5);
const TURNS_LEFT_OPEN: usize = 50;
const PLACES_OF_A_TURN: usize = 3;

pub struct Reporter<P> {
    plugin: Arc<P>,
    ledger: Ledger,
    settings: Mutex<SettingsInForce>,
    left_open: Mutex<Vec<LeftOpen>>,
    has_changed: Notify,
}

#[derive(Clone, Default)]
pub struct SettingsInForce {
    pub shown: Map<String, Value>,
    pub problems: Vec<String>,
}

impl<P: Plugin> Reporter<P> {
    pub fn new(plugin: Arc<P>, ledger: Ledger) -> Self {
        Self { plugin, ledger, settings: Mutex::default(), left_open: Mutex::default(), has_changed: Notify::new() }
    }

    pub fn set_settings(&self, settings: SettingsInForce) {
        *self.settings.lock() = settings;
        self.has_changed.notify_one();
    }

    pub fn turn_ended(&self, session: &str, turn: u64, mut places: Vec<String>) {
        if places.is_empty() {
            return;
        }
        let count = places.len();
        places.truncate(PLACES_OF_A_TURN);
        let mut left_open = self.left_open.lock();
        left_open.insert(0, LeftOpen { session: session.to_owned(), turn, count, places });
        left_open.truncate(TURNS_LEFT_OPEN);
    }

    pub async fn status(&self) -> Status {
        let own = tokio::time::timeout(HEALTH_DEADLINE, self.plugin.health()).await.unwrap_or_else(|_| too_slow());
        let SettingsInForce { shown, problems } = self.settings.lock().clone();
        let health = worst(own, P::ID, &problems, self.ledger.write_error());
        Status { health, settings: shown, recent: self.ledger.recent(), left_open: self.left_open.lock().clone() }
    }

    /// Keeps the status where `doctor` finds it, for as long as the engine runs.
    pub async fn publish(self: Arc<Self>, home: Home, profile: Option<String>) {
        let publication = Arc::new(Mutex::new(Publication::new(&home, P::ID, profile)));
        loop {
            let status = self.status().await;
            let publication = publication.clone();
            // `doctor` notices a home that cannot be written by itself.
            _ = blocking(move || publication.lock().update(status)).await;
            _ = tokio::time::timeout(PUBLISH_EVERY, self.has_changed.notified()).await;
        }
    }
}

/// A wrong setting comes first, since it may be why the plugin is off or faulty.
fn worst(own: Health, id: &str, problems: &[String], ledger_error: Option<String>) -> Health {
    if !problems.is_empty() {
        let problems = problems.join("; ");
        return Health::faulty(
            Words::new(format!("Not every setting applies: {problems}."), format!("部分设置没有生效：{problems}。")),
            Words::new(
                format!("Correct the row `{id}` in the profile's cordis.patch.yml."),
                format!("请修改配置文件 cordis.patch.yml 中的 `{id}` 一项。"),
            ),
        );
    }
    match ledger_error {
        Some(error) if own.state == State::Working => Health::faulty(
            Words::new(
                format!("It works, but cannot write its log file: {error}."),
                format!("插件在工作，但无法写入日志文件：{error}。"),
            ),
            Words::new("Free some disk space, or make the folder writable.", "请释放磁盘空间，或让该文件夹可写。"),
        ),
        _ => own,
    }
}

fn too_slow() -> Health {
    Health::faulty(
        Words::new("It took too long to check itself.", "插件自检超时。"),
        Words::new("If this lasts, look for a slow disk or server.", "如果持续出现，请检查磁盘或服务器是否过慢。"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_cause_is_what_the_sentence_names() {
        let words = |text: &str| Words::new(text, text);
        let full_disk = || Some("no space left".to_owned());
        let working = Health::working(words("fine"));
        let down = Health::faulty(words("the server is down"), words("start it"));

        assert_eq!(worst(working.clone(), "x", &[], None), working);
        assert!(worst(working, "x", &[], full_disk()).sentence().contains("log file: no space left"));
        assert_eq!(worst(down.clone(), "x", &[], full_disk()), down);
        assert!(worst(down, "x", &["`url` is unknown".into()], None).says.zh.contains("`url` is unknown"));
    }
}

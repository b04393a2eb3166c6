//! Works out a running engine's status.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::profile::PATCH;
use crate::profile::editor::why_broken;
use crate::status::published::Publication;
use crate::status::{Health, LeftOpen, State, Status};
use crate::words::Language;
use crate::{Home, Ledger, Plugin, Words, blocking, words};

/// How old the status that `doctor` reads may be.
const PUBLISH_EVERY: Duration = Duration::from_secs(3);
const HEALTH_DEADLINE: Duration = Duration::from_secs(5);
const TURNS_LEFT_OPEN: usize = 50;
const PLACES_OF_A_TURN: usize = 3;

pub struct Reporter<P> {
    plugin: Arc<P>,
    ledger: Ledger,
    pub home: Home,
    /// An older host does not say which profile it runs.
    pub profile: Option<String>,
    pub settings: watch::Sender<SettingsInForce>,
    /// That of the page on which a slash command was last begun.
    pub language: Mutex<Language>,
    left_open: Mutex<Vec<LeftOpen>>,
}

#[derive(Clone, Default)]
pub struct SettingsInForce {
    pub shown: Map<String, Value>,
    pub problems: Vec<Words>,
}

impl<P: Plugin> Reporter<P> {
    pub fn new(plugin: Arc<P>, ledger: Ledger, home: Home, profile: Option<String>) -> Self {
        Self {
            plugin,
            ledger,
            home,
            profile,
            settings: <_>::default(),
            language: <_>::default(),
            left_open: <_>::default(),
        }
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

    /// The status for a person who is looking, and who may just have mended something.
    pub async fn status_on_request(&self) -> Status {
        self.plugin.check_again();
        self.status().await
    }

    async fn status(&self) -> Status {
        let own = tokio::time::timeout(HEALTH_DEADLINE, self.plugin.health()).await.unwrap_or_else(|_| too_slow());
        let SettingsInForce { shown, problems } = self.settings.borrow().clone();
        let file = self.home.patch_of(self.profile.as_deref());
        let patches = [file.clone(), self.home.path().join(PATCH)];
        let broken = blocking(move || patches.iter().find_map(|file| not_in_force(file))).await;
        Status {
            health: broken.unwrap_or_else(|| worst(own, P::ID, &file, &problems, self.ledger.write_error())),
            settings: shown,
            recent: self.ledger.recent(),
            lately: self.ledger.lately(),
            left_open: self.left_open.lock().clone(),
        }
    }

    /// Keeps the status where `doctor` finds it, for as long as the engine runs.
    pub async fn publish(self: Arc<Self>) {
        let publication = Arc::new(Mutex::new(Publication::new(&self.home, P::ID, self.profile.clone())));
        let mut settings = self.settings.subscribe();
        loop {
            let status = self.status().await;
            let publication = publication.clone();
            // `doctor` notices a home that cannot be written by itself.
            _ = blocking(move || publication.lock().update(status)).await;
            _ = tokio::time::timeout(PUBLISH_EVERY, settings.changed()).await;
        }
    }
}

/// The host goes on with the settings that it had, and tells no plugin.
fn not_in_force(file: &Path) -> Option<Health> {
    let Words { en, zh } = why_broken(file)?;
    let file = file.display();
    Some(Health::faulty(
        words!(
            "The settings file is not in force, so the earlier settings still apply: {en}.",
            "配置文件没有生效，仍沿用之前的设置：{zh}。",
        ),
        words!("Mend that line of `{file}`.", "请改正 `{file}` 中的这一行。"),
    ))
}

/// A wrong setting comes first, since it may be why the plugin is off or faulty.
fn worst(own: Health, id: &str, file: &Path, problems: &[Words], ledger_error: Option<String>) -> Health {
    if !problems.is_empty() {
        let Words { en, zh } = Words::join(problems, &Words::new("; ", "；"));
        let file = file.display();
        return Health::faulty(
            words!("Not every setting applies: {en}.", "部分设置没有生效：{zh}。"),
            words!("Correct the row `{id}` in `{file}`.", "请修改 `{file}` 中的 `{id}` 一项。"),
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
        let worst = |own, problems: &[_], ledger_error| worst(own, "x", Path::new("a.yml"), problems, ledger_error);

        assert_eq!(worst(working.clone(), &[], None), working);
        assert!(worst(working, &[], full_disk()).says.en.contains("log file: no space left"));
        assert_eq!(worst(down.clone(), &[], full_disk()), down);
        let unknown = Words::new("`url` is unknown", "没有 `url` 这项设置");
        assert_eq!(worst(down, &[unknown], None).says.zh, "部分设置没有生效：没有 `url` 这项设置。");
    }
}

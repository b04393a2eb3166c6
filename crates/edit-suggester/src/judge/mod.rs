//! Judges what each turn has changed, on the thread of each working tree that it works in.

mod background;
mod case;
mod histories;

use std::path::Path;
use std::sync::{Arc, Once};

use anyhow::Result;
use dsh_core::disk::Follower;
use dsh_core::{Agent, Ledger};

use crate::config::Settings;
use crate::infer::{self, Index};
use crate::pack;
pub use case::{Case, CheckedFact, News, Wait};
use histories::Histories;

pub struct Judge {
    pub follower: Follower<Index>,
    histories: Histories,
    ledger: Ledger,
}

/// Those of one turn. A repository within another folder knows its files best, so it comes first.
#[derive(Default)]
struct Cases(Vec<Arc<Case>>);

impl Judge {
    pub fn new(ledger: Ledger) -> Self {
        let ledger = ledger.of_module(crate::MODULE);
        Self { follower: Follower::new(ledger.clone()), histories: Histories::default(), ledger }
    }

    pub fn close_all(&self) {
        self.follower.close_all();
        self.histories.clear();
    }

    /// From now on, what the agent's turn changes in this repository is judged.
    pub fn follow(&self, agent: &Agent, root: &Path, settings: &Settings) -> Result<()> {
        let cases = agent.turn().state::<Cases>();
        let cases = &mut cases.lock().0;
        if cases.iter().any(|case| case.root() == root) {
            return Ok(());
        }
        if let Some(followed) = self.follower.follow(agent, root, &settings.exclude)? {
            cases.push(Case::new(followed, self.histories.refreshed(root, &self.ledger)).into());
            cases.sort_by_key(|case| std::cmp::Reverse(case.root().components().count()));
        }
        // On a thread of its own, so that the first step does not wait for it.
        static WARM_UP: Once = Once::new();
        WARM_UP.call_once(|| {
            _ = std::thread::Builder::new().spawn(|| {
                infer::compile_patterns();
                pack::family_of("");
            });
        });
        Ok(())
    }

    pub fn cases(&self, agent: &Agent) -> Vec<Arc<Case>> {
        agent.turn().state::<Cases>().lock().0.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use dsh_core::{ToolCall, paths};

    use super::*;

    #[tokio::test]
    async fn the_final_judgement_waits_behind_other_work_and_is_never_an_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let root = paths::real(folder.path());
        let write = |path: &str, text: &str| std::fs::write(root.join(path), text).unwrap();
        write("a.py", "def cart_total():");
        write("b.py", "cart_total()");
        let (judge, agent) = (Judge::new(Ledger::at(None)), Agent::detached(&root));
        let settings = Arc::new(Settings::default());
        judge.follow(&agent, &root, &settings).unwrap();
        let tree = judge.follower.follow(&agent, &root, &[]).unwrap().unwrap().tree;
        tree.then(|_| ()).await.unwrap();
        let call = async |path: &str, text: &str| {
            let arguments = serde_json::json!({"path": path});
            let call =
                ToolCall { agent: agent.clone(), id: path.into(), name: "write".into(), arguments, nested: false };
            judge.follower.call_begins(&call).await;
            write(path, text);
            judge.follower.call_ended(&agent, path);
        };
        let case = judge.cases(&agent).remove(0);
        let patient = Wait::Final(Duration::from_secs(60));
        call("a.py", "def cart_sum():").await;
        assert_eq!(case.judge(settings.clone(), patient).await.facts.len(), 1);

        // A third file mends it, while the tree's thread is held up.
        call("c.py", "def cart_total():").await;
        let (release, held) = std::sync::mpsc::channel::<()>();
        drop(tree.then(move |_| held.recv()));
        assert!(case.judge(settings.clone(), Wait::Final(Duration::ZERO)).await.facts.is_empty());
        let waiting = case.judge(settings, patient);
        drop(release);
        let judgement = waiting.await;
        assert!(judgement.is_current && judgement.facts.is_empty());
    }
}

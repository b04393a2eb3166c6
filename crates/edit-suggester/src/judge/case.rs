//! One turn's change in one repository, and what was last made of it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dsh_core::disk::{Followed, Reader, WorkingTree};
use parking_lot::Mutex;

use super::histories::Kept;
use crate::config::Settings;
use crate::contents;
use crate::files::Stamp;
use crate::infer::facts::Fact;
use crate::infer::{Evidence, Findings, History, Index, Texts};
use crate::pack;
use crate::proposal::{Abstention, Proposal};

/// Of a step's wait, this much is kept for weighing the evidence that has come.
const WEIGHING_TIME: Duration = Duration::from_millis(15);

impl Reader for Index {
    fn insert(&mut self, path: &str, bytes: &[u8]) {
        Self::insert(self, path, &contents::decode(path, bytes).unwrap_or_default());
    }

    fn remove(&mut self, path: &str) {
        Self::remove(self, path);
    }
}

pub struct Case {
    followed: Followed<Index>,
    history: Arc<Kept>,
    last: Mutex<Last>,
}

#[derive(Default)]
struct Last {
    /// The state of the working tree and of the history that was judged.
    judged: Option<(u64, Option<String>)>,
    facts: Arc<[CheckedFact]>,
    news: Option<News>,
}

/// A fact, and the state of the files that it rests on.
pub struct CheckedFact {
    pub fact: Fact,
    /// The text of each of its lines.
    pub texts: Vec<String>,
    stamps: [(String, Option<Stamp>); 2],
}

/// What a judgement found beyond facts. It is handed over once.
pub struct News {
    /// The files that changed since the news before.
    pub edited: BTreeSet<String>,
    pub guess: Proposal,
}

#[derive(Default)]
pub struct Judgement {
    pub facts: Arc<[CheckedFact]>,
    pub news: Option<News>,
    /// Whether it has taken in all that the turn has changed.
    pub is_current: bool,
}

/// How long a judgement is waited for, and what stands in for one that is late.
#[derive(Clone, Copy)]
pub enum Wait {
    /// The last one that was finished serves, and the late one comes with the next step.
    Step(Duration),
    /// Nothing does, since an old fact must not hold up the end of a turn.
    Final(Duration),
}

impl CheckedFact {
    /// A fact that was found in time for an earlier step may have been mended since. Blocks.
    pub fn still_holds(&self, root: &Path) -> bool {
        self.stamps.iter().all(|(path, stamp)| Stamp::at(&root.join(path)) == *stamp)
    }
}

impl Case {
    pub(super) fn new(followed: Followed<Index>, history: Arc<Kept>) -> Self {
        Self { followed, history, last: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        self.followed.tree.root()
    }

    /// Brings the judgement up to date, behind whatever else the tree's thread has to do.
    pub fn judge(self: &Arc<Self>, settings: Arc<Settings>, wait: Wait) -> impl Future<Output = Judgement> + use<> {
        let deadline = match wait {
            Wait::Step(wait) => self.followed.tree.deadline(wait),
            Wait::Final(wait) => Instant::now() + wait,
        };
        let weak = Arc::downgrade(self);
        let judged =
            self.followed.tree.then(move |tree| weak.upgrade().map(|case| case.weigh(tree, &settings, deadline)));
        let case = self.clone();
        async move {
            let is_current = matches!(tokio::time::timeout_at(deadline.into(), judged).await, Ok(Ok(_)));
            if !is_current && matches!(wait, Wait::Final(_)) {
                return Judgement::default();
            }
            let mut last = case.last.lock();
            Judgement { facts: last.facts.clone(), news: last.news.take(), is_current }
        }
    }

    fn weigh(&self, tree: &WorkingTree<Index>, settings: &Settings, deadline: Instant) {
        let journal = &self.followed.journal;
        let (change, edited) = (journal.change(), journal.take_recent());
        let judged = self.last.lock().judged.clone();
        if edited.is_empty() && change.is_empty() && judged.is_none() {
            return;
        }
        // Only a step that changed something waits for the history.
        let patience = if edited.is_empty() { Instant::now() } else { deadline - WEIGHING_TIME };
        let history = self.history.history.get(patience);
        let state = (tree.version, history.as_ref().map(|history| history.head.clone()));
        if edited.is_empty() && judged.as_ref() == Some(&state) {
            return;
        }
        let unread = History::default();
        let read = |path: &str| contents::text(self.root(), path);
        let index = &tree.reader;
        let evidence =
            Evidence { history: history.as_deref().unwrap_or(&unread), index, paths: &index.paths, read: &read };
        let Findings { facts, mut guess } =
            evidence.judge(&Texts::of(&change, |path| !settings.excludes(path)), settings);
        if journal.is_too_large() {
            guess = Proposal::silent(Abstention::TooLarge);
        } else if change.is_empty() {
            guess = Proposal::silent(Abstention::NoCompanions);
        } else if history.is_none()
            && matches!(guess.abstention, Some(Abstention::NoCompanions | Abstention::LowConfidence))
        {
            guess.abstention = Some(Abstention::NotReady);
        }
        guess.family = pack::family_of(&guess.edited);
        let check = |fact: Fact| {
            let text = read(&fact.path).unwrap_or_default();
            let lines: Vec<_> = text.lines().collect();
            let texts = fact.lines.iter().map(|line| lines.get(line - 1).unwrap_or(&"").to_string()).collect();
            CheckedFact { stamps: [&fact.path, &fact.cause].map(|path| (path.clone(), tree.stamp(path))), texts, fact }
        };
        let facts = facts.into_iter().map(check).collect();

        let history_has_come = judged.is_some_and(|(_, head)| head.is_none()) && history.is_some();
        let mut last = self.last.lock();
        last.facts = facts;
        last.judged = Some(state);
        if !edited.is_empty() || history_has_come {
            let unheard = last.news.take().into_iter().flat_map(|news| news.edited);
            last.news = Some(News { edited: unheard.chain(edited).collect(), guess });
        }
    }
}

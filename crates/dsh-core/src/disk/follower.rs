//! Takes the host's calls, jobs and turns to the trees in which they can change files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use parking_lot::Mutex;

use super::tree::Running;
use super::{Journal, Reader, Tree, files};
use crate::{Agent, Ledger, ToolCall, blocking, patch, paths};

const MAX_TREES: usize = 8;
const MAX_TREES_OF_A_TURN: usize = 4;
const MAX_GENERATIONS: usize = 16;
const MAX_NAMED_FILES: usize = 32;
const MAX_PATH_BYTES: usize = 4096;
/// How long a call waits for the look before it. Past that, files' times tell whose a change is.
const CALL_WAIT: Duration = Duration::from_millis(500);
/// While one of these runs, it is the person who works.
const WAITING_FOR_THE_PERSON: [&str; 2] = ["ask_user_question", "exit_plan_mode"];
/// Keeps jobs' ids apart from calls'.
const JOB: &str = "job ";

/// Follows what turns change. Ask for [`Hooks::running_calls`](crate::Hooks::running_calls), and call each method below
/// from the plugin's hook of that name.
pub struct Follower<R> {
    /// The one used last is at the end.
    trees: Mutex<Vec<Arc<Tree<R>>>>,
    /// Each subagent's parent, by id.
    parents: Mutex<HashMap<String, String>>,
    ledger: Ledger,
}

/// A tree in which a turn works, and what it has changed there.
pub struct Followed<R> {
    /// The files.
    pub tree: Arc<Tree<R>>,
    /// The turn's change.
    pub journal: Arc<Journal>,
}

impl<R> Clone for Followed<R> {
    fn clone(&self) -> Self {
        Self { tree: self.tree.clone(), journal: self.journal.clone() }
    }
}

struct OfTurn<R> {
    followed: Vec<Followed<R>>,
    /// The agent's background jobs that the turn has met. Those that it found running are not its own.
    jobs: Option<HashSet<String>>,
}

impl<R> Default for OfTurn<R> {
    fn default() -> Self {
        Self { followed: Vec::new(), jobs: None }
    }
}

impl<R: Reader> Follower<R> {
    /// It follows nothing yet.
    pub fn new(ledger: Ledger) -> Self {
        Self { trees: Mutex::default(), parents: Mutex::default(), ledger }
    }

    /// From now on, keeps what the agent's turn changes below `root`, which is a real path, outside folders with the
    /// names in `exclude`. `None` if the turn already works in four other trees.
    pub fn follow(&self, agent: &Agent, root: &Path, exclude: &[String]) -> Result<Option<Followed<R>>> {
        let turn = agent.turn().state::<OfTurn<R>>();
        let mut turn = turn.lock();
        turn.jobs.get_or_insert_with(|| agent.jobs().into_iter().collect());
        let is_it = |followed: &Followed<R>| followed.tree.root() == root;
        if !turn.followed.iter().any(is_it) && turn.followed.len() < MAX_TREES_OF_A_TURN {
            let tree = self.open(root, exclude)?;
            turn.followed.push(Followed { journal: tree.begin_turn(agent.id()), tree });
        }
        Ok(turn.followed.iter().find(|followed| is_it(followed)).cloned())
    }

    /// The tree at `root`, which turns that [follow](Self::follow) it share.
    pub fn open(&self, root: &Path, exclude: &[String]) -> Result<Arc<Tree<R>>> {
        let mut trees = self.trees.lock();
        let known = trees.extract_if(.., |tree| tree.root() == root).last().filter(|tree| tree.exclude == exclude);
        let tree = match known {
            Some(known) => known,
            None => Tree::open(root, exclude, self.ledger.clone())?.into(),
        };
        // One in which a turn still works has to go on hearing of its calls.
        let unused = trees.iter().position(|tree| Arc::strong_count(tree) == 1);
        if let Some(oldest) = unused.filter(|_| trees.len() >= MAX_TREES) {
            trees.remove(oldest);
        }
        trees.push(tree.clone());
        Ok(tree)
    }

    /// Stops following, as when the settings turn it off.
    pub fn close_all(&self) {
        self.trees.lock().clear();
    }

    /// The files that a call's arguments name, if any. They say nothing of what it changes.
    pub fn named_files(call: &ToolCall) -> Vec<PathBuf> {
        let named = ["file_path", "path", "relative_path"].into_iter().filter_map(|name| call.text(name));
        let named = named.chain(patch::files(call.text("input").unwrap_or_default()));
        let plausible = named.filter(|path| path.len() <= MAX_PATH_BYTES).take(MAX_NAMED_FILES);
        plausible.map(|path| call.agent.resolve(path)).collect()
    }

    /// Sets aside what was saved before the call.
    pub async fn call_begins(&self, call: &ToolCall) {
        if WAITING_FOR_THE_PERSON.contains(&call.name.as_str()) {
            return;
        }
        let line = self.line_of(&call.agent);
        for tree in self.trees_of(&line) {
            let (root, is_read) = (tree.root().to_owned(), tree.is_read());
            let given = Self::named_files(call);
            let read = move || {
                let named: Vec<_> =
                    given.iter().filter_map(|file| files::relative(&root, &paths::real(file))).collect();
                let unread = named.iter().filter(|_| !is_read);
                let snapshots = unread.map(|path| files::read(&root, path).map(|(_, bytes)| bytes)).collect();
                (named, snapshots)
            };
            let began = Some(SystemTime::now());
            let (named, snapshots) = blocking(read).await;
            let looked = tree.begin(Running {
                id: call.id.clone(),
                line: line.clone(),
                named,
                snapshots,
                began,
                has_ended: false,
            });
            _ = tokio::time::timeout_at(tree.deadline(CALL_WAIT).into(), looked).await;
        }
    }

    /// What is saved from now on is someone else's, unless the call has left a job running.
    pub fn call_ended(&self, agent: &Agent, call: &str) {
        self.end(agent, |id| id == call);
    }

    /// No call of the agent's runs any longer, though the end of one may have gone unheard.
    pub fn before_step(&self, agent: &Agent) {
        self.end(agent, |id| !id.starts_with(JOB));
    }

    /// A job that outlives its turn is no longer any turn's.
    pub fn turn_ended(&self, agent: &Agent) {
        for tree in self.trees.lock().iter() {
            tree.end(agent.id(), |_| true);
            tree.catch_up();
        }
    }

    /// Forgets the agent.
    pub fn agent_closed(&self, agent: &Agent) {
        self.turn_ended(agent);
        self.parents.lock().remove(agent.id());
    }

    /// Ends the chosen calls, and the jobs that are over.
    fn end(&self, agent: &Agent, is_chosen: impl Fn(&str) -> bool) {
        let jobs = agent.jobs();
        let mut new_jobs = jobs.clone();
        let turn = agent.turn().state::<OfTurn<R>>();
        if let Some(known) = &mut turn.lock().jobs {
            new_jobs.retain(|job| known.insert(job.clone()));
        } else {
            new_jobs.clear();
        }
        let line = self.line_of(agent);
        for tree in self.trees_of(&line) {
            for job in &new_jobs {
                // It goes on from the call that started it.
                let id = format!("{JOB}{job}");
                let (named, snapshots) = (Vec::new(), Vec::new());
                tree.begin(Running { id, line: line.clone(), named, snapshots, began: None, has_ended: false });
            }
            let is_finished_job =
                |id: &str| id.strip_prefix(JOB).is_some_and(|job| jobs.iter().all(|other| other != job));
            tree.end(agent.id(), |id| is_chosen(id) || is_finished_job(id));
        }
    }

    fn trees_of(&self, line: &[String]) -> Vec<Arc<Tree<R>>> {
        self.trees.lock().iter().filter(|tree| tree.has_turn_of(line)).cloned().collect()
    }

    /// The agent, and those that it works for.
    fn line_of(&self, agent: &Agent) -> Vec<String> {
        let mut parents = self.parents.lock();
        parents.extend(agent.parent_id().map(|parent| (agent.id().to_owned(), parent)));
        let line = std::iter::successors(Some(agent.id().to_owned()), |id| parents.get(id).cloned());
        line.take(MAX_GENERATIONS).collect()
    }
}

//! A live agent, its turn, and the state that a plugin keeps for each.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::findings::Findings;
use crate::wire::{AgentInfo, SandboxPolicy, Seen, ToAdapter};
use crate::{Finding, Host, Inbox, Review, Surface, paths};

/// A handle on one of the host's agents; cheap to clone.
#[derive(Clone)]
pub struct Agent {
    shared: Arc<AgentInner>,
    /// The turn that this handle stays with, after it has ended too.
    pinned: Option<Turn>,
}

struct AgentInner {
    id: String,
    host: Host,
    info: Mutex<AgentInfo>,
    registered: AtomicBool,
    turn: Mutex<Turn>,
    states: States,
}

impl Agent {
    pub(crate) fn new(info: AgentInfo, host: Host) -> Self {
        let shared = Arc::new(AgentInner {
            id: info.id.clone(),
            host,
            info: Mutex::new(info),
            registered: <_>::default(),
            turn: <_>::default(),
            states: <_>::default(),
        });
        Self { shared, pinned: None }
    }

    /// An agent of no host, for commands and tests.
    pub fn detached(cwd: impl Into<PathBuf>) -> Self {
        let cwd = Some(cwd.into());
        let info = AgentInfo { id: "detached".into(), starting_dir: cwd.clone(), cwd, ..AgentInfo::default() };
        Self::new(info, Host::detached())
    }

    /// Its id, which is also its session's.
    pub fn id(&self) -> &str {
        &self.shared.id
    }

    /// The directory that it works in now. A session may have none.
    pub fn cwd(&self) -> Option<PathBuf> {
        self.shared.info.lock().cwd.clone()
    }

    /// The directory that its session started in. It stays the same when the agent moves, and names the session's
    /// workspace.
    pub fn starting_dir(&self) -> Option<PathBuf> {
        self.shared.info.lock().starting_dir.clone()
    }

    /// For a subagent, the id of the agent that gave it its task.
    pub fn parent_id(&self) -> Option<String> {
        self.shared.info.lock().parent.clone()
    }

    /// Whether another agent's model gave it its task.
    pub fn is_subagent(&self) -> bool {
        self.shared.info.lock().subagent
    }

    /// The ids of its background jobs that were running at the host's last word of it.
    pub fn jobs(&self) -> Vec<String> {
        self.shared.info.lock().jobs.clone()
    }

    /// A tool's path argument as an absolute path, without `.` or `..`. Links are not followed.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        // The host's tools fall back on the host's own directory, which the engine inherits.
        paths::resolve(&self.cwd().or_else(|| std::env::current_dir().ok()).unwrap_or_default(), path)
    }

    /// The turn under way, or the next one. For the agent of a [`ToolCall`](crate::ToolCall), the turn of that call.
    pub fn turn(&self) -> Turn {
        self.pinned.clone().unwrap_or_else(|| self.shared.turn.lock().clone())
    }

    /// The plugin's value of this type for this agent. It starts as the default, and is dropped with the agent.
    pub fn state<T: Default + Send + 'static>(&self) -> Arc<Mutex<T>> {
        self.shared.states.get()
    }

    /// Replaces the tools and sections that this agent alone has. What stays equal is left untouched in the host,
    /// also across a restart of the engine.
    pub fn register(&self, surface: Surface) {
        self.shared
            .host
            .notify(&ToAdapter::Register { agent: Some(self.id().to_owned()), surface: surface.sanitised().into() });
    }

    /// Whether the host held anything [registered](Self::register) for it, perhaps by an earlier engine, when the
    /// latest [`Plugin::prepare`](crate::Plugin::prepare) began.
    pub fn has_registered(&self) -> bool {
        self.shared.registered.load(Ordering::Relaxed)
    }

    /// What the host lets this agent write, now; `None` on a host that has no such policy.
    pub async fn sandbox_policy(&self) -> Result<Option<SandboxPolicy>> {
        self.shared.host.ask(&ToAdapter::SandboxPolicy { agent: self.id().to_owned() }).await
    }

    /// Those of these tools that the host gives this agent.
    pub async fn tools_among(&self, names: &[&str]) -> Result<Vec<String>> {
        let names = names.iter().map(|&name| name.to_owned()).collect();
        self.shared.host.ask(&ToAdapter::AgentTools { agent: self.id().to_owned(), names }).await
    }

    /// Whether the system prompt of its latest request holds this text. A preset that brings a complete prompt of its
    /// own, such as `minimal`, leaves out every plugin's sections.
    pub async fn prompt_holds(&self, text: &str) -> Result<bool> {
        self.shared.host.ask(&ToAdapter::PromptHolds { agent: self.id().to_owned(), text: text.to_owned() }).await
    }

    /// For each absolute path, whether the agent has seen the file as it is now, by the record that `edit` goes by.
    pub async fn seen(&self, paths: Vec<PathBuf>) -> Result<Vec<Seen>> {
        self.shared.host.ask(&ToAdapter::SeenFiles { agent: self.id().to_owned(), paths }).await
    }

    /// Records that the agent knows these files as they are now. `edit` then accepts them, and `write` replaces them.
    pub async fn mark_seen(&self, paths: Vec<PathBuf>) -> Result<()> {
        self.shared.host.ask(&ToAdapter::MarkSeen { agent: self.id().to_owned(), paths }).await
    }

    pub(crate) fn host(&self) -> &Host {
        &self.shared.host
    }

    /// The hook for an observed call can run after its turn has ended, and must leave nothing in the next.
    pub(crate) fn pinned_to_turn(self) -> Self {
        Self { pinned: Some(self.turn()), ..self }
    }

    pub(crate) fn log_version(&self) -> u32 {
        self.shared.info.lock().log_version
    }

    pub(crate) fn update(&self, info: AgentInfo) {
        *self.shared.info.lock() = info;
    }

    pub(crate) fn set_registered(&self, registered: bool) {
        self.shared.registered.store(registered, Ordering::Relaxed);
    }

    pub(crate) fn end_turn(&self) {
        let ended = std::mem::take(&mut *self.shared.turn.lock());
        ended.0.ended.store(true, Ordering::Relaxed);
        ended.0.states.clear();
    }

    /// State may hold a clone of the agent, so dropping the handle would not be enough.
    pub(crate) fn close(&self) {
        self.end_turn();
        self.shared.states.clear();
    }
}

/// A handle on one turn. Background work keeps it, so that what comes too late never reaches the next turn.
#[derive(Clone, Default)]
pub struct Turn(Arc<TurnInner>);

#[derive(Default)]
struct TurnInner {
    ended: AtomicBool,
    inbox: Inbox,
    findings: Mutex<Findings>,
    states: States,
}

impl Turn {
    /// The notes that wait for this turn's next step.
    pub fn inbox(&self) -> &Inbox {
        &self.0.inbox
    }

    /// The plugin's value of this type for this turn. It starts as the default, and is dropped when the turn ends.
    pub fn state<T: Default + Send + 'static>(&self) -> Arc<Mutex<T>> {
        self.0.states.get()
    }

    /// Takes note of the findings that hold now, and says what the model has to hear. If they are `all` that hold, any
    /// other has been mended.
    pub fn review(&self, holding: &[Finding], all: bool) -> Review {
        let review = self.findings().review(holding, all);
        if review.has_mended {
            // What is broken again is told again, in the same words.
            self.inbox().forget_delivered();
        }
        review
    }

    /// Records which of the findings that were just [reviewed](Self::review) are in a note, by their numbers.
    pub fn mark_told(&self, holding: &[Finding], is_told: impl Fn(usize) -> bool) {
        self.findings().mark_told(holding, is_told);
    }

    pub(crate) fn findings(&self) -> MutexGuard<'_, Findings> {
        self.0.findings.lock()
    }

    /// Whether work for it has become pointless.
    pub fn has_ended(&self) -> bool {
        self.0.ended.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
struct States(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl States {
    fn get<T: Default + Send + 'static>(&self) -> Arc<Mutex<T>> {
        let state = self.0.lock().entry(TypeId::of::<T>()).or_insert_with(|| Arc::<Mutex<T>>::default()).clone();
        state.downcast().expect("states are stored under their own type")
    }

    fn clear(&self) {
        // Dropped outside the lock, since a state's `Drop` may ask for another state.
        let states = std::mem::take(&mut *self.0.lock());
        drop(states);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Note;

    #[test]
    fn notes_and_turn_state_end_with_their_turn() {
        let agent = Agent::detached("/work");
        let first = agent.turn();
        *first.state::<u32>().lock() = 7;
        *agent.state::<u32>().lock() = 8;
        agent.end_turn();
        first.inbox().post(Note::new("late", "late"));
        assert!(first.has_ended() && !agent.turn().has_ended());
        assert!(agent.turn().inbox().take().is_empty());
        assert_eq!((*agent.turn().state::<u32>().lock(), *agent.state::<u32>().lock()), (0, 8));
    }

    #[test]
    fn a_late_hook_keeps_the_turn_of_its_call() {
        let agent = Agent::detached("/work");
        let of_call = agent.clone().pinned_to_turn();
        agent.end_turn();
        *of_call.turn().state::<u32>().lock() = 7;
        assert!(of_call.turn().has_ended());
        assert_eq!(*agent.turn().state::<u32>().lock(), 0);
    }
}

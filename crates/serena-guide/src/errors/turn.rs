//! Follows each turn's change, has it checked before the next request, and says what is new or still open.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::disk::{Followed, Follower};
use dsh_core::{Agent, Finding, Ledger, Note, blocking, paths};
use tokio::time::{Instant, timeout_at};

use super::check::Stage;
use super::note::{self, Draft, Gap};
use super::novelty::Error;
use super::round::{Outcome, Round};
use crate::lsp::code_of;
use crate::place::Place;
use crate::pool::Workspace;
use crate::tree::{Code, INSTALLED};

/// How long a turn's end waits for the check, with `finalCheck`.
pub(crate) const FINAL_WAIT_MS: u64 = 30_000;
/// However short `errorWaitMs` is, a step has to learn whether the files have changed.
const LOOK_WAIT: Duration = Duration::from_millis(200);

pub(crate) struct Reporter {
    pub follower: Arc<Follower<Code>>,
    ledger: Ledger,
}

/// A turn's work in each of its projects.
#[derive(Default)]
struct Cases(BTreeMap<PathBuf, Arc<tokio::sync::Mutex<Case>>>);

struct Case {
    workspace: Arc<Workspace>,
    followed: Followed<Code>,
    /// With the version of the tree that it is about.
    round: Option<(u64, Round)>,
    /// The turn's count of edits when a request last waited.
    awaited_edits: u64,
    suspects: BTreeSet<PathBuf>,
}

/// What the agent knows not to be checked.
#[derive(Default)]
struct KnownGaps(HashSet<Gap>);

impl Reporter {
    pub fn new(ledger: Ledger) -> Self {
        Self { follower: Follower::new(ledger.clone()).into(), ledger }
    }

    /// From now on, what the agent's turn changes in this workspace is checked.
    pub fn follow(&self, agent: &Agent, workspace: Arc<Workspace>) -> Result<()> {
        let cases = agent.turn().state::<Cases>();
        let cases = &mut cases.lock().0;
        if workspace.is_worth_following()
            && !cases.contains_key(&workspace.root)
            && let Some(followed) = self.follower.follow(agent, &workspace.root, &*INSTALLED)?
        {
            let case = Case { workspace, followed, round: None, awaited_edits: 0, suspects: BTreeSet::new() };
            cases.insert(case.workspace.root.clone(), Arc::new(case.into()));
        }
        Ok(())
    }

    /// Posts what is found within `wait`. A later step of the turn posts the rest.
    pub async fn tell(&self, agent: &Agent, wait: Duration) {
        let (Outcome { errors, gaps, covers_suspects, .. }, place) = self.look(agent, wait, false).await;
        let findings = findings(&errors, &place);
        let review = agent.turn().review(&findings, covers_suspects);
        let gaps = unknown_among(gaps, agent);
        let mut draft = Draft::new(&errors, &review.is_untold, &place);
        agent.turn().mark_told(&findings, |number| review.is_untold[number]);
        if draft.count > 0 {
            self.ledger.record(format_args!("told agent {} of {} new errors", agent.id(), draft.count));
            self.ledger.tell(crate::health::told_errors(draft.count));
        }
        draft.lines.extend(review.reminder);
        draft.lines.extend(note::not_checked(&gaps, &place));
        if let Some(note) = draft.into_note() {
            agent.turn().inbox().post(note);
        }
    }

    /// Before the turn ends: the errors that are still open, told or not, unless another plugin has told their places.
    /// Silence would read as "all is well", so it also says what could not be checked.
    pub async fn check_finally(&self, agent: &Agent) -> Option<Note> {
        let (outcome, place) = self.look(agent, Duration::from_millis(FINAL_WAIT_MS), true).await;
        let findings = findings(&outcome.errors, &place);
        let review = agent.turn().review(&findings, outcome.covers_suspects);
        let gaps = [unknown_among(outcome.gaps, agent), outcome.pending].concat();
        let mut draft = Draft::new(&outcome.errors, &review.is_ours, &place);
        draft.lines.extend(note::not_checked(&gaps, &place));
        let note = draft.into_final_note()?;
        agent.turn().mark_told(&findings, |number| review.is_ours[number]);
        self.ledger.record(format_args!("final check: one more step for agent {}", agent.id()));
        Some(note)
    }

    /// A summary of the conversation may have lost what the agent was told.
    pub fn forget_told(agent: &Agent) {
        agent.state::<KnownGaps>().lock().0.clear();
    }

    /// All projects share one wait.
    async fn look(&self, agent: &Agent, wait: Duration, is_final: bool) -> (Outcome, Place) {
        let deadline = Instant::now() + wait;
        let cases = agent.turn().state::<Cases>().lock().0.clone();
        let mut all = Outcome { covers_suspects: true, ..Outcome::default() };
        for case in cases.into_values() {
            let outcome = case.lock().await.look(wait, deadline, is_final, &self.ledger).await;
            all.covers_suspects &= outcome.covers_suspects;
            all.errors.extend(outcome.errors);
            all.gaps.extend(outcome.gaps);
            all.pending.extend(outcome.pending);
        }
        let cwd = agent.resolve(".");
        let cwd = blocking(move || paths::real(&cwd)).await;
        (all, Place { root: cwd.clone(), cwd })
    }
}

impl Case {
    /// What is known of the files as they are now. Only a step that has changed something waits for it.
    async fn look(&mut self, wait: Duration, deadline: Instant, is_final: bool, ledger: &Ledger) -> Outcome {
        let Followed { tree, journal } = &self.followed;
        let read_by = deadline.min(tree.deadline(wait).into()).max(tree.deadline(LOOK_WAIT).into());
        let Ok(Ok(version)) = timeout_at(read_by, tree.then(|tree| tree.version)).await else {
            let unread = Gap::Other("this turn's change, since reading the project did not end in time".into());
            return Outcome { pending: Vec::from_iter((journal.edits() > 0).then_some(unread)), ..Outcome::default() };
        };
        let mut waits = is_final || journal.edits() != self.awaited_edits;
        self.awaited_edits = journal.edits();
        self.round.take_if(|(checked, _)| *checked != version);
        if let Some((_, round)) = &self.round
            && timeout_at(deadline, round.may_be_outdated()).await == Ok(true)
        {
            self.round = None;
            waits = true;
        }
        let begin = || (version, Round::begin(&self.workspace, journal, &self.suspects, ledger));
        let (_, round) = self.round.get_or_insert_with(begin);
        if waits {
            _ = timeout_at(deadline, round.reach(if is_final { Stage::Finished } else { Stage::LikelyUsers })).await;
        }
        let outcome = round.outcome();
        self.suspects.extend(outcome.errors.iter().map(|error| error.file.clone()));
        outcome
    }
}

/// The agent knows them from now on.
fn unknown_among(mut gaps: Vec<Gap>, agent: &Agent) -> Vec<Gap> {
    let known = agent.state::<KnownGaps>();
    gaps.retain(|gap| known.lock().0.insert(gap.clone()));
    gaps
}

fn findings(errors: &[Error], place: &Place) -> Vec<Finding> {
    // A message can change with the names of types, while the mistake stays the same.
    let problem = |error: &Error| format!("{} {}", code_of(&error.diagnostic), error.subject);
    let finding = |error: &Error| Finding::new(&error.file, &error.line_text, problem(error), &note::at(error, place));
    errors.iter().map(finding).collect()
}

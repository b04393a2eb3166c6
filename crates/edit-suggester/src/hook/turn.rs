//! With `infer`: follows what each turn changes on disk, and tells the model between steps what that has left behind.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::{Agent, Note, ToolCall, blocking, paths};
use parking_lot::Mutex;

use super::noise::TurnState;
use super::note::{self, Finding};
use super::{EditSuggester, calls};
use crate::config::{MAX_INFER_WAIT_MS, Settings};
use crate::disk::{Journal, Judgement, Repository};
use crate::files;
use crate::infer::facts::{self, Fact, FactId};
use crate::proposal::{Abstention, Proposal};

/// One turn follows changes in at most this many repositories.
const MAX_FOLLOWED: usize = 4;
const MAX_GENERATIONS: usize = 16;

/// The repositories that a turn works in.
#[derive(Default)]
struct Followed {
    journals: Vec<(Arc<Repository>, Arc<Journal>)>,
    /// The agent's folder, when its repository was last looked for.
    cwd: Option<PathBuf>,
}

/// The facts that the model has had in this turn.
#[derive(Default)]
pub struct Told {
    facts: HashSet<(PathBuf, FactId)>,
    /// Files that a pack has named since the last change. Their facts wait for the next one, so none is named twice.
    waiting: HashSet<PathBuf>,
}

/// Each subagent's parent, by id.
#[derive(Default)]
pub struct Parents(Mutex<HashMap<String, String>>);

impl Parents {
    pub fn forget(&self, agent: &Agent) {
        self.0.lock().remove(agent.id());
    }

    fn meet(&self, agent: &Agent) {
        self.0.lock().extend(agent.parent_id().map(|parent| (agent.id().to_owned(), parent)));
    }

    /// The agent, and those that it works for.
    fn line_of(&self, agent: &Agent) -> Vec<String> {
        self.meet(agent);
        let parents = self.0.lock();
        let line = std::iter::successors(Some(agent.id().to_owned()), |id| parents.get(id).cloned());
        line.take(MAX_GENERATIONS).collect()
    }
}

impl EditSuggester {
    /// Before a request: judges all that the turn has changed so far, and posts what the model has not been told.
    pub(super) async fn judge_turn(&self, agent: &Agent, settings: &Arc<Settings>) -> Result<()> {
        self.parents.meet(agent);
        self.follow_cwd(agent, settings).await?;
        let wait = Duration::from_millis(settings.infer_wait_ms);
        for (root, judgement) in judgements(agent, settings, wait).await {
            self.tell(agent, &root, judgement, settings).await;
        }
        Ok(())
    }

    /// Before the turn ends: the facts that are still open, told or not.
    pub(super) async fn check_finally(&self, agent: &Agent, settings: &Arc<Settings>) -> Option<Note> {
        let mut finding = Finding::new(note::FINAL_HEADING, settings);
        for (root, judgement) in judgements(agent, settings, Duration::from_millis(MAX_INFER_WAIT_MS)).await {
            let open = holding(&root, &judgement, |_| true).await;
            let shown = finding.add_facts(&root, agent.cwd().as_deref(), facts::rows(open));
            self.mark_told(agent, &root, &shown);
        }
        finding.into_note().inspect(|_| self.log("final check: one more step"))
    }

    /// Before a call that names its files: they are this agent's, and their repository is worth following.
    pub(super) async fn expect_edit(&self, call: &ToolCall, settings: &Settings) -> Result<()> {
        let owned = call.clone();
        let places = blocking(move || {
            let cwd = paths::real(&owned.agent.resolve("."));
            let place = |file: PathBuf| {
                let file = paths::real(&file);
                let root = files::evidence_root(file.parent()?, &cwd)?.to_owned();
                Some((root, file))
            };
            calls::named_files(&owned).into_iter().take(calls::MAX_FILES).filter_map(place).collect::<Vec<_>>()
        });
        let line = self.parents.line_of(&call.agent);
        for (root, file) in places.await {
            let Some((repository, journal)) = self.follow(&call.agent, &root, settings)? else { continue };
            let Some(path) = files::relative(&root, &file) else { continue };
            repository.claim(&path, &line);
            if !journal.has_baseline() {
                blocking(move || journal.snapshot(path.clone(), files::read(&root, &path).map(|(_, bytes)| bytes)))
                    .await;
            }
        }
        Ok(())
    }

    async fn follow_cwd(&self, agent: &Agent, settings: &Settings) -> Result<()> {
        let followed = agent.turn().state::<Followed>();
        let Some(cwd) = agent.cwd().filter(|cwd| followed.lock().cwd.as_ref() != Some(cwd)) else { return Ok(()) };
        followed.lock().cwd = Some(cwd.clone());
        let root = blocking(move || {
            let cwd = paths::real(&cwd);
            files::evidence_root(&cwd, &cwd).map(Path::to_owned)
        });
        root.await.map(|root| self.follow(agent, &root, settings)).transpose().map(drop)
    }

    fn follow(
        &self,
        agent: &Agent,
        root: &Path,
        settings: &Settings,
    ) -> Result<Option<(Arc<Repository>, Arc<Journal>)>> {
        let followed = agent.turn().state::<Followed>();
        let journals = &mut followed.lock().journals;
        let is_it = |(repository, _): &(Arc<Repository>, Arc<Journal>)| repository.root() == root;
        if !journals.iter().any(is_it) && journals.len() < MAX_FOLLOWED {
            let repository = self.repositories.open(root, settings, &self.context.ledger)?;
            let journal = repository.begin(agent.id());
            journals.push((repository, journal));
        }
        Ok(journals.iter().find(|followed| is_it(followed)).cloned())
    }

    async fn tell(&self, agent: &Agent, root: &Path, mut judgement: Judgement, settings: &Settings) {
        let state = agent.turn().state::<TurnState>();
        let told = agent.turn().state::<Told>();
        let news = judgement.news.take();
        if let Some(news) = &news {
            let edited: Vec<_> = news.edited.iter().cloned().collect();
            state.lock().count_step_with_changes();
            state.lock().touch(root, edited.clone());
            self.follow_through(root, &edited, &state, settings).await;
            told.lock().waiting = state.lock().named_in_this_step();
        }
        let is_untold = |fact: &Fact| {
            let told = told.lock();
            !told.facts.contains(&(root.join(&fact.path), fact.id())) && !told.waiting.contains(&root.join(&fact.path))
        };
        let untold = holding(root, &judgement, is_untold).await;

        let cwd = agent.cwd();
        let mut finding = Finding::new(note::HEADING, settings);
        let shown = finding.add_facts(root, cwd.as_deref(), facts::rows(untold));
        self.mark_told(agent, root, &shown);
        // Where there are facts, the lack of a guess is no silence.
        if let Some(news) = news.filter(|news| news.guess.abstention.is_none() || judgement.facts.is_empty()) {
            let mut guess: Proposal = news.guess;
            guess.drop_companions(Abstention::AlreadyNamed, |path| state.lock().was_named(root, path));
            let show = |decision: &_| finding.add_guesses(root, cwd.as_deref(), decision);
            self.decide(root, guess, &state, settings, show).await;
        }
        if let Some(note) = finding.into_note() {
            agent.turn().inbox().post(note);
        }
    }

    fn mark_told(&self, agent: &Agent, root: &Path, facts: &[Fact]) {
        let Some(first) = facts.first() else { return };
        let ids = facts.iter().map(|fact| (root.join(&fact.path), fact.id()));
        agent.turn().state::<Told>().lock().facts.extend(ids);
        let paths: HashSet<_> = facts.iter().map(|fact| fact.path.as_str()).collect();
        agent.turn().state::<TurnState>().lock().name_by_evidence(root, paths.iter().copied());
        self.log(format_args!("suggest {} 1.00 {} companions {}", first.kind, paths.len(), first.cause));
    }
}

/// The latest judgement of each repository that the turn works in. All share one wait.
async fn judgements(agent: &Agent, settings: &Arc<Settings>, wait: Duration) -> Vec<(PathBuf, Judgement)> {
    let mut journals = agent.turn().state::<Followed>().lock().journals.clone();
    // A repository within another folder knows its files best, so it speaks first.
    journals.sort_by_key(|(repository, _)| std::cmp::Reverse(repository.root().components().count()));
    let pending: Vec<_> =
        journals.iter().map(|(repository, journal)| repository.judge(journal, settings.clone(), wait)).collect();
    for judging in pending {
        judging.await;
    }
    journals.iter().map(|(repository, journal)| (repository.root().to_owned(), journal.take_judgement())).collect()
}

/// The wanted facts that are true on disk now.
async fn holding(root: &Path, judgement: &Judgement, is_wanted: impl Fn(&Fact) -> bool) -> Vec<Fact> {
    let facts = judgement.facts.clone();
    let wanted: Vec<_> = (0..facts.len()).filter(|&number| is_wanted(&facts[number].fact)).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let root = root.to_owned();
    blocking(move || {
        let checked = wanted.into_iter().map(|number| &facts[number]).filter(|checked| checked.still_holds(&root));
        checked.map(|checked| checked.fact.clone()).collect()
    })
    .await
}

//! With `infer`: tells the model between steps what the turn's changes have left behind.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dsh_core::disk::Follower;
use dsh_core::{Agent, Finding, Note, ToolCall, blocking, paths};

use super::EditSuggester;
use super::noise::TurnState;
use super::note::{self, Draft};
use crate::config::{MAX_INFER_WAIT_MS, Settings};
use crate::files;
use crate::infer::Index;
use crate::infer::facts::{self, Fact};
use crate::judge::{CheckedFact, News, Wait};
use crate::proposal::Abstention;

/// The agent's folder, when its repository was last looked for.
#[derive(Default)]
struct LastCwd(Option<PathBuf>);

/// The facts that are true on disk now, in all of the turn's repositories.
#[derive(Default)]
struct Holding {
    /// Each repository, with what it has found beyond facts.
    repositories: Vec<(PathBuf, Option<News>)>,
    /// One for each line of a fact.
    findings: Vec<Finding>,
    /// For each finding: the repository's root, and the fact with that line alone.
    facts: Vec<(PathBuf, Fact)>,
    /// Every judgement was in time, so a fact that is missing has been mended.
    is_all: bool,
}

impl EditSuggester {
    /// Before a request: judges all that the turn has changed so far, and posts what the model has not been told.
    pub(super) async fn judge_turn(&self, agent: &Agent, settings: &Arc<Settings>) -> Result<()> {
        self.judge.follower.before_step(agent);
        self.follow_cwd(agent, settings).await?;
        let mut holding =
            self.holding(agent, settings, Wait::Step(Duration::from_millis(settings.infer_wait_ms))).await;
        let review = agent.turn().review(&holding.findings, holding.is_all);
        let mut reminder = review.reminder;
        let state = agent.turn().state::<TurnState>();
        let cwd = agent.cwd();
        for (root, news) in std::mem::take(&mut holding.repositories) {
            if let Some(news) = &news {
                let edited: Vec<_> = news.edited.iter().cloned().collect();
                state.lock().count_step_with_changes();
                state.lock().touch(&root, edited.clone());
                self.follow_through(&root, &edited, &state, settings).await;
            }
            let mut draft = Draft::new(note::HEADING, settings);
            let is_due = |number: usize| {
                review.is_untold[number] && !state.lock().was_just_named_by_pack(&root, &holding.facts[number].1.path)
            };
            self.add_facts(agent, &mut draft, &root, &holding, is_due);
            // Where there are facts, the lack of a guess is no silence.
            let has_facts = holding.facts.iter().any(|(its_root, _)| *its_root == root);
            if let Some(News { mut guess, .. }) = news.filter(|news| news.guess.abstention.is_none() || !has_facts) {
                guess.drop_companions(Abstention::AlreadyNamed, |path| state.lock().was_named(&root, path));
                let show = |decision: &_| draft.add_guesses(&root, cwd.as_deref(), decision);
                self.decide(&root, guess, &state, settings, show).await;
            }
            if let Some(reminder) = reminder.take() {
                draft.add_reminder(&reminder);
            }
            if let Some(note) = draft.into_note() {
                agent.turn().inbox().post(note);
            }
        }
        Ok(())
    }

    /// Before the turn ends: the facts that are still open, told or not, unless another plugin has told them.
    pub(super) async fn check_finally(&self, agent: &Agent, settings: &Arc<Settings>) -> Option<Note> {
        let holding = self.holding(agent, settings, Wait::Final(Duration::from_millis(MAX_INFER_WAIT_MS))).await;
        let review = agent.turn().review(&holding.findings, holding.is_all);
        let mut draft = Draft::new(note::FINAL_HEADING, settings);
        for (root, _) in &holding.repositories {
            self.add_facts(agent, &mut draft, root, &holding, |number| review.is_ours[number]);
        }
        draft.into_note().inspect(|_| self.log("final check: one more step"))
    }

    /// A call that names a file outside the turn's repositories makes that file's worth following.
    pub(super) async fn follow_call(&self, call: &ToolCall, settings: &Settings) -> Result<()> {
        // These only look, and a repository is read whole when it is first followed.
        if ["read", "grep", "glob"].contains(&call.name.as_str()) {
            return Ok(());
        }
        let named = Follower::<Index>::named_files(call);
        if named.is_empty() {
            return Ok(());
        }
        let cwd = call.agent.resolve(".");
        let roots = blocking(move || {
            let cwd = paths::real(&cwd);
            let root_of = |file: &PathBuf| Some(files::evidence_root(paths::real(file).parent()?, &cwd)?.to_owned());
            named.iter().filter_map(root_of).collect::<Vec<_>>()
        });
        roots.await.iter().try_for_each(|root| self.judge.follow(&call.agent, root, settings))
    }

    async fn follow_cwd(&self, agent: &Agent, settings: &Settings) -> Result<()> {
        let last = agent.turn().state::<LastCwd>();
        let Some(cwd) = agent.cwd().filter(|cwd| last.lock().0.as_ref() != Some(cwd)) else { return Ok(()) };
        last.lock().0 = Some(cwd.clone());
        let root = blocking(move || {
            let cwd = paths::real(&cwd);
            files::evidence_root(&cwd, &cwd).map(Path::to_owned)
        });
        root.await.map_or(Ok(()), |root| self.judge.follow(agent, &root, settings))
    }

    /// All repositories share one wait.
    async fn holding(&self, agent: &Agent, settings: &Arc<Settings>, wait: Wait) -> Holding {
        let cases = self.judge.cases(agent);
        let pending: Vec<_> = cases.iter().map(|case| case.judge(settings.clone(), wait)).collect();
        let mut holding = Holding { is_all: true, ..Holding::default() };
        let mut judged = Vec::new();
        for (case, judging) in cases.iter().zip(pending) {
            let judgement = judging.await;
            holding.is_all &= judgement.is_current;
            holding.repositories.push((case.root().to_owned(), judgement.news));
            judged.push((case.root().to_owned(), judgement.facts));
        }
        if judged.iter().all(|(_, facts)| facts.is_empty()) {
            return holding;
        }
        let cwd = agent.resolve(".");
        blocking(move || {
            let cwd = paths::real(&cwd);
            let mut places = HashSet::new();
            for (root, facts) in &judged {
                facts.iter().for_each(|checked| holding.add(root, checked, &cwd, &mut places));
            }
            holding
        })
        .await
    }

    /// Adds the facts of one repository whose findings are due, as far as they fit.
    fn add_facts(
        &self,
        agent: &Agent,
        draft: &mut Draft,
        root: &Path,
        holding: &Holding,
        is_due: impl Fn(usize) -> bool,
    ) {
        let due: Vec<_> =
            (0..holding.facts.len()).filter(|&number| holding.facts[number].0 == root && is_due(number)).collect();
        let of_one_line: Vec<_> = due.iter().map(|&number| &holding.facts[number].1).collect();
        let joined = of_one_line
            .chunk_by(|one, next| one.is_alike(next))
            .map(|alike| Fact { lines: alike.iter().map(|fact| fact.lines[0]).collect(), ..alike[0].clone() });
        let shown = draft.add_facts(root, agent.cwd().as_deref(), facts::rows(joined));
        let Some(first) = shown.first() else { return };
        let is_shown = |number: usize| shown.iter().any(|fact| fact.is_alike(&holding.facts[number].1));
        agent.turn().mark_told(&holding.findings, |number| due.binary_search(&number).is_ok() && is_shown(number));
        let paths: HashSet<_> = shown.iter().map(|fact| fact.path.clone()).collect();
        self.context.ledger.tell(super::health::noted(paths.len(), &first.cause));
        self.log(format_args!("suggest {} 1.00 {} companions {}", first.kind, paths.len(), first.cause));
        agent.turn().state::<TurnState>().lock().tell_facts(root, paths.into_iter().collect());
    }
}

impl Holding {
    /// `places` has what other repositories have found, since a submodule's files are its parent's too. Blocks.
    fn add(&mut self, root: &Path, checked: &CheckedFact, cwd: &Path, places: &mut HashSet<(PathBuf, usize, String)>) {
        if !checked.still_holds(root) {
            self.is_all = false;
            return;
        }
        let fact = &checked.fact;
        let file = root.join(&fact.path);
        let path = files::relative(cwd, &file).unwrap_or_else(|| dsh_core::paths::with_slashes(&file));
        let problem = format!("{} {}", fact.kind, fact.subject);
        for (&line, text) in fact.lines.iter().zip(&checked.texts) {
            if places.insert((file.clone(), line, problem.clone())) {
                self.findings.push(Finding::new(&file, text, &problem, &format!("{path}:{line}")));
                let Fact { kind, is_certain, .. } = *fact;
                let [path, subject, says, cause] =
                    [&fact.path, &fact.subject, &fact.says, &fact.cause].map(String::clone);
                self.facts
                    .push((root.to_owned(), Fact { kind, path, lines: vec![line], subject, says, cause, is_certain }));
            }
        }
    }
}

//! The plugin in the host: asks the packs at each edit, has the turn judged between steps, and decides what becomes a note.

mod calls;
mod health;
mod learning;
mod noise;
mod note;
mod told;
mod turn;

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use dsh_core::cli::Report;
use dsh_core::{
    Agent, Context, Health, Hooks, Note, Plugin, Step, Surface, ToolCall, ToolOutcome, Words, blocking, paths, words,
};
use parking_lot::Mutex;

use crate::advisor::{Advice, Advisor};
use crate::config::{MAX_INFER_WAIT_MS, Settings};
use crate::judge::Judge;
use crate::proposal::{Abstention, Proposal};
use crate::score::{self, Rates};
use crate::{MODULE, doctor, files, pack};
use calls::{Snapshot, Snapshots};
use learning::{Decision, Learning, Store, Suggestion, Verdict};
use noise::TurnState;

pub struct EditSuggester {
    context: Context<Settings>,
    advisor: Arc<Advisor>,
    judge: Judge,
    learning: Learning,
    reported_mistakes: Mutex<HashSet<Words>>,
}

impl Plugin for EditSuggester {
    const ID: &'static str = "edit-suggester";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        Self {
            advisor: Advisor::new(&context.home).into(),
            judge: Judge::new(context.ledger.clone()),
            learning: Learning::new(context.clone()),
            reported_mistakes: Mutex::default(),
            context,
        }
    }

    fn configure(&self) {
        let settings = self.context.config();
        if !settings.enabled || !settings.infer {
            self.judge.close_all();
        }
        if !settings.enabled {
            self.context.host.register(Surface::off());
            return self.log("disabled (enabled=false)");
        }
        let hooks = Hooks {
            step: Some(if settings.infer { settings.infer_wait_ms } else { 0 }),
            turn_stopping: (settings.infer && settings.final_check).then_some(MAX_INFER_WAIT_MS),
            before_tool: settings.tools.iter().filter(|tool| calls::is_mcp(tool)).cloned().collect(),
            running_calls: settings.infer,
            after_tool: settings.tools.clone(),
            tool_values: vec![format!("*{}", calls::REPLACE_IN_FILES)],
            ..Hooks::default()
        };
        self.context.host.register(Surface { hooks, ..Surface::default() });
        let families = pack::builtin_count();
        self.log(format_args!(
            "activated (bundle {}, families {families}, threshold {})",
            Self::VERSION,
            settings.threshold
        ));
    }

    async fn before_step(&self, agent: &Agent, step: &Step) -> Result<()> {
        let state = agent.turn().state::<TurnState>();
        if step.typed.is_some() {
            state.lock().hear_person();
        }
        if let Some(cwd) = agent.cwd().filter(|_| step.first) {
            let advisor = self.advisor.clone();
            // Not awaited: the pack is compiled while the model thinks.
            tokio::spawn(blocking(move || advisor.prepare(&paths::real(&cwd))));
        }
        let settings = self.context.config();
        if settings.enabled && settings.infer {
            self.judge_turn(agent, &settings).await?;
        }
        state.lock().deliver();
        Ok(())
    }

    async fn before_tool(&self, call: &ToolCall) -> Result<dsh_core::Verdict> {
        let owned = call.clone();
        let snapshot = blocking(move || Snapshot::take(&owned)).await;
        call.agent.turn().state::<Snapshots>().lock().insert(call, snapshot);
        Ok(dsh_core::Verdict::Allow)
    }

    async fn call_begins(&self, call: &ToolCall) {
        if let Err(error) = self.follow_call(call, &self.context.config()).await {
            self.context.ledger.fault(format_args!("{MODULE}: cannot follow a call: {error:#}"));
        }
        self.judge.follower.call_begins(call).await;
    }

    fn call_ended(&self, agent: &Agent, call_id: &str) {
        self.judge.follower.call_ended(agent, call_id);
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        let settings = self.context.config();
        let snapshot = call.agent.turn().state::<Snapshots>().lock().remove(call);
        if outcome.failed || !settings.enabled {
            return Ok(None);
        }
        let Some(advice) = self.ask_packs(call, outcome, snapshot, &settings).await else { return Ok(None) };
        let state = call.agent.turn().state::<TurnState>();
        state.lock().count_call();
        if settings.infer && advice.edited.is_empty() {
            // There is no pack here. The step's judgement will have its own line in the ledger.
            return Ok(None);
        }
        let root = advice.root.clone();
        self.follow_through(&root, &advice.edited, &state, &settings).await;
        let proposal = {
            let mut state = state.lock();
            let edited = advice.edited.clone();
            let mut proposal = advice.conclude(&state.touched(&root).collect::<Vec<_>>());
            state.touch(&root, edited);
            proposal.drop_companions(Abstention::AlreadyNamed, |path| state.was_named_by_evidence(&root, path));
            proposal
        };
        let mut note = None;
        let show = |decision: &Decision| {
            let (written, shown) = note::of_pack(decision, settings.max_note_chars);
            note = Some(written);
            Some(shown)
        };
        self.decide(&root, proposal, &state, &settings, show).await;
        Ok(note)
    }

    async fn turn_stopping(&self, agent: &Agent) -> Result<Option<Note>> {
        Ok(self.check_finally(agent, &self.context.config()).await)
    }

    fn compacted(&self, agent: &Agent) {
        agent.turn().state::<TurnState>().lock().forget_notes();
    }

    fn turn_ended(&self, agent: &Agent) {
        self.judge.follower.turn_ended(agent);
    }

    fn agent_closed(&self, agent: &Agent) {
        self.judge.follower.agent_closed(agent);
    }

    async fn health(&self) -> Health {
        let fault = self.advisor.fault();
        if fault.is_some() {
            let advisor = self.advisor.clone();
            tokio::spawn(blocking(move || advisor.check_again()));
        }
        health::health(&self.context.config(), fault.as_ref())
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        doctor::doctor(context, report);
    }
}

impl EditSuggester {
    /// `None` if the call has edited nothing.
    async fn ask_packs(
        &self,
        call: &ToolCall,
        outcome: &ToolOutcome,
        snapshot: Option<Snapshot>,
        settings: &Arc<Settings>,
    ) -> Option<Advice> {
        let ask = {
            let advisor = self.advisor.clone();
            let call = call.clone();
            let outcome = outcome.clone();
            let settings = settings.clone();
            move || {
                let began = snapshot.as_ref().map(|snapshot| snapshot.taken);
                let edited: Vec<_> =
                    calls::edited_files(&call, &outcome, snapshot).iter().map(|file| paths::real(file)).collect();
                if edited.is_empty() {
                    return None;
                }
                let mut answers = advisor.ask(&edited[..edited.len().min(calls::MAX_FILES)], &settings);
                let cwd = paths::real(&call.agent.resolve("."));
                let advice = Advice::new(std::mem::take(&mut answers.proposals), &edited, &cwd);
                // A rename also edits files that its call does not name.
                let named =
                    advice.proposals.iter().flat_map(|proposal| &proposal.companions).map(|row| row.path.clone());
                let also_edited =
                    named.filter(|path| began.is_some() && files::modified(&advice.root.join(path)) >= began);
                let also_edited: Vec<_> = also_edited.collect();
                call.agent.turn().state::<TurnState>().lock().touch(&advice.root, also_edited);
                Some((advice, answers))
            }
        };
        let (advice, answers) = blocking(ask).await?;
        answers.faults.iter().for_each(|fault| self.report(&Words::of_error(fault)));
        self.report_once(&answers.mistakes);
        Some(advice)
    }

    async fn follow_through(&self, root: &Path, edited: &[String], state: &Mutex<TurnState>, settings: &Settings) {
        if !settings.learn || edited.is_empty() {
            return;
        }
        for suggestion in state.lock().followed(root, edited) {
            self.learning.forgive(&suggestion);
        }
        let Some((decision, verdict)) = state.lock().settle(root, edited, settings.learn_window) else { return };
        match &verdict {
            Verdict::Accepted(path) => self.log(format_args!("accepted {} {path}", decision.family)),
            Verdict::Rejected => self.log(format_args!("rejected {} {} companions", decision.family, decision.shown)),
        }
        if let Verdict::Accepted(path) = &verdict {
            self.context.ledger.tell(words!("The model went on to edit `{path}`.", "模型随后修改了 `{path}`。"));
        }
        self.learning.learn(&decision, &verdict).await;
    }

    /// The noise control, for packs and guesses alike. If the proposal passes, `show` puts it in a note and says how
    /// many of its files that names, or `None` if the note has no room for it.
    async fn decide(
        &self,
        root: &Path,
        mut proposal: Proposal,
        state: &Mutex<TurnState>,
        settings: &Settings,
        show: impl FnOnce(&Decision) -> Option<usize>,
    ) {
        if settings.learn && proposal.abstention.is_none() {
            self.withhold_ignored(root, &mut proposal, &mut state.lock());
        }
        let family = proposal.family.clone();
        let confidence = proposal.confidence;
        if let Some(abstention) = proposal.abstention {
            self.log(format_args!("abstained {abstention} {family} {confidence:.2}"));
            if !matches!(abstention, Abstention::LowConfidence | Abstention::AlreadyTouched) {
                return;
            }
        }

        let (rates, store) =
            if settings.learn { self.learning.rates(root, &proposal).await } else { (Rates::neutral(), Store::Memory) };
        let ranked = score::rank(std::mem::take(&mut proposal.companions), &rates, settings);
        let mut decision = Decision::new(root, &proposal, ranked, settings);
        if proposal.abstention.is_some() {
            return self.record(&decision, store, settings).await;
        }
        let verdict = state.lock().check(&decision, settings);
        decision.shown = match verdict.and_then(|()| show(&decision).ok_or("cap")) {
            Ok(shown) => shown,
            Err(rule) => return self.log(format_args!("suppressed {rule} {family}")),
        };
        self.record(&decision, store, settings).await;
        // Not before the last wait: a hook that runs out of time there delivers nothing.
        state.lock().admit(&decision, proposal.inferred, settings);
        self.context.ledger.tell(health::noted(decision.shown, &proposal.edited));
        let count = decision.companions.len();
        self.log(format_args!("suggest {family} {confidence:.2} {count} companions {}", proposal.edited));
    }

    fn withhold_ignored(&self, root: &Path, proposal: &mut Proposal, state: &mut TurnState) {
        let family = proposal.family.clone();
        proposal.drop_companions(Abstention::Ignored, |path| {
            let suggestion = Suggestion { root: root.to_owned(), family: family.clone(), path: path.to_owned() };
            let is_silenced = self.learning.is_silenced(&suggestion);
            state.watch(suggestion);
            is_silenced
        });
    }

    async fn record(&self, decision: &Decision, store: Store, settings: &Settings) {
        if !settings.learn {
            return;
        }
        let store = self.learning.remember(decision, "pending", store).await;
        let Decision { family, confidence, companions, weights, .. } = decision;
        let top = companions.first().map_or("none none".into(), |top| format!("{} {}", top.path, top.values));
        let count = companions.len();
        self.log(format_args!(
            "decided {family} {confidence:.2} {count} companions {top} weights {weights} store={store}"
        ));
    }

    fn report_once(&self, mistakes: &BTreeSet<Words>) {
        for mistake in mistakes {
            let is_new = self.reported_mistakes.lock().insert(mistake.clone());
            if is_new {
                self.report(mistake);
            }
        }
    }

    fn report(&self, pack_fault: &Words) {
        self.context.ledger.explained_fault(format_args!("{MODULE}: {pack_fault}"), health::of_pack(pack_fault));
    }

    fn log(&self, message: impl Display) {
        self.context.ledger.record(format_args!("{MODULE}: {message}"));
    }
}

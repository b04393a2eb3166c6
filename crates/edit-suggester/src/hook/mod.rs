//! The plugin in the host: judges each edit, and decides whether its proposal becomes a note.

mod calls;
mod learning;
mod noise;
mod note;

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use dsh_core::cli::Report;
use dsh_core::{Agent, Context, Hooks, Note, Plugin, Step, Surface, ToolCall, ToolOutcome};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::advisor::{Advice, Advisor};
use crate::config::Settings;
use crate::proposal::{Abstention, Proposal};
use crate::score::{self, Rates};
use crate::{MODULE, commands, files, pack};
use calls::{Snapshot, Snapshots};
use learning::{Decision, Learning, Store, Suggestion, Verdict};
use noise::TurnState;

pub struct EditSuggester {
    context: Context<Settings>,
    advisor: Arc<Advisor>,
    learning: Learning,
    reported_mistakes: Mutex<HashSet<String>>,
}

impl Plugin for EditSuggester {
    const ID: &'static str = "edit-suggester";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        let advisor = Advisor::new(&context.home, context.ledger.clone()).into();
        Self { advisor, learning: Learning::new(context.clone()), reported_mistakes: Mutex::default(), context }
    }

    fn configure(&self) {
        let settings = self.context.config();
        if !settings.enabled {
            self.context.host.register(Surface::off());
            return self.log("disabled (enabled=false)");
        }
        let hooks = Hooks {
            step: Some(0),
            before_tool: settings.tools.iter().filter(|tool| settings.infer || calls::is_mcp(tool)).cloned().collect(),
            after_tool: settings.tools.clone(),
            tool_values: vec![format!("*{}", calls::REPLACE_IN_FILES)],
            partial: true,
            ..Hooks::default()
        };
        self.context.host.register(Surface { hooks, ..Surface::default() });
        let (version, families, threshold) = (Self::VERSION, pack::builtin_count(), settings.threshold);
        self.log(format_args!("activated (bundle {version}, families {families}, threshold {threshold})"));
    }

    async fn before_step(&self, agent: &Agent, step: &Step) -> Result<()> {
        if step.typed.is_some() {
            *agent.turn().state::<TurnState>().lock() = TurnState::default();
        }
        let settings = self.context.config();
        if let (Some(cwd), true) = (agent.cwd(), settings.infer || step.first) {
            let advisor = self.advisor.clone();
            // Not awaited: the model's thinking time is when packs are compiled and evidence is gathered.
            spawn_blocking(move || advisor.prepare(&cwd, &settings));
        }
        Ok(())
    }

    async fn before_tool(&self, call: &ToolCall) -> Result<dsh_core::Verdict> {
        let owned = call.clone();
        let snapshot = spawn_blocking(move || Snapshot::take(&owned)).await?;
        call.agent.turn().state::<Snapshots>().lock().insert(call, snapshot);
        Ok(dsh_core::Verdict::Allow)
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        let (settings, turn) = (self.context.config(), call.agent.turn());
        let snapshot = turn.state::<Snapshots>().lock().remove(call);
        if outcome.failed || !settings.enabled {
            return Ok(None);
        }
        let deadline = Instant::now() + Duration::from_millis(settings.infer_wait_ms);
        let advise = {
            let (advisor, call, outcome, settings) =
                (self.advisor.clone(), call.clone(), outcome.clone(), settings.clone());
            move || {
                let began = snapshot.as_ref().map(|snapshot| snapshot.taken).filter(|_| calls::is_mcp(&call.name));
                let edits = calls::edits(&call, &outcome, snapshot);
                let cwd = call.agent.resolve(".");
                (!edits.is_empty()).then(|| (advisor.advise(&edits, &cwd, &settings, Some(deadline)), began))
            }
        };
        let Some((advice, began)) = spawn_blocking(advise).await? else { return Ok(None) };
        let state = turn.state::<TurnState>();
        state.lock().count_call();
        advice.faults.iter().for_each(|fault| self.context.ledger.fault(format_args!("{MODULE}: {fault:#}")));
        self.report_once(&advice.mistakes);
        if let Some(began) = began {
            // A rename also edits files that its call does not name.
            let companions = advice.proposals.iter().flat_map(|proposal| &proposal.companions);
            let mut named: Vec<_> = companions.map(|companion| companion.path.clone()).collect();
            let root = advice.root.clone();
            let touched = spawn_blocking(move || {
                named.retain(|path| files::modified(&root.join(path)) >= Some(began));
                named
            });
            let touched = touched.await?;
            state.lock().touch(&advice.root, touched);
        }
        self.follow_through(&advice, &state, &settings).await;
        Ok(self.decide(advice, &state, &settings).await)
    }

    fn compacted(&self, agent: &Agent) {
        agent.turn().state::<TurnState>().lock().forget_notes();
    }

    async fn doctor(context: &Context<Settings>, report: &mut Report) {
        commands::doctor(context, report);
    }
}

impl EditSuggester {
    async fn follow_through(
        &self,
        Advice { root, edited, .. }: &Advice,
        state: &Mutex<TurnState>,
        settings: &Settings,
    ) {
        if !settings.learn || edited.is_empty() {
            return;
        }
        for suggestion in state.lock().followed(root, edited) {
            self.learning.forgive(&suggestion);
        }
        let Some((decision, verdict)) = state.lock().settle(root, edited, settings.learn_window) else { return };
        match &verdict {
            Verdict::Accepted(path) => self.log(format_args!("accepted {} {path}", decision.family)),
            Verdict::Rejected => {
                self.log(format_args!("rejected {} {} companions", decision.family, decision.companions.len()))
            }
        }
        self.learning.learn(&decision, &verdict).await;
    }

    async fn decide(&self, advice: Advice, state: &Mutex<TurnState>, settings: &Settings) -> Option<Note> {
        let root = advice.root.clone();
        let mut proposal = {
            let mut state = state.lock();
            let edited = advice.edited.clone();
            let mut proposal = advice.conclude(&state.touched(&root).collect::<Vec<_>>());
            state.touch(&root, edited);
            if settings.learn && proposal.abstention.is_none() {
                self.withhold_ignored(&root, &mut proposal, &mut state);
            }
            proposal
        };
        let (family, confidence) = (proposal.family.clone(), proposal.confidence);
        if let Some(abstention) = proposal.abstention {
            self.log(format_args!("abstained {abstention} {family} {confidence:.2}"));
            if !matches!(abstention, Abstention::LowConfidence | Abstention::AlreadyTouched) {
                return None;
            }
        }

        let (rates, store) = if settings.learn {
            self.learning.rates(&root, &proposal).await
        } else {
            (Rates::neutral(), Store::Memory)
        };
        let ranked = score::rank(std::mem::take(&mut proposal.companions), &rates, settings);
        let decision = Decision::new(&root, &proposal, ranked, settings);
        if proposal.abstention.is_some() {
            self.record(&decision, store, settings).await;
            return None;
        }
        if let Err(rule) = state.lock().admit(&decision, settings) {
            self.log(format_args!("suppressed {rule} {family}"));
            return None;
        }
        self.record(&decision, store, settings).await;
        self.log(format_args!(
            "suggest {family} {confidence:.2} {} companions {}",
            decision.companions.len(),
            proposal.edited
        ));
        Some(note::note(&decision, settings.max_note_chars))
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

    fn report_once(&self, mistakes: &BTreeSet<String>) {
        for mistake in mistakes {
            let is_new = self.reported_mistakes.lock().insert(mistake.clone());
            if is_new {
                self.context.ledger.fault(format_args!("{MODULE}: {mistake}"));
            }
        }
    }

    fn log(&self, message: impl Display) {
        self.context.ledger.record(format_args!("{MODULE}: {message}"));
    }
}

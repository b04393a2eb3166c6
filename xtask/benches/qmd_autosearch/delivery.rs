//! Whether the note arrives in time, and what other calls pay for it.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Host, Qmd, Reply, Rig, Turn};

use super::{GREPPED_WORDS, ID, Question, longest_words, spread};

const STEP: Duration = Duration::from_secs(1);
const OTHER_CALLS: usize = 300;
/// Times both tool waterfalls from outside, so that the search's own process is not counted.
const TIME_HOOKS: &str = "
    let spent = 0
    const timed = async (...given) => {
        const started = performance.now()
        const decision = await given.at(-1)()
        spent += performance.now() - started
        return decision
    }
    const stops = ['tools/pre-execute', 'tools/post-execute'].map(event => ctx.on(event, timed, { prepend: true }))
    const samples = []
    for (let round = 0; round < input.rounds; round++) {
        spent = 0
        const result = await driver.call(input)
        if (result.isError) throw new Error(result.text)
        samples.push(spent)
    }
    stops.forEach(stop => stop())
    return samples";

/// Leaves QMD stopped.
pub fn measure(rig: &Rig, qmd: &mut Qmd, questions: &[Question]) -> Result<()> {
    // Without settings the plugin has no hooks.
    let host = rig.boot()?;
    let bare_hooks = hook_times(rig, &host)?;
    let bare_steps = step_times(rig, &host)?;
    host.stop()?;

    rig.configure(ID, json!({"qmdUrl": qmd.url(), "collections": ["kb"]}))?;
    let host = rig.boot()?;
    let hooks = hook_times(rig, &host)?;
    let mut extra_calls = 0;
    let mut steps = Vec::new();
    for words in GREPPED_WORDS {
        for question in questions {
            let replies = [search(&question.query, words).after(STEP), Reply::text("Done").after(STEP)];
            let turn = host.turn(&host.agent(&rig.workspace())?, &question.query, replies)?;
            extra_calls += turn.requests.len() - 2;
            steps.push(between_requests(&turn, STEP));
        }
    }
    // A missing note proves nothing, since the plugin may have had nothing to say.
    let ledger = rig.ledger(ID);
    let late = ledger.matches("no hits in time").count() + ledger.matches("silent: QMD").count();
    qmd.stop()?;
    let steps_while_down = step_times(rig, &host)?;
    host.stop()?;

    let row = |what: &str, ours: String, baseline: String| println!("| {what} | {ours} | {baseline} |");
    println!("| Delivery | With the plugin | Plugin off |\n|---|---|---|");
    row("Hits in time for the very next request", format!("{} of {}", steps.len() - late, steps.len()), String::new());
    row("Extra model calls", extra_calls.to_string(), String::new());
    row("Hooks of a call that does not trigger", spread(hooks), spread(bare_hooks));
    row("From a search to the next request", spread(steps), spread(bare_steps.clone()));
    row("The same with QMD down", spread(steps_while_down), spread(bare_steps));
    Ok(())
}

fn search(question: &str, words: usize) -> Reply {
    match words {
        0 => Reply::call("glob", json!({"pattern": "**/*.md", "path": "kb"})),
        _ => Reply::call("grep", json!({"pattern": longest_words(question, words).join("|"), "path": "kb"})),
    }
}

/// For a grep of the whole workspace that matches outside the collection: the most work for a call that does not trigger.
fn hook_times(rig: &Rig, host: &Host) -> Result<Vec<f64>> {
    let agent = host.agent(&rig.workspace())?;
    let input = json!({"rounds": OTHER_CALLS, "agent": agent, "tool": "grep", "arguments": {"pattern": "fn main"}});
    Ok(serde_json::from_value(host.eval(TIME_HOOKS, input)?)?)
}

fn step_times(rig: &Rig, host: &Host) -> Result<Vec<f64>> {
    let prompt = "where is the runway mentioned?";
    let replies = [search(prompt, 1), Reply::text("Done")];
    let time =
        |_| Ok(between_requests(&host.turn(&host.agent(&rig.workspace())?, prompt, replies.clone())?, Duration::ZERO));
    (0..20).map(time).collect()
}

/// Milliseconds from the model's first reply to its next request.
fn between_requests(turn: &Turn, thinking: Duration) -> f64 {
    (turn.requests[1].at - turn.requests[0].at - thinking).as_secs_f64() * 1000.0
}

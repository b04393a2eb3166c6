//! The time that an `edit` call, and the step after it, spend in the real host's hooks, with the plugin and without.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Reply, Rig};

use crate::repository::{self, BUSY_SHARE, function, source_path, test_path};

const ID: &str = "edit-suggester";
const TURNS: usize = 40;
const EDITS_A_TURN: usize = 3;
const PACK: &str = r"
extends: builtin
families:
  edit/Module:
    signals: [{ pattern: '^src/(.+)/([^/]+)\.py$', weight: 3 }]
    targets: [{ path: tests/$1/test_$2.py, reason: its tests }, { path: 'docs/*.md', reason: the manual }]
";
/// Our listeners are the outermost, so the plugin's are inside them, and the tool's own work is not. The host's own
/// work in a step varies by more than the plugin takes, so there the plugin's listener is timed by itself too.
const START_TIMING: &str = "
    globalThis.timings = { edit: [], step: [], own: [] }
    const timed = record => async (...given) => {
        const started = performance.now()
        try { return await given.at(-1)() } finally { record(given[0], performance.now() - started) }
    }
    let before = 0
    const listen = (name, record) => ctx.on(name, timed(record), { prepend: true })
    listen('tools/pre-execute', (_, ms) => { before = ms })
    listen('tools/post-execute', (call, ms) => { if (call.name === 'edit') timings.edit.push(before + ms) })
    listen('agent/pre-step', (_, ms) => timings.step.push(ms))
    const hook = ctx.events._hooks['agent/pre-step'].find(hook => hook.ctx.fiber.name === 'edit-suggester')
    const listener = hook?.callback
    if (hook) hook.callback = async (step, next) => {
        let others = 0
        const inner = () => timed((_, ms) => { others = ms })(next)
        return timed((_, ms) => timings.own.push(ms - others))(() => listener(step, inner))
    }";
const TAKE_TIMINGS: &str =
    "return { edit: timings.edit.splice(0), step: timings.step.splice(0), own: timings.own.splice(0) }";

#[derive(Deserialize)]
struct Timings {
    edit: Vec<f64>,
    step: Vec<f64>,
    own: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    NoPlugin,
    Pack,
    Infer,
}

pub fn measure() -> Result<()> {
    println!("\nThe median and the 95th percentile, in milliseconds.\n");
    print!("| Files | Set-up | An edit | A whole step | The plugin's part after an edit | … after a read ");
    println!("| Notes in time | First reading | Engine |\n|--:|---|--:|--:|--:|--:|--:|--:|--:|");
    for size in [10_000, 100_000] {
        for (label, mode) in [("Host alone", Mode::NoPlugin), ("Pack alone", Mode::Pack), ("`infer`", Mode::Infer)] {
            println!("| {size} | {label} | {} |", run(&repository::with_size(size)?, size, mode)?);
        }
    }
    Ok(())
}

fn run(root: &Path, size: usize, mode: Mode) -> Result<String> {
    let rig = Rig::new(if mode == Mode::NoPlugin { &[] } else { &[ID] })?;
    if mode != Mode::NoPlugin {
        // With no cooldown, every edit takes the longest way: to a note and its record.
        rig.configure(ID, json!({"infer": mode == Mode::Infer, "cooldownCalls": 0}))?;
    }
    if mode == Mode::Pack {
        rig.write(root.join(".dsh/pack.yml"), PACK)?;
    }
    let host = rig.boot()?;
    let agent = host.agent(root)?;
    let started = Instant::now();
    let mut first_reading = "-".to_owned();
    host.turn(&agent, "Begin", [Reply::text("Yes.")])?;
    if mode == Mode::Infer {
        [" commits of ", " files of "].iter().try_for_each(|line| rig.wait_for_ledger(ID, line))?;
        first_reading = format!("{:.1} s", started.elapsed().as_secs_f64());
    }

    host.eval(START_TIMING, Value::Null)?;
    let edits = TURNS * EDITS_A_TURN;
    let mut of_edits = Vec::new();
    let mut of_steps = Vec::new();
    let mut after_edits = Vec::new();
    let mut of_other_steps = Vec::new();
    let mut in_time = 0;
    for first in (0..edits).step_by(EDITS_A_TURN) {
        let module = |number: usize| number * (size / 2 / BUSY_SHARE) / edits * BUSY_SHARE;
        let numbers = first..first + EDITS_A_TURN;
        let read = |number| Reply::call("read", json!({"file_path": source_path(module(number))}));
        let steps =
            numbers.clone().flat_map(|number| [read(number), Reply::call("edit", edit(module(number), number))]);
        // A session of its own keeps the host's requests small.
        let turn = host.turn(&host.agent(root)?, "Keep working", steps.chain([Reply::text("Done.")]))?;
        let timings: Timings = serde_json::from_value(host.eval(TAKE_TIMINGS, Value::Null)?)?;
        ensure!(
            timings.edit.len() == EDITS_A_TURN && timings.step.len() == turn.requests.len(),
            "{:?}",
            turn.results()
        );
        ensure!(
            mode == Mode::NoPlugin || timings.own.len() == timings.step.len(),
            "the plugin's listener is not timed"
        );
        of_edits.extend(timings.edit);
        of_steps.extend(timings.step);
        // The requests are: the first, and then one after each read and one after each edit.
        of_other_steps.extend(timings.own.iter().skip(1).step_by(2));
        after_edits.extend(timings.own.iter().skip(2).step_by(2));
        for (number, request) in numbers.zip(turn.requests.iter().skip(2).step_by(2)) {
            in_time += usize::from(request.newly_said_by("user").concat().contains(&test_path(module(number))));
        }
    }
    let memory = rig.engine(ID).map_or("-".into(), |engine| format!("{} MiB", engine.memory_bytes >> 20));
    host.stop()?;
    let times = [of_edits, of_steps, after_edits, of_other_steps].map(percentiles).join(" | ");
    Ok(format!("{times} | {in_time} of {edits} | {first_reading} | {memory}"))
}

fn percentiles(mut times: Vec<f64>) -> String {
    if times.is_empty() {
        return "-".into();
    }
    times.sort_by(f64::total_cmp);
    format!("{:.2}, {:.2}", times[times.len() / 2], times[times.len() * 95 / 100])
}

/// Renames the first function, which the tests call, and rewrites up to nine more.
fn edit(module: usize, number: usize) -> Value {
    let old: String = (0..=number % 10).map(|number| function(module, number)).collect();
    let new = old.replace("step_", "stage_").replace("RATE_", "PRICE_");
    json!({"file_path": source_path(module), "old_string": old, "new_string": new})
}

//! The time that an `edit` call spends in the real host's hooks, with the plugin and without.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::harness::{Reply, Rig};

use crate::repository::{self, BUSY_SHARE, function, source_path, test_path};

const ID: &str = "edit-suggester";
const TURNS: usize = 100;
const EDITS_A_TURN: usize = 3;
const PACK: &str = r"
extends: builtin
families:
  edit/Module:
    signals: [{ pattern: '^src/(.+)/([^/]+)\.py$', weight: 3 }]
    targets: [{ path: tests/$1/test_$2.py, reason: its tests }, { path: 'docs/*.md', reason: the manual }]
";
/// Our listeners are the outermost, so the plugin's are inside them, and the tool's own work is not.
const TIMED_EDIT: &str = "
    await driver.call({ agent: input.agent, tool: 'read', arguments: { file_path: input.arguments.file_path } })
    let ms = 0
    const timed = async (...given) => {
        const started = performance.now()
        try { return await given.at(-1)() } finally { ms += performance.now() - started }
    }
    const listeners = ['tools/pre-execute', 'tools/post-execute'].map(name => ctx.on(name, timed, { prepend: true }))
    const result = await driver.call(input)
    for (const remove of listeners) remove()
    return { ...result, ms }";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    NoPlugin,
    Pack,
    Infer,
}

pub fn measure() -> Result<()> {
    println!("\n| Files and commits | Set-up | Median | 95th percentile | Right notes | First reading | Engine |");
    println!("|--:|---|--:|--:|--:|--:|--:|");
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
    let begin_turn = || host.turn(&agent, "Keep working", [Reply::text("Yes.")]);
    let (started, mut first_reading) = (Instant::now(), "-".to_owned());
    begin_turn()?;
    if mode == Mode::Infer {
        [" commits of ", " files of "].iter().try_for_each(|line| rig.wait_for_ledger(ID, line))?;
        first_reading = format!("{:.1} s", started.elapsed().as_secs_f64());
    }

    let (mut times, mut right, edits) = (Vec::new(), 0, TURNS * EDITS_A_TURN);
    for number in 0..edits {
        if number % EDITS_A_TURN == 0 {
            begin_turn()?;
        }
        let module = number * (size / 2 / BUSY_SHARE) / edits * BUSY_SHARE;
        let answer =
            host.eval(TIMED_EDIT, json!({"agent": agent, "tool": "edit", "arguments": edit(module, number)}))?;
        ensure!(answer["isError"] == false, "{answer}");
        times.push(answer["ms"].as_f64().context("the call was timed")?);
        right += usize::from(answer["notes"].to_string().contains(&test_path(module)));
    }
    let memory = rig.engine(ID).map_or("-".into(), |engine| format!("{} MiB", engine.memory_bytes >> 20));
    host.stop()?;
    times.sort_by(f64::total_cmp);
    let (median, slow) = (times[edits / 2], times[edits * 95 / 100]);
    Ok(format!("{median:.2} ms | {slow:.2} ms | {right} of {edits} | {first_reading} | {memory}"))
}

/// Renames the first function, which the tests call, and rewrites up to nine more.
fn edit(module: usize, number: usize) -> Value {
    let old: String = (0..=number % 10).map(|number| function(module, number)).collect();
    let new = old.replace("step_", "stage_").replace("RATE_", "PRICE_");
    json!({"file_path": source_path(module), "old_string": old, "new_string": new})
}

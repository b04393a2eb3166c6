//! All four plugins under long use: what their hooks add to a call, whether memory grows, and what a fault costs.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::demo::{PLUGINS, Stage};
use xtask::harness::{Host, Reply, Rig, Signal, wait_until};

const AGENTS: usize = 20;
const ROUNDS: usize = 10;
const CALLS_A_ROUND: usize = 1000;
const GROUPS: [(&str, &[&str]); 3] = [
    ("Reads and searches", &["read", "grep", "glob"]),
    ("Writes", &["write"]),
    ("All", &["read", "grep", "glob", "write"]),
];

/// Runs calls through the host's tool pipeline, and returns the time that each spent inside the two waterfalls.
/// Our listeners are the outermost, so every plugin's are inside them, and the tool's own work is not.
const ROUND: &str = "
    let inHooks = 0
    const timed = async (...given) => {
        const started = performance.now()
        try { return await given.at(-1)() } finally { inHooks += performance.now() - started }
    }
    const listeners = ['tools/pre-execute', 'tools/post-execute'].map(name => ctx.on(name, timed, { prepend: true }))
    const times = []
    for (const call of input) {
        inHooks = 0
        const { isError, text } = await driver.call(call)
        if (isError) throw new Error(text)
        times.push([call.tool, inHooks])
    }
    for (const remove of listeners) remove()
    process.getBuiltinModule('v8').setFlagsFromString('--expose-gc')
    process.getBuiltinModule('vm').runInNewContext('gc')()
    return { times, heap: process.memoryUsage().heapUsed }";

struct Round {
    /// Each call's tool and milliseconds.
    times: Vec<(String, f64)>,
    heap_mib: f64,
    engines_mib: f64,
}

fn main() -> Result<()> {
    let bare = soak(&[])?;
    let ours = soak(&PLUGINS)?;
    println!("\n{AGENTS} agents, {} tool calls\n", ROUNDS * CALLS_A_ROUND);
    println!("| Time in hooks, a call | | Host alone | With four plugins | Added |\n|---|---|---|---|---|");
    for (calls, tools) in GROUPS {
        for (name, share) in [("Median", 0.5), ("99th percentile", 0.99)] {
            let without = percentile(&bare, tools, share);
            let with = percentile(&ours, tools, share);
            println!("| {calls} | {name} | {without:.2} ms | {with:.2} ms | {:.2} ms |", with - without);
        }
    }
    println!(
        "\n| After calls | Host's heap, alone | Host's heap, with four plugins | Four engines |\n|---|---|---|---|"
    );
    for round in [0, 1, ROUNDS / 2 - 1, ROUNDS - 1] {
        let calls = (round + 1) * CALLS_A_ROUND;
        let alone = bare[round].heap_mib;
        let with = &ours[round];
        println!("| {calls} | {alone:.1} MiB | {:.1} MiB | {:.1} MiB |", with.heap_mib, with.engines_mib);
    }
    faults()
}

fn soak(plugins: &[&str]) -> Result<Vec<Round>> {
    let rig = Rig::new(plugins)?;
    let stage = Stage::set(&rig, plugins)?;
    if plugins.contains(&"serena-guide") {
        // The guard judges every call as ever, but a denial would leave the two runs with different work.
        let mut settings = stage.settings("serena-guide");
        settings["guardThreshold"] = json!(1_000_000);
        rig.configure("serena-guide", settings)?;
    }
    let host = rig.boot()?;
    let agents = (0..AGENTS).map(|_| host.agent(&rig.workspace())).collect::<Result<Vec<_>>>()?;
    let round = |round: usize| {
        // Each round is a new turn, as far as the plugins' state goes.
        agents.iter().try_for_each(|agent| host.turn(agent, "Keep working", [Reply::text("Yes.")]).map(drop))?;
        let calls = (round * CALLS_A_ROUND..).take(CALLS_A_ROUND).map(|n| call(&agents[n % AGENTS], n));
        let mut measured = host.eval(ROUND, calls.collect())?;
        let engines = plugins.iter().filter_map(|plugin| rig.engine(plugin));
        Ok(Round {
            times: serde_json::from_value(measured["times"].take())?,
            heap_mib: measured["heap"].as_f64().context("the heap has a size")? / f64::from(1 << 20),
            engines_mib: engines.map(|engine| engine.memory_bytes as f64).sum::<f64>() / f64::from(1 << 20),
        })
    };
    let rounds = (0..ROUNDS).map(round).collect();
    host.stop()?;
    rounds
}

/// Each agent reads, searches and writes in turn. Every search is a new one, so nothing is answered from memory.
fn call(agent: &str, n: usize) -> Value {
    let (tool, arguments) = match n / AGENTS % 5 {
        0 => ("read", json!({"file_path": "shop/retry.py"})),
        1 => ("grep", json!({"pattern": format!("attempt{n}"), "path": "shop"})),
        2 => ("write", json!({"file_path": format!("shop/part{}.py", n % AGENTS), "content": format!("N = {n}\n")})),
        3 => ("glob", json!({"pattern": format!("**/*{n}.py"), "path": "tests"})),
        _ => ("read", json!({"file_path": "notes/releases.md"})),
    };
    json!({"agent": agent, "tool": tool, "arguments": arguments})
}

fn percentile(rounds: &[Round], tools: &[&str], share: f64) -> f64 {
    let calls = rounds.iter().flat_map(|round| &round.times).filter(|(tool, _)| tools.contains(&tool.as_str()));
    let mut times: Vec<f64> = calls.map(|&(_, ms)| ms).collect();
    times.sort_by(f64::total_cmp);
    times[(times.len() as f64 * share) as usize]
}

fn faults() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let mut turns = 0;
    let mut timed_turn = |host: &Host| -> Result<f64> {
        turns += 1;
        let write = ("write", json!({"file_path": format!("shop/part{turns}.py"), "content": ""}));
        let calls =
            [("grep", json!({"pattern": "a", "path": "tests"})), write, ("super_search", json!({"query": "a"}))];
        let started = Instant::now();
        host.turn(&agent, "Work", [Reply::calls(calls), Reply::text("Done.")])?;
        Ok(started.elapsed().as_secs_f64())
    };
    timed_turn(&host)?;
    println!(
        "\n| Engine | A turn | With the engine frozen | A turn after its restart | Killed: back after |\n|---|---|---|---|---|"
    );
    for plugin in PLUGINS {
        let usual = timed_turn(&host)?;
        rig.engine(plugin).context("the engine runs")?.signal(Signal::Stop)?;
        let frozen = timed_turn(&host)?;
        // Long enough for serena-guide to start its Serena again, which is a stated wait.
        timed_turn(&host)?;
        thread::sleep(Duration::from_secs(1));
        timed_turn(&host)?;
        let next = timed_turn(&host)?;
        let engine = rig.engine(plugin).context("the engine is back")?;
        let killed = Instant::now();
        engine.signal(Signal::Kill)?;
        wait_until("it is back", || rig.engine(plugin).is_some_and(|new| new.pid != engine.pid))?;
        let back = killed.elapsed().as_secs_f64();
        println!("| {plugin} | {usual:.2} s | {frozen:.2} s | {next:.2} s | {back:.2} s |");
        thread::sleep(Duration::from_secs(1));
        timed_turn(&host)?;
    }
    host.stop()
}

//! super-search beside the original's method (decode every log, then scan), on the same histories in the same run.
//!
//! `SESSIONS=500,5000` chooses other sizes.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Host, Rig, Signal, engine, wait_until};
use xtask::workspace::{Run, files_below, shared_dir};
use xtask::{history, tools};

const ID: &str = "super-search";
/// The scan knows neither phrases nor pairs, so it is given the same words and finds other totals for those.
const QUERIES: [(&str, &str); 9] = [
    ("Rare", "needle77x"),
    ("Common", "the"),
    ("Two terms", "session tool"),
    ("One letter", "e"),
    ("Two letters", "in"),
    ("Phrase", "\"of the\""),
    ("Chinese character", "的"),
    ("Chinese word", "会话"),
    ("Chinese run", "工具调用"),
];
/// The scan finds nothing for these, in about the time that it takes for any query.
const NEAR_QUERIES: [(&str, &str); 4] = [
    ("Question", "how does the session log recover after a failed write?"),
    ("Chinese question", "工具调用失败以后会话是怎么恢复的？"),
    ("Typo", "persistance"),
    ("Typo among words", "sesion compaction summary"),
];
/// Longer than the engine trusts its last look at the logs.
const PAUSE_MS: u64 = 1500;
const RUNS: usize = 3;
/// A host is busy for a while after it has started, with or without plugins.
const SETTLING: Duration = Duration::from_secs(10);

/// Makes a call `input.times` times, with `input.pause` ms before each, while a timer ticks every `input.tick` ms.
/// The processor time that the host's thread uses between two ticks is how long it was held.
const WATCHED: &str = "
    const search = argument => ctx.get('superSearch').search(argument)
    const call = {
        idle: async () => {},
        build: async () => { while (!(await search({ query: 'needle1x' })).index.complete); },
        service: async () => (await search(input.argument)).total,
        route: async () => (await driver.get(input.argument))[0],
        tool: async () => (await driver.call(input.argument)).isError,
    }[input.call]
    const used = () => { const { user, system } = process.threadCpuUsage(); return (user + system) / 1000 }
    let [held, last, outcome] = [0, used()]
    const timer = setInterval(() => { const now = used(); held = Math.max(held, now - last); last = now }, input.tick)
    const pause = ms => new Promise(resolve => setTimeout(resolve, ms))
    const times = []
    while (times.length < input.times) {
        await pause(input.pause)
        const started = performance.now()
        outcome = await call()
        times.push(performance.now() - started)
    }
    await pause(3)
    clearInterval(timer)
    return { times, held, outcome: outcome ?? null }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Baseline {
    messages: usize,
    load_ms: f64,
    peak_mi_b: f64,
    results: Vec<Scan>,
}

#[derive(Deserialize)]
struct Scan {
    hits: u64,
    ms: f64,
}

#[derive(Deserialize)]
struct Watched {
    times: Vec<f64>,
    held: f64,
    outcome: Value,
}

fn main() -> Result<()> {
    let Some(shared) = shared_dir("the search benchmark") else { return Ok(()) };
    for sessions in env::var("SESSIONS").unwrap_or_else(|_| "2000,20000".to_owned()).split(',') {
        let history = history::home(sessions.parse()?)?;
        let logs = size_mib(&history.join("sessions"), |file| Ok(fs::read(file)?.len() as u64))?;
        let mut scan = Command::new(tools::node()?);
        scan.arg(shared.join("tools/scan_baseline.mjs")).arg(&history);
        scan.args(QUERIES.iter().chain(&NEAR_QUERIES).map(|(_, query)| query.trim_matches('"')));
        let baseline: Baseline = serde_json::from_str(&scan.read()?)?;

        println!("\n### {sessions} sessions: {} messages, {logs:.0} MiB of logs\n", baseline.messages);
        println!("| | Scan | super-search | Ratio | Target |\n|---|---|---|---|---|");
        let rig = Rig::with_profile("web", &[ID])?;
        history::link(&history, &rig.dsh_home())?;
        commands(&rig, &baseline)?;
        in_host(&rig, &baseline)?;
    }
    Ok(())
}

fn commands(rig: &Rig, baseline: &Baseline) -> Result<()> {
    let program = engine(ID)?;
    let cache = rig.dsh_home().join("cache");
    let timed = |arguments: &[&str]| -> Result<(f64, Value)> {
        let mut command = rig.command(&program)?;
        let started = Instant::now();
        let printed = command.args(arguments).arg("--json").read()?;
        Ok((started.elapsed().as_secs_f64() * 1000.0, serde_json::from_str(&printed)?))
    };
    let build = |_| {
        _ = fs::remove_dir_all(&cache);
        let (ms, built) = timed(&["index"])?;
        ensure!(built["messages"] == baseline.messages, "the scan has {} messages: {built}", baseline.messages);
        Ok(ms)
    };
    // A build that takes many seconds varies little.
    let builds = if baseline.load_ms > 30_000.0 { 1 } else { RUNS };
    row("First build", baseline.load_ms, median((0..builds).map(build).collect::<Result<_>>()?), "ms", 3);
    let restart = |query| (0..RUNS).map(|_| Ok(timed(&["search", query])?.0)).collect::<Result<_>>();
    let slowest = QUERIES.iter().map(|(_, query)| restart(query).map(median)).collect::<Result<Vec<_>>>()?;
    let slowest = slowest.into_iter().fold(0.0, f64::max);
    row("First result after a restart: whole command, slowest query", baseline.load_ms, slowest, "ms", 100);
    println!("| Index on disk | | {:.0} MiB | | |", size_mib(&cache, |file| Ok(file.metadata()?.len()))?);
    Ok(())
}

fn in_host(rig: &Rig, baseline: &Baseline) -> Result<()> {
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    thread::sleep(SETTLING);
    let idle = watch(&host, "idle", Value::Null, 1, 3000)?;
    // A new engine, with nothing to start from.
    let first = rig.engine(ID).context("the engine runs")?;
    fs::remove_dir_all(rig.dsh_home().join("cache"))?;
    first.signal(Signal::Kill)?;
    wait_until("the engine is back", || rig.engine(ID).is_some_and(|new| new.pid != first.pid))?;
    let build = watch(&host, "build", Value::Null, 1, 0)?;
    let mut held = [0.0; 3];
    for ((kind, query), scan) in QUERIES.iter().zip(&baseline.results) {
        let service = watch(&host, "service", json!({"query": query}), 5, 2)?;
        let total = service.outcome.as_u64().context("a result has a total")?;
        // Titles, folding and pairs only add hits.
        ensure!(total >= scan.hits || query.starts_with('"'), "{query}: {total} hits, but the scan has {}", scan.hits);
        row(&format!("{kind}: `{query}`, {total} hits"), scan.ms, time(&host, query, 41, 2)?, "ms", 20);

        let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let route = watch(
            &host,
            "route",
            json!({"url": format!("{}/api/super-search?q={encoded}", host.url()?), "headers": [["cookie", host.cookie()?]]}),
            5,
            2,
        )?;
        let call = json!({"agent": agent, "tool": "super_search", "arguments": {"query": query, "workspace": "all"}});
        let tool = watch(&host, "tool", call, 5, 2)?;
        ensure!(route.outcome == 200 && tool.outcome == false, "{query} failed as a route or as a tool");
        held = [service.held.max(held[0]), route.held.max(held[1]), tool.held.max(held[2])];
    }
    let largest = watch(&host, "service", json!({"query": QUERIES[6].1, "limit": 200}), 5, 2)?;
    for ((kind, query), scan) in NEAR_QUERIES.iter().zip(&baseline.results[QUERIES.len()..]) {
        let total = watch(&host, "service", json!({"query": query}), 1, 2)?.outcome;
        ensure!(total != 0, "{query} finds nothing");
        row(&format!("{kind}: `{query}`, {total} hits"), scan.ms, time(&host, query, 21, 2)?, "ms", 10);
    }
    for (_, query) in &QUERIES[..2] {
        let warm = time(&host, query, 21, 2)?;
        let cold = time(&host, query, 7, PAUSE_MS)?;
        let verdict = if cold <= 2.0 * warm { "" } else { ", missed" };
        println!(
            "| `{query}` after a pause | | {cold:.1} ms | {:.1} of a warm one | at most 2{verdict} |",
            cold / warm
        );
    }
    row("Peak memory of the engine: build and all queries", baseline.peak_mi_b, peak_mib(rig)?, "MiB", 3);

    println!("\n| Longest hold of the host's thread (target 5 ms) | |\n|---|---|");
    let names =
        ["Idle host", "First build", "Service", "Route, with its client", "Tool", "Service, 200 hits with their text"];
    for (name, ms) in names.iter().zip([idle.held, build.held].into_iter().chain(held).chain([largest.held])) {
        println!("| {name} | {ms:.1} ms |");
    }
    host.stop()
}

fn watch(host: &Host, call: &str, argument: Value, times: usize, pause_ms: u64) -> Result<Watched> {
    let input = json!({"call": call, "argument": argument, "times": times, "pause": pause_ms, "tick": 1});
    Ok(serde_json::from_value(host.eval(WATCHED, input)?)?)
}

/// The median for a query, without the quick timer, which would take a core from the engine.
fn time(host: &Host, query: &str, times: usize, pause_ms: u64) -> Result<f64> {
    let input =
        json!({"call": "service", "argument": {"query": query}, "times": times, "pause": pause_ms, "tick": 60_000});
    Ok(median(serde_json::from_value::<Watched>(host.eval(WATCHED, input)?)?.times))
}

fn row(name: &str, scan: f64, ours: f64, unit: &str, target: u32) {
    let ratio = scan / ours;
    let decimals = usize::from(ours < 100.0);
    let verdict = if ratio >= target.into() { "" } else { ", missed" };
    println!("| {name} | {scan:.0} {unit} | {ours:.decimals$} {unit} | {ratio:.1}× | {target}×{verdict} |");
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Reading the files to measure them also puts them in the page cache, for both sides.
fn size_mib(folder: &Path, size: impl Fn(&Path) -> Result<u64>) -> Result<f64> {
    Ok(files_below(folder)?.iter().map(|file| size(file)).sum::<Result<u64>>()? as f64 / f64::from(1 << 20))
}

/// The most that has been resident, mapped pages of the index included.
fn peak_mib(rig: &Rig) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", rig.engine(ID).context("the engine runs")?.pid))
        .context("peak memory is read from Linux's /proc")?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    Ok(kib.context("the status has a peak")?.parse::<f64>()? / 1024.0)
}

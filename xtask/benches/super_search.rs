//! super-search beside the original's method (decode every log, then scan), on the same histories in the same run.
//!
//! `SESSIONS=500,5000` chooses other sizes.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, Signal, engine, wait_until};
use xtask::workspace::{Run, entries, files_below, shared_dir};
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
const GROWTH_RUNS: usize = 7;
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

/// The ratios to the scan that depend on the size of the history.
#[derive(Clone, Copy)]
struct Targets {
    restart: u32,
    query: u32,
}

const MANY_MESSAGES: usize = 200_000;
const SMALL: Targets = Targets { restart: 250, query: 15 };
const LARGE: Targets = Targets { restart: 500, query: 50 };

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
        let targets = if baseline.messages < MANY_MESSAGES { SMALL } else { LARGE };
        commands(&rig, &baseline, targets)?;
        in_host(&rig, &baseline, targets)?;
    }
    Ok(())
}

fn commands(rig: &Rig, baseline: &Baseline, targets: Targets) -> Result<()> {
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
    row("First build", baseline.load_ms, median((0..builds).map(build).collect::<Result<_>>()?), "ms", 4);
    let restart = |query| (0..RUNS).map(|_| Ok(timed(&["search", query])?.0)).collect::<Result<_>>();
    let slowest = QUERIES.iter().map(|(_, query)| restart(query).map(median)).collect::<Result<Vec<_>>>()?;
    let slowest = slowest.into_iter().fold(0.0, f64::max);
    row("First result after a restart: whole command, slowest query", baseline.load_ms, slowest, "ms", targets.restart);
    println!("| Index on disk | | {:.0} MiB | | |", size_mib(&cache, |file| Ok(file.metadata()?.len()))?);
    Ok(())
}

fn in_host(rig: &Rig, baseline: &Baseline, targets: Targets) -> Result<()> {
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    thread::sleep(SETTLING);
    let idle = watch(&host, "idle", Value::Null, 1, 3000)?;
    // A new engine, with nothing to start from.
    let first = rig.engine(ID).context("the engine runs")?;
    fs::remove_dir_all(rig.dsh_home().join("cache"))?;
    first.signal(Signal::Kill)?;
    wait_until("the engine is back", || rig.engine(ID).is_some_and(|new| new.pid != first.pid))?;
    let pid = rig.engine(ID).context("the engine runs")?.pid;
    let is_done = AtomicBool::new(false);
    let [heap, mapped] = thread::scope(|scope| {
        let peaks = scope.spawn(|| sample_memory(pid, &is_done));
        let outcome = queries(rig, &host, &agent, baseline, targets, idle.held);
        is_done.store(true, Ordering::Relaxed);
        outcome.and(peaks.join().expect("sampling does not panic"))
    })?;
    println!(
        "\n| Peak memory of the engine: build and all queries | Scan | super-search | Ratio | Target |\n|---|---|---|---|---|"
    );
    row("In all", baseline.peak_mi_b, memory_mib(pid, "VmHWM")?, "MiB", 5);
    row("Its own pages", baseline.peak_mi_b, heap, "MiB", 5);
    println!("| Mapped pages of the program and the index | | {mapped:.0} MiB | | |");
    host.stop()
}

fn queries(rig: &Rig, host: &Host, agent: &str, baseline: &Baseline, targets: Targets, idle_held: f64) -> Result<()> {
    let build = watch(host, "build", Value::Null, 1, 0)?;
    let mut held = [0.0; 3];
    for ((kind, query), scan) in QUERIES.iter().zip(&baseline.results) {
        let service = watch(host, "service", json!({"query": query, "near": true}), 5, 2)?;
        let total = service.outcome.as_u64().context("a result has a total")?;
        // Titles, folding and pairs only add hits. The scan counts the copies in forks.
        ensure!(
            total * 11 >= scan.hits * 10 || query.starts_with('"'),
            "{query}: {total} hits, but the scan has {}",
            scan.hits
        );
        row(&format!("{kind}: `{query}`, {total} hits"), scan.ms, time(host, query, 41, 2)?, "ms", targets.query);

        let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let route = watch(
            host,
            "route",
            json!({"url": format!("{}/api/super-search?q={encoded}", host.url()?), "headers": [["cookie", host.cookie()?]]}),
            5,
            2,
        )?;
        let call = json!({"agent": agent, "tool": "super_search", "arguments": {"query": query, "workspace": "all"}});
        let tool = watch(host, "tool", call, 5, 2)?;
        ensure!(route.outcome == 200 && tool.outcome == false, "{query} failed as a route or as a tool");
        held = [service.held.max(held[0]), route.held.max(held[1]), tool.held.max(held[2])];
    }
    let largest = watch(host, "service", json!({"query": QUERIES[6].1, "limit": 200}), 5, 2)?;
    for ((kind, query), scan) in NEAR_QUERIES.iter().zip(&baseline.results[QUERIES.len()..]) {
        let total = watch(host, "service", json!({"query": query, "near": true}), 1, 2)?.outcome;
        ensure!(total != 0, "{query} finds nothing");
        row(&format!("{kind}: `{query}`, {total} hits"), scan.ms, time(host, query, 21, 2)?, "ms", targets.query);
    }
    while_growing(rig, host, agent)?;

    println!("\n| Longest hold of the host's thread (target 5 ms) | |\n|---|---|");
    let names =
        ["Idle host", "First build", "Service", "Route, with its client", "Tool", "Service, 200 hits with their text"];
    for (name, ms) in names.iter().zip([idle_held, build.held].into_iter().chain(held).chain([largest.held])) {
        println!("| {name} | {ms:.1} ms |");
    }
    Ok(())
}

/// Adds a message, given its number.
type Change<'a> = dyn Fn(usize) -> Result<()> + 'a;

/// A search a moment after one new message, beside one with nothing new. Both follow a pause, as a model's calls do.
fn while_growing(rig: &Rig, host: &Host, agent: &str) -> Result<()> {
    let workspaces = entries(&rig.dsh_home().join("sessions"))?;
    let mut logs =
        workspaces.iter().map(|workspace| workspace.join(history::LONG_SESSION).join("session.v4.jsonl.zstd"));
    let long = &logs.find(|log| log.exists()).context("one session is long")?;
    let size = long.metadata()?.len();
    let append = |number: usize| {
        let data = json!({"id": format!("new{number}"), "content": [{"type": "text", "text": "one more message"}]});
        let row =
            json!({"type": "user/message", "seq": 1_000_000 + number, "time": 1_800_000_000_000u64, "data": data});
        Ok(fs::File::options()
            .append(true)
            .open(long)?
            .write_all(&zstd::encode_all(format!("{row}\n").as_bytes(), 1)?)?)
    };
    let say = |number: usize| host.turn(agent, &format!("Message {number}"), [Reply::text("An answer")]).map(drop);
    let changes: [(&str, &Change); 2] = [("a log of 5,000 messages", &append), ("a live conversation", &say)];

    println!(
        "\n| A search after one new message in | Query | Nothing new | After it | Ratio | Target |\n|---|---|---|---|---|---|"
    );
    let mut numbers = 0..;
    for (_, query) in [QUERIES[0], NEAR_QUERIES[0]] {
        thread::sleep(SETTLING);
        let still = time(host, query, GROWTH_RUNS, PAUSE_MS)?;
        for (place, change) in changes {
            let after = |number| change(number).and_then(|()| time(host, query, 1, PAUSE_MS));
            let after = median(numbers.by_ref().take(GROWTH_RUNS).map(after).collect::<Result<_>>()?);
            let verdict = if after <= 2.0 * still { "" } else { ", missed" };
            println!(
                "| {place} | `{query}` | {still:.1} ms | {after:.1} ms | {:.1} | at most 2{verdict} |",
                after / still
            );
        }
    }
    // The history is kept for the next run.
    Ok(fs::File::options().write(true).open(long)?.set_len(size)?)
}

fn watch(host: &Host, call: &str, argument: Value, times: usize, pause_ms: u64) -> Result<Watched> {
    let input = json!({"call": call, "argument": argument, "times": times, "pause": pause_ms, "tick": 1});
    Ok(serde_json::from_value(host.eval(WATCHED, input)?)?)
}

/// The median for a query, without the quick timer, which would take a core from the engine.
fn time(host: &Host, query: &str, times: usize, pause_ms: u64) -> Result<f64> {
    let input = json!({"call": "service", "argument": {"query": query, "near": true}, "times": times, "pause": pause_ms, "tick": 60_000});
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

/// The most that the engine has had of its own pages, and of mapped ones. Linux keeps the peak of their sum alone.
fn sample_memory(pid: u32, is_done: &AtomicBool) -> Result<[f64; 2]> {
    let mut peaks = [0.0f64; 2];
    while !is_done.load(Ordering::Relaxed) {
        peaks = [peaks[0].max(memory_mib(pid, "RssAnon")?), peaks[1].max(memory_mib(pid, "RssFile")?)];
        thread::sleep(Duration::from_millis(25));
    }
    Ok(peaks)
}

fn memory_mib(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).context("memory is read from Linux's /proc")?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.trim().strip_suffix(" kB"));
    Ok(kib.context("the status has that field")?.parse::<f64>()? / 1024.0)
}

//! Eight agents in one workspace: serena-guide's shared Serena, beside one Serena for each agent.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, serena};
use xtask::tools::SERENA;

use crate::direct::Direct;
use crate::{PLUGIN, copy_project, median};

const AGENTS: usize = 8;
const CALLS: usize = 300;
/// A tool that fails at once, to time what the host spends on any tool's call.
const ADD_EMPTY_TOOL: &str = "ctx.tools.register({
    name: 'empty', description: 'Fails', parameters: {type: 'object', properties: {}},
    output: {schema: {type: 'string'}, render: () => []}, execute: async () => { throw new Error('refused') },
})";

pub fn run() -> Result<()> {
    let rig = Rig::new(&[PLUGIN])?;
    copy_project(&rig.workspace())?;
    let mut settings = serena::settings(rig.path(), SERENA)?;
    // The guard judges every read, and denies none.
    settings["guardThreshold"] = json!(1_000_000);
    rig.configure(PLUGIN, settings.clone())?;
    // Both sides start from a project that is set up, with Serena's cache filled. Each has its own.
    Direct::start(&rig, &settings)?.look_up()?;
    let host = rig.boot()?;
    first_requests(&rig, &host, true)?;
    host.stop()?;
    rig.wait_until_nothing_runs()?;

    let mut own = Vec::new();
    let mut own_waits = Vec::new();
    for _ in 0..AGENTS {
        let started = Instant::now();
        own.push(Direct::start(&rig, &settings)?);
        own_waits.push(started.elapsed().as_secs_f64() * 1e3);
        own.last_mut().context("one was just added")?.look_up()?;
    }
    let own_memory = memory(&rig, None);
    own.truncate(1);
    let listed = own[0].ask("tools/list", json!({}))?;
    let own_tools = listed["tools"].as_array().context("no tools")?.iter();
    let own_schemas: usize = own_tools.map(|tool| schema_bytes(tool, "inputSchema")).sum();
    let direct_call = own[0].quickest_calls()?;
    drop(own);
    rig.wait_until_nothing_runs()?;

    let host = rig.boot()?;
    let (agent, waits) = first_requests(&rig, &host, true)?;
    let shared_memory = memory(&rig, Some(host.pid()));
    let request = rig.model.requests().pop().context("no request")?;
    let serenas = request.definitions.iter().filter(|tool| tool.name.starts_with("mcp__"));
    let schemas: usize = serenas.map(|tool| schema_bytes(&json!(tool), "parameters")).sum();
    let call = timed_calls(&host, &agent, "mcp__serena__find_symbol", json!({}), "name_path_pattern")?;
    let read = |host: &Host, agent: &str| {
        timed_calls(host, agent, "read", json!({"file_path": "serena/constants.py", "limit": 5}), "import")
    };
    let guarded_read = read(&host, &agent)?;
    host.stop()?;

    rig.patch(PLUGIN, "disabled", json!(true))?;
    let host = rig.boot()?;
    let (agent, bare_waits) = first_requests(&rig, &host, false)?;
    let bare_read = read(&host, &agent)?;
    host.eval(ADD_EMPTY_TOOL, Value::Null)?;
    let empty_call = timed_calls(&host, &agent, "empty", json!({}), "refused")?;
    host.stop()?;

    println!("| {AGENTS} agents, one workspace | Baseline | serena-guide | Result | Target |\n|---|---|---|---|---|");
    let memories = [("RSS", own_memory.0, shared_memory.0), ("PSS", own_memory.1, shared_memory.1)];
    for (kind, own, shared) in memories.into_iter().filter(|(_, own, _)| *own > 0.0) {
        println!("| Memory, {kind} | {own:.0} MB | {shared:.0} MB | 1/{:.1} | at most 1/6 |", own / shared);
    }
    let share = 100.0 * schemas as f64 / own_schemas as f64;
    println!("| Tool schemas | {own_schemas} bytes | {schemas} bytes | {share:.0}% | at most 60% |");
    println!("| First agent's wait | {:.0} ms | {:.0} ms | | |", own_waits[0], waits[0] - bare_waits[0]);
    let later = &waits[1..];
    let bare = median(&bare_waits[1..]);
    let own = median(&own_waits[1..]);
    let usual = median(later);
    let worst = later.iter().copied().fold(0.0, f64::max);
    println!("| Later agents' wait, median | {own:.0} ms | {:.0} ms | | under 50 ms |", usual - bare);
    println!(
        "| Later agents' prompt to request, median | {bare:.0} ms without Serena | {usual:.0} ms | worst {worst:.0} ms | |"
    );
    let serena_call = format!("A Serena call ({direct_call:.2} ms in Serena, {empty_call:.2} ms in the host)");
    for (name, baseline, ours) in
        [(&*serena_call, direct_call + empty_call, call), ("A guarded `read`", bare_read, guarded_read)]
    {
        println!(
            "| {name}, median | {baseline:.2} ms | {ours:.2} ms | {:+.2} ms | under 2 ms added |",
            ours - baseline
        );
    }
    Ok(())
}

fn lookup() -> Value {
    json!({"name_path_pattern": "SerenaAgent"})
}

/// Gives each of the agents a turn. Returns the last, and the milliseconds from each one's prompt to its first request.
fn first_requests(rig: &Rig, host: &Host, has_serena: bool) -> Result<(String, Vec<f64>)> {
    let mut agent = String::new();
    let mut waits = Vec::new();
    for _ in 0..AGENTS {
        agent = host.agent(&rig.workspace())?;
        let replies = has_serena.then(|| Reply::call("mcp__serena__find_symbol", lookup()));
        let started = Instant::now();
        let turn = host.turn(&agent, "Find it", replies.into_iter().chain([Reply::text("Done")]))?;
        ensure!(!has_serena || turn.results()[0].contains("agent.py"), "{:?}", turn.results());
        waits.push((turn.requests[0].at - started).as_secs_f64() * 1e3);
    }
    Ok((agent, waits))
}

/// The median milliseconds of a call, timed inside the host.
fn timed_calls(host: &Host, agent: &str, tool: &str, arguments: Value, expected: &str) -> Result<f64> {
    let time = |_| {
        let result = host.call(agent, tool, arguments.clone())?;
        ensure!(result["text"].to_string().contains(expected), "{result}");
        result["ms"].as_f64().context("no time")
    };
    Ok(median(&(0..CALLS).map(time).collect::<Result<Vec<_>>>()?))
}

/// RSS and PSS in megabytes of all but the host. PSS counts a shared page once, and only Linux has it.
fn memory(rig: &Rig, host: Option<u32>) -> (f64, f64) {
    let proportional = |pid: u32| {
        let totals = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        totals.lines().find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok())
    };
    let processes = rig.processes().into_iter().filter(|process| Some(process.pid) != host);
    processes.fold((0.0, 0.0), |(rss, pss), process| {
        (rss + process.memory_bytes as f64 / 1e6, pss + proportional(process.pid).unwrap_or(0.0) * 1024.0 / 1e6)
    })
}

fn schema_bytes(tool: &Value, schema: &str) -> usize {
    let name = tool["name"].as_str().unwrap_or_default().trim_start_matches("mcp__serena__");
    json!([name, tool["description"], tool[schema]]).to_string().len()
}

impl Direct {
    fn look_up(&mut self) -> Result<()> {
        let found = self.call("find_symbol", lookup())?;
        ensure!(found.to_string().contains("agent.py"), "{found}");
        Ok(())
    }

    /// Serena polls for work every 100 ms, which would hide any overhead. It refuses missing arguments before that.
    fn quickest_calls(&mut self) -> Result<f64> {
        let time = |_| {
            let started = Instant::now();
            self.call("find_symbol", json!({}))?;
            Ok(started.elapsed().as_secs_f64() * 1e3)
        };
        Ok(median(&(0..CALLS).map(time).collect::<Result<Vec<_>>>()?))
    }
}

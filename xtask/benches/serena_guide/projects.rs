//! Start-up time, memory, a rename and a broken edit in large projects.

use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use xtask::harness::{Reply, Rig, serena};
use xtask::workspace::Run;

use crate::PLUGIN;

/// About what a model takes to choose its next call.
const MODELS_STEP: Duration = Duration::from_secs(5);

pub fn run() -> Result<()> {
    let Ok(projects) = env::var("SERENA_GUIDE_PROJECTS") else {
        println!("skipped: large projects need SERENA_GUIDE_PROJECTS, as `clone,file,function;…`");
        return Ok(());
    };
    for project in projects.split(';') {
        let [clone, file, function] = project.split(',').collect::<Vec<_>>()[..] else {
            bail!("not `clone,file,function`")
        };
        measure(clone, file, function)?;
    }
    Ok(())
}

fn measure(clone: &str, file: &str, function: &str) -> Result<()> {
    let rig = Rig::new(&[PLUGIN])?;
    let mut settings = serena::settings_with_go(rig.path())?;
    // The whole time is wanted, and not the limit.
    settings["errorWaitMs"] = json!(100_000);
    settings["toolCallTimeoutMs"] = json!(100_000);
    rig.configure(PLUGIN, settings)?;
    rig.command("git")?.args(["clone", "-q", "--shared", clone, "."]).run()?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let memory = || {
        let others = rig.processes().into_iter().filter(|process| process.pid != host.pid());
        others.map(|process| process.memory_bytes).sum::<u64>() / 1_000_000
    };
    let seconds = |tool: &str, arguments: Value| -> Result<f64> {
        let result = host.call(&agent, &format!("mcp__serena__{tool}"), arguments)?;
        ensure!(result["isError"] == false, "{result}\n{}", rig.ledger(PLUGIN));
        Ok(result["ms"].as_f64().unwrap_or_default() / 1e3)
    };
    println!("\n| {clone}, {} files | |\n|---|--:|", rig.git("ls-files")?.lines().count());

    let began = Instant::now();
    host.turn(&agent, "Hello", [Reply::text("Hello")])?;
    let served = rig.ledger(PLUGIN).lines().find_map(|line| Some(line.split_once(" ms: ")?.1.to_owned()));
    println!("| The first request, with {} | {:.1} s |", served.unwrap_or_default(), began.elapsed().as_secs_f64());
    let in_file = json!({"name_path_pattern": function, "relative_path": file, "include_body": true});
    println!("| A lookup in one file | {:.1} s |", seconds("find_symbol", in_file)?);
    for which in ["first", "second"] {
        println!(
            "| The {which} lookup in all | {:.1} s |",
            seconds("find_symbol", json!({"name_path_pattern": function}))?
        );
    }
    println!("| Memory, RSS | {} MB |", memory());

    let renamed = format!("{function}X");
    let took = seconds("rename_symbol", json!({"name_path": function, "relative_path": file, "new_name": renamed}))?;
    println!("| A rename in {} files | {took:.1} s |", rig.git("status --porcelain")?.lines().count());
    seconds("rename_symbol", json!({"name_path": renamed, "relative_path": file, "new_name": function}))?;
    let left = rig.git("status --porcelain --ignored")?;
    ensure!(left.trim().is_empty(), "renaming back left a change: {left}{}", rig.git("diff")?);

    let breaking = json!({"file_path": file, "old_string": function, "new_string": renamed, "replace_all": true});
    let turn = host.turn(&agent, "Break it", [Reply::call("edit", breaking), Reply::text("Done")])?;
    let note = turn.notes(PLUGIN).concat();
    eprintln!("{note}");
    ensure!(note.contains(function), "no note names it: {:?}\n{}", turn.results(), rig.ledger(PLUGIN));
    println!(
        "| The note on a rename in one file only | {:.1} s |",
        (turn.requests[1].at - turn.requests[0].at).as_secs_f64()
    );
    println!("| Memory after edits, RSS | {} MB |", memory());

    rig.git("worktree add -q --detach worktree")?;
    host.call(&agent, "working_directory", json!({"cd": "worktree"}))?;
    thread::sleep(MODELS_STEP);
    let took = seconds("find_symbol", json!({"name_path_pattern": function}))?;
    println!(
        "| The first lookup in all of a new worktree, {} s after entering it | {took:.1} s |",
        MODELS_STEP.as_secs()
    );
    host.stop()
}

//! Plays sequences of built-in calls on a real project, and judges each denial.

use std::fs;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, serena};
use xtask::tools::SERENA;

use crate::{PLUGIN, copy_project, median, share};

/// One a line. They are model-written, and so is what each needs.
const SEQUENCES: &str = include_str!("sequences.jsonl");
const DENIAL: &str = "Serena answered this search instead";

#[derive(Deserialize)]
struct Sequence {
    task: String,
    /// `grep PATTERN [in PATH]`, `glob PATTERN`, `read FILE [LINE]`, `bash COMMAND` or `edit FILE TEXT`. A `read` that
    /// begins with `?` is made only if the call before it was not answered with the definition.
    calls: Vec<String>,
    /// The files and names that the model has to learn from the third call on.
    needs: Vec<String>,
}

#[derive(Default)]
struct Tally {
    denials: usize,
    helped: usize,
    failed_edits: usize,
    spared_reads: usize,
}

pub fn run() -> Result<()> {
    let rig = Rig::new(&[PLUGIN])?;
    copy_project(&rig.workspace())?;
    let mut settings = serena::settings(rig.path(), SERENA)?;
    settings["reportErrors"] = json!(false);
    rig.configure(PLUGIN, settings)?;
    let host = rig.boot()?;

    let mut ours = Tally::default();
    let mut baseline = Tally::default();
    let mut waits = Vec::new();
    let sequences: Vec<Sequence> = SEQUENCES.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    for sequence in &sequences {
        let agent = host.agent(&rig.workspace())?;
        host.turn(&agent, &sequence.task, [Reply::text("I will look.")])?;
        let has_all = |text: &str| sequence.needs.iter().all(|need| text.contains(need));
        let mut was_denied = false;
        for line in &sequence.calls {
            if line.starts_with('?') && was_denied {
                ours.spared_reads += 1;
                continue;
            }
            let (tool, arguments) = parse(line.trim_start_matches('?'))?;
            let edited =
                (tool == "edit").then(|| rig.workspace().join(arguments["file_path"].as_str().unwrap_or_default()));
            let original = edited.as_ref().map(fs::read).transpose()?;
            let result = host.call(&agent, tool, arguments)?;
            let text = result["text"].as_str().unwrap_or_default();
            was_denied = text.contains(DENIAL);
            if was_denied {
                ours.denials += 1;
                ours.helped += usize::from(has_all(text));
                waits.extend(result["ms"].as_f64());
                eprintln!("denied `{line}`, and helped: {}", has_all(text));
            }
            if let Some((file, original)) = edited.zip(original) {
                ours.failed_edits += usize::from(result["isError"] == true);
                fs::write(file, original)?;
            }
        }
        let third = sequence.calls.get(2).context("a sequence is too short")?;
        baseline.denials += 1;
        baseline.helped += usize::from(has_all(&suggested_answer(&host, &agent, third)?));
        baseline.failed_edits +=
            usize::from(third.starts_with("read") && sequence.calls.iter().any(|call| call.starts_with("edit")));
        host.dispose(&agent)?;
    }

    println!("| {} sequences | Baseline | serena-guide | Target |\n|---|--:|--:|--:|", sequences.len());
    println!(
        "| Denials that helped | {} | {} | 90% |",
        share(baseline.helped, baseline.denials),
        share(ours.helped, ours.denials)
    );
    println!("| Edits that a denial blocked | {} | {} | 0 |", baseline.failed_edits, ours.failed_edits);
    println!("| Reads that a denial spared | {} | {} | |", baseline.spared_reads, ours.spared_reads);
    println!("| A denial's time, median | | {:.0} ms | |", median(&waits));
    host.stop()
}

fn parse(line: &str) -> Result<(&str, Value)> {
    let (tool, rest) = line.split_once(' ').context("a call has no argument")?;
    let arguments = match (tool, rest.split_once(if tool == "grep" { " in " } else { " " })) {
        ("grep", Some((pattern, path))) => json!({"pattern": pattern, "path": path}),
        ("grep" | "glob", _) => json!({"pattern": rest}),
        ("read", Some((file, line))) => json!({"file_path": file, "offset": line.parse::<u32>()?, "limit": 40}),
        ("read", None) => json!({"file_path": rest}),
        ("edit", Some((file, text))) => {
            json!({"file_path": file, "old_string": text, "new_string": format!("{text} "), "replace_all": true})
        }
        _ => json!({"command": rest, "description": "Look"}),
    };
    Ok((tool, arguments))
}

/// The baseline denies every third lookup, and suggests a call: the outline of a file, or a pattern's longest word.
fn suggested_answer(host: &Host, agent: &str, denied: &str) -> Result<String> {
    let (_, arguments) = parse(denied)?;
    let answer = if let Some(file) = arguments["file_path"].as_str() {
        host.call(agent, "mcp__serena__get_symbols_overview", json!({"relative_path": file}))?
    } else {
        let pattern = arguments["pattern"].as_str().unwrap_or(denied).replace("\\b", " ");
        let word = pattern.split(|c: char| !c.is_alphanumeric() && c != '_').max_by_key(|word| word.len());
        host.call(agent, "mcp__serena__find_symbol", json!({"name_path_pattern": word, "substring_matching": true}))?
    };
    Ok(answer["text"].as_str().unwrap_or_default().to_owned())
}

//! Renames of real symbols, judged by each project's own compiler or tests, beside Serena's own.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use xtask::harness::{Host, Reply, Rig, serena};
use xtask::workspace::Run;

use crate::direct::Direct;
use crate::{PLUGIN, median};

const SYMBOLS: usize = 10;
const ENDINGS: [&str; 3] = [".py", ".ts", ".go"];
const KINDS: [&str; 7] = ["Class", "Constant", "Function", "Interface", "Method", "Struct", "Variable"];

struct Case {
    file: String,
    name_path: String,
    old: String,
}

#[derive(Default)]
struct Score {
    complete: usize,
    refused: usize,
    /// The project no longer passes, or keeps the old name in an export, and the answer named what was left,
    told: usize,
    /// or did not.
    untold: usize,
    seconds: Vec<f64>,
}

pub fn run() -> Result<()> {
    let Ok(projects) = env::var("SERENA_GUIDE_RENAMES") else {
        println!("skipped: renames need SERENA_GUIDE_RENAMES, with a line of `clone,command` for each project");
        return Ok(());
    };
    println!("\n| Renames | | Complete | Refused | Incomplete, and said so | Incomplete, unsaid | Median |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for line in projects.lines().filter(|line| !line.trim().is_empty()) {
        let (clone, check) = line.trim().split_once(',').context("not `clone,command`")?;
        measure(clone, check)?;
    }
    Ok(())
}

fn measure(clone: &str, check: &str) -> Result<()> {
    let rig = Rig::new(&[PLUGIN])?;
    let settings = serena::settings_with_go(rig.path())?;
    rig.configure(PLUGIN, settings.clone())?;
    Command::new("cp").arg("-RP").arg(format!("{clone}/.")).arg(rig.workspace()).run()?;
    let passes = || -> Result<bool> {
        let mut command = rig.command("bash")?;
        command.args(["-c", check]).env("PATH", settings["env"]["PATH"].as_str().unwrap_or_default());
        Ok(command.env("PYTHONDONTWRITEBYTECODE", "1").output()?.status.success())
    };
    ensure!(passes()?, "`{check}` fails in {clone} as it is");

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    host.turn(&agent, "Hello", [Reply::text("Hello")])?;
    let cases = choose(&rig, &host, &agent)?;
    let ours = score(&rig, &cases, &passes, |arguments| {
        let result = host.call(&agent, "mcp__serena__rename_symbol", arguments)?;
        Ok((result["isError"] == true, result["text"].as_str().unwrap_or_default().to_owned()))
    })?;
    host.stop()?;

    // Serena by itself starts a TypeScript server of the user's only in a trusted project.
    let config = rig.path().join("serena-home/serena_config.yml");
    let mut trusting: Value = serde_json::from_slice(&fs::read(&config)?)?;
    trusting["trusted_project_path_patterns"] = json!(["**"]);
    fs::write(config, trusting.to_string())?;
    let mut direct = Direct::start(&rig, &settings)?;
    // Only a reference search makes it wait until its language server knows the project.
    direct
        .call("find_referencing_symbols", json!({"name_path": cases[0].name_path, "relative_path": cases[0].file}))?;
    let serenas = score(&rig, &cases, &passes, |arguments| {
        let result = direct.call("rename_symbol", arguments)?;
        Ok((result["isError"] == true, result["content"][0]["text"].to_string()))
    })?;

    for (who, Score { complete, refused, told, untold, seconds }) in [("Serena", serenas), (PLUGIN, ours)] {
        let project = clone.rsplit('/').next().unwrap_or(clone);
        println!("| {project} | {who} | {complete} | {refused} | {told} | {untold} | {:.1} s |", median(&seconds));
    }
    Ok(())
}

/// Top-level symbols and methods outside the tests, in the order of their hashes. The name of each is in another file
/// too, so that there is something to miss.
fn choose(rig: &Rig, host: &Host, agent: &str) -> Result<Vec<Case>> {
    let tracked = rig.git("ls-files")?;
    let code = tracked.lines().filter(|file| ENDINGS.iter().any(|ending| file.ends_with(ending)));
    let texts = code.map(|file| Ok((file, fs::read_to_string(rig.workspace().join(file))?)));
    let texts: BTreeMap<_, _> = texts.collect::<Result<_>>()?;
    let is_product =
        |file: &&&str| !["test", "example", "docs/", "_benchmark", "_tools"].iter().any(|it| file.contains(it));
    let mut cases = Vec::new();
    for file in texts.keys().filter(is_product) {
        let everything =
            json!({"name_path_pattern": "/", "substring_matching": true, "relative_path": file, "depth": 1});
        let answer = host.call(agent, "mcp__serena__find_symbol", everything)?;
        let symbols: Vec<Value> = serde_json::from_str(answer["text"].as_str().unwrap_or_default()).unwrap_or_default();
        let mut name_paths = Vec::new();
        for symbol in symbols.iter().filter(|symbol| KINDS.iter().any(|kind| symbol["kind"] == *kind)) {
            let name = symbol["name_path"].as_str().unwrap_or_default();
            let methods = symbol["children"]["Method"].as_array().into_iter().flatten();
            let methods = methods.filter_map(|method| method.as_str().or(method["name"].as_str()));
            name_paths.extend(methods.map(|method| format!("{name}/{method}")).chain([name.to_owned()]));
        }
        for name_path in name_paths {
            let old = name_path.rsplit('/').next().unwrap_or_default().to_owned();
            let is_plain = old.chars().all(|c| c.is_alphanumeric() || c == '_');
            // The language itself calls these by their names.
            let is_special = old.ends_with("__") || ["constructor", "default", "init", "main"].contains(&old.as_str());
            let word = Regex::new(&format!(r"\b{}\b", regex::escape(&old)))?;
            if is_plain && !is_special && texts.values().filter(|text| word.is_match(text)).count() > 1 {
                cases.push(Case { file: file.to_string(), name_path, old });
            }
        }
    }
    cases.sort_by_cached_key(|case| Sha256::digest(format!("{} {}", case.file, case.name_path)).to_vec());
    ensure!(cases.len() >= SYMBOLS, "too few symbols were found");
    cases.truncate(SYMBOLS);
    Ok(cases)
}

/// `rename` gives whether the tool failed, and its answer.
fn score(
    rig: &Rig,
    cases: &[Case],
    passes: &dyn Fn() -> Result<bool>,
    mut rename: impl FnMut(Value) -> Result<(bool, String)>,
) -> Result<Score> {
    let mut score = Score::default();
    for Case { file, name_path, old } in cases {
        let new = format!("{old}Two");
        let began = Instant::now();
        let (has_failed, answer) =
            rename(json!({"name_path": format!("/{name_path}"), "relative_path": file, "new_name": new}))?;
        score.seconds.push(began.elapsed().as_secs_f64());
        let diff = rig.git("diff")?;
        let (verdict, count) = if has_failed && diff.is_empty() {
            ("refused", &mut score.refused)
        } else if diff.contains(&new) && !diff.contains(&format!("{new} as {old}")) && passes()? {
            ("complete", &mut score.complete)
        } else if answer.contains(&format!("`{old}` is still here")) {
            ("incomplete, and said so", &mut score.told)
        } else {
            ("incomplete, unsaid", &mut score.untold)
        };
        *count += 1;
        eprintln!("== {file} {name_path}: {verdict}\n{answer}");
        rig.git("checkout -q .")?;
    }
    Ok(score)
}

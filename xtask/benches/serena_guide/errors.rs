//! Replays real commits as edits. A whole commit should get no error, and one that lacks a needed part should.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use xtask::harness::{Host, Reply, Rig, serena};
use xtask::workspace::{Run, target};

use crate::commits::{Commit, Writes};
use crate::{PLUGIN, median, quantile, share};

/// A checker and a language server may put one error on different lines of a statement.
const LINE_SLACK: usize = 3;

/// File, line and message.
type Error = (String, usize, String);

struct Project<'a> {
    rig: &'a Rig,
    host: Host<'a>,
    ending: &'a str,
    /// A shell command that prints each error with its file and line.
    checker: &'a str,
    variables: &'a Value,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    whole: usize,
    silent: usize,
    /// Whole commits in whose changed files the checker finds no error, old or new.
    silent_by_baseline: usize,
    breaks: usize,
    /// Those that show only in files that the step did not change, which the baseline misses.
    elsewhere: usize,
    told: usize,
    told_at_once: usize,
    places: usize,
    unconfirmed: usize,
    seconds: Vec<f64>,
    megabytes: u64,
}

pub fn run() -> Result<()> {
    let Ok(projects) = env::var("SERENA_GUIDE_HISTORY") else {
        println!("skipped: replaying commits needs SERENA_GUIDE_HISTORY, with lines of `clone,ending,checker`");
        return Ok(());
    };
    let count = env::var("SERENA_GUIDE_COMMITS").map_or(Ok(25), |count| count.parse())?;
    for line in projects.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [clone, ending, checker] = line.splitn(3, ',').collect::<Vec<_>>()[..] else {
            anyhow::bail!("not `clone,ending,checker`");
        };
        measure(clone, ending, checker, count)?.print(clone);
    }
    Ok(())
}

fn measure(clone: &str, ending: &str, checker: &str, count: usize) -> Result<Tally> {
    let rig = Rig::new(&[PLUGIN])?;
    let mut settings = serena::settings_with_every_language(rig.path())?;
    settings["guard"] = json!(false);
    settings["finalCheck"] = json!(true);
    rig.configure(PLUGIN, settings.clone())?;
    Command::new("cp").arg("-RP").arg(format!("{clone}/.")).arg(rig.workspace()).run()?;
    let ids = rig.git(&format!("log --no-merges --format=%H -- *.{ending}"))?;
    let (host, variables) = (rig.boot()?, &settings["env"]);
    let mut project = Project { rig: &rig, host, ending, checker, variables, tally: Tally::default() };
    for id in ids.lines() {
        if project.tally.breaks >= count && project.tally.whole >= count {
            break;
        }
        let Some(commit) = Commit::read(&rig, id, ending)? else { continue };
        if project.tally.whole < count {
            project.try_whole(&commit)?;
        }
        for writes in commit.unfinished() {
            if project.tally.breaks < count {
                project.try_unfinished(&commit, &writes)?;
            }
        }
    }
    eprintln!("{}", rig.ledger(PLUGIN).lines().filter(|line| line.contains("fault")).collect::<Vec<_>>().join("\n"));
    project.host.stop()?;
    Ok(project.tally)
}

impl Project<'_> {
    fn try_whole(&mut self, commit: &Commit) -> Result<()> {
        let found = self.errors(commit, &commit.whole)?;
        let told = self.replay(commit, &commit.whole, &found, self.tally.whole % 2 == 1)?;
        self.tally.whole += 1;
        self.tally.silent += usize::from(told.iter().all(Vec::is_empty));
        self.tally.silent_by_baseline += usize::from(!found.iter().any(|(file, ..)| has(&commit.whole, file)));
        Ok(())
    }

    fn try_unfinished(&mut self, commit: &Commit, writes: &Writes) -> Result<()> {
        let found = self.errors(commit, writes)?;
        let mut breaks = found.clone();
        for other in [&commit.whole, &Writes::new()] {
            if !breaks.is_empty() {
                let known = self.errors(commit, other)?;
                breaks.retain(|(file, _, message)| !known.iter().any(|old| old.0 == *file && old.2 == *message));
            }
        }
        if breaks.is_empty() {
            return Ok(());
        }
        let told = self.replay(commit, writes, &found, self.tally.breaks % 2 == 1)?;
        let [at_once, later] = told.map(|places| places.iter().any(|place| is_among(place, &breaks)));
        self.tally.breaks += 1;
        self.tally.elsewhere += usize::from(!breaks.iter().any(|(file, ..)| has(writes, file)));
        self.tally.told += usize::from(at_once || later);
        self.tally.told_at_once += usize::from(at_once);
        eprintln!("{} break {}: told {at_once}, {later}: {:?}", &commit.id[..8], self.tally.breaks, breaks.first());
        Ok(())
    }

    /// The places that are told in the request after the step, and by the check at the end of the turn.
    fn replay(
        &mut self,
        commit: &Commit,
        writes: &Writes,
        truth: &BTreeSet<Error>,
        by_shell: bool,
    ) -> Result<[Vec<(String, usize)>; 2]> {
        self.go_to_parent(commit)?;
        let agent = self.host.agent(&self.rig.workspace())?;
        let reads = writes.iter().map(|(file, _)| ("read", json!({"file_path": file, "limit": 1})));
        let edits = writes.iter().map(|write| self.call(write, by_shell)).collect::<Result<Vec<_>>>()?;
        let replies = [Reply::calls(reads), Reply::calls(edits), Reply::text("Done"), Reply::text("Done")];
        let turn = self.host.turn(&agent, &format!("Edit, {agent}"), replies)?;
        for (file, text) in writes {
            ensure!(fs::read_to_string(self.rig.workspace().join(file)).ok() == *text, "{:?}", turn.results());
        }
        self.host.dispose(&agent)?;
        self.tally.seconds.push((turn.requests[2].at - turn.requests[1].at).as_secs_f64());
        let processes = self.rig.processes().into_iter().filter(|process| process.pid != self.host.pid());
        self.tally.megabytes =
            self.tally.megabytes.max(processes.map(|process| process.memory_bytes).sum::<u64>() >> 20);

        let notes: Vec<_> = turn.requests[2..].iter().map(|request| request.newly_said_by("user").join("\n")).collect();
        let place = Regex::new(&format!(r"(?:^-|,) (\S+\.{}):(\d+)", self.ending))?;
        let mut told = [Vec::new(), Vec::new()];
        for (number, note) in notes.iter().enumerate() {
            for line in note.lines().filter(|line| line.starts_with("- ")) {
                for found in place.captures_iter(line) {
                    let at = (found[1].to_owned(), found[2].parse()?);
                    if told.iter().any(|earlier: &Vec<_>| earlier.contains(&at)) {
                        continue;
                    }
                    self.tally.places += 1;
                    if !is_among(&at, truth) {
                        self.tally.unconfirmed += 1;
                        eprintln!("{} unconfirmed {at:?} {line}", &commit.id[..8]);
                    }
                    told[number.min(1)].push(at);
                }
            }
        }
        Ok(told)
    }

    fn call(&self, (file, text): &(String, Option<String>), by_shell: bool) -> Result<(&'static str, Value)> {
        let shell = |command: String| ("bash", json!({"command": command, "description": "Edit"}));
        let Some(text) = text else { return Ok(shell(format!("rm '{file}'"))) };
        if !by_shell {
            return Ok(("write", json!({"file_path": file, "content": text})));
        }
        // Git's folder is no part of the project, and the sandbox lets the shell read it.
        let staged = format!(".git/staged/{file}");
        self.rig.write(&staged, text)?;
        Ok(shell(format!("install -D -m 644 '{staged}' '{file}'")))
    }

    fn go_to_parent(&self, commit: &Commit) -> Result<()> {
        self.rig.git(&format!("checkout -qf --detach {}^", commit.id))?;
        self.rig.git(&format!("clean -qf -- *.{}", self.ending)).map(drop)
    }

    /// What the checker finds in the whole project. Kept for later runs.
    fn errors(&self, commit: &Commit, writes: &Writes) -> Result<BTreeSet<Error>> {
        self.go_to_parent(commit)?;
        for (file, text) in writes {
            match text {
                Some(text) => drop(self.rig.write(file, text)?),
                None => fs::remove_file(self.rig.workspace().join(file))?,
            }
        }
        self.rig.git(&format!("add -A -- *.{}", self.ending))?;
        let key = Sha256::digest(self.rig.git("write-tree")? + self.checker);
        let kept = target("checker-reports").join(key.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        if !kept.exists() {
            let mut command = self.rig.command("bash")?;
            for name in ["PATH", "CARGO_HOME"] {
                command.env(name, self.variables[name].as_str().unwrap_or_default());
            }
            let printed = command.args(["-c", &format!("exec 2>&1; {}", self.checker)]).output()?.stdout;
            let root = fs::canonicalize(self.rig.workspace())?;
            fs::create_dir_all(target("checker-reports"))?;
            fs::write(&kept, String::from_utf8_lossy(&printed).replace(&format!("{}/", root.display()), ""))?;
        }
        let error = Regex::new(&format!(r"(?m)^\s*(?:\./)?(\S+\.{})[:(](\d+)[:,]\d+\)?[ :-]*(.*)", self.ending))?;
        let report = fs::read_to_string(kept)?;
        let all = error.captures_iter(&report).filter(|found| !found[3].starts_with("warning"));
        all.map(|found| Ok((found[1].to_owned(), found[2].parse()?, found[3].to_owned()))).collect()
    }
}

impl Tally {
    fn print(&self, clone: &str) {
        println!("\n| {clone} | Baseline | serena-guide | Target |\n|---|--:|--:|--:|");
        let (whole, breaks) = (|count| share(count, self.whole), |count| share(count, self.breaks));
        println!("| Whole, and silent | {} | {} | 95% |", whole(self.silent_by_baseline), whole(self.silent));
        println!("| Breaks told | {} | {} | 90% |", breaks(self.breaks - self.elsewhere), breaks(self.told));
        println!("| … in the very next request | | {} | |", breaks(self.told_at_once));
        println!("| Breaks only in unchanged files | | {} | a third |", breaks(self.elsewhere));
        println!("| Places that the checker does not confirm | | {} of {} | 0 |", self.unconfirmed, self.places);
        let (usual, slow) = (median(&self.seconds), quantile(&self.seconds, 0.9));
        println!("| The step's time, median and 90th percentile | | {usual:.1} s, {slow:.1} s | |");
        println!("| Memory at most, RSS | | {} MB | |", self.megabytes);
    }
}

fn has(writes: &Writes, file: &str) -> bool {
    writes.iter().any(|(changed, _)| changed == file)
}

fn is_among((file, line): &(String, usize), errors: &BTreeSet<Error>) -> bool {
    errors.iter().any(|error| error.0 == *file && error.1.abs_diff(*line) <= LINE_SLACK)
}

//! Replays real commits as edits. A whole commit should get no error, and one that lacks a needed part should.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, serena};
use xtask::workspace::Run;

use crate::cases::{Case, Error, Kind, Project};
use crate::commits::has;
use crate::{PLUGIN, median, quantile, share};

/// A checker and a language server may put one error on different lines of a statement.
const LINE_SLACK: usize = 3;
/// How the plugin says that a check has not ended, or has failed.
const GAVE_UP: [&str; 3] = ["did not end in time", "does not work", "failed on it"];

struct Replay<'a> {
    rig: &'a Rig,
    host: Host<'a>,
    ending: &'a str,
    tally: Tally,
}

struct Told {
    /// In the request after the step, and by the check at the end of the turn.
    places: [Vec<(String, usize)>; 2],
    gave_up: bool,
}

#[derive(Default)]
struct Tally {
    whole: usize,
    silent: usize,
    /// Whole commits in whose changed files the checker finds no error, old or new.
    silent_by_baseline: usize,
    /// Whole commits that bring an error. They are not among `whole`.
    faulty: usize,
    faulty_silent: usize,
    gave_up: usize,
    breaks: usize,
    /// Those that show only in files that the step did not change, which the baseline misses.
    elsewhere: usize,
    told: usize,
    told_at_once: usize,
    told_elsewhere: usize,
    places: usize,
    unconfirmed: usize,
    /// Places whose error the checker found before the step too.
    old: usize,
    seconds: Vec<f64>,
    megabytes: u64,
}

pub fn run() -> Result<()> {
    let Ok(projects) = env::var("SERENA_GUIDE_HISTORY") else {
        println!("skipped: replaying commits needs SERENA_GUIDE_HISTORY, with lines of `clone,ending,checker`");
        return Ok(());
    };
    let counts = env::var("SERENA_GUIDE_CASES").unwrap_or_else(|_| "25,15,10".into());
    let counts = serde_json::from_str(&format!("[{counts}]")).context("SERENA_GUIDE_CASES is not three numbers")?;
    for line in projects.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [clone, ending, checker] = line.splitn(3, ',').collect::<Vec<_>>()[..] else {
            anyhow::bail!("not `clone,ending,checker`");
        };
        measure(clone, ending, checker, counts)?.print(clone);
    }
    Ok(())
}

fn measure(clone: &str, ending: &str, checker: &str, counts: [usize; 3]) -> Result<Tally> {
    let rig = Rig::new(&[PLUGIN])?;
    let mut settings = serena::settings_with_every_language(rig.path())?;
    settings["guard"] = json!(false);
    settings["finalCheck"] = json!(true);
    rig.configure(PLUGIN, settings.clone())?;
    Command::new("cp").arg("-RP").arg(format!("{clone}/.")).arg(rig.workspace()).run()?;
    let project = Project { rig: &rig, ending, checker, variables: &settings["env"] };
    let cases = project.cases(counts, &Regex::new(&env::var("SERENA_GUIDE_ONLY").unwrap_or_default())?)?;
    let mut replay = Replay { rig: &rig, host: rig.boot()?, ending, tally: Tally::default() };
    for case in &cases {
        project.go_to(&case.commit, &case.step.start)?;
        if case.breaks.is_empty() { replay.try_whole(case)? } else { replay.try_break(case)? }
    }
    eprintln!("{}", rig.ledger(PLUGIN).lines().filter(|line| line.contains("fault")).collect::<Vec<_>>().join("\n"));
    replay.host.stop()?;
    Ok(replay.tally)
}

impl Replay<'_> {
    fn try_whole(&mut self, case: &Case) -> Result<()> {
        let told = self.run(case, (self.tally.whole + self.tally.faulty) % 2 == 1)?;
        let is_silent = !told.gave_up && told.places.iter().all(Vec::is_empty);
        if case.kind() == Kind::Faulty {
            self.tally.faulty += 1;
            self.tally.faulty_silent += usize::from(is_silent);
            eprintln!("{} faulty: silent {is_silent}: {:?}", &case.commit[..8], case.new.first());
            return Ok(());
        }
        self.tally.whole += 1;
        self.tally.silent += usize::from(is_silent);
        self.tally.silent_by_baseline +=
            usize::from(!case.errors.iter().any(|(file, ..)| has(&case.step.writes, file)));
        eprintln!("{} whole {}: silent {is_silent}", &case.commit[..8], self.tally.whole);
        Ok(())
    }

    fn try_break(&mut self, case: &Case) -> Result<()> {
        let told = self.run(case, self.tally.breaks % 2 == 1)?;
        let [at_once, later] = told.places.map(|places| places.iter().any(|place| is_among(place, &case.breaks)));
        let is_elsewhere = case.kind() == Kind::Elsewhere;
        self.tally.breaks += 1;
        self.tally.elsewhere += usize::from(is_elsewhere);
        self.tally.told += usize::from(at_once || later);
        self.tally.told_at_once += usize::from(at_once);
        self.tally.told_elsewhere += usize::from(is_elsewhere && (at_once || later));
        let (commit, first) = (&case.commit[..8], case.breaks.first());
        eprintln!("{commit} break {}, elsewhere {is_elsewhere}: told {at_once}, {later}: {first:?}", self.tally.breaks);
        Ok(())
    }

    fn run(&mut self, case: &Case, by_shell: bool) -> Result<Told> {
        let (commit, writes) = (&case.commit[..8], &case.step.writes);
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
        let mut gave_up = false;
        for gap in notes.iter().flat_map(|note| note.lines()).filter(|line| line.starts_with("Not checked")) {
            eprintln!("{commit} {gap}");
            gave_up |= GAVE_UP.iter().any(|words| gap.contains(words));
        }
        self.tally.gave_up += usize::from(gave_up);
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
                    if !is_among(&at, &case.errors) {
                        self.tally.unconfirmed += 1;
                        eprintln!("{commit} unconfirmed {at:?} {line}");
                    } else if !is_among(&at, &case.new) {
                        self.tally.old += 1;
                        eprintln!("{commit} not new {at:?} {line}");
                    }
                    told[number.min(1)].push(at);
                }
            }
        }
        Ok(Told { places: told, gave_up })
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
}

impl Tally {
    fn print(&self, clone: &str) {
        println!("\n| {clone} | Baseline | serena-guide | Target |\n|---|--:|--:|--:|");
        let (whole, breaks) = (|count| share(count, self.whole), |count| share(count, self.breaks));
        println!("| Whole, and silent | {} | {} | 95% |", whole(self.silent_by_baseline), whole(self.silent));
        println!("| Whole with a new error, and silent | | {} of {} | |", self.faulty_silent, self.faulty);
        println!("| Breaks told | {} | {} | 90% |", breaks(self.breaks - self.elsewhere), breaks(self.told));
        println!("| … in the very next request | | {} | |", breaks(self.told_at_once));
        println!("| Breaks only in unchanged files | | {} | a third |", breaks(self.elsewhere));
        println!("| … and told | | {} | |", share(self.told_elsewhere, self.elsewhere));
        println!("| Places that the checker does not confirm | | {} of {} | 0 |", self.unconfirmed, self.places);
        println!("| Places whose error is not new | | {} of {} | 0 |", self.old, self.places);
        println!("| Checks that failed or did not end | | {} | |", self.gave_up);
        let (usual, slow) = (median(&self.seconds), quantile(&self.seconds, 0.9));
        println!("| The step's time, median and 90th percentile | | {usual:.1} s, {slow:.1} s | |");
        println!("| Memory at most, RSS | | {} MB | |", self.megabytes);
    }
}

fn is_among((file, line): &(String, usize), errors: &BTreeSet<Error>) -> bool {
    errors.iter().any(|error| error.0 == *file && error.1.abs_diff(*line) <= LINE_SLACK)
}

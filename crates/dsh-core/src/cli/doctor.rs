//! The `doctor` command.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::PathBuf;

use anstream::println;
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::json;

use super::{Outcome, Row};
use crate::{Config, Context, Home, Plugin, ledger};

const RECENT_FAULTS: usize = 5;

/// What `doctor` finds. Each check is shown as it is made.
#[derive(Default)]
pub struct Report {
    shown: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    status: Status,
    message: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Warn,
    Fail,
}

impl Report {
    /// Something is as it should be.
    pub fn ok(&mut self, message: impl Display) {
        self.add(Check { status: Status::Ok, message: message.to_string(), fix: None });
    }

    /// The plugin works, but less well than it could.
    pub fn warn(&mut self, message: impl Display, fix: impl Display) {
        self.add(Check { status: Status::Warn, message: message.to_string(), fix: Some(fix.to_string()) });
    }

    /// The plugin cannot do its job. `doctor` exits with 1.
    pub fn fail(&mut self, message: impl Display, fix: impl Display) {
        self.add(Check { status: Status::Fail, message: message.to_string(), fix: Some(fix.to_string()) });
    }

    fn add(&mut self, check: Check) {
        if self.shown {
            let (label, colour) = match check.status {
                Status::Ok => ("ok  ", AnsiColor::Green),
                Status::Warn => ("warn", AnsiColor::Yellow),
                Status::Fail => ("FAIL", AnsiColor::Red),
            };
            let (style, indent) = (colour.on_default().bold(), |text: &str| text.replace('\n', "\n      "));
            println!("{style}{label}{style:#}  {}", indent(&check.message));
            if let Some(fix) = &check.fix {
                println!("      fix: {}", indent(fix));
            }
        }
        self.checks.push(check);
    }
}

pub async fn examine<P: Plugin>(home: Home, row: &Row, json: bool) -> Outcome {
    let mut report = Report { shown: !json, checks: Vec::new() };
    let (config, problems) = row.settings::<P::Config>();
    check_row(&mut report, &home, P::ID, row, &problems);
    let default_ledger = home.ledger(P::ID);
    let ledger = config.ledger(&home, default_ledger.clone());
    match ledger.as_ref().map(|file| (file.display(), ledger::open(file))) {
        Some((file, Ok(_))) => report.ok(format_args!("the ledger is {file}")),
        Some((file, Err(error))) => {
            report.warn(format_args!("cannot write the ledger {file}: {error}"), "make its folder writable");
        }
        None => report.ok("the ledger is switched off"),
    }
    P::doctor(&Context::detached(home, config), &mut report).await;

    let faults = recent_faults(ledger.into_iter().chain([default_ledger]));
    let healthy = report.checks.iter().all(|check| check.status != Status::Fail);
    if json {
        let faults: Vec<_> = faults.iter().map(|(time, message)| json!({"time": time, "message": message})).collect();
        println!("{}", json!({"ok": healthy, "checks": report.checks, "faults": faults}));
    } else if !faults.is_empty() {
        let bold = Style::new().bold();
        println!("\n{bold}Recent faults{bold:#}, newest first; some may be mended by now:");
        faults.iter().for_each(|(time, message)| println!("  {time}  {message}"));
    }
    if healthy { Outcome::Done } else { Outcome::Nothing }
}

fn check_row(report: &mut Report, home: &Home, id: &str, row: &Row, problems: &[String]) {
    let patch = format!("profiles/{}/cordis.patch.yml", row.profile.as_deref().unwrap_or("<profile>"));
    let edit = format!("edit the row `{id}` in {}", home.path().join(patch).display());
    match &row.profile {
        Some(profile) if row.disabled => report.fail(format_args!("disabled in the profile `{profile}`"), &edit),
        Some(profile) => report.ok(format_args!("installed in the profile `{profile}`")),
        None => report.warn(
            format_args!("not installed in {}", home.path().display()),
            format_args!("dsh plugin --profile web add ./dsh-{id}-<version>.tgz"),
        ),
    }
    problems.iter().for_each(|problem| report.fail(problem, &edit));
}

fn recent_faults(ledgers: impl Iterator<Item = PathBuf>) -> Vec<(String, String)> {
    let mut faults: Vec<_> = ledgers.flat_map(|file| ledger::faults(&file)).collect();
    faults.sort();
    let mut seen = HashSet::new();
    faults.into_iter().rev().filter(|(_, message)| seen.insert(message.clone())).take(RECENT_FAULTS).collect()
}

//! The `doctor` command.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::println;
use anstyle::Style;
use anyhow::Result;
use serde_json::json;

use super::Outcome;
use crate::profile::Row;
use crate::report::Report;
use crate::status::Status;
use crate::status::published::{self, Published};
use crate::words::Language;
use crate::{Config, Context, Home, Plugin, ledger};

const RECENT_FAULTS: usize = 5;

/// Shows a running engine's status if there is one, and only otherwise judges by the profile's files.
pub async fn examine<P: Plugin>(home: Home, asked_profile: Option<&str>, json: bool) -> Result<Outcome> {
    let mut report = Report::new(!json);
    let running = running_engine(&home, P::ID, asked_profile);
    let profile = asked_profile.or(running.as_ref().and_then(|engine| engine.profile.as_deref()));
    let mut row = Row::find(&home, P::ID, profile)?;
    match &running {
        Some(engine) => {
            check_engine(&mut report, engine);
            row.overrule(&engine.status.settings);
        }
        None => check_row::<P>(&mut report, &home, &row),
    }

    let (config, _) = row.settings::<P::Config>();
    let default_ledger = home.ledger(P::ID);
    let ledger = config.ledger(&home, default_ledger.clone());
    check_ledger(&mut report, ledger.as_deref());
    for unknown in &row.unknown {
        report.warn(unknown, format_args!("start the host, and type /{} there", P::ID));
    }
    // With a default in place of what is unknown, these checks would be guesses.
    if row.unknown.is_empty() {
        P::doctor(&Context::detached(home, config), &mut report).await;
    }

    let faults = recent_faults(ledger.into_iter().chain([default_ledger]));
    let status = running.map(|engine| engine.status);
    let healthy = report.is_healthy();
    if json {
        let faults: Vec<_> = faults.iter().map(|(time, message)| json!({"time": time, "message": message})).collect();
        println!("{}", json!({"ok": healthy, "checks": report.checks, "faults": faults, "running": status}));
    } else {
        print_history(status.as_ref(), &faults);
    }
    Ok(if healthy { Outcome::Done } else { Outcome::Nothing })
}

/// Of several, the one in the worst state.
fn running_engine(home: &Home, id: &str, asked_profile: Option<&str>) -> Option<Published> {
    let is_asked_for = |engine: &Published| match (asked_profile, &engine.profile) {
        (Some(asked), Some(own)) => asked == own,
        _ => true,
    };
    let engines = published::running(home, id).into_iter().filter(is_asked_for);
    engines.max_by_key(|engine| engine.status.health.state as u8)
}

fn check_engine(report: &mut Report, Published { profile, status }: &Published) {
    match profile {
        Some(profile) => report.ok(format_args!("running in the profile `{profile}`")),
        None => report.ok("running in a host"),
    }
    match &status.health.fix {
        Some(fix) => report.fail(status.health.sentence(), &fix.en),
        None => report.ok(status.health.sentence()),
    }
}

fn check_row<P: Plugin>(report: &mut Report, home: &Home, row: &Row) {
    let id = P::ID;
    let edit = format!("edit the row `{id}` in {}", home.patch_of(row.profile.as_deref()).display());
    match &row.profile {
        Some(profile) if row.switched_off => {
            report.fail(format_args!("switched off in the profile `{profile}`"), "switch it on, on the Plugins page");
        }
        Some(profile) if row.disabled => report.fail(
            format_args!("disabled in the profile `{profile}`"),
            format_args!("switch it on, on the Plugins page, or {edit}"),
        ),
        Some(profile) => report.ok(format_args!("installed in the profile `{profile}`, and no host runs it now")),
        None => report.warn(
            format_args!("not installed in {}", home.path().display()),
            format_args!("dsh plugin --profile web add ./dsh-{id}-<version>.tgz"),
        ),
    }
    for problem in row.settings::<P::Config>().1 {
        report.fail(problem, &edit);
    }
}

fn check_ledger(report: &mut Report, ledger: Option<&Path>) {
    let Some(file) = ledger else { return report.ok("the ledger is switched off") };
    match try_writing(file) {
        Ok(()) => report.ok(format_args!("the ledger is {}", file.display())),
        Err(error) => report.warn(
            format_args!("cannot write the ledger {}: {error}", file.display()),
            "free some disk space, or make its folder writable",
        ),
    }
}

/// A full disk lets a file be opened, so a block is written beside it too.
fn try_writing(ledger: &Path) -> io::Result<()> {
    _ = ledger::open(ledger)?.write(&[])?;
    let mut trial = tempfile::tempfile_in(ledger.parent().unwrap_or(ledger))?;
    trial.write_all(&[0; 4096])
}

fn print_history(status: Option<&Status>, faults: &[(String, String)]) {
    if let Some(status) = status {
        println!("\n{}", status.details(Language::English));
    }
    if !faults.is_empty() {
        let bold = Style::new().bold();
        println!("\n{bold}Recent faults{bold:#}, newest first; some may be mended by now:");
    }
    for (time, message) in faults {
        println!("  {time}  {message}");
    }
}

fn recent_faults(ledgers: impl Iterator<Item = PathBuf>) -> Vec<(String, String)> {
    let mut faults: Vec<_> = ledgers.flat_map(|file| ledger::faults(&file)).collect();
    // Of the faults with one message, the newest stands for all.
    faults.sort_by(|(time, message), (other_time, other)| (message, other_time).cmp(&(other, time)));
    faults.dedup_by(|(_, message), (_, other)| message == other);
    faults.sort();
    faults.into_iter().rev().take(RECENT_FAULTS).collect()
}

//! A whole `setup` command, for a plugin that needs nothing from the person.

use anstream::println;
use anyhow::Result;
use serde_json::{Value, json};

use super::Outcome;
use crate::profile::Row;
use crate::profile::editor::{Setup, Wanted};
use crate::report::Report;
use crate::{Context, Plugin};

/// The flags of [`set_up`].
#[derive(clap::Args)]
pub struct SetupArguments {
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

/// A setting that is off by default, and that `setup` turns on unless the person has set it.
pub struct Switch {
    /// As the profile has it.
    pub name: &'static str,
    /// What it does when it is on, as the end of a sentence.
    pub effect: &'static str,
}

/// For a plugin that has [`Plugin::turn_stopping`].
pub const FINAL_CHECK: Switch = Switch {
    name: "finalCheck",
    effect: "a turn that leaves something broken gets one more step, which costs a model call",
};

/// Writes these settings and switches, runs the plugin's `doctor` checks with them, and ends with what `to_try`.
pub async fn set_up<P: Plugin>(
    context: &Context<P::Config>,
    SetupArguments { json }: SetupArguments,
    settings: &[(&str, Value)],
    switches: &[Switch],
    to_try: &str,
) -> Result<Outcome> {
    let setup = Setup::open::<P>(context)?;
    let row = Row::find(&context.home, P::ID, Some(&setup.profile))?;
    let unset: Vec<_> = switches.iter().filter(|switch| !row.has(switch.name)).collect();
    let values = settings.iter().cloned().chain(unset.iter().map(|switch| (switch.name, true.into())));
    let wanted: Vec<_> = values.map(|(name, value)| (name, Wanted::Value(value))).collect();
    let has_changed = !wanted.is_empty() && setup.write(&wanted)?;

    let mut report = Report::new(!json);
    match (has_changed, settings.is_empty() && switches.is_empty()) {
        (true, _) => report.ok(format_args!("wrote the settings to {}", setup.file.display())),
        (false, true) => report.ok("it needs no settings"),
        (false, false) => report.ok(format_args!("the settings in {} are as they should be", setup.file.display())),
    }
    for Switch { name, effect } in unset {
        report.ok(format_args!("turned `{name}` on: {effect}. Set it to false to do without"));
    }
    for obstacle in &setup.warnings {
        report.fail(obstacle, "then run `setup` again");
    }
    let (config, _) = Row::find(&context.home, P::ID, Some(&setup.profile))?.settings();
    P::doctor(&Context::detached(context.home.clone(), config), &mut report).await;

    let is_ready = report.is_healthy();
    if json {
        let Setup { profile, file, .. } = setup;
        let checks = report.checks;
        println!(
            "{}",
            json!({"ok": is_ready, "profile": profile, "file": file, "changed": has_changed, "checks": checks})
        );
    } else if is_ready {
        println!("\nTo try it: {to_try}");
    }
    Ok(if is_ready { Outcome::Done } else { Outcome::Nothing })
}

//! A whole `setup` command, for a plugin that needs nothing from the person.

use anstream::println;
use anyhow::Result;
use serde_json::{Value, json};

use super::{Setup, Wanted};
use crate::cli::{Outcome, Report, Row};
use crate::{Context, Plugin};

/// The flags of [`set_up`].
#[derive(clap::Args)]
pub struct SetupArguments {
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

/// Writes these settings, runs the plugin's `doctor` checks with them, and ends with what `to_try`.
pub async fn set_up<P: Plugin>(
    context: &Context<P::Config>,
    SetupArguments { json }: SetupArguments,
    settings: &[(&str, Value)],
    to_try: &str,
) -> Result<Outcome> {
    let setup = Setup::open::<P>(context)?;
    let wanted: Vec<_> = settings.iter().map(|(name, value)| (*name, Wanted::Value(value.clone()))).collect();
    let has_changed = !wanted.is_empty() && setup.write(&wanted)?;

    let mut report = Report::new(!json);
    match (has_changed, wanted.is_empty()) {
        (true, _) => report.ok(format_args!("wrote the settings to {}", setup.file.display())),
        (false, true) => report.ok("it needs no settings"),
        (false, false) => report.ok(format_args!("the settings in {} are as they should be", setup.file.display())),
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

//! The command line that every plugin's program shares.

mod doctor;
mod install;
mod setup;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::{env, panic};

use anstream::{eprintln, println};
use anstyle::AnsiColor;
use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

pub use crate::own_command::{command, command_in, quoted};
use crate::profile::Row;
pub use crate::profile::editor::{Setup, Wanted};
pub use crate::report::Report;
use crate::wire::{LANGUAGE, Manifest, SAVE, STATUS, route_of};
use crate::{Context, Home, Plugin, Words, engine, form, own_command, words};
pub use setup::{FINAL_CHECK, SetupArguments, Switch, set_up};

/// How a command ended, short of an error (exit status 2).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Done, or found: exit status 0.
    Done,
    /// Nothing was found, or a check failed: exit status 1.
    Nothing,
}

/// For a plugin with no commands of its own.
#[derive(Subcommand)]
pub enum NoCommands {}

#[derive(Parser)]
struct Arguments<C: Subcommand> {
    /// The harness's home folder [default: $DSH_HOME, or ~/.dsh]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The profile whose settings apply [default: the one that this program is installed in]
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    #[command(subcommand)]
    command: Command<C>,
}

#[derive(Subcommand)]
enum Command<C: Subcommand> {
    #[command(flatten)]
    Own(C),
    /// Show the plugin's status, and check what it needs
    Doctor {
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
    },
    /// Speak to the host's adapter over stdio
    #[command(hide = true)]
    Serve,
    /// Print what is built into the adapter
    #[command(hide = true)]
    Manifest,
    /// Add plugins to a profile of DeepSeek Harness (`web` by default), and set them up
    #[command(hide = true, override_usage = "<install command> [OPTIONS] [PLUGINS]...")]
    InstallBundles(install::Arguments),
}

/// A plugin's whole `main`. `run` gets the plugin's own commands, with the settings of the user's profile.
/// Print with `anstream::println!`, which drops colour off a terminal and survives a closed pipe.
pub fn main<P: Plugin, C: Subcommand>(
    about: &'static str,
    run: impl AsyncFnOnce(C, Context<P::Config>) -> Result<Outcome>,
) -> ExitCode {
    report_failed_output();
    let name = format!("dsh-{}", P::ID);
    let matches = Arguments::<C>::command().name(&name).version(P::VERSION).about(about).long_about(None).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // Two threads are enough to wait on pipes and sockets, however many cores there are.
    let outcome = Builder::new_multi_thread().worker_threads(2).enable_all().build().map(|runtime| {
        let outcome = execute::<P, C>(&runtime, arguments, run);
        runtime.shutdown_background();
        outcome
    });
    match outcome.unwrap_or_else(|error| Err(error.into())) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Nothing) => ExitCode::from(1),
        Err(error) => {
            let red = AnsiColor::Red.on_default().bold();
            eprintln!("{red}error:{red:#} {error:#}");
            ExitCode::from(2)
        }
    }
}

/// `println!` panics when it cannot write, as to a full disk. That is no bug, so it ends as any other error does.
fn report_failed_output() {
    let report_bug = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Some(cause) = panic.payload_as_str().and_then(|text| text.strip_prefix("failed printing to ")) else {
            return report_bug(panic);
        };
        _ = writeln!(io::stderr(), "error: cannot write to {cause}");
        process::exit(2);
    }));
}

fn execute<P: Plugin, C: Subcommand>(
    runtime: &Runtime,
    Arguments { home, profile, command }: Arguments<C>,
    run: impl AsyncFnOnce(C, Context<P::Config>) -> Result<Outcome>,
) -> Result<Outcome> {
    let home = Home::locate(home)?;
    // An engine learns its profile from the host.
    if !matches!(command, Command::Serve) {
        own_command::remember(&home, profile.as_deref());
    }
    match command {
        Command::Serve => engine::serve::<P>(runtime, home).map(|()| Outcome::Done),
        Command::Manifest => {
            println!("{}", serde_json::to_string(&manifest::<P>())?);
            Ok(Outcome::Done)
        }
        Command::InstallBundles(arguments) => install::run(&home, profile.as_deref().unwrap_or("web"), &arguments),
        Command::Doctor { json } => {
            let profile = profile.or_else(|| own_profile(&home));
            runtime.block_on(doctor::examine::<P>(home, profile.as_deref(), json))
        }
        Command::Own(command) => {
            let profile = profile.or_else(|| own_profile(&home));
            let row = Row::find(&home, P::ID, profile.as_deref())?;
            let (config, problems) = row.settings();
            for problem in problems.into_iter().chain(row.unknown.iter().map(ToString::to_string)) {
                eprintln!("warning: {problem}");
            }
            let mut context = Context::detached(home, config);
            context.profile = profile;
            runtime.block_on(run(command, context))
        }
    }
}

/// The profile that holds this program. A linked one lies elsewhere, but `dsh plugin exec` runs it in the profile's folder.
fn own_profile(home: &Home) -> Option<String> {
    [env::current_exe(), env::current_dir()].iter().flatten().find_map(|path| home.profile_around(path))
}

fn manifest<P: Plugin>() -> Manifest {
    Manifest {
        id: P::ID,
        version: P::VERSION,
        status_route: route_of(P::ID, STATUS),
        save_route: route_of(P::ID, SAVE),
        language_route: route_of(P::ID, LANGUAGE),
        command_hint: P::COMMAND_HINT
            .map_or_else(|| words!("press Enter for the status", "按回车查看状态"), |(en, zh)| Words::new(en, zh)),
        settings: form::settings::<P::Config>(),
    }
}

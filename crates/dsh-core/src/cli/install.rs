//! The hidden `install-bundles` command: from bundles on disk to working plugins.
//!
//! A release's installer and `cargo xtask install` both end here. Any engine can install any plugin, since all that
//! it knows of them comes from a list.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anstream::println;
use anstyle::Style;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Outcome;
use crate::Home;
use crate::profile::Row;
use crate::profile::editor::original::Handover;

#[derive(clap::Args)]
pub struct Arguments {
    /// The plugins to install [default: all]
    plugins: Vec<String>,
    /// A folder of notes to search; may be repeated
    #[arg(long, value_name = "DIR")]
    notes: Vec<PathBuf>,
    /// A JSON file that lists the bundles beside it
    #[arg(long, hide = true)]
    list: PathBuf,
    /// The folder, in a bundle's `bin`, of the engine that runs here
    #[arg(long, hide = true)]
    platform: String,
}

/// An entry of the list.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    plugin: String,
    file: PathBuf,
    sha256: String,
    /// Whether its `setup` needs the folders of notes.
    takes_notes: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    LacksNotes,
    LacksSomething,
    NotInstalled,
}

/// A profile of the host, which need not exist yet.
struct Profile<'a> {
    home: &'a Home,
    name: &'a str,
    folder: PathBuf,
    dsh: PathBuf,
    platform: &'a str,
}

/// Exits with 1 only if a plugin was not installed. One that lacks a program or its notes is named, and is no failure.
pub fn run(home: &Home, profile: &str, arguments: &Arguments) -> Result<Outcome> {
    let bundles = chosen_bundles(arguments)?;
    for folder in &arguments.notes {
        ensure!(bundles.iter().any(|bundle| bundle.takes_notes), "none of these plugins takes --notes");
        ensure!(crate::paths::expand_home(folder).is_dir(), "--notes {}: there is no such folder", folder.display());
    }
    let profile = Profile::new(home, profile, &arguments.platform)?;

    let mut handover = Handover::new(home, &profile.folder)?;
    let obstacles: Vec<_> = bundles.iter().map(|bundle| handover.free(&bundle.plugin).err()).collect();
    let free = bundles.iter().zip(&obstacles).filter(|(_, obstacle)| obstacle.is_none());
    let free: Vec<_> = free.map(|(bundle, _)| bundle).collect();
    let updated: Vec<_> = free.iter().map(|bundle| &bundle.plugin).filter(|id| profile.engine(id).exists()).collect();
    if !free.is_empty() {
        profile.add(&free, &handover)?;
    }

    let bold = Style::new().bold();
    let mut states = Vec::new();
    for (bundle, obstacle) in bundles.iter().zip(obstacles) {
        println!("\n{bold}{}{bold:#}", bundle.plugin);
        states.push(match obstacle {
            Some(obstacle) => {
                println!("It was not installed: {obstacle:#}");
                State::NotInstalled
            }
            None => profile.set_up(bundle, updated.contains(&&bundle.plugin), &arguments.notes)?,
        });
    }

    println!("\n{bold}In the profile `{}`:{bold:#}", profile.name);
    for (bundle, state) in bundles.iter().zip(&states) {
        let words = match state {
            State::Ready => "is ready",
            State::LacksNotes => "is installed, and off until you run this again with --notes DIR",
            State::LacksSomething => "is installed, but does not work yet: see above, then run this again",
            State::NotInstalled => "was not installed: see above, then run this again",
        };
        println!("  {} {words}", bundle.plugin);
    }
    if !free.is_empty() {
        println!("Restart the host to load the plugins.");
    }
    Ok(if states.contains(&State::NotInstalled) { Outcome::Nothing } else { Outcome::Done })
}

fn chosen_bundles(Arguments { plugins, list, .. }: &Arguments) -> Result<Vec<Bundle>> {
    let text = fs::read(list).with_context(|| format!("cannot read {}", list.display()))?;
    let mut bundles: Vec<Bundle> = serde_json::from_slice(&text)?;
    let known: Vec<_> = bundles.iter().map(|bundle| bundle.plugin.as_str()).collect();
    for plugin in plugins {
        ensure!(known.contains(&plugin.as_str()), "no plugin is called {plugin}; there are {}", known.join(", "));
    }
    bundles.retain(|bundle| plugins.is_empty() || plugins.contains(&bundle.plugin));
    for bundle in &mut bundles {
        bundle.file = list.with_file_name(&bundle.file);
    }
    Ok(bundles)
}

impl<'a> Profile<'a> {
    fn new(home: &'a Home, name: &'a str, platform: &'a str) -> Result<Self> {
        ensure!(Path::new(name).file_name() == Some(name.as_ref()), "`{name}` is not the name of a profile");
        let dsh = which::which("dsh").ok().context("`dsh` is not on PATH; install DeepSeek Harness first")?;
        Ok(Self { home, name, folder: home.path().join("profiles").join(name), dsh, platform })
    }

    fn engine(&self, plugin: &str) -> PathBuf {
        let bin = self.folder.join("node_modules").join(format!("dsh-{plugin}")).join("bin");
        bin.join(self.platform).join(format!("dsh-{plugin}{EXE_SUFFIX}"))
    }

    /// The originals go first, so that the host can start wherever this is interrupted.
    fn add(&self, bundles: &[&Bundle], handover: &Handover) -> Result<()> {
        let copies = bundles.iter().map(|bundle| self.keep_copy(bundle)).collect::<Result<Vec<_>>>()?;
        if let Some(file) = handover.save()? {
            println!("In {}, the row of a JavaScript original now holds settings for its successor.", file.display());
        }
        let undo = |error: anyhow::Error| match handover.undo() {
            Ok(_) => error,
            Err(also) => also.context(error),
        };
        if handover.packages.is_empty() {
            self.dsh_plugin("add", &copies).map_err(undo)?;
        } else {
            for (package, spec) in &handover.packages {
                println!("Removing the JavaScript original {package}@{spec}. Your settings for it are kept.");
            }
            let packages: Vec<_> = handover.packages.iter().map(|(package, _)| package).collect();
            self.dsh_plugin("remove", &packages).map_err(undo)?;
            // An `insert` that came back now would name a package that is gone.
            self.dsh_plugin("add", &copies).context("the originals are removed, and their successors are not added")?;
        }
        copies.iter().for_each(|copy| remove_earlier_copies(copy));
        Ok(())
    }

    /// pnpm reads a bundle again at later installs, so it has to outlast a download. Other bytes get another name.
    fn keep_copy(&self, bundle: &Bundle) -> Result<PathBuf> {
        let folder = self.folder.join(".bundles").join(&bundle.plugin);
        let copy = folder.join(format!("{:.16}.tgz", bundle.sha256));
        let copied = fs::create_dir_all(folder).and_then(|()| fs::copy(&bundle.file, &copy));
        copied.with_context(|| format!("cannot copy {} to {}", bundle.file.display(), copy.display()))?;
        Ok(copy)
    }

    fn dsh_plugin(&self, action: &str, packages: &[impl AsRef<OsStr>]) -> Result<()> {
        let mut dsh = Command::new(&self.dsh);
        dsh.args(["plugin", "--profile", self.name, action]).args(packages).env("DSH_HOME", self.home.path());
        let status = dsh.status().with_context(|| format!("cannot start {}", self.dsh.display()))?;
        let advice = if cfg!(windows) { ". If the host is running, stop it and try again" } else { "" };
        ensure!(status.success(), "`dsh plugin {action}` failed ({status}){advice}");
        Ok(())
    }

    /// An update keeps what the person has chosen since, so it only checks. The plugin prints what it lacks.
    fn set_up(&self, bundle: &Bundle, is_update: bool, notes: &[PathBuf]) -> Result<State> {
        let has_settings = Row::find(self.home, &bundle.plugin, Some(self.name))?.patched;
        let engine = self.engine(&bundle.plugin);
        let mut command = Command::new(&engine);
        command.arg("--home").arg(self.home.path()).args(["--profile", self.name]);
        match (bundle.takes_notes, has_settings) {
            (true, _) if !notes.is_empty() => command.args(["setup", "--"]).args(notes),
            (true, false) => {
                println!("It has no notes to search yet.");
                return Ok(State::LacksNotes);
            }
            (true, true) => command.arg("doctor"),
            (false, true) if is_update => command.arg("doctor"),
            (false, _) => command.arg("setup"),
        };
        let status = command.status().inspect_err(|error| println!("Cannot start {}: {error}", engine.display()));
        Ok(if status.is_ok_and(|status| status.success()) { State::Ready } else { State::LacksSomething })
    }
}

/// A copy that stays only takes space.
fn remove_earlier_copies(current: &Path) {
    let is_digest = |stem: &str| stem.len() == 16 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
    for entry in current.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten() {
        let is_a_copy = entry.file_name().to_string_lossy().strip_suffix(".tgz").is_some_and(is_digest);
        if is_a_copy && entry.path() != current {
            _ = fs::remove_file(entry.path());
        }
    }
}

//! `cargo xtask`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use xtask::dist::{self, Build, Engines};
use xtask::workspace::{plugins, root};

/// The workspace's chores. Each installs what it needs under `target/`, once.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Show the four plugins at work in the real host, with a scripted model
    Demo {
        /// Keep the web interface up afterwards
        #[arg(long)]
        web: bool,
    },
    /// Run the unit, property and end-to-end tests
    Test {
        /// Run the tests of the installs that compile the workspace again, and no others
        #[arg(long)]
        installs: bool,
        /// Arguments for `cargo test`, such as `faults::` to choose tests by name
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run the tests for Windows, under Wine 10
    #[cfg(target_os = "linux")]
    Wine {
        /// Compile the standard library too, for a toolchain that has only its source
        #[arg(long)]
        build_std: bool,
        /// Arguments for `cargo test`
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run rustfmt, clippy, Biome and tsc
    Lint,
    /// Measure each target beside its baseline
    Bench {
        /// Files of `xtask/benches/`, without `.rs` [default: all]
        names: Vec<String>,
    },
    /// Build the plugins, add them to your own harness, and set them up
    Install {
        /// Folders of `crates/` [default: all]
        plugins: Vec<String>,
        /// The host's profile
        #[arg(long, default_value = "web", value_name = "NAME")]
        profile: String,
        /// A folder of notes for qmd-autosearch to search; may be repeated
        #[arg(long, value_name = "DIR")]
        notes: Vec<PathBuf>,
    },
    /// Pack bundles into `dist/`
    Dist {
        /// Folders of `crates/` [default: all]
        plugins: Vec<String>,
        /// Pack these engines, laid out as `<platform>/dsh-<plugin>`, instead of building one
        #[arg(long, value_name = "DIR")]
        engines: Option<PathBuf>,
    },
    /// Run a step of the release workflow
    #[command(subcommand)]
    Release(xtask::release::Step),
}

fn main() -> Result<()> {
    match Chore::parse() {
        Chore::Demo { web } => xtask::demo::run(web),
        Chore::Test { installs: true, .. } => xtask::checks::test_installs(),
        Chore::Test { arguments, .. } => xtask::checks::test(&arguments),
        #[cfg(target_os = "linux")]
        Chore::Wine { build_std, arguments } => xtask::wine::test(build_std, &arguments),
        Chore::Lint => xtask::checks::lint(),
        Chore::Bench { names } => xtask::checks::bench(&names),
        Chore::Install { plugins, profile, notes } => xtask::install::run(&chosen_or_all(plugins)?, &profile, &notes),
        Chore::Dist { plugins, engines } => pack(&chosen_or_all(plugins)?, engines),
        Chore::Release(step) => xtask::release::run(step),
    }
}

fn chosen_or_all(chosen: Vec<String>) -> Result<Vec<String>> {
    if chosen.is_empty() { plugins() } else { Ok(chosen) }
}

fn pack(chosen: &[String], engines: Option<PathBuf>) -> Result<()> {
    let out = root().join("dist");
    let bundles = match &engines {
        Some(folder) => chosen.iter().map(|plugin| dist::pack(plugin, Engines::Prebuilt(folder), &out)).collect(),
        None => dist::build(chosen, Build::Release, &out),
    };
    for bundle in bundles? {
        println!("{}", bundle.display());
    }
    Ok(())
}

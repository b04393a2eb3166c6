//! `cargo xtask demo`: the four plugins at work in the real host, over the shop in `xtask/sample/`.

mod scenes;
mod stage;

use std::io;

use anstream::println;
use anstyle::{AnsiColor, Style};
use anyhow::Result;

use crate::dist::Build;
use crate::harness::{self, Rig};
use crate::tools;
pub use scenes::{Scene, Voice, play, play_a_break};
pub use stage::Stage;

/// The plugins, in the order of their scenes.
pub const PLUGINS: [&str; 4] = ["super-search", "serena-guide", "edit-suggester", "qmd-autosearch"];

/// Plays every scene. With `web`, the web interface then stays up until Enter is pressed.
pub fn run(web: bool) -> Result<()> {
    eprintln!("Compiling the plugins, and installing the host, Serena and QMD under target/tools/ (once)");
    tools::together(tools::for_demo, || harness::pack_all(Build::Debug))?;
    let rig = Rig::with_profile(if web { "web" } else { "driven" }, &PLUGINS)?;
    eprintln!("Starting QMD and host {} in {}", rig.release(), rig.path().display());
    let _stage = Stage::set(&rig, &PLUGINS)?;
    if web {
        rig.skip_welcome()?;
    }
    let host = rig.boot()?;
    for plugin in PLUGINS {
        print(plugin, &play(plugin, &rig, &host)?);
    }
    print("serena-guide and edit-suggester", &play_a_break(&rig, &host)?);
    if web {
        println!("\nThe web interface, with these conversations, is at {}", host.login_url()?);
        println!("Ctrl+Shift+K (⌘⇧K) opens the search palette. The model knows only the prompts above.");
        println!("Press Enter here to stop.");
        io::stdin().read_line(&mut String::new())?;
    }
    host.stop()
}

fn print(plugin: &str, scene: &Scene) {
    let bold = Style::new().bold();
    println!("\n{bold}{plugin}{bold:#}");
    for (voice, text) in &scene.lines {
        let (label, style) = match voice {
            Voice::Person => ("person", Style::new()),
            Voice::Model => ("model", Style::new().dimmed()),
            Voice::Plugin => ("plugin", AnsiColor::Green.on_default()),
        };
        println!("{style}  {label:6} | {}{style:#}", text.trim_end().replace('\n', "\n         | "));
    }
}

//! Runs packed bundles in the real host, in a throw-away home. Only the model is scripted.
//!
//! ```no_run
//! use serde_json::json;
//! use xtask::harness::{Reply, Rig};
//!
//! let rig = Rig::new(&["edit-suggester"])?;
//! rig.configure("edit-suggester", json!({"enabled": true}))?;
//! let host = rig.boot()?;
//! let agent = host.agent(&rig.workspace())?;
//! let write = Reply::call("write", json!({"file_path": "a.txt", "content": "a"}));
//! let turn = host.turn(&agent, "Write a file", [write, Reply::text("Done")])?;
//! assert_eq!((turn.end.as_str(), turn.answer.as_str()), ("completed", "Done"));
//! host.stop()?;
//! # anyhow::Ok(())
//! ```

mod browser;
mod bundles;
mod host;
mod model;
mod processes;
mod protocol;
mod qmd;
mod rig;
pub mod serena;
mod transcript;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

pub use bundles::{bundle, engine, pack_all};
pub use host::{Host, Response};
pub use model::{Model, Reply};
pub use processes::{Process, Signal};
pub use qmd::{ClosedPort, Qmd, QmdOptions};
pub use rig::Rig;
pub use transcript::{Request, Said, ToolDefinition, Turn};

pub use crate::tools::Release;

/// Long enough for a busy machine; only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `holds`, and fails after two minutes.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) -> Result<()> {
    let started = Instant::now();
    while !holds() {
        ensure!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(25));
    }
    Ok(())
}

//! The time from a key to painted rows in super-search's palette, at 2,000 sessions.

use anyhow::Result;
use xtask::harness::Rig;
use xtask::history;
use xtask::workspace::{Run, copy_tree, root};

fn main() -> Result<()> {
    let history = history::home(2000)?;
    let rig = Rig::with_profile("web", &["super-search"])?;
    rig.skip_welcome()?;
    copy_tree(&history.join("sessions"), &rig.dsh_home().join("sessions"))?;
    let host = rig.boot()?;
    rig.browser_script()?
        .arg(root().join("xtask/benches/palette/keys.ts"))
        .env("PALETTE_URL", host.login_url()?)
        .run()?;
    host.stop()
}

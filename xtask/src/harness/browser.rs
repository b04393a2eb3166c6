//! Runs TypeScript that drives the web interface in Chromium.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::{Release, Rig};
use crate::tools;

impl Rig {
    /// Marks the web interface's first-run notice as read, since it covers the page.
    pub fn skip_welcome(&self) -> Result<()> {
        if self.release() == Release::Rc8 {
            let settings = json!({"ui-onboarding": {"welcomeNoticeVersion": "2026-08-13.1"}});
            return Ok(fs::write(self.dsh_home().join("settings.yaml"), settings.to_string())?);
        }
        self.patch("ui-settings-general", "config", json!({"welcomeNoticeVersion": "2026-09-28.1"}))
    }

    /// Node, with what `tests/palette/settings.ts` reads to find Playwright and Chromium.
    pub fn browser_script(&self) -> Result<Command> {
        let mut node = self.command(tools::node()?)?;
        node.env("PALETTE_PACKAGES", tools::npm_packages("checks")?).env("CHROMIUM", tools::chromium()?);
        node.env("PALETTE_PROJECTS", self.workspace());
        Ok(node)
    }
}

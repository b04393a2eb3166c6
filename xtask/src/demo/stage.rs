//! The sample shop, with each plugin set up for it and the real servers behind them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::harness::{Qmd, Rig, serena};
use crate::tools;
use crate::workspace::{copy_tree, root};

/// Keeps QMD running, and remembers the settings that it wrote.
pub struct Stage {
    settings: BTreeMap<String, Value>,
    _qmd: Option<Qmd>,
}

impl Stage {
    /// Copies the sample into the rig's workspace, and configures these plugins.
    pub fn set(rig: &Rig, plugins: &[&str]) -> Result<Self> {
        copy_tree(&root().join("xtask/sample"), &rig.workspace())?;
        let mut settings = BTreeMap::new();
        let mut qmd = None;
        for &plugin in plugins {
            let config = match plugin {
                "edit-suggester" => json!({"enabled": true}),
                "serena-guide" => {
                    let mut settings = serena::settings(rig.path(), tools::SERENA)?;
                    settings["errorWaitMs"] = json!(60_000);
                    settings
                }
                "qmd-autosearch" => {
                    let qmd = qmd.insert(Qmd::start(rig.path(), &[("notes", &rig.workspace().join("notes"))])?);
                    // A scripted model answers at once, which leaves QMD no time to load its own.
                    json!({"qmdUrl": qmd.url(), "collections": ["notes"], "limit": 2, "waitMs": 60_000})
                }
                _ => json!({}),
            };
            rig.configure(plugin, config.clone())?;
            settings.insert(plugin.to_owned(), config);
        }
        Ok(Self { settings, _qmd: qmd })
    }

    /// A plugin's settings, to change one of them.
    pub fn settings(&self, plugin: &str) -> Value {
        self.settings[plugin].clone()
    }
}

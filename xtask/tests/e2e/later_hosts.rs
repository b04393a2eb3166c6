//! The adapter's branches for hosts from 0.2.2 on, which cannot be installed here: real bundles and servers, in a stand-in host.

use std::fs::File;

use anyhow::Result;
use flate2::read::GzDecoder;
use serde_json::{Map, json};
use xtask::demo::{PLUGINS, Stage};
use xtask::harness::{Rig, bundle};
use xtask::tools;
use xtask::workspace::{Run, copy_tree, root};

#[test]
fn the_bundles_work_on_stand_ins_for_later_hosts() -> Result<()> {
    let rig = Rig::new(&[])?;
    let stage = Stage::set(&rig, &PLUGINS)?;
    // The real schema library of later hosts, where a bundle finds it.
    copy_tree(&tools::npm_packages("later-host")?, &rig.path().join("node_modules"))?;
    let mut plugins = Map::new();
    for plugin in PLUGINS {
        let folder = rig.path().join(plugin);
        tar::Archive::new(GzDecoder::new(File::open(bundle(plugin)?)?)).unpack(&folder)?;
        let module = folder.join("package/lib/index.js");
        plugins.insert(plugin.into(), json!({"module": module, "settings": stage.settings(plugin)}));
    }
    let mut node = rig.command(tools::node()?)?;
    node.env("PLUGINS", json!(plugins).to_string())
        .arg("--test")
        .arg(root().join("xtask/tests/later_hosts/seams.test.ts"));
    println!("{}", node.read()?);
    rig.wait_until_nothing_runs()
}

//! The `doctor` command.

use std::fs;

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Rig, serena};
use xtask::tools::{self, SERENA};

use super::shop::{CART, PLUGIN};

#[test]
fn doctor_leads_from_no_serena_to_a_real_symbol() -> Result<()> {
    let rig = Rig::new(&[PLUGIN])?;
    let says = |status: i32, words: &[&str]| -> Result<()> {
        let output = rig.cli(PLUGIN)?.arg("doctor").output()?;
        let printed = String::from_utf8(output.stdout)?;
        assert!(output.status.code() == Some(status) && words.iter().all(|word| printed.contains(word)), "{printed}");
        Ok(())
    };
    let mut settings = serena::settings(rig.path(), SERENA)?;
    // A short PATH, as on a desktop, and without a Serena that this machine may have.
    let short = rig.path().join("bin");
    fs::create_dir(&short)?;
    std::os::unix::fs::symlink(tools::node()?, short.join("node"))?;
    settings["command"] = json!(null);
    settings["env"]["PATH"] = json!(short);
    rig.configure(PLUGIN, settings.clone())?;
    says(1, &["serena not found", "uv tool install serena-agent"])?;

    let installed = rig.user_home().join(".local/bin");
    fs::create_dir_all(&installed)?;
    std::os::unix::fs::symlink(tools::serena(SERENA)?, installed.join("serena"))?;
    says(0, &[".local/bin/serena", "it holds no code"])?;

    for (file, text) in [("shop/cart.py", CART), ("shop/__init__.py", ""), ("run.sh", "true")] {
        rig.write(file, text)?;
    }
    let context = rig.write(rig.path().join("serena-home/contexts/dsh.yml"), "description: It lacks a key\n")?;
    says(1, &["Serena ended as it started", "prompt"])?;
    fs::remove_file(context)?;

    says(0, &["10 tools", "found `Cart` in shop/cart.py", "built-in tools are left to handle bash"])?;
    rig.write(".serena/project.yml", "language_servers: [java]\n")?;
    says(1, &["java is not served", "trusted_project_path_patterns"])?;
    rig.write(".serena/project.yml", "language_servers: [python\n")?;
    says(1, &["cannot read", "project.yml"])?;
    rig.wait_until_nothing_runs()
}

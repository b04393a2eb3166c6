//! The plugin's own index: where it comes from, and how it catches up.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Qmd, Rig, wait_until};
use xtask::workspace::{Run, files_below};

use super::commands::{expect, run};
use super::own_qmd::search;
use super::{ID, POOL, QUESTION, listed, rig};

/// A `qmdCommand` whose `embed` exits with 0 and does nothing until the returned file exists, as QMD's does while
/// another one runs.
fn with_idle_embedding(rig: &Rig) -> Result<(PathBuf, PathBuf)> {
    let gate = rig.path().join("may-embed");
    let script = format!("#!/bin/sh\n[ \"$1\" = embed ] && [ ! -e '{}' ] && exit 0\nexec qmd \"$@\"\n", gate.display());
    let command = rig.write("qmd.sh", script)?;
    fs::set_permissions(&command, fs::Permissions::from_mode(0o755))?;
    Ok((command, gate))
}

#[test]
fn a_collection_of_the_persons_qmd_keeps_its_embeddings_and_their_qmd_is_left_alone() -> Result<()> {
    let rig = rig()?;
    Qmd::install(&rig, false)?;
    let qmd = |arguments: &[&str]| rig.command("qmd")?.args(arguments).read();
    for name in ["notes", "private"] {
        qmd(&["collection", "add", &rig.workspace().join(name).to_string_lossy(), "--name", name])?;
    }
    qmd(&["collection", "update-cmd", "notes", "touch updated"])?;
    qmd(&["embed"])?;
    let theirs = || -> Result<Vec<_>> {
        let folders = [".config/qmd", ".cache/qmd"].map(|folder| files_below(&rig.user_home().join(folder)));
        folders.into_iter().collect::<Result<Vec<_>>>()?.concat().iter().map(|file| Ok(fs::read(file)?)).collect()
    };
    let before = theirs()?;

    let (command, gate) = with_idle_embedding(&rig)?;
    rig.configure(ID, json!({"collections": ["notes"], "searchTool": true, "qmdCommand": command}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace().join("src"))?;
    rig.wait_for_ledger(ID, "every note has embeddings")?;
    let result = search(&host, &agent, json!({"query": QUESTION}));
    assert!(listed(&rig, &result).starts_with(&[POOL.into()]) && !result.contains("behind"), "{result}");

    // No search prompts this update.
    fs::write(gate, "")?;
    rig.write("notes/holidays.md", "# Kiln\n\nFire the glazed pots at a thousand degrees.\n")?;
    wait_until("the change is embedded", || rig.ledger(ID).matches("every note has embeddings").count() == 2)?;
    let result = search(&host, &agent, json!({"query": "ceramics oven temperature"}));
    assert_eq!(listed(&rig, &result)[0], "notes/holidays.md");
    host.stop()?;
    rig.wait_until_nothing_runs()?;

    assert!(before.len() >= 2 && theirs()? == before && !rig.workspace().join("notes/updated").exists());
    let ours = files_below(&rig.dsh_home().join("cache/qmd-autosearch"))?;
    let mut settings = ours.iter().filter(|file| file.ends_with("index.yml"));
    let folder = settings.next().unwrap().parent().unwrap();
    let in_ours = |arguments: &[&str]| {
        rig.command("qmd")?
            .args(arguments)
            .env("QMD_CONFIG_DIR", folder)
            .env("INDEX_PATH", folder.join("index.sqlite"))
            .read()
    };
    let status = in_ours(&["status"])?;
    assert!(
        status.contains("4 files indexed") && status.contains("4 embedded"),
        "no stranger, no old vector: {status}"
    );
    Ok(())
}

#[test]
fn notes_that_are_emptied_unreadable_or_gone_are_neither_counted_nor_listed() -> Result<()> {
    let rig = rig()?;
    Qmd::install(&rig, false)?;
    let says = |arguments: &[&str], wanted: &[&str], unwanted: &[&str]| -> Result<()> {
        let (_, printed) = run(&rig, arguments)?;
        let has = |words: &&str| printed.contains(words);
        assert!(wanted.iter().all(has) && !unwanted.iter().any(has), "{arguments:?}: {printed}");
        Ok(())
    };
    let odd = rig.write("notes/(a) {b,c}/!🎉 [draft]+.md", "Buy the pinata.\n")?;
    rig.write("notes/build/shed.md", "Cedar planks.\n")?;
    let notes = rig.workspace().join("notes");
    fs::write(notes.join("gbk.txt"), b"\xb9\xba\xce\xef\n")?;
    std::os::unix::fs::symlink("../recipes", notes.join("linked"))?;
    let setup = ["setup", "notes", "notes/build", "notes/linked"];
    says(&setup, &["`notes` that are found by keyword now: 5", "gbk.txt"], &["notes/build", "notes/linked"])?;

    fs::write(odd, "\n")?;
    says(&["try", "pinata"], &["Files found"], &["draft", "gbk"])?;
    says(&setup, &["`notes` that are found by keyword now: 4", "as empty"], &[])?;

    fs::rename(&notes, rig.workspace().join("away"))?;
    says(&["try", QUESTION], &["folder of a collection cannot be found"], &["qmd://"])?;
    says(&["doctor"], &["`notes` is gone"], &["QMD's machine"])?;

    fs::create_dir(&notes)?;
    fs::remove_file(rig.workspace().join("recipes/bread.md"))?;
    says(&["setup", "notes"], &["`notes` has no notes"], &["found by"])?;
    says(&["doctor"], &["`notes` has no notes"], &["4 files", "every file"])
}

#[test]
fn a_setup_that_cannot_embed_says_so_and_the_host_goes_on_from_there() -> Result<()> {
    let rig = rig()?;
    Qmd::install(&rig, false)?;
    let (command, gate) = with_idle_embedding(&rig)?;
    rig.configure(ID, json!({"qmdCommand": command}))?;
    expect(&rig, &["setup", "notes"], 2, &["Wrote the settings", "Embedded 0 of 4", "leaves 4 of the notes without"])?;

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace().join("src"))?;
    let says = |words: &str| {
        rig.cli(ID).unwrap().arg("doctor").output().is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains(words))
    };
    wait_until("the status has the count", || says("0 of 4 notes"))?;
    let result = search(&host, &agent, json!({"query": "paid vacation in summer"}));
    assert!(listed(&rig, &result) == ["notes/holidays.md"] && result.contains("behind: 0 of 4"), "{result}");
    let nothing = search(&host, &agent, json!({"query": QUESTION}));
    assert!(nothing.contains("behind: 0 of 4") && nothing.contains("may still exist"), "{nothing}");

    fs::write(gate, "")?;
    rig.wait_for_ledger(ID, "every note has embeddings")?;
    let result = search(&host, &agent, json!({"query": QUESTION}));
    assert!(listed(&rig, &result).starts_with(&[POOL.into()]) && !result.contains("behind"), "{result}");

    let notes = files_below(&rig.workspace().join("notes"))?;
    notes.iter().try_for_each(fs::remove_file)?;
    wait_until("the status has the fault", || {
        says("Needs attention. The folder of the collection `notes` has no notes")
    })?;
    rig.write("notes/kiln.md", "Fire the pots.\n")?;
    wait_until("the fault has gone", || says("Working. It searches notes"))?;
    host.stop()
}

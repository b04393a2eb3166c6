//! Notes with no pack.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Rig, wait_until};
use xtask::workspace::Run;

use super::{CART, ID, edit, play};

/// With the longest wait, so that a busy machine skips no evidence.
fn rig() -> Result<Rig> {
    let rig = Rig::new(&[ID])?;
    rig.configure(ID, json!({"infer": true, "inferWaitMs": 900}))?;
    rig.write("pyproject.toml", "[project]\nname = \"kiln\"\nversion = \"1.4.2\"\n")?;
    rig.write("docs/install.md", "# Install\n\nYou will recieve it.\n\n    pip install kiln==1.4.2\n")?;
    rig.write("kiln/cart.py", CART)?;
    rig.write("kiln/checkout.py", "from .cart import cart_total\n")?;
    Ok(rig)
}

fn git(rig: &Rig, arguments: &[&str]) -> Result<()> {
    let identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"];
    rig.command("git")?.args(identity).args(arguments).read().map(drop)
}

fn commit(rig: &Rig, times: usize, paths: &[&str]) -> Result<()> {
    for number in 0..times {
        paths.iter().try_for_each(|path| rig.write(path, format!("n = {times} + {number}\nend\n")).map(drop))?;
        git(rig, &["add", "."])?;
        git(rig, &["commit", "-m", "Work"])?;
    }
    Ok(())
}

#[test]
fn evidence_gives_notes_and_is_kept_current() -> Result<()> {
    let rig = rig()?;
    git(&rig, &["init"])?;
    commit(&rig, 1, &["api.py", "web/client.ts", "a.sql", "b.md"])?;
    commit(&rig, 9, &["api.py", "web/client.ts"])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    play(&rig, &host, &agent, &[])?;
    rig.wait_for_ledger(ID, "read 9 commits")?;
    rig.wait_for_ledger(ID, "read 8 files")?;

    let mut notes = Vec::new();
    for change in [
        edit("pyproject.toml", "1.4.2", "1.5.0"),
        edit("kiln/cart.py", "cart_total", "cart_sum"),
        edit("api.py", "end", "limit = n + 1\nend"),
    ] {
        notes.push(play(&rig, &host, &agent, &[change])?.notes().concat());
    }
    insta::assert_snapshot!("inferred_notes", notes.join("\n\n"));
    let typo = play(&rig, &host, &agent, &[edit("docs/install.md", "recieve", "receive")])?;
    assert_eq!(typo.ledger, ["abstained cosmetic Doc 0.00"]);
    let both =
        play(&rig, &host, &agent, &[edit("web/client.ts", "end", "m = 2\nend"), edit("api.py", "n + 1", "n + 2")])?;
    assert_eq!((both.named(), both.lines(&["accepted"]).len()), (vec!["api.py"], 1));

    commit(&rig, 8, &["a.sql", "b.md"])?;
    wait_until("the new commits count", || {
        let played = play(&rig, &host, &agent, &[edit("a.sql", "end", "m = 1\nend")]).unwrap();
        played.notes().concat().contains("b.md - changed together in 8 of its last 8 commits")
    })?;
    host.stop()
}

#[test]
fn a_history_that_is_late_is_skipped() -> Result<()> {
    let rig = rig()?;
    git(&rig, &["init"])?;
    commit(&rig, 9, &["api.py", "web/client.ts"])?;
    // Git cannot read its configuration from a pipe until someone opens the other end.
    let config = rig.workspace().join(".git/config");
    std::fs::remove_file(&config)?;
    rig.command("mkfifo")?.arg(&config).read()?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let played = play(&rig, &host, &agent, &[edit("api.py", "end", "limit = n + 1\nend")])?;
    assert_eq!(played.lines(&["abstained", "suggest"]), ["abstained not-ready Symbol 0.00"]);
    let _other_end = std::fs::File::options().read(true).write(true).open(&config)?;
    std::fs::remove_file(config)?;
    host.stop()
}

#[test]
fn leftovers_are_found_without_git_before_a_first_commit_and_when_git_fails() -> Result<()> {
    let rig = rig()?;
    let folders = ["plain", "unborn", "damaged"].map(|name| rig.path().join(name));
    folders.iter().try_for_each(|folder| xtask::workspace::copy_tree(&rig.workspace(), folder))?;
    git(&rig, &["init", "../unborn"])?;
    rig.write("../damaged/.git", "gitdir: gone")?;
    let host = rig.boot()?;
    for folder in folders {
        let agent = host.agent(&folder)?;
        play(&rig, &host, &agent, &[])?;
        rig.wait_for_ledger(ID, &format!("read 4 files of {}", folder.display()))?;
        let played = play(&rig, &host, &agent, &[edit("pyproject.toml", "1.4.2", "1.5.0")])?;
        assert_eq!(played.named(), ["docs/install.md"], "{folder:?}: {:?}", played.ledger);
    }
    rig.wait_for_ledger(ID, "damaged is left out: git: ")?;
    assert_eq!(rig.ledger(ID).matches("fault: ").count(), 1);
    host.stop()
}

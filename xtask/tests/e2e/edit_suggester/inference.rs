//! Notes about what a turn has left behind.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Reply, Rig, wait_until};
use xtask::workspace::Run;

use super::{CART, Call, ID, edit, play, reconfigure};

/// With the longest wait, so that on a busy machine too a note comes with the very next request.
fn rig() -> Result<Rig> {
    let rig = Rig::new(&[ID])?;
    rig.configure(ID, json!({"infer": true, "inferWaitMs": 900}))?;
    rig.write("pyproject.toml", "[project]\nname = \"kiln\"\nversion = \"1.4.2\"\n")?;
    rig.write("docs/install.md", "# Install\n\nYou will recieve it.\n\n    pip install kiln==1.4.2\n")?;
    rig.write("kiln/cart.py", CART)?;
    rig.write("kiln/checkout.py", "from .cart import cart_total\n")?;
    Ok(rig)
}

fn bash(command: &str) -> Vec<Call> {
    vec![("bash", json!({"command": command, "description": "Change files"}))]
}

fn commit(rig: &Rig, times: usize, paths: &[&str]) -> Result<()> {
    for number in 0..times {
        paths.iter().try_for_each(|path| rig.write(path, format!("n = {times} + {number}\nend\n")).map(drop))?;
        rig.commit_all()?;
    }
    Ok(())
}

#[test]
fn any_tools_change_gets_a_note_and_the_evidence_is_kept_current() -> Result<()> {
    let rig = rig()?;
    commit(&rig, 1, &["api.py", "web/client.ts", "a.sql", "b.md"])?;
    commit(&rig, 9, &["api.py", "web/client.ts"])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    play(&rig, &host, &agent, &[])?;
    rig.wait_for_ledger(ID, "read 9 commits")?;
    rig.wait_for_ledger(ID, "read 8 files")?;

    let mut notes = Vec::new();
    for change in [
        bash("sed -i s/1.4.2/1.5.0/ pyproject.toml"),
        edit("kiln/cart.py", "cart_total", "cart_sum"),
        bash("mv kiln/cart.py kiln/basket.py"),
        edit("api.py", "end", "limit = n + 1\nend"),
    ] {
        // The later step gets no second note.
        notes.push(play(&rig, &host, &agent, &[change, bash("ls")])?.notes().join("\n"));
    }
    insta::assert_snapshot!("inferred_notes", notes.join("\n\n"));
    let typo = play(&rig, &host, &agent, &[edit("docs/install.md", "recieve", "receive")])?;
    assert_eq!(typo.ledger, ["abstained cosmetic Other 0.00"]);
    let both = play(&rig, &host, &agent, &[edit("web/client.ts", "end", "m = 2\nend"), bash("echo m = 3 >> api.py")])?;
    assert_eq!((both.named(), both.lines(&["accepted"]).len()), (vec!["api.py"], 1));

    commit(&rig, 8, &["a.sql", "b.md"])?;
    wait_until("the new commits count", || {
        let played = play(&rig, &host, &agent, &[edit("a.sql", "end", "m = 1\nend")]).unwrap();
        played.notes().concat().contains("b.md: changed in 8 of the last 8 commits to a.sql")
    })?;
    host.stop()
}

#[test]
fn a_fact_is_told_once_while_it_is_true_and_can_hold_up_the_end_of_a_turn() -> Result<()> {
    let rig = rig()?;
    rig.commit_all()?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    play(&rig, &host, &agent, &[])?;
    rig.wait_for_ledger(ID, "read 4 files")?;
    let sed = |from: &str, to: &str, file: &str| bash(&format!("sed -i s/{from}/{to}/ {file}"));

    // The person's own change is not the turn's, and one step may make both halves of a rename.
    rig.write("pyproject.toml", "[project]\nname = \"kiln\"\nversion = \"1.5.0\"\n")?;
    let halves = ["kiln/cart.py", "kiln/checkout.py"].map(|file| edit(file, "cart_total", "cart_sum"));
    let steps = [0, 1].map(|number| Reply::calls(halves.iter().map(|half| half[number].clone())));
    let turn = host.turn(&agent, "Rename it", steps.into_iter().chain([Reply::text("Done")]))?;
    assert_eq!((turn.notes(ID), turn.results().len()), (vec![], 4));

    // An earlier edit to the file does not hide it, nor does a note just before.
    rig.write("pyproject.toml", "[project]\nname = \"kiln\"\nversion = \"1.4.2\"\n")?;
    let steps = [
        bash("echo x = 1 >> kiln/checkout.py"),
        sed("1.4.2", "1.6.0", "pyproject.toml"),
        sed("sum", "cost", "kiln/cart.py"),
    ];
    assert_eq!(play(&rig, &host, &agent, &steps)?.named(), ["docs/install.md", "kiln/checkout.py"]);

    // A file that a pack has just named is not named again.
    let pack =
        "families: {edit/A: {signals: [{pattern: toml, weight: 3}], targets: [{path: docs/install.md, reason: r}]}}";
    rig.write(".dsh/pack.yml", pack)?;
    rig.write("docs/install.md", "pip install kiln==1.6.0\n")?;
    let played = play(&rig, &host, &agent, &[edit("pyproject.toml", "1.6.0", "1.7.0")])?;
    assert!(played.named() == ["docs/install.md"] && played.notes()[0].contains("family=A"), "{:?}", played.notes());

    reconfigure(&rig, json!({"infer": true, "inferWaitMs": 900, "finalCheck": true}))?;
    assert!(play(&rig, &host, &agent, &[sed("_cost", "_sum", "kiln/cart.py")])?.notes().is_empty());
    let rename = Reply::calls(sed("_sum", "_price", "kiln/cart.py"));
    let turn = host.turn(&agent, "Rename it again", [rename, Reply::text("Done"), Reply::text("It stays")])?;
    assert_eq!((turn.end.as_str(), turn.answer.as_str(), turn.requests.len()), ("completed", "It stays", 3));
    insta::assert_snapshot!("final_check", turn.notes(ID).join("\n\n"));
    host.stop()
}

#[test]
fn a_subagents_edit_is_part_of_its_parents_turn() -> Result<()> {
    const TASK: &str = "Rename cart_total";
    let rig = rig()?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    play(&rig, &host, &agent, &[])?;
    rig.wait_for_ledger(ID, "read 4 files")?;
    let steps =
        edit("kiln/cart.py", "cart_total", "cart_sum").into_iter().map(|(tool, input)| Reply::call(tool, input));
    rig.model.script(TASK, steps.chain([Reply::text("Renamed")]));
    let delegate = Reply::call("subagent", json!({"description": "Rename", "prompt": TASK}));
    let wait = Reply::calls(bash("until grep -q cart_sum kiln/cart.py; do sleep 0.1; done"));
    let turn = host.turn(&agent, "Have it renamed", [delegate, wait, Reply::text("Done")])?;
    assert!(turn.notes(ID).concat().contains("kiln/checkout.py:1 still says cart_total"), "{}", rig.ledger(ID));
    host.stop()
}

#[test]
fn a_history_that_is_late_holds_up_no_fact() -> Result<()> {
    let rig = rig()?;
    commit(&rig, 9, &["api.py", "web/client.ts"])?;
    // Git cannot read its configuration from a pipe until someone opens the other end.
    let config = rig.workspace().join(".git/config");
    std::fs::remove_file(&config)?;
    rig.command("mkfifo")?.arg(&config).read()?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let steps =
        [edit("api.py", "end", "limit = n + 1\nend"), edit("kiln/cart.py", "cart_total", "cart_sum"), bash("ls")];
    let played = play(&rig, &host, &agent, &steps)?;
    assert_eq!(played.lines(&["abstained"]), ["abstained not-ready Symbol 0.00"]);
    assert_eq!(played.named(), ["kiln/checkout.py"]);
    let _other_end = std::fs::File::options().read(true).write(true).open(&config)?;
    std::fs::remove_file(config)?;
    host.stop()
}

#[test]
fn facts_are_found_without_git_before_a_first_commit_and_when_git_fails() -> Result<()> {
    let rig = rig()?;
    let folders = ["plain", "unborn", "damaged"].map(|name| rig.path().join(name));
    folders.iter().try_for_each(|folder| xtask::workspace::copy_tree(&rig.workspace(), folder))?;
    rig.git("init ../unborn")?;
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

//! What follows a note.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::harness::Reply;

use super::{ID, play, reconfigure, rig_with_pack, write};

const VERDICTS: [&str; 2] = ["accepted", "rejected"];
/// Another plugin's `pattern` service, with its own rule for moving a rate.
const SERVICE: &str = "
    const records = (globalThis.records = new Map())
    globalThis.withdraw = ctx.provide('pattern', {
        Get(id) { if (globalThis.isBroken) throw new Error('out of order'); return records.get(id) },
        async Put(record) { records.set(record.id, record) },
        Record(id, outcome) { records.get(id).confidence = outcome === 'accepted' ? 0.9 : 0.1 },
    })";

#[test]
fn a_suggestion_that_keeps_being_ignored_stops_in_that_repository_only() -> Result<()> {
    let rig = rig_with_pack(&[ID])?;
    let other = rig.path().join("other");
    xtask::workspace::copy_tree(&rig.workspace(), &other)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = |paths: &[&str]| play(&rig, &host, &agent, &paths.iter().map(|path| write(path)).collect::<Vec<_>>());

    // The window is three judged calls, and reads do not count.
    assert!(turn(&["src/cart.py", "a", "b"])?.lines(&VERDICTS).is_empty());
    assert_eq!(turn(&["src/cart.py", "a", "b", "c"])?.lines(&VERDICTS), ["rejected Module 1 companions"]);
    // Nor do calls that the model made before it had read the note.
    let writes = ["src/cart.py", "d", "e", "f"].map(|path| write(path).remove(1));
    let start = rig.ledger(ID).len();
    host.turn(&agent, "Write them all", [Reply::calls(writes), Reply::text("Done")])?;
    assert!(rig.ledger(ID)[start..].contains("suggest Module"));
    assert!(!rig.ledger(ID)[start..].contains("rejected") && rig.workspace().join("f").exists());
    reconfigure(&rig, json!({"learnWindow": 1}))?;
    for rate in ["history=0.13,accept=0.13", "history=0.00,accept=0.00"] {
        let played = turn(&["src/cart.py", "a"])?;
        assert!(played.notes().len() == 1 && played.lines(&["decided"])[0].contains(rate), "{:?}", played.ledger);
    }
    assert_eq!(turn(&["src/cart.py"])?.ledger, ["abstained ignored Module 0.87"]);
    assert_eq!(play(&rig, &host, &host.agent(&other)?, &[write("src/cart.py")])?.notes().len(), 1);

    // The model follows it unprompted, and it is back.
    assert!(turn(&["src/cart.py", "tests/test_cart.py"])?.notes().is_empty());
    let played = turn(&["src/cart.py", "tests/test_cart.py"])?;
    assert_eq!(played.lines(&VERDICTS), ["accepted Module tests/test_cart.py"]);
    host.stop()
}

#[test]
fn rates_are_forgotten_past_the_limit_and_not_kept_without_learning() -> Result<()> {
    let rig = rig_with_pack(&[ID])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let follow = || play(&rig, &host, &agent, &[write("src/cart.py"), write("tests/test_cart.py")]);
    follow()?;
    assert!(follow()?.lines(&["decided"])[0].contains("history=0.43,accept=0.43"));

    reconfigure(&rig, json!({"learn": false}))?;
    let played = follow()?;
    assert!(played.notes().len() == 1 && played.lines(&["decided"]).is_empty(), "{:?}", played.ledger);
    reconfigure(&rig, json!({"storeLimit": 1}))?;
    assert!(follow()?.lines(&["decided"])[0].contains("history=0.53,accept=0.53"));
    assert!(follow()?.lines(&["decided"])[0].contains("=0.33"));
    host.stop()
}

#[test]
fn the_pattern_service_is_used_while_it_is_there_and_works() -> Result<()> {
    let rig = rig_with_pack(&[ID])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let follow = || play(&rig, &host, &agent, &[write("src/cart.py"), write("tests/test_cart.py")]);
    let expect = |rate: &str, store: &str| -> Result<()> {
        let played = follow()?;
        let decided = played.lines(&["decided"])[0];
        assert!(decided.contains(rate) && decided.ends_with(store) && played.notes().len() == 1, "{:?}", played.ledger);
        Ok(())
    };
    expect("history=0.33", "store=memory")?;
    host.eval(SERVICE, Value::Null)?;
    expect("history=0.33", "store=pattern")?;
    expect("history=0.90", "store=pattern")?;

    let records =
        host.eval("return [...records.values()].map(record => ({ ...record, updatedAt: 0 }))", Value::Null)?;
    let records = serde_json::to_string_pretty(&records)?.replace(&rig.workspace().display().to_string(), "<root>");
    insta::assert_snapshot!("records", records);
    host.eval("withdraw()", Value::Null)?;
    expect("history=0.43", "store=memory")?;
    host.eval(&format!("{SERVICE}; globalThis.isBroken = true"), Value::Null)?;
    expect("history=0.53", "")?;
    rig.wait_for_ledger(ID, "out of order")?;
    host.stop()
}

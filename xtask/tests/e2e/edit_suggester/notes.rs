//! A pack's note, and the rules that hold it back.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Reply, wait_until};

use super::{ID, PACK, edit, play, reconfigure, rig_with_pack, write};

const SILENCES: [&str; 2] = ["abstained", "suppressed"];

#[test]
fn an_edit_gets_one_note_and_every_silence_a_ledger_line() -> Result<()> {
    let rig = rig_with_pack(&[ID])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let absolute = |path: &str| rig.workspace().join(path).display().to_string();
    let calls = [
        edit("src/cart.py", "not there", "so this fails"),
        write("migrations/1.sql"),
        write("migrations/2.sql"),
        write(&absolute("docs/tables.md")),
        write("tox.ini"),
        write("src/untested.py"),
        write("dist/migrations/1.sql"),
        write("tests/test_cart.py"),
        write(&absolute("src/cart.py")),
    ];
    let played = play(&rig, &host, &agent, &calls)?;
    assert_eq!(played.turn.requests[4].newly_said_by("user"), played.notes());
    insta::assert_snapshot!("pack_note", played.notes().join("\n\n"));
    insta::assert_snapshot!("pack_ledger", played.lines(&["ab", "su", "de", "acce"]).join("\n"));
    assert!(played.turn.results()[3].contains("Created file"), "{:?}", played.turn.results());
    let source = played
        .turn
        .events
        .iter()
        .map(|event| &event["data"]["source"])
        .find(|source| source["summary"] == "Schema 0.87");
    assert!(source.is_some() && played.turn.notes(ID) == played.notes());

    // Another repository is silent, and a session with notes resumes in a new host.
    let elsewhere = rig.write("../elsewhere/src/schema.py", "")?.ancestors().nth(2).unwrap().canonicalize()?;
    let foreign = play(&rig, &host, &host.agent(&elsewhere)?, &[write("migrations/1.sql")])?;
    assert_eq!(foreign.ledger, ["abstained foreign-workspace  0.00"]);
    host.stop()?;
    let host = rig.boot()?;
    host.resume(&agent)?;
    assert_eq!(play(&rig, &host, &agent, &[write("src/cart.py")])?.named(), ["tests/test_cart.py"]);
    host.stop()
}

#[test]
fn it_ships_disabled_and_settings_and_packs_change_live() -> Result<()> {
    let rig = rig_with_pack(&[ID])?;
    std::fs::write(rig.profile_folder().join("cordis.patch.yml"), "[]")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = |paths: &[&str]| play(&rig, &host, &agent, &paths.iter().map(|path| write(path)).collect::<Vec<_>>());
    assert!(turn(&["migrations/1.sql"])?.notes().is_empty());
    rig.wait_for_ledger(ID, "disabled (enabled=false)")?;

    reconfigure(&rig, json!({"cooldownCalls": 0, "maxNotesPerTurn": 1, "weights": {"prior": -1}}))?;
    let played = turn(&["migrations/1.sql", "migrations/2.sql", "src/cart.py"])?;
    assert_eq!(played.named(), ["docs/tables.md", "src/schema.py"]);
    assert_eq!(played.lines(&SILENCES), ["suppressed dedupe Schema", "suppressed cap Module"]);

    // What the turn has touched outlasts a change of settings in its middle.
    let settings = json!({"maxCompanions": 1, "maxNoteChars": 76, "heuristics": ["prior"]});
    host.turn(&agent, "Begin", [Reply::text("Yes")])?;
    write("src/schema.py").into_iter().try_for_each(|(tool, input)| host.call(&agent, tool, input).map(drop))?;
    reconfigure(&rig, settings)?;
    let answer = host.call(&agent, "write", json!({"file_path": "migrations/3.sql", "content": ""}))?;
    let cut = "[edit-suggester] family=Schema confidence=0.87\ncompanions (1):\n- docs/table...";
    assert_eq!(answer["notes"], json!([cut]));

    rig.write(".dsh/pack.yml", "families:\n  edit/A:\n    targets:\n      - path: */x\n")?;
    let broken = turn(&["migrations/1.sql"])?;
    assert!(broken.notes().is_empty() && broken.ledger[0].contains("pack.yml:4: "), "{:?}", broken.ledger);
    assert!(broken.ledger[0].ends_with("quote it: '*/x'"));

    rig.write(".dsh/pack.yml", PACK)?;
    rig.configure(ID, json!({"logFile": "~/other.log", "threshold": 0.9}))?;
    let other_ledger = || std::fs::read_to_string(rig.user_home().join("other.log")).unwrap_or_default();
    wait_until("the ledger has moved", || other_ledger().contains("families 7, threshold 0.9)"))?;
    assert!(turn(&["migrations/1.sql"])?.notes().is_empty());
    assert!(other_ledger().contains("abstained low-confidence Schema 0.87"));
    host.stop()
}

//! From `setup` to hits, with a QMD that the plugin runs itself.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use xtask::harness::{Host, Process, Qmd, Reply, Rig, Signal, wait_until};
use xtask::workspace::Run;

use super::commands::{expect, run};
use super::{ID, POOL, QUESTION, grep, listed, next_notes, play, rig};

/// The servers themselves, without the launchers that start them.
fn servers(rig: &Rig) -> Vec<Process> {
    let is_server = |process: &Process| process.command.contains("cli/qmd.js") && process.command.contains(" mcp ");
    rig.processes().into_iter().filter(is_server).collect()
}

pub fn search(host: &Host, agent: &str, arguments: Value) -> String {
    host.call(agent, "qmd_search", arguments).unwrap()["text"].as_str().unwrap().to_owned()
}

#[test]
fn setup_leads_to_hits_from_any_project_with_one_qmd_that_comes_and_goes() -> Result<()> {
    let rig = rig()?;
    let patch = rig.profile_folder().join("cordis.patch.yml");
    let written = "\u{feff}# Mine.\r\n- id: qmd-autosearch\r\n  config:\r\n    waitMs: 60000 # a busy machine\r\n";
    fs::write(&patch, format!("{written}    qmdCommand: no-such-qmd\r\n"))?;
    expect(&rig, &["setup", "notes"], 2, &["npm install -g @tobilu/qmd"])?;
    fs::write(&patch, written)?;

    Qmd::install(&rig, false)?;
    // With this set, QMD would refuse to load its models.
    rig.env("CI", "true");
    let qmd = |arguments: &[&str]| rig.command("qmd")?.args(arguments).read();
    qmd(&["collection", "add", &rig.workspace().join("private").to_string_lossy(), "--name", "recipes"])?;
    expect(&rig, &["setup", "nowhere"], 2, &["nowhere is not a folder"])?;
    rig.write("recipes/soup.txt", "Simmer the leeks.\n")?;
    rig.write("recipes/stew.org", "Brown the beef.\n")?;
    std::os::unix::fs::symlink("../src", rig.workspace().join("recipes/shop"))?;
    let said = [
        "Wrote the settings",
        "`recipes-2` that are found by keyword now: 2",
        "stew.org",
        "recipes/shop",
        "model is in place",
    ];
    expect(&rig, &["setup", "notes", "recipes/"], 0, &said)?;
    let expected = format!("{written}    collections: [\"notes\", \"recipes-2\"]\r\n    searchTool: true\r\n");
    assert_eq!(fs::read_to_string(&patch)?, expected);
    expect(&rig, &["setup", "--json", "notes"], 0, &[r#""new":false"#, r#""changed":false"#])?;
    assert_eq!(fs::read_to_string(&patch)?, expected);

    // A project's own `.qmd` folder is not taken up.
    rig.write(".qmd/index.yml", "collections: {}\n")?;
    let host = rig.boot()?;
    let elsewhere = host.agent(&rig.workspace().join("src"))?;
    let turn = play(&host, &elsewhere, "where is main?", &[grep("main", ".")])?;
    let tool = turn.requests[0].definitions.iter().find(|tool| tool.name == "qmd_search").unwrap();
    assert!(["notes, recipes-2", "holidays", "bread"].iter().all(|word| tool.description.contains(word)), "{tool:?}");
    let description = tool.description.clone();
    assert!(servers(&rig).is_empty() && !rig.ledger(ID).contains("started QMD"), "nothing has needed it");

    let turn = play(&host, &elsewhere, "look it up", &[Reply::call("qmd_search", json!({"query": QUESTION}))])?;
    assert!(listed(&rig, turn.results()[0]).starts_with(&[POOL.into()]), "{:?}\n{}", turn.results(), rig.ledger(ID));
    let note = next_notes(&rig, &host, QUESTION, grep("sessions", "notes"))?;
    assert_eq!(listed(&rig, &note)[0], POOL, "{}", rig.ledger(ID));
    let first_file = |arguments| listed(&rig, &search(&host, &elsewhere, arguments)).into_iter().next();
    assert_eq!(first_file(json!({"query": "how long does bread rise?"})).unwrap(), "recipes/bread.md");
    assert_eq!(
        first_file(json!({"query": "baking", "collections": "RECIPES-2", "limit": 1})).unwrap(),
        "recipes/bread.md"
    );
    let refusal = search(&host, &elsewhere, json!({"query": "diary", "collections": ["recipes"]}));
    assert!(refusal.contains("no collection `recipes`"), "{refusal}");

    rig.write("notes/新 的/kiln.md", "# Kiln\n\nFire the glazed pots at a thousand degrees.\n")?;
    let finds_kiln = || first_file(json!({"query": "ceramics oven temperature"})) == Some("notes/新 的/kiln.md".into());
    wait_until("the new note is found by its meaning", finds_kiln)?;

    let [server] = &servers(&rig)[..] else { panic!("{:#?}", rig.processes()) };
    assert!(!rig.ledger(ID).contains("fault:"), "{}", rig.ledger(ID));
    server.signal(Signal::Kill)?;
    wait_until("it has been started again", finds_kiln)?;

    let starts = rig.ledger(ID).matches("QMD is started when").count();
    rig.engine(ID).unwrap().signal(Signal::Kill)?;
    let describes_as_before = || {
        let turn = play(&host, &elsewhere, "thanks", &[]).unwrap();
        assert!(turn.requests[0].definitions.iter().any(|tool| tool.description == description));
        rig.ledger(ID).matches("QMD is started when").count() > starts
    };
    wait_until("a new engine runs", describes_as_before)?;

    rig.configure(ID, json!({"collections": "notes", "searchTool": true, "idleTimeoutMs": 1000}))?;
    wait_until("the new settings are in force", || {
        search(&host, &elsewhere, json!({"query": "a", "collections": "x"})).ends_with("there are: notes")
    })?;
    assert!(finds_kiln());
    rig.wait_for_ledger(ID, "stopped QMD, which was idle")?;
    wait_until("the idle QMD is gone", || servers(&rig).is_empty())?;

    assert!(finds_kiln());
    rig.processes().iter().find(|process| process.pid == host.pid()).unwrap().signal(Signal::Kill)?;
    rig.wait_until_nothing_runs()
}

#[test]
fn the_oldest_release_can_be_set_up_and_run_too() -> Result<()> {
    let rig = rig()?;
    Qmd::install(&rig, true)?;
    expect(&rig, &["setup", "notes"], 0, &["Wrote the settings"])?;
    rig.write("notes/kiln.md", "# Kiln\n\nFire the glazed pots at a thousand degrees.\n")?;
    expect(&rig, &["setup", "notes"], 0, &["by keyword now: 5", "as they should be"])?;
    expect(&rig, &["doctor"], 0, &["QMD 2.1.0 answers", "`notes` has 5 files"])?;
    assert_eq!(listed(&rig, &run(&rig, &["try", QUESTION])?.1)[0], POOL);
    rig.wait_until_nothing_runs()
}

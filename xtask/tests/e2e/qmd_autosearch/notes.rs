//! Which calls trigger, what QMD is asked, and what the model is told.

use std::fs;

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Qmd, QmdOptions, Reply};

use super::commands::run;
use super::relay::Relay;
use super::{DEMAND, ID, POOL, QUESTION, configure, grep, listed, next_notes, notes, play, qmd, rig};

#[test]
fn searches_trigger_as_people_write_them() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["recipes", "notes", "private"], QmdOptions::default())?;
    let relay = Relay::to(qmd.address())?;
    configure(&rig, &relay.url(), json!({"collections": ["recipes", "notes"]}))?;
    std::os::unix::fs::symlink("notes", rig.workspace().join("link"))?;
    let host = rig.boot()?;

    let bash = |command: &str| json!({"command": command, "description": "Search"});
    for (cwd, tool, arguments, triggers) in [
        ("notes", "grep", json!({"pattern": "sessions"}), true),
        ("", "grep", json!({"pattern": "sessions", "path": rig.workspace().join("notes")}), true),
        ("src", "grep", json!({"pattern": "sessions", "path": "../link/My Notes"}), true),
        ("", "grep", json!({"pattern": "pool"}), true),
        ("", "glob", json!({"pattern": "**/*.md", "path": "notes"}), true),
        ("", "glob", json!({"pattern": "*Tuning*"}), true),
        ("", "bash", bash("cd notes && grep -rn sessions ."), true),
        ("", "bash", bash("grep -rl exhausted . | sort"), true),
        ("", "grep", json!({"pattern": "fn main"}), false),
        ("", "grep", json!({"pattern": "pool", "path": "notes-old"}), false),
        ("", "grep", json!({"pattern": "pool", "path": "private"}), false),
        ("notes", "bash", bash("ls | grep holidays"), false),
    ] {
        let case = format!("{tool} {arguments} in {cwd:?}");
        let asked_before = relay.queries().len();
        let turn = play(&host, &host.agent(&rig.workspace().join(cwd))?, QUESTION, &[Reply::call(tool, arguments)])?;
        assert!(!turn.results()[0].starts_with("Error"), "{case}: {:?}", turn.results());
        let files = listed(&rig, &notes(&turn.requests[1]));
        assert_eq!(files.first().map(String::as_str), triggers.then_some(POOL), "{case}\n{}", rig.ledger(ID));
        assert!(!files.iter().any(|file| file.starts_with("private")), "{case}");
        let asked: Vec<_> = relay.queries()[asked_before..].iter().map(|asked| asked["collections"].clone()).collect();
        assert_eq!(asked, Vec::from_iter(triggers.then(|| json!(["notes", "recipes"]))), "{case}");
    }
    assert!(!rig.ledger(ID).contains("fault:"), "{}", rig.ledger(ID));
    host.stop()
}

#[test]
fn the_model_gets_usable_hits_once() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    let relay = Relay::to(qmd.address())?;
    configure(&rig, &relay.url(), json!({"limit": 2}))?;
    let host = rig.boot()?;

    let agent = host.agent(&rig.workspace())?;
    let steps = [grep("vacation", "notes"), grep("vacation", "./notes/"), grep("paid", "notes")];
    let turn = play(&host, &agent, QUESTION, &steps)?;
    let first = notes(&turn.requests[1]);
    insta::assert_snapshot!("note", first.replace(&rig.workspace().display().to_string(), "[workspace]"));
    assert_eq!((notes(&turn.requests[2]).as_str(), relay.queries().len()), ("", 2), "a repeat asks nothing");
    assert!(listed(&rig, &notes(&turn.requests[3])).iter().all(|file| !listed(&rig, &first).contains(file)));

    play(&host, &agent, "ok, go on", &[grep(r"(?i)\bworkers?\b|time.?out", "notes")])?;
    assert_eq!(relay.queries()[2]["searches"], json!([{"type": "vec", "query": "worker, time out"}]));

    let glob = [Reply::call("glob", json!({"pattern": "**/*.md", "path": "notes"}))];
    for (question, file) in [("how many days off do I get?", "notes/holidays.md"), (QUESTION, POOL)] {
        let note = notes(&play(&host, &agent, question, &glob)?.requests[1]);
        assert_eq!(listed(&rig, &note)[0], file, "each question gets its note, also of a file that was named before");
    }

    let read = Reply::call("read", json!({"file_path": POOL}));
    let turn = play(&host, &host.agent(&rig.workspace())?, QUESTION, &[read, grep("pool", "notes")])?;
    assert!(!notes(&turn.requests[2]).contains(POOL), "a file that was read is left out");

    let chinese = next_notes(&rig, &host, "如何扩大内需？", grep("内需", "notes"))?;
    assert_eq!(listed(&rig, &chinese)[0], DEMAND);

    let awkward =
        next_notes(&rig, &host, "what does ls -la\nprint for \"hidden files?", grep("-la|\"hidden", "notes"))?;
    assert_eq!(listed(&rig, &awkward)[0], "notes/shell.md");
    assert_eq!(awkward.matches("</system-reminder>").count(), 1, "{awkward}");

    fs::remove_file(rig.workspace().join(POOL))?;
    let files = listed(&rig, &next_notes(&rig, &host, QUESTION, grep("pool", "notes"))?);
    assert!(!files.is_empty() && files.iter().all(|file| rig.workspace().join(file).is_file()), "{files:?}");
    assert!(!rig.ledger(ID).contains("fault:"), "{}", rig.ledger(ID));
    host.stop()?;

    let host = rig.boot()?;
    host.resume(&agent)?;
    assert!(play(&host, &agent, "Thanks", &[])?.requests[0].said_by("user").join("\n").contains(&first));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn notes_are_true_and_few_also_where_qmd_gives_a_relative_path() -> Result<()> {
    let rig = rig()?;
    let front_matter = "---\ntitle: Backups\ntags: [ops]\nauthor: me\ndate: 2024-01-02\n---\n";
    let backups = rig.write("notes/backups.md", format!("{front_matter}Backups are kept on tape for a year.\n"))?;
    let animals = ["otter", "heron", "badger", "walrus", "gecko", "bison", "lemur", "falcon"];
    for animal in animals {
        rig.write(format!("notes/{animal}.md"), format!("The {animal} rests.\n"))?;
    }
    let folder = rig.workspace().join("notes");
    let mut qmd = Qmd::index(rig.path(), &[("notes", &folder)], QmdOptions::default())?;
    let settings = fs::read_to_string(qmd.settings_file())?;
    fs::write(qmd.settings_file(), settings.replace(&folder.display().to_string(), "./notes"))?;
    qmd.serve()?;
    configure(&rig, &qmd.url(), json!({"limit": 1}))?;
    let host = rig.boot()?;

    let ask = || next_notes(&rig, &host, "where do we keep backups?", grep("backups", "notes"));
    let note = ask()?;
    assert_eq!(listed(&rig, &note)[0], "notes/backups.md", "{}", rig.ledger(ID));
    assert!(note.contains("(line 7, ") && note.contains("> Backups are kept on tape for a year.\n"), "{note}");

    fs::write(&backups, format!("{front_matter}\r\nWe have moved.\r\n\r\nBackups are kept on disk.\r\n"))?;
    let note = ask()?;
    assert!(note.contains("(line 10, ") && note.contains("on disk") && !note.contains("tape"), "{note}");
    let agent = host.agent(&rig.workspace())?;
    let read = host.call(&agent, "read", json!({"file_path": backups, "offset": 10, "limit": 1}))?;
    assert!(read["text"].as_str().unwrap().contains("Backups are kept on disk."), "{read}");

    let mut both = listed(&rig, &next_notes(&rig, &host, "where do we keep backups?", grep("walrus", "notes"))?);
    both.sort();
    assert_eq!(both, ["notes/backups.md", "notes/walrus.md"], "a limit of 1 drops neither best");

    let turn = play(&host, &agent, "ok, go on", &animals.map(|animal| grep(animal, "notes")))?;
    assert_eq!(turn.notes(ID).len(), 6, "{}", rig.ledger(ID));
    rig.wait_for_ledger(ID, "budget of notes is spent")?;
    let next_turn = play(&host, &agent, "ok, go on", &[grep("falcon", "notes")])?;
    assert_eq!(listed(&rig, &notes(&next_turn.requests[1])), ["notes/falcon.md"]);
    host.stop()
}

#[test]
fn keywords_survive_a_word_too_many() -> Result<()> {
    let rig = rig()?;
    rig.write("notes/a.md", "下个月去办护照续签，先预约。\n")?;
    rig.write("notes/b.md", "socket.io 200 means that long polling is in use.\n")?;
    rig.write("notes/c.md", "The handler returns early.\n")?;
    rig.write("notes/d.md", "The resolver is 8.8.8.8, and the driver is in C++.\n")?;
    rig.write("notes/e.md", "Plan C: vitamin C at 8, and C# on day 8.\n")?;
    // Without embeddings, only a keyword can find them.
    let qmd = qmd(&rig, &[], QmdOptions::default())?;
    qmd.add_collection("notes", &rig.workspace().join("notes"))?;
    configure(&rig, &qmd.url(), json!({}))?;
    for (question, file) in [
        ("护照续签要带什么", "notes/a.md"),
        ("socket.io handshake returns 200", "notes/b.md"),
        ("8.8.8.8", "notes/d.md"),
        ("C++", "notes/d.md"),
        ("what is C#?", "notes/e.md"),
    ] {
        let (_, note) = run(&rig, &["try", question])?;
        assert_eq!(listed(&rig, &note)[0], file, "{note}");
        assert!(note.contains("best by keyword") && note.contains("0 of 9 notes were searched by meaning"), "{note}");
        assert!(!note.contains("too short"), "{note}");
    }
    Ok(())
}

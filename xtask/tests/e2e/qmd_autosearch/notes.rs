//! Which calls trigger, what QMD is asked, and what the model is told.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::harness::{QmdOptions, Reply};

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
        let (case, asked_before) = (format!("{tool} {arguments} in {cwd:?}"), relay.queries().len());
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
    let searches = || relay.queries().pop().map_or(Value::Null, |mut asked| asked["searches"].take());

    let agent = host.agent(&rig.workspace())?;
    let steps = [grep("vacation", "notes"), grep("vacation", "./notes/"), grep("paid", "notes")];
    let turn = play(&host, &agent, QUESTION, &steps)?;
    let first = notes(&turn.requests[1]);
    insta::assert_snapshot!("note", first.replace(&rig.workspace().display().to_string(), "[workspace]"));
    assert_eq!((notes(&turn.requests[2]).as_str(), relay.queries().len()), ("", 2), "a repeat asks nothing");
    assert!(listed(&rig, &notes(&turn.requests[3])).iter().all(|file| !listed(&rig, &first).contains(file)));

    play(&host, &agent, "ok, go on", &[grep(r"(?i)\bworkers?\b|time.?out", "notes")])?;
    let lex = |words: &str| json!({"type": "lex", "query": words});
    assert_eq!(searches(), json!([lex("worker"), lex("time out"), {"type": "vec", "query": "worker, time out"}]));
    assert_eq!(relay.queries()[2]["intent"], QUESTION);

    let read = Reply::call("read", json!({"file_path": POOL}));
    let turn = play(&host, &host.agent(&rig.workspace())?, QUESTION, &[read, grep("pool", "notes")])?;
    let files = listed(&rig, &notes(&turn.requests[2]));
    assert!(!files.is_empty() && !files.contains(&POOL.into()), "a file that was read is left out: {files:?}");

    let chinese = next_notes(&rig, &host, "如何扩大内需？", grep("内需", "notes"))?;
    assert_eq!(listed(&rig, &chinese)[0], DEMAND);

    let awkward =
        next_notes(&rig, &host, "what does ls -la\nprint for \"hidden files?", grep("-la|\"hidden", "notes"))?;
    assert_eq!(listed(&rig, &awkward)[0], "notes/shell.md");
    assert_eq!(awkward.matches("</system-reminder>").count(), 1, "{awkward}");

    let nonsense = next_notes(&rig, &host, "xqzv blorptang wug", grep("zzyx", "notes"))?;
    assert!(nonsense.contains("Scores reflect rank, not confidence") && !nonsense.contains('%'), "{nonsense}");

    std::fs::remove_file(rig.workspace().join(POOL))?;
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

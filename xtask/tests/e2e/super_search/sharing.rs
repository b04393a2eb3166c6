//! Messages that are not on disk yet, and one index under several processes.

use std::os::unix::fs::FileExt;
use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::json;
use xtask::harness::{Host, Release, Rig, Signal, wait_until};
use xtask::workspace::files_below;

use super::{ID, command_line, found, index_holds, say, search, stop, texts};

/// Appends a person's message, which the host then holds back from its log.
fn append(host: &Host, agent: &str, text: &str) -> Result<()> {
    let body =
        "const message = { id: crypto.randomUUID(), role: 'user', source: { kind: 'user' }, content: [input.block] }
        ctx.sessions.get(input.agent).append('user/message', message, { surfaceOp: 'append' })";
    host.eval(body, json!({"agent": agent, "block": {"type": "text", "text": text}})).map(drop)
}

#[test]
fn a_message_is_found_before_it_is_stored_and_by_its_own_host_alone() -> Result<()> {
    // Later hosts have no setting that holds a write back.
    let rig = Rig::on(Release::Rc8, "driven", &[ID])?;
    let slow = json!({"root": rig.dsh_home().join("sessions"), "writeBatchMaxDelayMs": 3_600_000});
    rig.patch("session-persistence-jsonl", "config", slow)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    say(&host, &agent, "kiln stored", "Yes")?;
    append(&host, &agent, "kiln unflushed")?;
    let both = ["kiln stored", "kiln unflushed"];
    assert_eq!(found(&host, "kiln")?, both);

    let engine = rig.engine(ID).context("the engine runs")?;
    engine.signal(Signal::Kill)?;
    wait_until("the engine is back", || rig.engine(ID).is_some_and(|new| new.pid != engine.pid))?;
    assert_eq!(found(&host, "kiln")?, both, "a new engine catches up with the live session");

    let other = rig.boot()?;
    assert_eq!(found(&other, "kiln")?, ["kiln stored"]);
    assert_eq!(texts(&command_line(&rig, "kiln")?)?, ["kiln stored"]);
    assert!(!index_holds(&rig, "unflushed")?);

    host.eval("await ctx.sessions.flush(ctx.sessions.get(input))", json!(agent))?;
    assert_eq!(found(&other, "kiln")?, both);
    assert_eq!(found(&host, "kiln")?, both, "once, though it is both live and stored");
    host.stop().and(other.stop())
}

#[test]
fn a_large_history_is_watched_and_a_segment_damaged_in_use_is_rebuilt() -> Result<()> {
    let rig = Rig::new(&[ID])?;
    let root = rig.path().join("logs");
    rig.patch("session-persistence-jsonl", "config", json!({"root": root, "compression": "none"}))?;
    let write = |number: usize, text: &str| -> Result<()> {
        let header =
            json!({"type": "session", "version": 0, "id": format!("s{number}"), "createdAt": 1, "delegationDepth": 0});
        let message = json!({"type": "user/message", "data": {"content": [{"type": "text", "text": text}]}});
        let folder = root.join(format!("_no-cwd/s{number}"));
        fs::create_dir_all(&folder)?;
        Ok(fs::write(folder.join("session.jsonl"), format!("{header}\n{message}\n"))?)
    };
    (0..520).try_for_each(|number| write(number, "kiln"))?;
    let host = rig.boot()?;
    assert_eq!(search(&host, json!({"query": "kiln"}))?["total"], 520);

    write(520, "walnut")?;
    wait_until("it is indexed with nobody searching", || index_holds(&rig, "walnut").unwrap_or(false))?;
    assert_eq!(found(&host, "walnut")?, ["walnut"]);

    // The second half of a segment has its tables of positions. The file keeps its time, as when a disk fails.
    for segment in files_below(&rig.dsh_home().join("cache").join(ID))? {
        let file = fs::File::options().write(true).open(segment)?;
        let metadata = file.metadata()?;
        file.write_all_at(&vec![0xee; metadata.len() as usize / 2], metadata.len() / 2)?;
        file.set_modified(metadata.modified()?)?;
    }
    assert_eq!(search(&host, json!({"query": "kiln"}))?["total"], 520);
    host.stop()
}

#[test]
fn two_hosts_and_a_command_line_share_the_index() -> Result<()> {
    const ROUNDS: usize = 12;
    let rig = Rig::new(&[ID])?;
    let hosts = [rig.boot()?, rig.boot()?];
    let talk = |host: &Host, word: &str| -> Result<String> {
        let agent = host.agent(&rig.workspace())?;
        for round in 1..=ROUNDS {
            say(host, &agent, &format!("Round {round} of {}", &word[..1]), &format!("kiln {word} {round}"))?;
            assert_eq!(found(host, word)?.len(), round, "{word}");
        }
        host.dispose(&agent).map(|()| agent)
    };
    let talk = &talk;
    let deleted = thread::scope(|scope| -> Result<String> {
        let talkers =
            [(&hosts[0], "quince"), (&hosts[1], "walnut")].map(|(host, word)| scope.spawn(move || talk(host, word)));
        let mut known = 0;
        while !talkers.iter().all(|talker| talker.is_finished()) {
            let total = texts(&command_line(&rig, "kiln")?)?.len();
            assert!(total >= known, "{known} hits became {total}");
            known = total;
        }
        let [first, second] = talkers.map(|talker| talker.join().expect("its assertions hold"));
        second.and(first)
    })?;
    let all = texts(&command_line(&rig, "kiln")?)?;
    assert_eq!((all.len(), found(&hosts[0], "kiln")?, found(&hosts[1], "kiln")?), (2 * ROUNDS, all.clone(), all));

    let logs = files_below(&rig.dsh_home().join("sessions"))?;
    let folder = logs.iter().filter_map(|log| log.parent()).find(|folder| folder.ends_with(&deleted));
    fs::remove_dir_all(folder.context("the session has a log")?)?;
    for host in &hosts {
        assert_eq!(search(host, json!({"query": "quince"}))?["total"], 0);
    }
    assert!(!index_holds(&rig, "quince")? && index_holds(&rig, "walnut")?);

    fs::remove_dir_all(rig.dsh_home().join("cache"))?;
    assert_eq!(found(&hosts[0], "kiln")?.len(), ROUNDS);
    hosts.into_iter().try_for_each(|host| stop(&rig, host))
}

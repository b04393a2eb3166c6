//! What is taken from a log, whole or damaged.

use std::fs;
use std::io::Cursor;

use proptest::prelude::*;
use serde_json::json;

use super::support::{Log, frame};
use super::{Home, NOTHING, seeded, snapshot, snapshot_with_archived, sorted, texts};
use crate::log::{Earlier, Transcript, files};
use crate::search::Request;
use crate::search::scope::Scope;

fn reasons(home: &Home) -> Vec<String> {
    home.search("x").index.skipped.into_iter().map(|log| log.reason).collect()
}

/// Starts a log with a copy of another's rows.
pub fn fork(home: &Home, parent: &Log, id: &str, header: serde_json::Value) -> Log {
    let rows = zstd::decode_all(fs::File::open(&parent.file).unwrap()).unwrap();
    let mut child = home.log_with(id, header);
    child.bytes(&frame(rows.splitn(2, |&byte| byte == b'\n').nth(1).unwrap()));
    (child.seq, child.time) = (parent.seq, parent.time);
    child
}

#[test]
fn only_what_was_said_counts() {
    let home = Home::new();
    let mut log = home.log("a");
    log.title("kiln draft").title("kiln final").title("  ").user("kiln typed");
    log.event("user/message", log.message("plugin", "kiln notice"));
    log.event("tool/result", json!({"message": log.message("user", "kiln output")}));
    log.event("steering/message", json!({"message": log.message("user", "kiln steered")}));
    let blocks = [("reasoning", "kiln thought"), ("text", " kiln "), ("text", ""), ("text", "answered")];
    log.event("assistant/message", json!({"content": blocks.map(|(kind, text)| json!({"type": kind, "text": text}))}));
    let checkpoint =
        json!({"data": log.message("user", "kiln summary"), "type": "user/message", "surfaceOp": {"op": "replace"}});
    let reordered =
        r#"{ "data": {"content": [{"text": "kiln \ud83d half", "type": "text"}]}, "type": "user/message" }"#;
    log.bytes(&frame(format!("{checkpoint}\n{reordered}\n").as_bytes()));
    let found = sorted(home.find("kiln"));
    assert_eq!(found[..4], ["kiln\nanswered", "kiln final", "kiln steered", "kiln typed"]);
    assert!(found.len() == 5 && found[4].ends_with("\u{fffd} half"), "{found:?}");
    assert_eq!(reasons(&home), NOTHING);
}

#[test]
fn the_newest_generation_stands_alone() {
    let home = Home::new();
    home.log("a").user("kiln old");
    assert_eq!(home.find("kiln"), ["kiln old"]);
    let newest = home.log_with("a", json!({"version": 4})).user("kiln new").file.clone();
    home.log_with("a", json!({"version": 3})).user("kiln between");
    for stray in ["session.v05.jsonl.zstd", "session.v9.jsonl.zstd.tmp", "Session.v9.jsonl", "../stray", "../../stray"]
    {
        fs::write(newest.with_file_name(stray), "x").unwrap();
    }
    assert_eq!((home.find("kiln"), reasons(&home)), (vec!["kiln new".to_owned()], vec![]));
}

#[test]
fn text_copied_into_forks_is_one_hit_even_without_the_parent() {
    let home = Home::new();
    let mut parent = home.log("parent");
    parent.title("kiln title").user("kiln copied");
    fork(&home, &parent, "old", json!({"seedLength": 2})).user("kiln copied");
    fork(&home, &parent, "new", json!({"version": 4, "isSeeded": true}))
        .event("session/end-seed", json!({"inherited": true}));
    let owners = |scope| {
        let hits = home.ask(&Request::new("kiln").in_scope(scope)).hits;
        sorted(hits.into_iter().map(|hit| format!("{} {}", hit.session.session_id, hit.anchor.seq)).collect())
    };
    assert_eq!(owners(Scope::default()), ["old 2", "parent -1", "parent 1"]);
    assert_eq!(owners(Scope { session_id: Some("old".into()), ..Scope::default() }), ["old -1", "old 1", "old 2"]);
    fs::remove_dir_all(parent.file.parent().unwrap()).unwrap();
    assert_eq!(owners(Scope::default()), ["new -1", "new 1", "old 2"]);
}

#[test]
fn a_live_fork_stands_in_for_an_archived_original_and_is_recent_with_no_message_of_its_own() {
    let home = Home::new();
    let mut parent = home.log("parent");
    parent.user("kiln shared");
    fork(&home, &parent, "branch", json!({"seedLength": 1, "createdAt": parent.time + 5000}));
    let owners = |archived: &[&str]| -> Vec<_> {
        let hits = snapshot_with_archived(&home.index(), archived).search(&Request::new("kiln")).hits;
        hits.into_iter().map(|hit| hit.session.session_id).collect()
    };
    assert_eq!([owners(&[]), owners(&["parent"]), owners(&["parent", "branch"])], [["parent"], ["branch"], ["parent"]]);
    let recent = snapshot(&home.index()).recent(&Request::new("")).conversations;
    assert_eq!(recent.iter().map(|latest| &latest.session.session_id).collect::<Vec<_>>(), ["branch", "parent"]);
}

#[test]
fn what_a_subagent_reported_is_found_once() {
    let home = Home::new();
    let mut parent = home.log("parent");
    let tell = |log: &mut Log, kind: &str, blocks: &[&str]| {
        let mut message = log.message(kind, "");
        message["content"] = blocks.iter().map(|text| json!({"type": "text", "text": text})).collect();
        log.event("user/message", message);
    };
    tell(&mut parent, "agent-message", &["Agent child sent a message: ", "kiln is cracked"]);
    assert_eq!(home.find("kiln").len(), 1, "it arrives again in a later reading");
    tell(
        &mut parent,
        "subagent-settled",
        &["Background subagent child finished.", "Its closing message:", "kiln is cracked"],
    );
    tell(&mut parent, "subagent-settled", &["Background subagent other failed.", "It left no closing message."]);
    parent.call("subagent", json!({"prompt": "kiln task"}), "started subagent child", false);
    parent.call("subagent", json!({"prompt": "kiln task"}), "kiln in the foreground", false);
    let mut child = home.log_with("child", json!({"origin": "subagent"}));
    tell(&mut child, "agent-message", &["Agent parent sent a message: ", "kiln follow-up"]);
    child.assistant("kiln is cracked");

    for subagents in [false, true] {
        let results = home.ask(&Request::new("i").in_scope(Scope { subagents, ..Scope::default() }));
        assert!(results.hits.iter().all(|hit| hit.anchor.report && hit.session.session_id == "parent"));
        assert_eq!(sorted(texts(results)), ["kiln in the foreground", "kiln is cracked"]);
    }
}

#[test]
fn a_subagents_prompt_is_never_found_and_its_answer_only_on_request() {
    let home = Home::new();
    let mut parent = home.log("parent");
    parent.user("kiln by a person");
    let mut child = fork(&home, &parent, "child", json!({"version": 4, "origin": "subagent", "isSeeded": true}));
    fs::remove_file(&parent.file).unwrap();
    assert_eq!(home.find("kiln"), NOTHING, "until the copy ends, the prompt may be a model's");

    child
        .event("session/end-seed", json!({"inherited": true}))
        .user("kiln task")
        .title("kiln task")
        .assistant("kiln report");
    let mut direct = child.message("user", "kiln to the child");
    direct["source"]["rpcId"] = json!("1");
    child.event("user/message", direct);
    let header = json!({"origin": "subagent", "delegationDepth": 2, "seedLength": child.seq});
    fork(&home, &child, "grandchild", header);
    assert_eq!(sorted(home.find("kiln")), ["kiln by a person", "kiln to the child"]);
    let scope = Scope { subagents: true, ..Scope::default() };
    let asked_for = sorted(texts(home.ask(&Request::new("kiln").in_scope(scope))));
    assert_eq!(asked_for, ["kiln by a person", "kiln report", "kiln to the child"]);
}

/// PolinniZhong/dsh-session-workbench#1
#[test]
fn a_log_that_cannot_be_read_is_reported_and_costs_no_other() {
    let home = Home::with(&["rotate the kiln key"]);
    home.log_with("t", json!({"version": 5, "cwd": {"moved": true}})).user("kiln of the future");
    fs::write(home.log("u").file, "not a frame").unwrap();
    fs::write(home.log("v").file, frame(b"[1]\n")).unwrap();
    fs::write(home.log("w").file, "").unwrap();
    home.log_with("x", json!({"cwd": 7}));
    fs::write(home.log("y").file, frame(br#"{"type": "session", "version": 0, "id": "y", "createdAt": null}"#))
        .unwrap();
    assert_eq!(home.find("kiln"), ["rotate the kiln key"]);
    let expected = [
        "its format v5 is newer than this plugin reads (v4)",
        "the frame at byte 0 is damaged (Unknown frame descriptor)",
        "it does not start with a session header",
        "its header is wrong: invalid type: integer `7`, expected a string",
    ];
    assert_eq!(reasons(&home), expected);
}

/// dataelement/dsh-desktop#97
#[test]
fn sequence_numbers_may_run_backwards() {
    let home = Home::new();
    let mut log = home.log("a");
    (0..=9).for_each(|seq| _ = log.user(&format!("before {seq}")));
    log.seq = 7;
    (7..=12).for_each(|seq| _ = log.user(&format!("after {seq}")));
    let written = fs::read(&log.file).unwrap();
    assert_eq!((home.find("before").len(), home.find("after").len()), (10, 6));
    assert_eq!(fs::read(&log.file).unwrap(), written);
}

#[test]
fn damage_costs_only_its_own_frame_or_line() {
    let home = Home::new();
    let mut log = home.log("a");
    let mut bad = frame(b"{\"type\":\"turn/start\",\"data\":{}}\n");
    *bad.last_mut().unwrap() ^= 1;
    log.user("kiln one").bytes(&bad).user("kiln two").bytes(&frame(b"{oops\n")).user("kiln three").bytes(&bad[..9]);
    assert_eq!(home.find("kiln").len(), 3);
    let reason = reasons(&home).concat();
    assert!(
        ["checksum", "the row near seq 2 is not JSON", "is cut short"].iter().all(|part| reason.contains(part)),
        "{reason}"
    );
}

#[test]
fn a_log_that_is_given_up_says_so() {
    let home = Home::new();
    let mut log = home.log("a");
    let mut bad = frame(b"{}\n");
    *bad.last_mut().unwrap() ^= 1;
    (0..20).for_each(|number| _ = log.user(&format!("kiln {number}")).bytes(&bad));
    assert_eq!(home.find("kiln").len(), 16);
    assert!(reasons(&home)[0].ends_with("and more; after 16 bad frames the rest is left out"));
}

#[test]
fn a_torn_frame_gives_its_whole_lines_until_the_host_takes_them_back() {
    let home = Home::new();
    let mut log = home.log("a");
    let whole = fs::read(&log.user("kiln kept").file).unwrap();
    let row = json!({"type": "user/message", "data": log.message("user", "kiln torn")});
    let torn = frame(format!("{row}\n{}", "padding ".repeat(50_000)).as_bytes());
    log.bytes(&torn[..torn.len() - 6]);
    assert_eq!(sorted(home.find("kiln")), ["kiln kept", "kiln torn"]);
    fs::write(&log.file, whole).unwrap();
    log.user("kiln again");
    assert_eq!(
        (sorted(home.find("kiln")), reasons(&home)),
        (vec!["kiln again".to_owned(), "kiln kept".to_owned()], vec![])
    );
}

fn sample(compressed: bool) -> Vec<u8> {
    let home = Home::new();
    let mut log = home.log("a");
    log.user("one 一").title("first").assistant(&"two ".repeat(40)).title("second").user("three");
    log.call("edit", json!({"file_path": "a.rs"}), "ok", false).call(
        "bash",
        json!({"command": "x"}),
        "[exit code: 1]",
        false,
    );
    let bytes = fs::read(log.file).unwrap();
    if compressed { bytes } else { zstd::decode_all(bytes.as_slice()).unwrap() }
}

fn read(bytes: &[u8], compressed: bool, earlier: Option<Transcript>) -> Transcript {
    let from = earlier.as_ref().map(|earlier| Earlier { summary: &earlier.summary, may_trust: false });
    let reading = files::read(Cursor::new(bytes), compressed, from).unwrap();
    let mut whole = earlier.filter(|_| reading.resumed).unwrap_or_default();
    whole.append(reading.transcript);
    whole
}

fn content(transcript: &Transcript) -> (Vec<(u64, &str)>, Option<&str>) {
    let said = transcript
        .title
        .iter()
        .chain(&transcript.messages)
        .chain(&transcript.actions)
        .map(|message| (message.seq, message.text.as_str()));
    (said.collect(), transcript.summary.problem.as_deref())
}

#[test]
fn a_plain_log_may_be_saved_by_an_editor() {
    let clean = String::from_utf8(sample(false)).unwrap();
    let expected = read(clean.as_bytes(), false, None);
    assert_eq!(content(&expected).0.len(), 7);
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n{}", clean.replace('\n', " \n\n")),
        clean.trim().into(),
    ] {
        assert_eq!(content(&read(saved.as_bytes(), false, None)), content(&expected));
    }
}

#[test]
fn reading_on_from_any_byte_is_the_same_as_reading_at_once() {
    for compressed in [false, true] {
        let bytes = sample(compressed);
        let whole = read(&bytes, compressed, None);
        for cut in 0..bytes.len() {
            let earlier = read(&bytes[..cut], compressed, None);
            assert_eq!(content(&read(&bytes, compressed, Some(earlier))), content(&whole), "cut at {cut}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_mangled_log_is_read_the_same_way_in_one_go_or_two(
        compressed: bool,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12usize, prop_oneof![
            prop::collection::vec(any::<u8>(), 0..6),
            Just(b"\x28\xb5\x2f\xfd".to_vec()),
            Just(b"\x50\x2a\x4d\x18\x02\0\0\0".to_vec()),
            Just(b"\n".to_vec()),
            Just(b"[".repeat(500)),
        ]), 1..4),
        cut: prop::sample::Index,
    ) {
        static SAMPLES: std::sync::LazyLock<[Vec<u8>; 2]> = std::sync::LazyLock::new(|| [false, true].map(sample));
        let mut bytes = SAMPLES[usize::from(compressed)].clone();
        for (at, removed, inserted) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..(at + removed).min(bytes.len()), inserted);
        }
        let whole = read(&bytes, compressed, None);
        let resumed = read(&bytes, compressed, Some(read(&bytes[..cut.index(bytes.len())], compressed, None)));
        prop_assert_eq!(content(&resumed), content(&whole));
    }
}

//! The files, commands and errors of a session.

use serde_json::json;

use super::{Home, NOTHING, snapshot, sorted, texts};
use crate::log::Role;
use crate::search::Request;
use crate::search::browse::Window;
use crate::search::scope::Scope;

fn find(home: &Home, roles: &[Role], query: &str) -> Vec<String> {
    sorted(texts(home.ask(&Request::new(query).in_scope(Scope { roles: roles.to_vec(), ..Scope::default() }))))
}

#[test]
fn each_kind_of_call_gives_its_action_and_no_other_output() {
    let home = Home::new();
    let mut log = home.log("a");
    log.user("kiln asked")
        .call("read", json!({"file_path": "kiln/read.rs"}), "kiln content\n[exit code: 1]", false)
        .call("write", json!({"file_path": "kiln/written.rs", "content": "kiln content"}), "ok", false)
        .call("edit", json!({"file_path": "kiln/refused.rs"}), "kiln refusal", true)
        .call("str_replace_editor", json!({"command": "view", "path": "kiln/viewed.rs"}), "ok", false)
        .call("mcp__serena__rename_symbol", json!({"relative_path": "kiln/renamed.rs"}), "ok", false)
        .call("bash", json!({"command": "kiln good"}), "kiln output\n[Command finished with exit code 0]", false)
        .call("pwsh", json!({"command": "kiln bad"}), "\x1b[31mkiln\x1b[0m broke\n[exit code: 2]", false);
    let content = [json!({"type": "text", "text": "kiln denied"})];
    log.event(
        "tool/ptc-dispatch",
        json!({"name": "bash", "arguments": {"command": "kiln nested"}, "isError": true, "content": content}),
    );
    let block = json!({"type": "tool-result", "isError": true, "content": [{"type": "text", "text": "kiln of old"}]});
    log.event("tool/result", json!({"message": {"content": [block]}}));
    log.event("tool/call", json!({"name": 7}));

    assert_eq!(find(&home, &[Role::File], "kiln"), ["kiln/renamed.rs", "kiln/written.rs"]);
    assert_eq!(find(&home, &[Role::Command], "kiln"), ["kiln bad", "kiln good", "kiln nested"]);
    let errors = ["kiln broke\n[exit code: 2]", "kiln denied", "kiln of old", "kiln refusal"];
    assert_eq!(find(&home, &[Role::Error], "kiln"), errors);
    assert_eq!(find(&home, &[Role::User, Role::File], "\"kiln\"").len(), 3);
    assert_eq!(find(&home, &Role::ACTIONS, "content OR output"), NOTHING);
    let default = home.search("kiln");
    assert_eq!((default.total, default.messages, default.index.skipped_count), (1, 1, 0));
}

#[test]
fn an_error_keeps_its_end() {
    let home = Home::new();
    home.log("a").call("bash", json!({"command": "make"}), &format!("first {}last", "很长 ".repeat(3000)), true);
    let kept = find(&home, &[Role::Error], "last").concat();
    assert!((1990..=2000).contains(&kept.chars().count()) && kept.starts_with("很长 "));
}

#[test]
fn the_slash_command_shows_what_only_an_action_has_and_names_a_mended_word() {
    let home = Home::new();
    home.log("a").user("start postgres").call("bash", json!({"command": "make"}), "Errno 28: disk full", true);
    let index = home.index();
    let answer = |query| crate::slash::answer(&snapshot(&index), crate::search::Question::new(query)).en;
    let error = answer("Errno");
    assert!(error.starts_with("1 match. No message has it") && error.contains("Errno 28: disk full"), "{error}");
    assert!(answer("postgers").contains("“postgers” was taken for “postgres”."));
}

#[test]
fn a_search_says_when_only_actions_match() {
    let home = Home::new();
    let mut log = home.log("a");
    log.user("which command? the ffmpeh one").call("bash", json!({"command": "ffmpeg -i a.mov a.mp4"}), "", false);
    log.call("edit", json!({"file_path": "/work/app/src/retry.rs"}), "ok", false).assistant("Done");
    let nothing = home.search("ffmpeg");
    assert_eq!((nothing.total, nothing.other_roles), (0, vec![Role::Command]));
    assert_eq!(home.search("what was that ffmpeg command?").other_roles, [Role::Command]);
    assert_eq!(home.search("zebra").other_roles, []);
    let question = "Which conversation changed `retry.rs`?";
    assert_eq!(home.search(question).other_roles, [Role::File]);
    assert_eq!(find(&home, &[Role::File], question), ["/work/app/src/retry.rs"]);

    let window =
        Window { session_id: "a".into(), seq: Some(4), before: 1, after: 1, with_actions: true, ..Window::default() };
    let shown = snapshot(&home.index()).preview(&window, &[], false).messages;
    let places: Vec<_> = shown.iter().map(|shown| (shown.anchor.role, shown.anchor.turn, shown.anchor.step)).collect();
    let expected =
        [(Role::Command, 2), (Role::File, 2), (Role::Assistant, 3)].map(|(role, step)| (role, Some(1), Some(step)));
    assert_eq!(places, expected);
}

//! What comes with an action: an error's fix, and a file's story.

use std::path::Path;

use serde_json::{Value, json};

use super::support::{Log, START};
use super::tools::ask;
use super::{Home, snapshot};
use crate::log::Role;
use crate::recall::{Substance, earlier_fix};
use crate::search::Request;
use crate::search::scope::Scope;

const BROKEN: &str = "main.c:3:1: error: 'kiln' undeclared\n[exit code: 2]";

fn run(log: &mut Log, command: &str, output: &str) {
    log.call("bash", json!({"command": command}), output, false);
}

fn errors() -> Scope {
    Scope { roles: vec![Role::Error], ..Scope::default() }
}

fn fix_in(home: &Home) -> Value {
    let mut hits = home.ask(&Request::new("kiln").in_scope(errors())).hits;
    hits.sort_by_key(|hit| hit.anchor.seq);
    json!(hits[0].fix)
}

#[test]
fn an_error_brings_what_followed_until_its_command_succeeded() {
    let home = Home::new();
    let mut log = home.log("a");
    run(&mut log, "make  all", BROKEN);
    log.call("edit", json!({"file_path": "main.c"}), "ok", false);
    run(&mut log, "make all | tail", "");
    run(&mut log, "make all", "started background job 1");
    run(&mut log, "make all", "cc main.c\n[still running after 60000ms; moved to background job 2]\nIt keeps running.");
    log.assistant("Stuck.").user("Go on");
    let steps = json!([{"role": "file", "text": "main.c"}, {"role": "command", "text": "make all | tail"}]);
    assert_eq!(
        fix_in(&home),
        json!({"fixed": false, "command": "make  all", "steps": steps, "omitted": 0, "answer": "Stuck."})
    );

    // The result is read apart from its call.
    log.event("tool/call", json!({"callId": "c", "name": "bash", "arguments": {"command": "make clean && make all"}}));
    assert_eq!(fix_in(&home)["fixed"], false);
    log.event("tool/result", json!({"callId": "c", "content": []})).assistant("Declared it.");
    run(&mut log, "git commit", "");
    let fix = fix_in(&home);
    assert_eq!([&fix["fixed"], &fix["answer"]], [&json!(true), &json!("Declared it.")]);
    assert_eq!(fix["steps"].as_array().unwrap().last().unwrap()["text"], "make clean && make all");
}

#[test]
fn only_success_of_the_same_command_in_the_same_folder_is_a_fix() {
    let later = [
        (json!({"command": "make 2>&1"}), true),
        (json!({"command": "CC=gcc make"}), true),
        (json!({"command": "cd web && make"}), false),
        (json!({"command": "make", "workdir": "web"}), false),
        (json!({"command": "cmake"}), false),
        (json!({"command": "true || make"}), false),
        (json!({"command": "man make"}), false),
    ];
    for (arguments, is_fix) in later {
        let home = Home::new();
        let mut log = home.log("a");
        run(&mut log, "make", BROKEN);
        log.call("bash", arguments.clone(), "", false);
        assert_eq!(fix_in(&home)["fixed"], is_fix, "{arguments}");
    }
}

#[test]
fn a_long_fix_keeps_its_first_steps_and_its_last() {
    let home = Home::new();
    let mut log = home.log("a");
    run(&mut log, "make", BROKEN);
    run(&mut log, "ls", "");
    (0..12).for_each(|number| run(&mut log, &format!("try {number}"), ""));
    let fix = fix_in(&home);
    assert_eq!(
        [&fix["steps"][0]["text"], &fix["steps"][7]["text"], &fix["omitted"]],
        [&json!("try 0"), &json!("try 11"), &json!(5)]
    );
}

#[test]
fn an_error_that_comes_back_recalls_the_latest_fix_masked() {
    let home = Home::new();
    let session = |id: &str, day: i64, steps: &[&str]| {
        let mut log = home.log_with(id, json!({"createdAt": START + day * 86_400_000}));
        run(&mut log, "make", BROKEN);
        steps.iter().for_each(|command| run(&mut log, command, ""));
    };
    let recall = |output: &str| earlier_fix(&snapshot(&home.index()), errors(), &Substance::of(output).unwrap());
    session("unfixed", 9, &["git stash"]);
    assert_eq!(recall(BROKEN), None);
    session("old", 1, &["touch old", "make"]);
    session("newer", 2, &["DB_PASSWORD=tulip77garden ./configure", "make"]);
    let note = recall("lib/x.c:90:7: error: 'kiln' undeclared").unwrap();
    assert!(note.contains("session newer") && note.contains("Then ran > DB_PASSWORD=[masked] ./configure\n"), "{note}");
    assert_eq!(recall("main.c:3:1: error: 'oven' undeclared"), None);
}

#[test]
fn a_files_story_has_each_conversation_once_in_order_of_time() {
    let home = Home::new();
    let on_day = |id: &str, day: i64| home.log_with(id, json!({"createdAt": START + day * 86_400_000}));
    let patch = "*** Begin Patch\n*** Update File: old.py\n*** Move to: retry.py\n*** End Patch";
    on_day("third", 3).user("Rename it").call(
        "mcp__serena__rename_symbol",
        json!({"relative_path": "a.py"}),
        "Renamed `a` to `b` in 2 places: a.py, retry.py.",
        false,
    );
    on_day("first", 1).user("Hello").user("Move it").call("apply_patch", json!({"input": patch}), "ok", false);
    let mut second = on_day("second", 2);
    second.user("Tune it");
    (0..3).for_each(|_| _ = second.call("edit", json!({"file_path": "retry.py"}), "ok", false));

    let story = ask(&home, Path::new("/work/app"), json!({"query": "retry.py", "role": "file"}));
    let asked: Vec<_> = story.lines().filter_map(|line| line.strip_prefix("Asked > ")).collect();
    assert_eq!(asked, ["Move it", "Tune it", "Rename it"], "{story}");
}

//! What the model's tools answer.

use std::fs;
use std::path::Path;

use serde_json::{Value, from_value, json};

use super::support::START;
use super::{Home, snapshot};
use crate::tools::search::Caller;
use crate::tools::{read, search};

pub fn caller(cwd: &Path) -> Caller {
    Caller {
        session_id: "caller".into(),
        starting_dir: Some(cwd.into()),
        cwd: cwd.into(),
        turn_start: None,
        page_size: 50,
        ledger: dsh_core::Ledger::default(),
    }
}

pub fn ask(home: &Home, cwd: &Path, arguments: Value) -> String {
    let answer = search::answer(&snapshot(&home.index()), &caller(cwd), &from_value(arguments).unwrap());
    answer.unwrap_or_else(|error| error.to_string())
}

pub fn read_around(home: &Home, arguments: Value) -> String {
    read::answer(&snapshot(&home.index()), &from_value(arguments).unwrap()).unwrap()
}

#[test]
fn a_workspace_may_be_named_through_a_link() {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;

    let home = Home::new();
    let at = |folder: &str| home.path().join(folder);
    fs::create_dir(at("other")).unwrap();
    symlink(at("other"), at("link")).unwrap();
    home.log_with("s", json!({"cwd": at("other")})).user("kiln in <other>");
    for workspace in [json!(at("link")), json!("../link")] {
        assert!(ask(&home, &at("shop"), json!({"query": "kiln", "workspace": workspace})).contains("<other>"));
    }
}

#[test]
fn the_default_scope_is_the_callers_project() {
    let home = Home::new();
    let at = |folder: &str| home.path().join(folder);
    for folder in ["shop/.git/worktrees/fix", "shop/api", "shop/vendored/.git", "fix", "notes/2026", "other"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    fs::write(at("fix/.git"), format!("gitdir: {}\n", at("shop/.git/worktrees/fix").display())).unwrap();
    fs::write(at("shop/.git/worktrees/fix/commondir"), "../..\n").unwrap();
    let folders = ["shop", "shop/api", "shop/deleted", "fix", "shop/vendored", "notes", "notes/2026", "other"];
    for (number, folder) in folders.into_iter().enumerate() {
        home.log_with(&format!("s{number}"), json!({"cwd": at(folder)})).user(&format!("kiln in <{folder}>"));
    }
    let found = |cwd: &str, workspace: Value| -> Vec<_> {
        let answer = ask(&home, &at(cwd), json!({"query": "kiln", "workspace": workspace}));
        folders.into_iter().filter(|folder| answer.contains(&format!("<{folder}>"))).collect()
    };
    assert_eq!([found("shop/api", Value::Null), found("fix", Value::Null)], [&folders[..4]; 2]);
    assert_eq!(found("notes", Value::Null), ["notes", "notes/2026"]);
    assert_eq!([found("shop", json!(at("other"))), found("shop", json!("../other"))], [["other"]; 2]);
    assert_eq!(found("shop", json!("all")), folders);
    assert_eq!([found("other", json!("Shop")), found("other", json!("shop/api"))], [&folders[..4]; 2]);
    assert!(ask(&home, &at("shop"), json!({"query": "kiln", "workspace": "shoop"})).contains("There are: "));

    let hint = "Other workspaces have 1 match(es) with every term: pass workspace \"all\".";
    assert!(ask(&home, &at("shop"), json!({"query": "vendored"})).contains(hint));
    assert!(!ask(&home, &at("shop"), json!({"query": "zebra"})).contains("Other workspaces"));
}

#[test]
fn a_question_brings_its_answer_and_no_query_lists_conversations() {
    let home = Home::new();
    let cwd = Path::new("/work/app");
    home.log("a")
        .user("which bucket?")
        .assistant("Let me look.")
        .assistant("teal; the password is tulipgarden")
        .user("Thanks");
    for number in 1..=12 {
        home.log_with(&format!("day{number}"), json!({"createdAt": START + number * 86_400_000})).user("kiln");
    }
    assert!(ask(&home, cwd, json!({"query": "bucket"})).contains("\n[Answer 2] > teal; the password is [masked]\n"));
    assert!(ask(&home, cwd, json!({"query": "kiln"})).starts_with("1 to 10 of 12 match(es) (offset 10 has more):"));
    assert!(ask(&home, cwd, json!({"query": "bucekt"})).contains("Showing results with \"bucket\" for \"bucekt\"."));
    assert!(ask(&home, cwd, json!({"query": "kiln", "role": "usr"})).starts_with("`role` is one of"));

    let listed = ask(&home, cwd, json!({"after": "2026-01-03T00:00Z", "before": "2026-01-05T00:00Z"}));
    assert!(listed.starts_with("2 conversation(s)") && listed.find("day3") < listed.find("day2"), "{listed}");
}

#[test]
fn one_read_gives_the_error_the_command_and_the_file_that_fixed_it() {
    let home = Home::new();
    let mut log = home.log("a");
    log.user("Fix the build");
    log.call(
        "bash",
        json!({"command": "DB_PASS=r7,Kd$2;x make\ncheck"}),
        "E0502 with token=EXAMPLE0000\n[exit code: 2]",
        false,
    );
    ["Looking.", "Still looking.", "Found it."].into_iter().for_each(|remark| _ = log.assistant(remark));
    log.call("edit", json!({"file_path": "src/retry.rs"}), "ok", false).assistant("Fixed.").user("Next");

    let found = ask(&home, Path::new("/work/app"), json!({"query": "E0502", "role": "error, command"}));
    assert!(found.contains("[Error 2] > E0502 with token=[masked] [exit code: 2]"), "{found}");
    let shown = read_around(&home, json!({"sessionId": "a", "seq": 2}));
    let expected = [
        "[Command] (seq 1) > DB_PASS=[masked] make check\n",
        "(seq 2)\n> E0502 with token=[masked]\n> [exit code: 2]\n",
        "[File] (seq 7) > src/retry.rs\n",
        "> Fixed.\n\nThe next message is seq 9.",
    ];
    assert!(expected.iter().all(|part| shown.contains(part)), "{shown}");
}

#[test]
fn a_long_turn_keeps_to_the_budget_and_still_names_its_files() {
    let home = Home::new();
    let mut log = home.log("a");
    log.user(&"long question ".repeat(1000));
    for number in 0..80 {
        log.call("bash", json!({"command": format!("try {number} {}", "x".repeat(400))}), "", false);
    }
    log.call("write", json!({"file_path": "late.rs"}), "ok", false).assistant("Done");
    let shown = read_around(&home, json!({"sessionId": "a", "seq": 0}));
    assert!(shown.chars().count() <= 12_000);
    assert!(["> late.rs", "> Done", "more action(s) did not fit"].iter().all(|part| shown.contains(part)), "{shown}");
}

#[test]
fn a_conversation_is_named_once_by_a_short_id_that_reads_it() {
    let home = Home::new();
    let mut log = home.log("session-4099ab12-7777");
    log.title("Firing").user("How hot does the kiln get when it is full?").assistant("The kiln reaches 1200 degrees.");
    log.call("edit", json!({"file_path": "kiln.toml"}), "ok", false);
    log.user("Go on").call("bash", json!({"command": "fire"}), "cracked\n[exit code: 1]", false);
    ["session-aaaaaaaa-1", "session-aaaaaaaa-2"].into_iter().for_each(|id| _ = home.log(id).user("oven"));
    let cwd = Path::new("/work/app");
    let found = ask(&home, cwd, json!({"query": "kiln"}));
    assert!(found.matches("Firing").count() == 1 && found.contains(", session 4099ab12\n["), "{found}");
    assert!(ask(&home, cwd, json!({"query": "oven"})).contains("session session-aaaaaaaa-2\n"));
    assert!(
        ask(&home, cwd, json!({"query": "oven", "sessionId": "aaaaaaaa"}))
            .contains("session-aaaaaaaa-1, session-aaaaaaaa-2")
    );
    assert!(ask(&home, cwd, json!({})).contains("3 messages\nAsked > How hot"));

    let outline = read_around(&home, json!({"sessionId": "4099ab12"}));
    let expected = [
        "seq 1 > How hot does the kiln get when it is full?\nseq 5 > Go on",
        "> kiln.toml",
        "has no answer",
        "seq 6 > fire",
    ];
    assert!(expected.iter().all(|part| outline.contains(part)), "{outline}");
}

#[test]
fn an_outline_of_any_length_keeps_to_the_budget_and_says_what_it_left_out() {
    let home = Home::new();
    let mut log = home.log("a");
    for number in 0..150 {
        log.user(&format!("question {number} {}", "很长 ".repeat(400)));
        log.call("write", json!({"file_path": format!("src/some/folder/{number}.rs")}), "ok", false);
    }
    log.assistant(&"done ".repeat(2000));
    let outline = read_around(&home, json!({"sessionId": "a"}));
    assert!(outline.chars().count() <= 12_000);
    assert!(
        ["question 0 ", "question 149 ", " more, from seq ", "149.rs", "> done"]
            .iter()
            .all(|part| outline.contains(part))
    );
}

#[test]
fn with_no_whole_hit_it_names_the_languages_first() {
    let home = Home::with(&[
        "请把 deploy 脚本里面的数据库地址换成新的",
        "Why does the database connection keep dropping when we are running the tests?",
    ]);
    let found = ask(&home, Path::new("/work/app"), json!({"query": "database address"}));
    let opening = found.split("\n\n").next().unwrap();
    assert!(
        opening.starts_with("No message has every term") && opening.contains("are in Chinese and English"),
        "{found}"
    );
    let both = ask(&home, Path::new("/work/app"), json!({"query": "database address", "also": ["数据库地址"]}));
    assert!(both.starts_with("2 match(es):"), "{both}");
}

#[test]
fn the_definitions_stay_short() {
    assert!(json!(crate::tools::definitions()).to_string().chars().count() < 2500);
}

//! Text as people paste it, and names and dates as they remember them.

use jiff::Timestamp;
use serde_json::json;

use super::{Home, marked, sorted, texts};
use crate::answers::{Match, Reading};
use crate::log::Role;
use crate::search::Request;
use crate::search::scope::Scope;

fn literal(text: &str) -> Reading {
    Reading::Literal { text: text.to_owned() }
}

#[test]
fn a_pasted_command_comes_first_and_excludes_nothing() {
    let commands = ["rm -rf build", "ls -la", "find . -name x", "java -jar app.jar | tee log"];
    let messages =
        commands.map(|command| format!("After a long while of looking at other things, I ran `{command}` there."));
    let decoys = ["rm build", "ls", "find x", "java app.jar tee log", "build rm -rf"];
    let home = Home::with(&[messages.each_ref().map(String::as_str).as_slice(), &decoys].concat());
    for (command, message) in commands.into_iter().zip(&messages) {
        let results = home.search(command);
        assert_eq!((results.hits[0].text.as_ref(), results.excluded.len()), (Some(message), 0), "{command}");
    }
    assert_eq!(home.search("rm -rf dist").readings, [literal("-rf")]);
    assert_eq!(home.find("rm -\"rf\""), ["rm build"]);
}

#[test]
fn a_dash_that_no_message_has_as_a_flag_excludes_unless_the_query_is_literal() {
    let home = Home::with(&["a webhook, as a my-draft", "a webhook"]);
    let excluding = home.search("webhook -draft");
    assert_eq!((excluding.total, excluding.readings), (1, vec![Reading::Excluded { text: "-draft".into() }]));
    let as_typed = home.ask(&Request::new("webhook -draft").with(|question| question.literal = true));
    assert!(as_typed.readings.is_empty());
    assert_eq!(texts(as_typed), ["a webhook, as a my-draft"]);
}

#[test]
fn an_error_with_quotes_finds_one_that_differs() {
    let old = "src/app.ts:3:9: ERROR: Expected \"}\" but found \"pageTitle\"";
    let home =
        Home::with(&[old, "the error was expected, and found", "const { shareTitle } = props", "KeyError: \"a b\""]);
    let results = home.search("ERROR: Expected \"}\" but found \"shareTitle\"");
    assert_eq!((results.hits[0].text.as_deref(), results.readings), (Some(old), vec![literal("\"")]));
    assert_eq!(texts(home.search("lib/other.ts:70:1: ERROR: Expected \"}\" but found"))[0], old);
    assert_eq!(home.search("Which error said that \"zebra\" was expected?").readings, [literal("\"")]);
    assert_eq!(home.search("KeyError: \"c d\"").total, 1);
    assert_eq!(home.search("expected \"shareTitle found\"").total, 0, "these quotes are the person's");
}

/// vshulcz/deja-vu#260
#[test]
fn a_name_is_found_in_its_other_styles() {
    let styles = ["max_chunks", "maxChunks", "--max-chunks", "MAX_CHUNKS"];
    for written in styles {
        let home = Home::with(&[&format!("raise {written} a little"), "the max of all chunks"]);
        for typed in styles {
            let results = home.search(typed);
            assert_eq!((results.total, &results.mended), (1, &vec![]), "{typed} for {written}");
            assert!(written.ends_with(&marked(&results.hits[0])[0]));
        }
    }
}

#[test]
fn a_name_or_path_that_nothing_has_is_found_by_its_words() {
    let texts =
        ["see src/bookmark/settings.tsx", "await docHandle.whenReady", "set ALLOWED_ORIGINS", "the GitSyncModal opens"];
    let home = Home::with(&texts);
    let queries = ["./src/bookmark/settings.tsx:12:5", "docHandle.whenReady()", "ALLOW_ORIGINS", "GitSyncDialog"];
    for (text, query) in texts.into_iter().zip(queries) {
        let results = home.search(query);
        assert!(results.loose && results.total == 1, "{query}");
        assert_eq!(results.hits[0].text.as_deref(), Some(text));
    }
}

#[test]
fn days_that_a_query_names_come_first_if_they_have_anything() {
    let home = Home::new();
    let days_ago = |id: &str, days: i64| {
        home.log_with(id, json!({"createdAt": Timestamp::now().as_millisecond() - days * 86_400_000}))
    };
    days_ago("old", 90).user("the kiln firing, last week").user("the quota is gone for today");
    days_ago("then", 7).user("a long message that happens to say that we fired the kiln");
    days_ago("now", 0).user("kiln").user("the quota is fine").user("修好了登录");
    let first = |query: &str| {
        let results = home.search(query);
        (results.hits[0].session.session_id.clone(), matches!(results.readings[..], [Reading::Period { .. }]))
    };
    assert_eq!(
        [first("kiln last week"), first("kiln firing last week")],
        [("then".into(), true), ("then".into(), true)]
    );
    assert_eq!(first("今天修好了什么"), ("now".into(), true));
    assert_eq!(first("last week"), ("old".into(), false));
    assert_eq!(first("quota last week"), ("old".into(), false));
    assert_eq!(first("quota is gone for today"), ("old".into(), false), "a message has it word for word");
    assert_eq!(home.search("kiln last week").total, 3);
    assert_eq!([first("登录 三天前"), first("登录 last month")], [("now".into(), false), ("now".into(), false)]);
}

#[test]
fn a_file_is_found_by_any_way_of_writing_its_path() {
    let home = Home::new();
    let edit = |id: &str, cwd: &str, paths: &[&str]| {
        let mut log = home.log_with(id, json!({"cwd": cwd}));
        paths.iter().for_each(|path| _ = log.call("edit", json!({"file_path": path}), "ok", false));
    };
    edit("a", "/work/app", &["src/rel.py", "/work/app/src/rel.py", "lib/src/rel.py", "文 档/a.md"]);
    edit("b", "/work/other", &["./src/rel.py"]);
    let find = |query: &str| {
        let hits = home.ask(&Request::new(query).in_scope(Scope { roles: vec![Role::File], ..Scope::default() })).hits;
        sorted(hits.into_iter().filter(|hit| hit.kind == Match::Whole).filter_map(|hit| hit.text).collect())
    };
    assert_eq!(find("/work/app/src/rel.py"), ["/work/app/src/rel.py", "src/rel.py"]);
    assert_eq!(find("/work/other/src/rel.py"), ["./src/rel.py"]);
    assert_eq!(find("/work/app/文 档/a.md"), ["文 档/a.md"]);
    assert_eq!(["./src/rel.py", "@src/rel.py:8:2", r"src\rel.py"].map(|query| find(query).len()), [4; 3]);
    assert_eq!(home.search("/work/app/lib/src/rel.py").other_roles, [Role::File]);
}

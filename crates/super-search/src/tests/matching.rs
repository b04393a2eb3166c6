//! What a query finds, in what order, and how a hit is shown.

use serde_json::json;

use super::support::START;
use super::{Home, NOTHING, marked, snapshot, sorted, texts};
use crate::answers::{Anchor, Hit};
use crate::log::Role;
use crate::query::Query;
use crate::query::period::{Moment, Period};
use crate::search::Request;
use crate::search::browse::Window;
use crate::search::scope::Scope;

#[test]
fn a_word_is_found_inside_a_longer_one_but_ranks_lower() {
    let home = Home::with(&["reinstalled it", "Installation done", "INSTALL it now", "stall"]);
    assert_eq!(home.find("install"), ["INSTALL it now", "Installation done", "reinstalled it"]);
    assert_eq!(Home::with(&["Installation: install it"]).search("install").hits[0].occurrences, 2);
}

/// NousResearch/hermes-agent#33069
#[test]
fn chinese_and_english_in_one_sentence() {
    let home = Home::with(&["今天把Nginx的证书续期了"]);
    for query in ["证书", "续", "nginx", "续期 Nginx", "续期Nginx", "證書", "ＮＧＩＮＸ"] {
        assert_eq!(home.find(query).len(), 1, "{query}");
    }
    assert_eq!(home.search("证明").total, 0);
}

#[test]
fn a_chinese_run_matches_whole_or_through_close_pairs() {
    let far = format!("搜索{}插件", "很远".repeat(9));
    let home = Home::with(&["搜索会话插件", "只有搜索", "数据分析", &far, &format!("{}搜索插件", "长".repeat(900))]);
    let hits = home.search("搜索插件").hits;
    let marks: Vec<_> = hits.iter().map(marked).collect();
    assert_eq!(marks, [vec!["搜索插件"], vec!["搜索", "插件"]]);
    assert_eq!(home.search("\"搜索插件\"").total, 1);
    assert_eq!(home.search("数据库").total, 0);
}

/// eric-tramel/moraine#394
#[test]
fn phrases_exclusions_and_literals() {
    let a = "disk full on /var";
    let b = "full backup to disk";
    let literals = "c++ 1.2.3 needs --frozen, see ~/.npmrc 🎉 𠮷 café";
    let home = Home::with(&[a, b, "disk, full", literals, "step 3 of 12 in c: 1. 2. 3. npmrc is frozen"]);
    assert_eq!(home.find("\"disk full\""), [a]);
    assert_eq!(home.find("disk full -var -\"disk, full\""), [b]);
    for query in ["c++", "1.2.3", "--frozen", ".npmrc", "~/.npm", "🎉", "𠮷", "CAFE"] {
        assert_eq!(home.find(query), [literals], "{query}");
    }
}

#[test]
fn quotes_and_exclusions_take_whole_words() {
    let port = "the port is 80";
    let export = "support the export";
    let home = Home::with(&[port, export]);
    assert_eq!(home.find("\"port\""), [port]);
    assert_eq!(home.find("\"the por"), [port], "an open quote is still being typed");
    assert_eq!(home.find("export -port"), [export]);
    assert_eq!(home.find("port"), [port, export]);
    assert_eq!(home.find("port*"), [port]);
    let emptied = home.search("export -supp*");
    assert_eq!((emptied.total, emptied.left_out, emptied.excluded), (0, 1, vec!["supp".to_owned()]));
}

#[test]
fn text_is_found_as_it_was_seen() {
    let cases = [
        ("set **max** `retries` to 5", "\"max retries\""),
        ("先**备份**数据库", "\"先备份数据库\""),
        ("run the migration", "migrat*"),
        ("match *.rs files", "*.rs"),
        ("git commit -m 'fix'", "git commit -m"),
        ("كَتَبَ الرِّسَالَةَ", "الرسالة"),
        ("שָׁלוֹם עוֹלָם", "שלום"),
        ("\u{1109}\u{1165}\u{1107}\u{1165}\u{1100}\u{1161}", "서버"),
        ("it can’t start", "cant"),
        ("کتاب فارسی", "كتاب فارسي"),
    ];
    let home = Home::with(&[cases.map(|(text, _)| text).as_slice(), &["main.rs", "git commit --amend"]].concat());
    for (text, query) in cases {
        assert_eq!(home.find(query), [text]);
    }
    let pasted = Home::with(&["\x1b]0;tests\x073 \x1b[31mFAILED\x1b[0m, 2 passed"]);
    assert_eq!(pasted.find("\"3 FAILED, 2 passed\""), ["3 FAILED, 2 passed"]);
}

#[test]
fn either_side_of_an_or_will_do() {
    let home = Home::with(&["postgres backup", "mysql restore", "postgres or mysql"]);
    for query in ["postgres OR mysql", "postgres|mysql", "postgres | \"mysql\""] {
        assert_eq!(home.find(query).len(), 3, "{query}");
    }
    assert_eq!(home.find("postgres or mysql"), ["postgres or mysql"]);
    assert_eq!(home.find("restore postgres OR mysql"), ["mysql restore"]);
}

#[test]
fn a_pasted_id_finds_its_conversation_first() {
    let id = "session-4099ab12-7777-4777-8777-777777777777";
    let home = Home::with(&[&format!("see {id}")]);
    home.log(id).user("hello").title("Greeting");
    for query in [id, &id[8..], "4099AB12", "session-4099ab12"] {
        assert_eq!(home.find(query), ["Greeting".to_owned(), format!("see {id}")], "{query}");
    }
    assert_eq!(home.find("4099").len(), 1);
}

#[test]
fn a_long_pattern_is_found_in_a_long_run_of_its_own_kind() {
    for unit in ["=", "的", "ab "] {
        let home = Home::with(&[&unit.repeat(100_000), &unit.repeat(100)]);
        let results = home.search(&format!("\"{}\"", unit.repeat(160)));
        assert_eq!((results.total, results.hits[0].occurrences), (1, 625), "{unit}");
    }
}

/// siyuan-note/siyuan#10489
#[test]
fn a_title_is_found_by_pinyin_below_literal_matches() {
    let long = format!("{} xsjkqyx shujuku", "word ".repeat(500));
    let home = Home::with(&["数据库迁移 in a message", &long]);
    home.log("titled").title("數據庫遷移 v2");
    for query in ["sjkqy", "shujuku"] {
        assert_eq!(home.find(query), [long.as_str(), "數據庫遷移 v2"]);
    }
    let hit @ Hit { anchor: Anchor { role, seq, time, .. }, .. } = &home.search("shujuku v2").hits[0];
    assert_eq!((*role, *seq, *time), (Role::Title, -1, START));
    assert_eq!(marked(hit), ["數據庫", "v2"]);
}

/// NousResearch/hermes-agent#16253
#[test]
fn one_repeated_line_or_one_session_does_not_fill_the_page() {
    let home = Home::with(&["backup fails on Sundays"]);
    for day in 1..=80 {
        let mut log = home.log_with(&format!("cron{day}"), json!({"createdAt": START + day * 86_400_000}));
        log.title("backup ok").user("backup ok").assistant(&format!("backup ok {day}"));
    }
    assert!(home.find("backup")[..3].contains(&"backup fails on Sundays".to_owned()));

    let home = Home::with(&["the kiln came up once in a rather longer message about something else"]);
    let mut talkative = home.log("talkative");
    ('a'..='z').for_each(|letter| _ = talkative.user(&format!("kiln kiln {letter}")));
    assert!(home.search("kiln").hits[..3].iter().any(|hit| hit.session.session_id == "s0"));
}

#[test]
fn each_signal_of_rank_decides_when_the_rest_is_equal() {
    let filler = "word ".repeat(40);
    let near = format!("disk full {filler}");
    let far = format!("disk {filler} full");
    assert_eq!(Home::with(&[&far, &near]).find("disk full"), [near.trim(), far.as_str()]);

    let home = Home::with(&["usual one", "usual two", "usual usual scarce", "usual scarce scarce"]);
    assert_eq!(home.find("usual scarce")[0], "usual scarce scarce");

    let home = Home::new();
    home.log("a").assistant("kiln aaa");
    home.log("b").user("kiln bbb");
    home.log("c").user("kiln ccc").title("The kiln, and a good many other words that make this title a long one");
    home.log_with("d", json!({"createdAt": START - 90 * 86_400_000})).assistant("kiln ddd");
    assert_eq!(texts(home.ask(&Request::new("kiln").grouped())), ["kiln ccc", "kiln bbb", "kiln aaa", "kiln ddd"]);
}

#[test]
fn filters_combine() {
    let home = Home::new();
    home.log("a").user("kiln asked").assistant("kiln answered");
    home.log_with("b", json!({"cwd": "/work/app/", "createdAt": START + 86_400_000})).user("kiln later");
    home.log_with("c", json!({"cwd": r"C:\Work\App"})).user("kiln on windows");
    home.log_with("d", json!({"cwd": null})).user("kiln nowhere");
    home.log("blank");
    let find = |scope| sorted(texts(home.ask(&Request::new("kiln").in_scope(scope))));
    let within = |workspace: &str| Scope { workspaces: vec![workspace.to_owned()], ..Scope::default() };
    let noon = Moment::parse("2026-01-01T12:00Z").unwrap();
    assert_eq!(find(within("/work/app/")), ["kiln answered", "kiln asked", "kiln later"]);
    assert_eq!(find(within("c:/work/app/")), ["kiln on windows"]);
    assert_eq!(find(within("none")), ["kiln nowhere"]);
    assert_eq!(find(within("/work")), NOTHING);
    assert_eq!(find(Scope { period: Period::between(Some(&noon), None), ..within("all") }), ["kiln later"]);
    assert_eq!(
        find(Scope { period: Period::between(None, Some(&noon)), roles: vec![Role::User], ..within("/work/app") }),
        ["kiln asked"]
    );
    assert_eq!(find(Scope { session_id: Some("b".into()), ..within("none") }), NOTHING);

    let results = home.ask(&Request { limit: 1, ..Request::new("kiln").in_scope(within("/work/app")) });
    assert_eq!((results.sessions, results.messages, results.total, results.truncated), (2, 3, 3, true));
    assert_eq!(json!(results.workspaces), json!([{"cwd": "/work/app", "sessions": 2, "messages": 3}]));
    let wordless = home.search("???");
    assert_eq!((wordless.sessions, wordless.messages, wordless.total), (4, 0, 0));
    for mistyped in ["2026", "2026-13-01", "202601311", "2026-1-31", "next week"] {
        assert!(Moment::parse(mistyped).is_err(), "{mistyped}");
    }
    let between =
        |after, before| Period::between(Moment::parse(after).ok().as_ref(), Moment::parse(before).ok().as_ref());
    assert!(between("2026-03-02", "20260302") == between("2026-03-02T00:00", "2026-03-03"));
    assert!(between("2026-03", "2026-03") == between("2026-03-01", "2026-04-01"));
}

#[test]
fn the_snippet_is_the_best_passage_with_its_match_near_the_start() {
    let filler = "🎉 很长的铺垫".repeat(60);
    let home = Home::with(&[&format!("disk {filler} ＤＩＳＫ is Fu\u{308}ll {filler}")]);
    let hit @ Hit { snippet, highlights, .. } = &home.search("disk full").hits[0];
    assert_eq!(marked(hit), ["ＤＩＳＫ", "Fu\u{308}ll"]);
    assert!(snippet.starts_with('…') && snippet.ends_with('…') && highlights[0][0] <= 45, "{snippet}");
    assert!(snippet.encode_utf16().count() <= 2 * 120 + "disk……".chars().count());
}

/// nesquena/hermes-webui#4159
#[test]
fn the_preview_shows_the_message_that_was_hit() {
    let home = Home::new();
    let mut log = home.log("long");
    (1..=600).for_each(|number| _ = log.user(if number == 12 { "the Quartz clock" } else { "other" }));
    let snapshot = snapshot(&home.index());
    let seq = Some(snapshot.search(&Request::new("quartz")).hits[0].anchor.seq as u64);
    let window = Window { session_id: "long".into(), seq, before: 2, after: 1, ..Window::default() };
    let preview = json!(snapshot.preview(&window, &Query::parse("quartz").terms, false));
    assert_eq!([&preview["earlier"], &preview["later"], &preview["session"]["messages"]], [9, 587, 600]);
    let focus = &preview["messages"][2];
    assert_eq!(
        json!([focus["text"], focus["highlights"], focus["focus"]]),
        json!(["the Quartz clock", [[4, 10]], true])
    );
}

#[test]
fn whole_texts_keep_to_a_budget() {
    let long = format!("kiln {}", "x".repeat(3 << 20));
    let hits = Home::with(&[&long, &long]).search("kiln").hits;
    let sizes: Vec<_> = hits.iter().map(|hit| (hit.text.as_ref().unwrap().len(), hit.text_cut)).collect();
    assert_eq!(sizes, [(long.len(), false), (2000, true)]);
}

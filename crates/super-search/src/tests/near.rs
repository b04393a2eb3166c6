//! What is found from words that are only half remembered, and how a list of such hits adds up.

use serde_json::json;

use super::support::START;
use super::{Home, marked, snapshot, sorted, texts};
use crate::answers::{Match, Mended, Results};
use crate::query::period::Period;
use crate::search::Request;
use crate::search::scope::Scope;

fn with_near(query: &str) -> Request {
    Request::new(query).near()
}

fn sessions(results: &Results) -> Vec<&str> {
    results.hits.iter().map(|hit| hit.session.session_id.as_str()).collect()
}

#[test]
fn near_hits_stand_in_for_whole_ones_or_follow_them_on_request() {
    let home = Home::with(&["deployed the workers", "deploying one worker among a good many other things"]);
    let unasked = home.search("deploying worker");
    assert_eq!((unasked.total, unasked.loose), (1, false));

    let both = home.ask(&with_near("deploying worker"));
    assert_eq!((both.total, both.whole_total, both.loose), (2, 1, false));
    assert_eq!([both.hits[0].kind, both.hits[1].kind], [Match::Whole, Match::Near]);
    assert_eq!(marked(&both.hits[1]), ["deployed", "worker"]);
    assert_eq!(home.ask(&with_near("deploying")).total, 2);
}

#[test]
fn a_question_finds_what_has_part_of_it() {
    let texts =
        ["We bought a bigger kiln in May", "redis cache miss", "证书是上周续期的", "서버가 멈췄어요", "缓存过期了"];
    let home = Home::with(&texts);
    let questions = [
        ("When did we buy the kiln?", vec!["bought", "kiln"]),
        ("redis cache ttl", vec!["redis", "cache"]),
        ("我们什么时候续期了网站的证书？", vec!["证书", "续期"]),
        ("서버를", vec!["서버"]),
        ("缓存 策略", vec!["缓存"]),
    ];
    for (text, (question, marks)) in texts.into_iter().zip(questions) {
        let results = home.search(question);
        assert!(results.loose && results.total == 1, "{question}");
        assert_eq!(results.hits[0].text.as_deref(), Some(text));
        assert_eq!(marked(&results.hits[0]), marks);
    }
}

#[test]
fn nonsense_and_exact_syntax_are_not_widened() {
    let home = Home::with(&["what is the redis cache", "deployed v1 2 3 of the workers"]);
    let queries = [
        "xqzzy flurble",
        "what is the zebra",
        "redis one two",
        "redis ttl -redis",
        "\"deploying\"",
        "\"deplyoed\"",
        "\"deploying workers\" redis",
        "deploying*",
        "v1.2.3",
    ];
    for query in queries {
        let results = home.ask(&with_near(query));
        assert!(!results.loose && results.total == 0 && results.mended.is_empty(), "{query}");
    }
    assert_eq!(home.find("workers -deploying").len(), 1);
}

#[test]
fn an_unknown_word_is_mended_to_the_commonest_near_one() {
    let home = Home::with(&["deployed the workers", "deployed again", "deployer"]);
    let results = home.search("deplyoed workers");
    assert_eq!(results.mended, [Mended { typed: "deplyoed".into(), used: "deployed".into() }]);
    assert!(results.loose);
    assert_eq!(marked(&results.hits[0]), ["deployed", "workers"]);
    assert_eq!(home.search("deployex").mended[0].used, "deployed");
    assert_eq!(home.ask(&Request::new("deplyoed").with(|question| question.mend = false)).total, 0);
    assert_eq!(home.ask(&with_near("deployer")).mended, []);
}

#[test]
fn terms_may_be_spread_over_a_conversation() {
    let home = Home::with(&["webhook webhook webhook", "signature signature", "another signature"]);
    let mut log = home.log("spread");
    log.user("why does the webhook fail?");
    ["a", "b", "c"].into_iter().for_each(|other| _ = log.assistant(other));
    log.assistant(&format!("{} check the signature", "well ".repeat(200)));
    home.log("rival").user("webhook").assistant("its signature");

    let results = home.ask(&with_near("webhook signature").grouped());
    assert_eq!(sessions(&results)[..4], ["rival", "rival", "spread", "spread"]);
    assert!(results.hits[..4].iter().all(|hit| hit.spread && hit.session_hits == Some(2)));
    assert!(results.hits[4..].iter().all(|hit| !hit.spread));
}

#[test]
fn a_grouped_lists_numbers_agree_with_its_rows() {
    let home = Home::new();
    home.log("a").title("kilns").user("kilns asked").assistant("kilns answered").assistant("a kiln");
    home.log("b").title("kilns alone").user("one kiln");
    home.log_with("c", json!({"cwd": "/work/other"})).user("kilns elsewhere");
    let snapshot = snapshot(&home.index());
    let request = |workspace: &str| Request {
        counts: true,
        ..with_near("kilns").grouped().in_scope(Scope { workspaces: vec![workspace.to_owned()], ..Scope::default() })
    };
    let counts =
        json!({"all": 6, "workspaces": [{"cwd": "/work/app", "total": 5}, {"cwd": "/work/other", "total": 1}]});
    for (workspace, total) in [("all", 6), ("/work/app", 5), ("/work/other", 1)] {
        let results = snapshot.search(&request(workspace));
        assert_eq!((results.total, results.hits.len(), json!(results.counts)), (total, total, counts.clone()));
    }
    let only = |id: &str| sorted(texts(snapshot.search(&Request { within: Some(id.into()), ..request("all") })));
    assert_eq!(only("a"), ["a kiln", "kilns answered", "kilns asked"]);
    assert_eq!(only("b"), ["kilns alone", "one kiln"]);

    let recent = snapshot.recent(&request("/work/other"));
    assert_eq!((recent.total, recent.counts.unwrap().all), (1, 3));
}

#[test]
fn a_stray_word_does_not_lift_a_conversation_that_has_every_word_somewhere() {
    let home = Home::with(&["Our API authentication approach is signed tokens"]);
    let mut long = home.log("long");
    for word in ["API", "authentication", "approach", "decided"] {
        long.user(&format!("about the {word} of something else"));
        (0..10).for_each(|number| _ = long.assistant(&format!("unrelated remark {number}")));
    }
    for query in ["API authentication approach", "API authentication approach decided"] {
        assert_eq!(sessions(&home.ask(&with_near(query).grouped()))[0], "s0", "{query}");
    }
}

#[test]
fn an_excluded_message_does_not_vouch_for_its_conversation() {
    let home = Home::new();
    home.log("a").user("the webhook fails").assistant("a draft of its signature");
    let results = home.search("webhook signature -draft");
    assert_eq!((results.total, results.hits[0].spread, results.left_out), (1, false, 1));
}

#[test]
fn whole_hits_come_before_those_that_explain() {
    let home = Home::new();
    home.log("a").user("数据库迁移").assistant("数据库很大").assistant("迁移完了").user("再做一次数据库迁移");
    let kinds: Vec<_> = home.ask(&with_near("数据库迁移").grouped()).hits.iter().map(|hit| hit.kind).collect();
    assert_eq!(kinds, [Match::Whole, Match::Whole, Match::Near, Match::Near]);
}

#[test]
fn only_what_is_no_word_and_is_nowhere_is_mended() {
    let home = Home::with(&["chips and a strip of postgres", "mysql"]);
    home.log_with("later", json!({"createdAt": START + 86_400_000, "cwd": "/work/other"})).user("strixe kubernetes");
    let early = Scope { period: Period { after: None, before: Some(START + 1000) }, ..Scope::default() };
    let here = Scope { workspaces: vec!["/work/app".into()], ..Scope::default() };
    for (query, scope) in [("clips", Scope::default()), ("strixe", early), ("kubernets", here)] {
        let results = home.ask(&with_near(query).in_scope(scope));
        assert_eq!((results.total, results.mended), (0, vec![]), "{query}");
    }
    let either = home.search("postgers OR mysql");
    assert_eq!((either.total, &*either.mended[0].used), (2, "postgres"));
}

#[test]
fn other_wordings_make_one_ranking() {
    let home = Home::with(&["the oven is hot", "窑很热", "kiln, also called oven", "nothing", "a kiln"]);
    let results = home.ask(&Request::new("kiln").with(|question| question.also = vec!["oven".into(), "窑".into()]));
    assert_eq!((sessions(&results)[0], results.total), ("s2", 4));
    assert!(results.hits.iter().all(|hit| !hit.highlights.is_empty()));
    assert!(results.hits.is_sorted_by(|one, other| one.score > other.score));
}

//! What is found from words that are only half remembered, and how a list of such hits adds up.

use serde_json::json;

use super::{Home, marked, snapshot, sorted, texts};
use crate::answers::{Match, Mended, Results};
use crate::search::Request;
use crate::search::scope::Scope;

fn with_near(query: &str) -> Request {
    Request { near: true, ..Request::new(query) }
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
    assert_eq!(home.ask(&Request { mend: false, ..Request::new("deplyoed") }).total, 0);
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

    let results = home.ask(&Request { grouped: true, ..with_near("webhook signature") });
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
        scope: Scope { workspaces: vec![workspace.to_owned()], ..Scope::default() },
        grouped: true,
        counts: true,
        ..with_near("kilns")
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

//! The index against a plain scan, and an index that has grown against a fresh one.

use std::collections::HashSet;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::{Home, seeded, snapshot, sorted, texts};
use crate::answers::{Hit, Match, Reading};
use crate::index::Pace;
use crate::log::Role;
use crate::query::pattern::{PAIR_SLACK, Pattern};
use crate::query::{Query, Syntax};
use crate::search::Request;
use crate::search::scope::Scope;
use crate::text::fold::fold;
use crate::text::is_word;

/// Few enough pieces that they meet in every way.
const TEXT: &str = "(a|b|ab|B|é|1|_|abababab|abababbas|abs|`| | |\n|\\.|\\+|-|，|数|數|据|库|数据|据库|表|🎉|很长很长很长很长很长){1,24}";
const QUERY: &str = "((-|\"){0,2}(a|b|ab|e|1|s|bab|\\||\\*|\\.|\\+|数|据|库|表|数据库|🎉){1,4}\"? ){1,3}";

/// Written from the rule itself, with nothing in common with the index.
fn has(folded: &str, pattern: &Pattern) -> bool {
    // A space takes no room, but does part a pair.
    let characters: Vec<_> = folded.chars().collect();
    let through_pairs = |run: Vec<&str>| {
        (0..characters.len()).any(|start| {
            let mut room = run.len() + PAIR_SLACK;
            let fits = |&&c: &&char| c == ' ' || room.checked_sub(1).inspect(|&left| room = left).is_some();
            let window: String = characters[start..].iter().take_while(fits).collect();
            let has_pair = |first: usize| run.get(first..first + 2).is_some_and(|pair| window.contains(&pair.concat()));
            (0..run.len()).all(|at| has_pair(at) || at.checked_sub(1).is_some_and(has_pair))
        })
    };
    let is_inside = |at: usize| folded[..at].ends_with(is_word) && folded[at..].starts_with(is_word);
    let stands_at = |at: usize| {
        folded[at..].starts_with(&pattern.text)
            && !(pattern.starts_word && is_inside(at))
            && !(pattern.ends_word && is_inside(at + pattern.text.len()))
    };
    folded.char_indices().any(|(at, _)| stands_at(at)) || pattern.run().is_some_and(through_pairs)
}

/// The messages that have every term, and no exclusion.
fn scan(messages: &[String], query: &Query) -> Vec<String> {
    let is_whole = |text: &&String| {
        let folded = fold(text);
        let has_all = query.typed_terms().all(|term| term.typed().any(|pattern| has(&folded, pattern)));
        !query.terms.is_empty() && has_all && !query.excluded.iter().any(|pattern| has(&folded, pattern))
    };
    sorted(messages.iter().filter(is_whole).cloned().collect())
}

#[derive(Clone, Debug)]
enum Change {
    Say(usize, String),
    Retitle(usize, String),
    Run(usize, String),
    Replace(usize),
    Delete(usize),
    Refresh(usize),
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        8 => (0..6usize, TEXT).prop_map(|(log, text)| Change::Say(log, text)),
        2 => (0..6usize, TEXT).prop_map(|(log, text)| Change::Retitle(log, text)),
        3 => (0..6usize, TEXT).prop_map(|(log, text)| Change::Run(log, text)),
        1 => (0..6usize).prop_map(Change::Replace),
        1 => (0..6usize).prop_map(Change::Delete),
        6 => (0..2usize).prop_map(Change::Refresh),
    ]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_index_agrees_with_a_plain_scan(
        messages in vec(TEXT, 30),
        queries in vec(QUERY, 30),
        quotations in vec((any::<Index>(), any::<Index>(), 1..30usize), 15),
    ) {
        let home = Home::new();
        let messages: Vec<_> = messages.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect();
        for (number, texts) in messages.chunks(7).enumerate() {
            let mut log = home.log(&format!("s{number}"));
            texts.iter().for_each(|text| _ = log.user(text));
        }
        let mut index = home.index();
        index.segment_weight = 1500;
        let unsplit = snapshot(&home.index_in(&home.path().join("elsewhere")));
        let snapshot = snapshot(&index);
        let quote = |(message, start, length): &(Index, Index, usize)| {
            let text = message.get(&messages);
            format!("\"{}\"", text.chars().skip(start.index(text.chars().count())).take(*length).collect::<String>())
        };
        for query in queries.into_iter().chain(quotations.iter().map(quote)) {
            let request = || Request::new(&query).near();
            let results = snapshot.search(&request());
            prop_assert!(results.hits.iter().all(|hit| !hit.highlights.is_empty() && hit.occurrences > 0), "{query}");
            prop_assert!(results.hits.is_sorted_by(|one, other| one.score >= other.score));
            prop_assert_eq!(results.whole_total, results.hits.iter().take_while(|hit| hit.kind == Match::Whole).count());
            // The same history in one segment.
            prop_assert_eq!(json!(results), json!(unsplit.search(&request())), "{}", query);

            let whole_total = results.whole_total;
            let has_flags = results.readings.iter().any(|reading| matches!(reading, Reading::Literal { text } if text != "\""));
            let parsed = Query::with_syntax(query.trim(), if has_flags { Syntax::WithoutFlags } else { Syntax::All });
            let is_mended = !results.mended.is_empty();
            let all = texts(results);
            prop_assert_eq!(sorted(all[..whole_total].to_vec()), scan(&messages, &parsed), "{}", query);
            prop_assert!(all.iter().all(|text| !parsed.excluded.iter().any(|pattern| has(&fold(text), pattern))));
            let unasked = texts(snapshot.search(&Request::new(&query)));
            prop_assert_eq!(&unasked, &all[..if whole_total > 0 && !is_mended { whole_total } else { all.len() }], "{}", query);
        }
    }

    #[test]
    fn pages_and_unfoldings_are_slices_of_one_list(messages in vec(TEXT, 40), queries in vec(QUERY, 6), limit in 1..8usize) {
        let home = Home::new();
        for (number, texts) in messages.chunks(8).enumerate() {
            let mut log = home.log_with(&format!("s{number}"), json!({"cwd": format!("/work/{}", number % 2)}));
            texts[1..].iter().for_each(|text| _ = log.user(text));
            log.title(&texts[0]);
        }
        let snapshot = snapshot(&home.index());
        let rows = |hits: &[Hit]| hits.iter().map(|hit| json!(hit)).collect::<Vec<_>>();
        for (number, query) in queries.iter().enumerate() {
            let workspace = ["all", "/work/1"][number % 2];
            let request = || Request::new(query).near().grouped().in_scope(Scope { workspaces: vec![workspace.into()], ..Scope::default() });
            let all = snapshot.search(&Request { counts: true, ..request() });
            prop_assert!(all.hits.is_sorted_by_key(|hit| hit.kind == Match::Near), "{query}");
            let page = |offset| rows(&snapshot.search(&Request { offset, limit, ..request() }).hits);
            prop_assert_eq!((0..all.total).step_by(limit).flat_map(page).collect::<Vec<_>>(), rows(&all.hits), "{}", query);
            let places: HashSet<_> = all.hits.iter().map(|hit| (&hit.session.session_id, hit.anchor.seq)).collect();
            prop_assert_eq!(places.len(), all.total);

            for id in ["s1", "s2"] {
                let own: Vec<_> = rows(&all.hits).into_iter().filter(|hit| hit["sessionId"] == id).collect();
                let unfolded = snapshot.search(&Request { within: Some(id.into()), offset: 1, ..request() });
                prop_assert_eq!(&rows(&unfolded.hits), own.get(1..).unwrap_or_default(), "{}", query);
                prop_assert!(own.iter().all(|hit| hit["sessionHits"] == own.len()));
            }
        }
    }

    #[test]
    fn an_index_that_two_hosts_have_grown_agrees_with_a_fresh_one(changes in vec(change(), 60), queries in vec(QUERY, 8)) {
        let home = Home::new();
        let mut hosts = [home.index(), home.index()];
        hosts.iter_mut().for_each(|index| index.segment_weight = 1500);
        let mut logs: [_; 6] = Default::default();
        let create = |log: usize| home.log(&format!("s{log}"));
        for change in changes {
            match change {
                Change::Say(log, text) => _ = Option::get_or_insert_with(&mut logs[log], || create(log)).user(&text),
                Change::Retitle(log, text) => _ = logs[log].get_or_insert_with(|| create(log)).title(&text),
                Change::Run(log, text) => _ = logs[log].get_or_insert_with(|| create(log)).call("bash", json!({"command": text}), &text, true),
                Change::Replace(log) => logs[log] = Some(create(log)),
                Change::Delete(log) => logs[log].take().into_iter().for_each(|log| fs::remove_file(log.file).unwrap()),
                Change::Refresh(host) => _ = hosts[host].refresh([Pace::Hurried, Pace::Thorough][host]).unwrap(),
            }
        }
        let fresh = snapshot(&home.index_in(&home.path().join("elsewhere")));
        for grown in hosts.each_ref().map(snapshot) {
            for (number, query) in queries.iter().enumerate() {
                let roles = [vec![], vec![Role::User, Role::Command], vec![Role::Error]][number % 3].clone();
                let request = Request::new(query).near().in_scope(Scope { roles, ..Scope::default() });
                prop_assert_eq!(json!(grown.search(&request)), json!(fresh.search(&request)));
            }
        }
    }
}

//! What history and conventions say about a change.

use crate::infer::Texts;
use crate::infer::sample::{NOTHING, Sample};
use crate::proposal::{Abstention, Proposal};

impl Sample {
    fn guess(&self, edited: &str, before: &str, after: &str) -> Proposal {
        let texts = Texts { before_and_after: Some((before.into(), after.into())), ..Texts::path_only(edited) };
        self.judge_texts(&[texts]).guess
    }

    fn guess_by_path(&self, edited: &str) -> Proposal {
        self.judge_texts(&[Texts::path_only(edited)]).guess
    }

    /// The reasons given when a file's text changes from `before` to `after`.
    fn edit(&self, edited: &str, before: &str, after: &str) -> Vec<String> {
        reasons(self.guess(edited, before, after))
    }

    /// The same for an ordinary change of code, which has to agree with what the path alone gives.
    fn touch(&self, edited: &str) -> Vec<String> {
        let by_change = self.edit(edited, "a = 1\n", "a = 2\nb = a + 1\nc = b + 1\n");
        assert_eq!(by_change, reasons(self.guess_by_path(edited)));
        by_change
    }
}

fn reasons(proposal: Proposal) -> Vec<String> {
    let named = proposal.companions.into_iter().filter(|_| proposal.abstention.is_none());
    named.map(|row| format!("{} {}", row.path, row.reason)).collect()
}

#[test]
fn history_names_a_habit_with_its_count() {
    let mut sample = Sample::default();
    sample
        .commit(4, &["api.py", "web/client.ts"])
        .commit(2, &["api.py", "x.py"])
        .commit(5, &["api.py", "web/client.ts"]);
    assert_eq!(sample.touch("api.py"), ["web/client.ts changed in 9 of the last 11 commits to api.py"]);
    sample.apply(false, &["api.py>core/routes.py"]);
    sample.apply(false, &["web/client.ts>web/fetch.ts"]);
    assert_eq!(sample.touch("core/routes.py"), ["web/fetch.ts changed in 9 of the last 12 commits to core/routes.py"]);
    sample.settings.heuristics.clear();
    assert_eq!(sample.touch("core/routes.py").len(), 1, "that setting is for packs");
}

#[test]
fn recent_commits_count_more() {
    let mut sample = Sample::default();
    sample.commit(12, &["a.py", "old.py"]).commit(8, &["a.py", "new.py"]);
    let rows = sample.guess_by_path("a.py").companions;
    assert_eq!(rows[0].reason, "changed in 8 of the last 20 commits to a.py");
    assert_eq!(rows.len(), 1, "{rows:?}");
}

#[test]
fn a_firm_habit_holds_in_a_short_history_and_a_rare_one_does_not() {
    let mut sample = Sample::default();
    sample.commit(9, &["a.py", "b.md"]).commit(2, &["a.py"]).commit(30, &["c.txt"]);
    assert_eq!(sample.edit("a.py", "a = 1", "a = 2"), ["b.md changed in 9 of the last 11 commits to a.py"]);
    assert_eq!(sample.edit("a.py", "# Cold", "# Hot enough"), NOTHING);
    sample.commit(20, &["a.py"]).commit(2, &["a.py", "b.md"]).commit(2, &["a.py"]);
    assert_eq!(sample.touch("a.py"), NOTHING);
}

#[test]
fn a_note_is_not_filled_up_with_unlikely_files() {
    let mut sample = Sample::default();
    for _ in 0..4 {
        sample.commit(1, &["a.py", "b.py", "c.py"]).commit(1, &["a.py", "b.py"]);
    }
    let mut proposal = sample.commit(1, &["a.py", "b.py"]).guess_by_path("a.py");
    let rows: Vec<_> = proposal.companions.iter().map(|row| row.path.as_str()).collect();
    assert_eq!(rows, ["b.py"]);
    proposal.drop_companions(Abstention::AlreadyTouched, |path| path == "b.py");
    assert_eq!(proposal.abstention, Some(Abstention::AlreadyTouched));
}

#[test]
fn chance_bots_and_bulk_commits_are_no_evidence() {
    let bulk: Vec<_> = (0..40).map(|number| format!("{number}.py")).collect();
    let mut sample = Sample::default();
    sample.commit(1, &["a.py", "b.py"]);
    for _ in 0..10 {
        sample.apply(true, &["a.py", "b.py"]);
        sample.apply(false, &bulk.iter().map(String::as_str).chain(["a.py"]).collect::<Vec<_>>());
    }
    assert_eq!(sample.touch("a.py"), NOTHING);
}

#[test]
fn a_convention_counts_as_far_as_it_has_held() {
    let pairs: Vec<_> = (0..25).map(|n| [format!("kiln/part{n}.py"), format!("tests/test_part{n}.py")]).collect();
    let files: Vec<_> = pairs.iter().flatten().map(|path| (path.as_str(), "")).collect();
    let mut kept = Sample::with(&files);
    let mut broken = Sample::with(&files);
    assert_eq!(kept.touch("kiln/part0.py"), NOTHING);
    for [source, test] in &pairs[1..] {
        kept.commit(1, &[source, test]);
        broken.commit(1, &[source]);
    }
    let reason = "tests/test_part0.py the tests of kiln/part0.py; such pairs changed together 24 of 24 times here";
    assert_eq!((kept.touch("kiln/part0.py"), broken.touch("kiln/part0.py")), (vec![reason.to_owned()], vec![]));
}

#[test]
fn a_typo_fix_gets_no_note_whatever_the_history_and_a_change_of_meaning_does() {
    let mut sample = Sample::default();
    sample.commit(10, &["a.md", "b.md"]);
    assert_eq!(sample.guess("a.md", "We recieve it", "We receive it").abstention, Some(Abstention::Cosmetic));
    assert_eq!(sample.edit("a.md", "It is now safe", "It is not safe").len(), 1);
}

#[test]
fn a_changed_secret_is_no_change_of_layout() {
    for path in [".env", "tls.key"] {
        let copy = format!("deploy/{path}");
        let mut sample = Sample::with(&[(path, "DB_PASS=tulip\n")]);
        sample.commit(10, &[path, &copy]).write(path, "DB_PASS=rose\n");
        let named = reasons(sample.judge().guess);
        assert!(named.len() == 1 && named[0].starts_with(&copy), "{named:?}");
    }
}

#[test]
fn a_file_that_the_turn_has_changed_is_not_guessed() {
    let mut sample = Sample::default();
    sample.commit(10, &["a.py", "b.py"]).write("a.py", "a = 1");
    assert_eq!(reasons(sample.judge().guess).len(), 1);
    assert_eq!(reasons(sample.write("b.py", "b = 1").judge().guess), NOTHING);
}

#[test]
fn neither_a_shared_name_nor_a_comment_is_a_reason() {
    let habit = ["b.py changed in 10 of the last 10 commits to a.py"];
    for (before, after, other) in [
        ("x = 1\n", "x = 1\ny = line_count\n", "print(line_count)"),
        ("x = line_count\n", "x = 1 + 2\n", "# This file has a line_count\nz = 3"),
        ("def line_count():\n  x = 1\n", "def line_count():\n  x = 2\n", "def line_count():"),
    ] {
        let mut sample = Sample::with(&[("a.py", before), ("b.py", other)]);
        assert_eq!(reasons(sample.commit(10, &["a.py", "b.py"]).write("a.py", after).judge().guess), habit);
    }
}

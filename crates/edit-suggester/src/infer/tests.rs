//! What the evidence says about an edit, in repositories that exist only in memory.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::git::{Commit, FileChange};

#[derive(Default)]
struct Sample {
    files: HashMap<String, String>,
    history: History,
    settings: Settings,
}

impl Sample {
    fn with(files: &[(&str, &str)]) -> Self {
        let files: HashMap<_, _> = files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect();
        let history = History::starting_from(&files.keys().cloned().collect::<Vec<_>>());
        Self { files, history, ..Self::default() }
    }

    /// Commits the files that many times, each time followed by other work.
    fn commit(&mut self, times: usize, paths: &[&str]) -> &mut Self {
        for _ in 0..times {
            self.apply(false, paths);
            self.apply(false, &[&format!("other/{}.txt", self.history.len() % 7)]);
        }
        self
    }

    /// `a>b` is a rename.
    fn apply(&mut self, by_bot: bool, paths: &[&str]) {
        let change = |path: &&str| {
            let (old, new) = path.split_once('>').unwrap_or((path, path));
            let text = self.files.remove(old).unwrap_or_default();
            self.files.insert(new.to_owned(), text);
            FileChange { old: Some(old.into()), new: Some(new.into()) }
        };
        let files = paths.iter().map(change).collect();
        self.history.apply(&Commit { parent: "earlier".into(), by_bot, files, ..Commit::default() });
    }

    fn propose(&self, edited: &str, texts: Option<Texts>) -> Proposal {
        let mut index = Index::default();
        for (path, text) in &self.files {
            index.insert(path.clone(), Entry::new(path, None, || Some(text.clone())));
        }
        let (read, exists) = (&mut |path: &str| self.files.get(path).cloned(), &|path: &str| index.tree.contains(path));
        let mut evidence = Evidence { history: &self.history, index: Some(&index), read, exists, deadline: None };
        evidence.propose(edited, texts.as_ref(), &self.settings)
    }

    /// The reasons given when a file's text changes from `before` to `after`.
    fn edit(&self, edited: &str, before: &str, after: &str) -> Vec<String> {
        reasons(self.propose(edited, Some(Texts { before: before.into(), after: after.into() })))
    }

    /// The same for an ordinary change of code, which has to agree with what the path alone gives.
    fn touch(&self, edited: &str) -> Vec<String> {
        let mut by_change = self.edit(edited, "a = 1\n", "a = 2\nb = a + 1\n");
        let mut by_path = reasons(self.propose(edited, None));
        by_change.sort();
        by_path.sort();
        assert_eq!(by_change, by_path);
        by_path
    }
}

fn reasons(proposal: Proposal) -> Vec<String> {
    let named = proposal.companions.into_iter().filter(|_| proposal.abstention.is_none());
    named.map(|row| if row.reason.starts_with(&row.path) { row.reason } else { row.path + " " + &row.reason }).collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_leftover_version_is_enough_and_is_matched_whole() {
    let sample = Sample::with(&[
        ("docs/install.md", "# Install\r\n\r\n下载 kiln-v1.4.2.tgz\r\n"),
        ("docs/others.md", "11.4.2, 1.4.20, 1.4.2.1 and 1.4.2-rc.1"),
        ("CHANGELOG.md", "## 1.4.2"),
        ("tools/Cargo.toml", "[dependencies]\nserde = \"1.4.2\""),
    ]);
    let manifest = |version| format!("[package]\nname = \"kiln\"\nversion = \"{version}\"\n");
    assert_eq!(
        sample.edit("Cargo.toml", &manifest("1.4.2"), &manifest("1.5.0")),
        ["docs/install.md:3 still says 1.4.2"]
    );
}

#[test]
fn a_word_before_a_version_is_no_other_package() {
    for (path, line) in [
        ("cli.js", "print('Kiln CLI v1.4.2')"),
        ("about.ts", "const VER = \"1.4.2\""),
        ("install.sh", "KILN_VER=\"1.4.2\""),
        ("action.yml", "default: \"1.4.2\""),
        ("index.html", "<footer>Current v1.4.2"),
    ] {
        let sample = Sample::with(&[(path, line), ("ci.yml", "uses: a/cache@v1.4.2"), ("run.sh", "pip rich==1.4.2")]);
        let named = sample.edit("package.json", "\"version\": \"1.4.2\"", "\"version\": \"1.5.0\"");
        assert_eq!(named, [format!("{path}:1 still says 1.4.2")]);
    }
}

#[test]
fn a_renamed_or_removed_symbol_key_or_flag_is_enough() {
    for (edited, before, after, other, name) in [
        ("a.rs", "pub fn load_config() {}", "pub fn read_config() {}", "a::load_config();", "load_config"),
        ("a.py", "def recieve(x):", "def receive(x):", "from a import recieve", "recieve"),
        ("a.go", "func Fire() {}\nfunc B() {}", "func B() {}", "kiln.Fire()", "Fire"),
        ("a.ts", "export const maxHeat = 1", "export const topHeat = 2", "burn(maxHeat)", "maxHeat"),
        ("a.yml", "max_retries: 3", "retry_limit: 3", "config['max_retries']", "max_retries"),
        ("a.toml", "timeout = 3", "deadline = 3", "config.timeout", "timeout"),
        ("a.yml", "colour: red  # tint of the banner", "color: red  # tint of the banner", "c['colour']", "colour"),
        ("a.yml", "colour: the tint of the banner", "color: the tint of the banner", "c['colour']", "colour"),
        ("a.yml", "a: 1\nmax_retries: 3", "a: 1", "config['max_retries']", "max_retries"),
        ("a.py", "add('--dry-run')", "add('--simulate')", "run('kiln --dry-run')", "--dry-run"),
        ("a.py", "add('-v')\nadd('--dry-run')", "add('-v')", "run('kiln --dry-run')", "--dry-run"),
        ("a.yml", "max_retries: 3", "config: 3", "config['max_retries']", "max_retries"),
        ("a.go", "a()\nflag.Bool(\"dry-run\")", "a()", "run('kiln --dry-run')", "dry-run"),
        ("a.go", "flag.Bool(\"dry-run\")", "flag.Bool(\"simulate\")", "run('kiln --dry-run')", "dry-run"),
    ] {
        let longer = other.replace(name, &format!("{name}_all"));
        let sample = Sample::with(&[("b.py", &format!("\n{other}")), ("c.py", &longer)]);
        assert_eq!(sample.edit(edited, before, after), [format!("b.py:2 still says {name}")], "{before}");
    }
}

#[test]
fn a_name_that_lives_on_or_is_everywhere_or_is_only_a_word_means_nothing() {
    let sample = Sample::with(&[("b.rs", "pub fn old_helper() {}"), ("c.rs", "old_helper();"), ("d.md", "a fire")]);
    assert_eq!(sample.edit("a.rs", "    old_helper();", "    new_helper();"), NOTHING);
    assert_eq!(sample.edit("a.rs", "pub fn fire() {}", "pub fn burn() {}"), NOTHING);
    let paths: Vec<_> = (0..60).map(|number| format!("{number}.rs")).collect();
    let sample = Sample::with(&paths.iter().map(|path| (path.as_str(), "x.to_string()")).collect::<Vec<_>>());
    assert_eq!(sample.edit("a.rs", "fn to_string() {}", "fn to_text() {}"), NOTHING);
}

#[test]
fn history_names_a_habit_with_its_count() {
    let mut sample = Sample::default();
    sample
        .commit(4, &["api.py", "web/client.ts"])
        .commit(2, &["api.py", "x.py"])
        .commit(5, &["api.py", "web/client.ts"]);
    assert_eq!(sample.touch("api.py"), ["web/client.ts changed together in 9 of its last 11 commits"]);
    sample.apply(false, &["api.py>core/routes.py"]);
    sample.apply(false, &["web/client.ts>web/fetch.ts"]);
    assert_eq!(sample.touch("core/routes.py"), ["web/fetch.ts changed together in 9 of its last 12 commits"]);
    sample.settings.heuristics.retain(|name| name != "graph");
    assert_eq!(sample.touch("core/routes.py"), NOTHING);
}

#[test]
fn recent_commits_count_more() {
    let mut sample = Sample::default();
    sample.commit(12, &["a.py", "old.py"]).commit(8, &["a.py", "new.py"]);
    let rows = sample.propose("a.py", None).companions;
    assert_eq!(rows[0].reason, "changed together in 8 of its last 20 commits");
    assert!(rows[1..].iter().all(|row| row.prior < sample.settings.infer_threshold), "{rows:?}");
}

#[test]
fn a_firm_habit_holds_however_long_ago_and_a_rare_one_does_not() {
    let mut sample = Sample::default();
    sample.commit(9, &["a.py", "b.md"]).commit(2, &["a.py"]).commit(200, &["c.txt"]);
    assert_eq!(sample.edit("a.py", "a = 1", "a = 2"), ["b.md changed together in 9 of its last 11 commits"]);
    assert_eq!(sample.edit("a.py", "# Cold", "# Hot enough"), NOTHING);
    sample.commit(20, &["a.py"]).commit(2, &["a.py", "b.md"]).commit(2, &["a.py"]);
    assert_eq!(sample.touch("a.py"), NOTHING);
}

#[test]
fn a_runner_up_is_never_named_alone() {
    let mut sample = Sample::default();
    for _ in 0..4 {
        sample.commit(1, &["a.py", "b.py", "c.py"]).commit(1, &["a.py", "b.py"]);
    }
    let mut proposal = sample.commit(1, &["a.py", "b.py"]).propose("a.py", None);
    let rows: Vec<_> = proposal.companions.iter().map(|row| (row.path.as_str(), row.is_runner_up)).collect();
    assert_eq!(rows, [("b.py", false), ("c.py", true)]);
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
    let (mut kept, mut broken) = (Sample::with(&files), Sample::with(&files));
    assert_eq!(kept.touch("kiln/part0.py"), NOTHING);
    for [source, test] in &pairs[1..] {
        kept.commit(1, &[source, test]);
        broken.commit(1, &[source]);
    }
    let reason = "tests/test_part0.py its tests; such pairs changed together 24 of 24 times here";
    assert_eq!((kept.touch("kiln/part0.py"), broken.touch("kiln/part0.py")), (vec![reason.to_owned()], vec![]));
}

#[test]
fn a_typo_fix_gets_no_note_whatever_the_history() {
    for (edited, before, after) in [
        ("a.md", "We recieve teh mail", "We receive the mail."),
        ("A.MD", "recieve mail", "receive mail"),
        ("a.md", "请先登录帐号。", "请先登录账号。"),
        ("a.md", "请先登录录账号", "请先登录账号"),
        ("a.md", "Fire the the kiln", "Fire the kiln"),
        ("a.rs", "// Retrun the heat\nfire();", "// Return the heat\nfire();"),
        ("a.py", "fail('cannot conect to it')", "fail('cannot connect to it')"),
        ("a.js", "f(a,\r\n  b)", "f(a, b)"),
    ] {
        let mut sample = Sample::with(&[("b.md", before)]);
        let texts = Texts { before: before.into(), after: after.into() };
        let proposal = sample.commit(10, &[edited, "b.md"]).propose(edited, Some(texts));
        assert_eq!(proposal.abstention, Some(Abstention::Cosmetic), "{before}");
    }
    for (before, after) in [("重试 3 次", "重试 5 次"), ("删除日志", "保留日志")] {
        assert_eq!(Sample::default().commit(10, &["a.md", "b.md"]).edit("a.md", before, after).len(), 1, "{before}");
    }
}

#[test]
fn a_marker_speaks_when_its_block_changes() {
    let sample = Sample::with(&[("web/codes.ts", ""), ("src/codes.md", "")]);
    let before =
        "a();\n// LINT.IfChange(codes)\nb();\n// LINT.ThenChange(//web/codes.ts:codes,\n//   codes.md, gone)\n";
    let reason = |path| format!("{path} LINT.IfChange at src/a.rs:2 names it");
    assert_eq!(
        sample.edit("src/a.rs", before, &before.replace("b()", "c()")),
        ["web/codes.ts", "src/codes.md"].map(reason)
    );
    assert_eq!(sample.edit("src/a.rs", before, &before.replace("a()", "c()")), NOTHING);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn any_edit_gives_probabilities_and_reasons_that_are_true(
        [before, after, other] in prop::array::uniform3(
            "(fn |old_name|new_name|--dry-run|1\\.4\\.2|1\\.5\\.0|// |LINT\\.IfChange|LINT\\.ThenChange\\(|b\\.py|[ =:'()\n汉]|\r\n){0,24}",
        ),
        edited in "a\\.(rs|md|yml)",
    ) {
        let proposal = Sample::with(&[("b.py", &other)]).propose(&edited, Some(Texts { before: before.clone(), after }));
        for Companion { reason, prior, .. } in proposal.companions {
            prop_assert!((0.0..=1.0).contains(&prior));
            if let Some((place, name)) = reason.split_once(" still says ") {
                let line = other.lines().nth(place["b.py:".len()..].parse::<usize>().unwrap() - 1).unwrap();
                prop_assert!(line.contains(name) && before.contains(name), "{}", reason);
            }
        }
    }
}

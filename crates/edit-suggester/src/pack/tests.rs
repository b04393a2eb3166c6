//! Packs on disk, from their text to what they say about an edit.

use std::fs;
use std::path::{Path, PathBuf};

use dsh_core::{Home, paths};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::format::PackFile;
use super::*;

const SCHEMA_PACK: &str = "\
families:
  edit/Schema:
    signals:
      - pattern: '(^|/)migrations/[^/]+\\.sql$'
        weight: 2.5
    targets:
      - path: src/schema.rs
        reason: the tables
";

/// A repository called `Kiln`, beside a harness home.
struct Scratch {
    root: PathBuf,
    packs: Packs,
    globs: Globs,
    _folder: TempDir,
}

impl Scratch {
    fn new(pack: &str, files: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = paths::real(folder.path());
        let packs = Packs::new(&Home::at(path.join("home")));
        let scratch = Self { root: path.join("Kiln"), packs, globs: Globs::default(), _folder: folder };
        scratch.write(".dsh/pack.yml", pack);
        files.iter().for_each(|file| scratch.write(file, ""));
        scratch
    }

    /// A pack of one family with this pattern and these targets.
    fn with_family(pattern: &str, targets: &[&str], files: &[&str]) -> Self {
        let targets: Vec<_> = targets.iter().map(|path| format!("{{path: '{path}', reason: r}}")).collect();
        let family = format!("{{signals: [{{pattern: '{pattern}', weight: 2.5}}], targets: [{}]}}", targets.join(","));
        Self::new(&format!("families: {{edit/F: {family}}}"), files)
    }

    fn write(&self, path: &str, text: &str) {
        let file = paths::resolve(&self.root, path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    fn user_pack(&self, name: &str, text: &str) {
        self.write(&format!("../home/playform/workspaces/{name}"), text);
    }

    fn pack(&self) -> Option<Pack> {
        self.packs.nearest(&self.root.join("a/b")).unwrap()
    }

    fn propose(&self, edited: &str) -> Proposal {
        self.pack().unwrap().propose(edited, &self.globs, &Settings::default()).unwrap()
    }

    fn named(&self, edited: &str) -> Vec<String> {
        self.propose(edited).companions.into_iter().map(|companion| companion.path).collect()
    }
}

fn error(text: &str) -> String {
    PackFile::parse(Path::new("pack.yml"), text).err().expect(text).to_string()
}

#[test]
fn the_gate_is_the_sigmoid_of_the_summed_weights() {
    for (threshold, weights, confidence, passes) in [
        (0.75, ["2.5", "0"], "0.87", true),
        (0.75, ["1", "0.7"], "0.75", true),
        (0.75, ["1", "0.69"], "0.75", false),
        (0.85, ["2.34", "0"], "0.85", true),
        (0.85, ["2.5", "-0.2"], "0.85", false),
        (0.10, ["heavy", "0"], "0.60", false),
    ] {
        let signals = weights.map(|weight| format!("{{pattern: a, weight: {weight}}}")).join(",");
        let family = format!("{{threshold: {threshold}, signals: [{signals}], targets: [{{path: b, reason: r}}]}}");
        let proposal = Scratch::new(&format!("families: {{edit/F: {family}}}"), &["b"]).propose("a");
        let outcome = (format!("{:.2}", proposal.confidence), proposal.abstention);
        assert_eq!(outcome, (confidence.into(), (!passes).then_some(Abstention::LowConfidence)), "{weights:?}");
    }
}

#[test]
fn one_family_wins_by_evidence_then_priority_and_there_is_no_runner_up() {
    let pack = "families:
      edit/Late: {signals: [{pattern: '[abc]', weight: 2}], targets: [{path: x, reason: r}]}
      edit/Early: {priority: 1, signals: [{pattern: '[bc]', weight: 2}], targets: [{path: x, reason: r}]}
      edit/Heavy: {signals: [{pattern: c, weight: 3}], targets: [{path: gone, reason: r}, {path: x}]}
      doc/Foreign: {signals: 7}";
    let scratch = Scratch::new(pack, &["x"]);
    let outcome = |path| Some(scratch.propose(path)).map(|proposal| (proposal.family, proposal.abstention)).unwrap();
    assert_eq!(outcome("a"), ("Late".into(), None));
    assert_eq!(outcome("b"), ("Early".into(), None));
    assert_eq!(outcome("c"), ("Heavy".into(), Some(Abstention::NoCompanions)));
    assert_eq!(outcome("A"), (String::new(), Some(Abstention::NoSignal)));
}

#[test]
fn targets_are_real_files_or_examples() {
    let files = [
        "tests/net/pool.rs",
        "tests/[id].rs",
        "tests/i.rs",
        "app/[id]/page.tsx",
        "app/[id]/[[...slug]]/page.tsx",
        "app/i/page.tsx",
        "app/i/layout.tsx",
        "a/seed.sql",
        "b/seed.sql",
        "b/c/seed.sql",
        "dist/seed.sql",
        "made/seed.sql",
        "文档/使用 说明.md",
        "../secret",
    ];
    for (pattern, target, edited, expected) in [
        (r"src/(.+)\.rs", "tests/$1.rs", "src/net/pool.rs", "tests/net/pool.rs"),
        (r"src/(?<name>.+)\.rs", "tests/${name}.*", "src/[id].rs", "tests/[id].rs"),
        (r"src/(.+)\.rs", "tests/$1.rs", "src/other.rs", ""),
        (r"(?<!_test)\.go$", "*/seed.sql", "a.go", "a/seed.sql b/seed.sql"),
        (r"^/src/[\w.-]+$", "b/**/*.sql", "src/a.rs", "b/c/seed.sql b/seed.sql"),
        (r"\/a\.rs$", r".\文档\使用 说明.md", "src/a.rs", "文档/使用 说明.md"),
        (r"^src/[\w-.]{1,64}/\d{4}\\?\w+$", "tests/", "src/a-b.c/2024x", "tests/"),
        (r"^\w+$", "tests/", "文档", ""),
        ("a", "tests/", "a", "tests/"),
        ("a", "app/[id]/page.tsx", "a", "app/[id]/page.tsx"),
        ("a", "app/[id]/layout.tsx", "a", ""),
        ("a", "app/[id]/*.tsx", "a", "app/[id]/page.tsx"),
        ("a", "**/[id]/[[...slug]]/page.tsx", "a", "app/[id]/[[...slug]]/page.tsx"),
        ("a", "[a-b]/seed.[sx]ql", "a", "a/seed.sql b/seed.sql"),
        ("a", "docs/<table>.md", "a", "docs/<table>.md"),
        ("a", "../secret", "a", ""),
        ("a", "../*", "a", ""),
    ] {
        let scratch = Scratch::with_family(pattern, &[target], &files);
        scratch.write(".gitignore", "made/");
        assert_eq!(scratch.named(edited).join(" "), expected, "{pattern} {target}");
    }
}

#[test]
fn a_target_is_also_looked_for_in_the_package_and_beside_it() {
    let files = ["packages/a/package.json", "packages/a/NEWS", "packages/b/package.json", "packages/b/NEWS", "NEWS"];
    let scratch = Scratch::with_family("src", &["NEWS", "*/package.json"], &files);
    let expected = ["packages/a/NEWS", "NEWS", "packages/a/package.json", "packages/b/package.json"];
    assert_eq!(scratch.named("packages/a/src/x.ts"), expected);
    assert_eq!(Scratch::with_family("src", &["/NEWS"], &files).named("packages/a/src/x.ts"), ["NEWS"]);
}

#[test]
fn a_glob_follows_the_disk_and_a_broken_one_is_a_flaw() {
    let scratch = Scratch::with_family("^(.)$", &["**/test_$1.*", "*.{md,rst"], &["t/test_a.py"]);
    assert_eq!((scratch.named("a"), scratch.named("b")), (vec!["t/test_a.py".to_owned()], vec![]));
    fs::rename(scratch.root.join("t/test_a.py"), scratch.root.join("test_b.py")).unwrap();
    // A folder's time can be too coarse to tell two changes apart.
    filetime::set_file_mtime(&scratch.root, std::time::UNIX_EPOCH.into()).unwrap();
    assert_eq!((scratch.named("a"), scratch.named("b")), (vec![], vec!["test_b.py".to_owned()]));
    let flaws = scratch.pack().unwrap().flaws(&Settings::default());
    assert!(flaws.len() == 1 && flaws[0].0.contains("*.{md,rst"), "{flaws:?}");
}

#[test]
fn layers_merge_by_key_and_path_and_the_repository_wins() {
    let own = "{extends: [team, missing], families: {edit/F: {targets: [{path: b, reason: own}]}}}";
    let scratch = Scratch::new(own, &["a", "b", "c"]);
    let targets = "[{path: a, reason: base}, {path: b, reason: base, prior: 1}]";
    scratch
        .user_pack("base.yaml", &format!("{{extends: team, families: {{edit/F: {{id: Base, targets: {targets}}}}}}}"));
    scratch.user_pack("team.yml", "{extends: base, families: {edit/F: {signals: [{pattern: old, weight: 2}]}}}");
    let user = r#"{"signals": [{"pattern": "new", "weight": 2}], "targets": [{"path": "c", "reason": "user"}]}"#;
    scratch.user_pack("kiln.json", &format!(r#"{{"families": {{"edit/F": {user}}}}}"#));

    let proposal = scratch.propose("new");
    let rows: Vec<_> = proposal.companions.iter().map(|row| (&*row.path, &*row.reason, row.prior)).collect();
    assert_eq!((&*proposal.family, rows), ("Base", vec![("a", "base", 0.6), ("b", "own", 0.6), ("c", "user", 0.6)]));
    assert_eq!(scratch.propose("old").abstention, Some(Abstention::NoSignal));
    assert!(scratch.pack().unwrap().flaws(&Settings::default())[0].0.contains("`missing`"));
}

#[test]
fn a_user_pack_applies_alone_or_by_slug() {
    let scratch = Scratch::new("slug: oven", &["src/schema.rs"]);
    scratch.user_pack("oven.yml", SCHEMA_PACK);
    assert_eq!(scratch.named("migrations/1.sql"), ["src/schema.rs"]);
    fs::remove_dir_all(scratch.root.join(".dsh")).unwrap();
    assert!(scratch.pack().is_none());
    scratch.user_pack("kiln.yml", SCHEMA_PACK);
    assert_eq!(scratch.named("migrations/1.sql"), ["src/schema.rs"]);
}

#[test]
fn a_user_pack_passes_over_an_inner_folder_of_its_name_unless_its_signature_is_there() {
    for files in [&["src/kiln/go.mod"][..], &["src/kiln/go.mod", ".git/HEAD"]] {
        let scratch = Scratch::new("", files);
        let root = || scratch.packs.nearest(&scratch.root.join("src/kiln")).unwrap().unwrap().root;
        scratch.user_pack("kiln.yml", SCHEMA_PACK);
        assert_eq!(root(), scratch.root);
        fs::remove_dir_all(scratch.root.join(".dsh")).unwrap();
        assert_eq!(root(), scratch.root);
        scratch.user_pack("kiln.yml", "signature: go.mod");
        assert_eq!(root(), scratch.root.join("src/kiln"));
    }
}

#[test]
fn a_signature_is_checked_only_where_stated() {
    for (signature, applies) in [("", true), ("signature: go.mod", false), ("signature: [go.mod, src]", true)] {
        let scratch = Scratch::new(&format!("{signature}\n{SCHEMA_PACK}"), &["src/schema.rs"]);
        assert_eq!(scratch.pack().is_some(), applies, "{signature}");
    }
}

#[test]
fn a_pack_loads_as_people_save_it_and_follows_each_save() {
    let scratch = Scratch::new("# Nothing yet\n", &["src/schema.rs"]);
    assert!(scratch.named("migrations/1.sql").is_empty());
    for text in
        [format!("\u{feff}{SCHEMA_PACK}"), SCHEMA_PACK.replace('\n', "\r\n"), SCHEMA_PACK.replace('\n', "  \n\n")]
    {
        scratch.write(".dsh/pack.yml", &text);
        assert_eq!(scratch.propose("migrations/1.sql").companions[0].reason, "the tables", "{text:?}");
    }
}

#[test]
fn a_broken_pack_gets_its_file_line_and_cause() {
    for (old, new, line, cause) in [
        ("src/schema.rs", "*/schema.rs", 7, "quote it: '*/schema.rs'"),
        ("src/schema.rs", "**/schema.rs", 7, "quote it: '**/schema.rs'"),
        ("the tables", "see: the tables", 8, "quote it: 'see: the tables'"),
        ("        weight", "\tweight", 5, "spaces, not tabs"),
        ("families:", "```yaml\nfamilies:", 1, "Markdown fence"),
        ("families:", "version:\u{a0}1\nfamilies:", 2, "line 1 has a no-break space"),
        ("(^|/)", "(^|/", 4, "not a usable regular expression"),
        ("[^/]", "[z-a]", 4, "invalid character class range"),
        ("'", "\"", 4, "single quotes"),
        ("- path", "- file", 7, "missing field `path`"),
        ("- pattern", "  pattern", 4, "a list"),
    ] {
        let message = error(&SCHEMA_PACK.replace(old, new));
        assert!(message.starts_with(&format!("pack.yml:{line}: ")) && message.contains(cause), "{message}");
    }
    assert_eq!(error("extends: [2024, '']"), "pack.yml:1: extends: it is empty at line 1 column 10");
    assert!(error("version: 2").contains("update the plugin"));
    assert!(error("families: {edit/A: {}, edit/A: {}}").contains("twice"));
}

#[test]
fn a_mistyped_field_is_named_and_another_plugins_is_not() {
    let mistakes = |text: &str| -> Vec<_> {
        PackFile::parse(Path::new("pack.yml"), text).unwrap().mistakes.into_iter().map(|it| it.en).collect()
    };
    for (old, new, expected) in [
        ("weight", "wieght", "`wieght` in signal 1 of `edit/Schema` is ignored; did you mean `weight`?"),
        ("2.5", "'2.5'", "`weight` in signal 1 of `edit/Schema` is ignored; it has to be written as a number"),
        ("the tables", "[a]", "`reason` in target 1 of `edit/Schema` is ignored; it has to be text"),
        ("the tables", "{{ name }}", "`reason` in target 1 of `edit/Schema` is ignored; it has to be text"),
        ("reason", "why", "`why` in target 1 of `edit/Schema` is ignored; the fields there are path, prior, reason"),
        ("targets", "Target", "`Target` in `edit/Schema` is ignored; did you mean `targets`?"),
        ("families", "family", "`family` in the pack is ignored; did you mean `families`?"),
        ("families:\n", "", "`edit/Schema` is ignored; indent it"),
        ("edit/", "Edit/", "`Edit/Schema` is ignored; did you mean `edit/Schema`?"),
        ("    signals", "    <<: {id: A}\n    signals", "`<<` in `edit/Schema` is ignored; share families"),
    ] {
        let found = mistakes(&SCHEMA_PACK.replace(old, new));
        assert!(found.len() == 1 && found[0].starts_with(&format!("pack.yml: {expected}")), "{found:?}");
    }
    let for_others = "{policy: 1, mine: 2, families: {doc/A: {x: 1}, Bare: 1, edit/A: {note: a, familyGlobs: [], id: ~,
        signals: [{pattern: a, rule: r, tools: []}], targets: [{path: a, kind: k, digest: d}]}}}";
    assert_eq!(mistakes(for_others), [""; 0]);
    assert_eq!(layers::BUILTIN.mistakes, []);
}

#[test]
fn backtracking_is_bounded() {
    let scratch = Scratch::with_family(r"^(a|a?)+(?=b)\1$", &["b"], &[]);
    let outcome = scratch.pack().unwrap().propose(&"a".repeat(60), &scratch.globs, &Settings::default());
    assert!(outcome.unwrap_err().to_string().contains("simplify its pattern"));
}

#[test]
fn the_builtin_pack_knows_ordinary_repositories() {
    for (edited, family, companion) in [
        ("Cargo.toml", "Version", "Cargo.lock"),
        ("go.mod", "Version", "go.sum"),
        ("src/config.ts", "Config", "docs/configuration.md"),
        ("net/pool.go", "Symbol", "net/pool_test.go"),
        ("src/pool.rs", "Symbol", "tests/pool.rs"),
        ("tests/test_pool.py", "Test", "src/kiln/pool.py"),
        ("src/pool.test.js", "Test", "src/pool.js"),
        ("docs/guide.md", "Doc", "mkdocs.yml"),
        ("README.md", "Prose", "README.zh.md"),
        ("Makefile", "Workflow", ".github/workflows/ci.yml"),
    ] {
        let proposal = Scratch::new("extends: builtin", &[companion]).propose(edited);
        assert_eq!((&*proposal.family, proposal.abstention), (family, None), "{edited}");
        assert_eq!(proposal.companions[0].path, companion);
    }
    assert_eq!(builtin_count(), 7);
}

#[test]
fn the_schema_file_is_current() {
    let schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<PackFile>();
    let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("pack.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(&file, &text).unwrap();
    }
    let is_current = fs::read_to_string(file).unwrap().lines().eq(text.lines());
    assert!(is_current, "run UPDATE_SCHEMA=1 cargo test -p dsh-edit-suggester schema");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn a_mangled_pack_loads_or_names_its_file(
        cuts in prop::collection::vec((0..SCHEMA_PACK.len(), "[-:*&!|>'\"#\\[\\]{}(),\\\\\n\r\t a1汉]{0,4}"), 1..5),
    ) {
        let mut letters: Vec<_> = SCHEMA_PACK.chars().map(String::from).collect();
        cuts.into_iter().for_each(|(at, text)| letters[at] = text);
        if let Err(error) = PackFile::parse(Path::new("pack.yml"), &letters.concat()) {
            prop_assert!(error.to_string().starts_with("pack.yml:"), "{}", error);
        }
    }

    #[test]
    fn a_captured_name_stays_text_in_a_glob(name in "[a-c\\[\\]{},!$ 汉]{1,6}") {
        let wanted = format!("tests/{name}_.rs");
        let scratch = Scratch::with_family("^src/(.+)$", &["tests/${1}_.*"], &[&wanted, "tests/d_.rs", "tests/a_.rs"]);
        prop_assert_eq!(scratch.named(&format!("src/{name}")), [wanted]);
    }
}

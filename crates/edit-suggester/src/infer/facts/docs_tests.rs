//! Options as they are followed into docs, man pages, completions and samples.

use crate::infer::sample::{NOTHING, Sample};

const ARGS: &str = "\
struct Args {
    /// How long
    #[arg(long, default_value_t = 30)]
    pub max_wait: u32,
    #[arg(short, long)]
    pub dry_run: bool,
    #[arg(long)]
    pub color: bool,
}
struct Pool {
    pub max_wait: u32,
}
";

fn command_line() -> Sample {
    Sample::with(&[
        ("src/args.rs", ARGS),
        ("src/net.rs", "struct Socket {\n    pub max_wait: u32,\n}\nfn f(s: Socket) { s.max_wait; }"),
        (
            "doc/kiln.1",
            ".TP\r\n\\fB\\-\\-max\\-wait\\fR\r\nHow long.\r\nThe default is 30.\r\n.TP\r\n.B \\-\\-dry\\-run\r\n.TP\r\n.B \\-\\-color",
        ),
        ("completions/kiln.fish", "complete -l max-wait\ncomplete -l dry-run\ncomplete -l color"),
        ("completions/_kiln", "'--max-wait=[how long]'\n'--dry-run[try]'\n'--color[tint]'"),
        ("tests/cli.rs", "run(&[\"--max-wait\", \"3\"]);"),
        ("README.md", "It has `color`. Try `kiln --max-wait 30`."),
    ])
}

fn sorted(sample: &Sample) -> Vec<String> {
    let mut places = sample.places();
    places.sort();
    places
}

#[test]
fn a_renamed_field_is_followed_as_its_flag_and_another_types_field_is_left_alone() {
    let mut sample = command_line();
    sample.write("src/args.rs", &ARGS.replacen("max_wait", "patience", 1));
    let expected = ["README.md:1", "completions/_kiln:1", "completions/kiln.fish:1", "doc/kiln.1:2", "tests/cli.rs:1"];
    assert_eq!(sorted(&sample), expected);
    assert!(sample.facts()[0].ends_with("each still says --max-wait, which src/args.rs renamed to --patience"));
    for kept in ["long = \"max-wait\",", "long, alias = \"max-wait\","] {
        let text = ARGS.replacen("max_wait", "patience", 1).replacen("long,", kept, 1);
        assert!(command_line().write("src/args.rs", &text).facts().iter().all(|fact| !fact.contains("still says")));
    }
}

#[test]
fn a_removed_flag_that_is_a_plain_word_is_followed_only_as_a_flag() {
    let mut sample = command_line();
    sample.replace("src/args.rs", "    #[arg(long)]\n    pub color: bool,\n", "");
    assert_eq!(sorted(&sample), ["completions/_kiln:3", "completions/kiln.fish:3", "doc/kiln.1:8"]);
}

#[test]
fn a_new_flag_is_missing_where_the_others_are_described() {
    let mut sample = command_line();
    sample.commit(200, &["src/args.rs"]).replace(
        "src/args.rs",
        "color: bool,",
        "color: bool,\n    #[arg(long)]\n    pub max_heat: u8,",
    );
    assert_eq!(sorted(&sample), ["completions/_kiln:3", "completions/kiln.fish:3", "doc/kiln.1:8"]);
    sample.replace("completions/kiln.fish", "color", "color\ncomplete -l max-heat");
    assert_eq!(sorted(&sample), ["completions/_kiln:3", "doc/kiln.1:8"]);
}

#[test]
fn a_renamed_parameter_and_attribute_is_followed_in_each_spelling() {
    let mut sample = Sample::with(&[
        ("kiln/retry.py", "class Retry:\n    def __init__(self, max_wait=3):\n        self.max_wait = max_wait\n"),
        ("kiln/client.py", "sleep(policy.max_wait)"),
        ("kiln/other.py", "max_waiting = 1"),
        ("docs/retry.md", "Pass max\\_wait."),
        ("docs/web.md", "Set `maxWait`."),
        (".env.example", "KILN_MAX_WAIT=3"),
        ("CHANGELOG.md", "Add `max_wait`."),
    ]);
    sample.replace("kiln/retry.py", "max_wait", "wait_limit");
    assert_eq!(sorted(&sample), [".env.example:1", "docs/retry.md:1", "docs/web.md:1", "kiln/client.py:1"]);
    let of_sample = ".env.example:1 still says KILN_MAX_WAIT, which kiln/retry.py renamed to KILN_WAIT_LIMIT";
    assert!(sample.facts().iter().any(|fact| fact == of_sample), "{:?}", sample.facts());
}

#[test]
fn a_variable_is_gone_only_when_no_code_reads_it() {
    let read = "a = 1\nhome = os.getenv('KILN_HOME')\n";
    let files = [("a.py", read), ("README.md", "Set $KILN_HOME."), ("b.py", read)];
    assert_eq!(Sample::with(&files[..2]).write("a.py", "a = 1\n").places(), ["README.md:1"]);
    assert_eq!(Sample::with(&files).write("a.py", "a = 1\n").places(), NOTHING);
}

#[test]
fn a_new_error_is_missing_from_the_page_that_lists_them_and_not_from_an_import() {
    let class = |name| format!("class {name}(KilnError):\n    pass\n\n");
    let errors = ["TooHot", "TooCold", "DoorOpen"].map(class).concat();
    let mut sample = Sample::with(&[
        ("kiln/errors.py", &errors),
        (
            "kiln/fire.py",
            "from .errors import (\n    TooHot,\n    TooCold,\n    DoorOpen,\n)\nraise TooHot()\nraise TooCold()\nraise DoorOpen()",
        ),
        ("docs/errors.md", "## `TooHot`\nIt is.\n\n## `TooCold`\nIt is.\n\n- `DoorOpen`: it is"),
    ]);
    let expected = ["docs/errors.md:7 lists DoorOpen, TooCold, TooHot but not NoFuel, which kiln/errors.py added"];
    assert_eq!(sample.write("kiln/errors.py", &(errors.clone() + &class("NoFuel"))).facts(), expected);
}

#[test]
fn a_changed_default_is_found_beside_its_name() {
    assert_eq!(sorted(command_line().replace("src/args.rs", "30", "45")), ["doc/kiln.1:4"]);
    for (path, code) in [
        ("a.py", "def fire(heat, max_wait=30):"),
        ("a.py", "DEFAULT_MAX_WAIT = 30.0"),
        ("a.py", "p.add_argument(\n    '--max-wait',\n    default=30,\n)"),
        ("a.go", "flag.Int(\"max-wait\", 30, \"How long\")"),
        ("a.js", "const defaults = {\n  maxWait: 30,\n}"),
    ] {
        for (page, expected) in [
            ("| `max_wait` | 30 | How long |", &["a.md:1"][..]),
            ("### `--max-wait`\n\nHow long.\n\n- Default: `30`", &["a.md:5"]),
            ("`maxWait` 默认为30秒", &["a.md:1"]),
            ("- `--max-wait`: how long\n- `--tries`: by default 30", &[]),
            ("`--max-wait` has the default 300.", &[]),
        ] {
            assert_eq!(
                Sample::with(&[(path, code), ("a.md", page)]).replace(path, "30", "45").places(),
                expected,
                "{code} {page}"
            );
        }
    }
}

const SERVER: &str = "\
#!/usr/bin/env node
console.log([
  '  -p --port    Where to listen [8080]',
  '  -c           Seconds to cache [3600], as in -c10',
  '  --log-ip     Log each address',
  '  --hide-owner Show no owner',
].join('\\n'));
serve({
  logIp: argv['log-ip'],
  hideOwner: argv['hide-owner'],
  secret: process.env.KILN_SECRET,
});
";

fn server() -> Sample {
    let table = "|`-p` or `--port`|Where|8080|\n|`-c`|Cache|`3600`|\n|`--log-ip`|Log||\n|`--hide-owner`|Hide||\nSet KILN_SECRET.";
    Sample::with(&[("bin/kiln", SERVER), ("lib/serve.js", "if (options.hideOwner) hide();"), ("README.md", table)])
}

#[test]
fn a_script_without_an_extension_is_code_and_the_librarys_option_outlives_its_flag() {
    let kept: Vec<_> = SERVER.lines().filter(|line| !line.contains("hide-owner")).collect();
    let expected = ["README.md:4 still says --hide-owner, which is gone from bin/kiln"];
    assert_eq!(server().write("bin/kiln", &kept.join("\n")).facts(), expected);
}

#[test]
fn a_scripts_flags_and_variables_are_told_by_name() {
    for (old, new, expected) in [
        ("log-ip", "log-peer", "README.md:3 still says --log-ip, which bin/kiln renamed to --log-peer"),
        ("KILN_SECRET", "KILN_KEY", "README.md:5 still says KILN_SECRET, which bin/kiln renamed to KILN_KEY"),
    ] {
        assert_eq!(server().replace("bin/kiln", old, new).facts(), [expected]);
    }
}

#[test]
fn a_help_text_declares_flags_and_their_defaults() {
    assert_eq!(server().replace("bin/kiln", "8080", "3000").places(), ["README.md:1"]);
    let expected = ["README.md:2 still gives -c the default that was changed at bin/kiln:4"];
    assert_eq!(server().replace("bin/kiln", "3600", "600").facts(), expected);
    assert_eq!(server().replace("bin/kiln", "-c10", "-c20").places(), NOTHING);
    assert_eq!(
        server().replace("bin/kiln", "no owner',", "no owner',\n  '  --log-json   As JSON',").places(),
        ["README.md:4"]
    );
    for code in [
        "Arg::new(\"r\")\n  .long(\"min-runs\")\n  .help(\"At least so many (default: 10).\")",
        "struct A {\n  #[arg(long)]\n  other: u8,\n  /// Defaults to 10.\n  #[arg(long)]\n  min_runs: u8,\n}",
    ] {
        let page = ".HP\n\\-\\-other\n.HP\n\\-\\-min\\-runs\n.IP\nAt least so many. Default: 10.";
        assert_eq!(Sample::with(&[("a.rs", code), ("a.1", page)]).replace("a.rs", "10", "20").places(), ["a.1:6"]);
    }
}

#[test]
fn only_the_file_that_declares_a_flag_renames_or_removes_it() {
    let files = [
        ("src/a.rs", "bail!(\"Try the '--show-output' option\");"),
        ("src/cli.rs", "Arg::new(\"s\").long(\"show-output\")"),
        ("README.md", "Pass `--show-output`."),
    ];
    let mut sample = Sample::with(&files);
    let findings = sample.replace("src/a.rs", "show-output", "print-output").judge();
    assert!(findings.facts.is_empty() && findings.guess.abstention.is_some());
    let expected = ["README.md:1 still says --show-output, which src/cli.rs renamed to --print-output"];
    assert_eq!(sample.replace("src/cli.rs", "show-output", "print-output").facts(), expected);
}

#[test]
fn two_programs_flags_of_one_name_are_each_followed_into_their_own_docs() {
    let files = [
        ("src/cli.rs", "a.long(\"output\");\nb.long(\"warmup\");"),
        ("scripts/plot.py", "p.add_argument('--output')\np.add_argument('--title')"),
        ("kiln.1", "--output\n--warmup"),
        ("scripts/README.md", "--output\n--title"),
    ];
    assert_eq!(Sample::with(&files).replace("src/cli.rs", "output", "stdout").places(), ["kiln.1:1"]);
    assert_eq!(Sample::with(&files).replace("scripts/plot.py", "output", "image").places(), ["scripts/README.md:1"]);
}

#[test]
fn a_newly_read_setting_is_missing_from_the_shipped_sample() {
    let read = |key| format!("{key} = c['main'].as_bool('{key}')\n");
    let code = ["multi_line", "less_chatty", "auto_wrap"].map(read).concat();
    let sample = "[main]\nmulti_line = no\nless_chatty = no\nauto_wrap = no";
    let mut sample = Sample::with(&[("kiln/main.py", &code), ("kiln/kilnrc", sample)]);
    assert_eq!(sample.write("kiln/main.py", &(code.clone() + &read("show_timing"))).places(), ["kiln/kilnrc:4"]);
}

#[test]
fn a_short_version_is_told_as_a_version() {
    let mut sample = Sample::with(&[("a.py", "_VERSION_ = '2.2'"), ("a.1", ".TH A 1 \"Version 2.2\"\nWait 2.2 s.")]);
    assert_eq!(sample.replace("a.py", "2.2", "2.3").facts(), ["a.1:1 still says 2.2, which a.py changed to 2.3"]);
}

#[test]
fn a_line_near_a_variable_is_not_its_code() {
    let code = "colors = os.getenv('KILN_COLORS')\nfire(3)";
    let mut sample = Sample::with(&[("a.py", code), ("README.md", "Set KILN_COLORS.")]);
    let guessed = sample.commit(9, &["a.py", "README.md"]).replace("a.py", "3", "4").judge().guess.companions;
    assert!(!guessed[0].reason.contains("KILN_COLORS"), "{}", guessed[0].reason);
}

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

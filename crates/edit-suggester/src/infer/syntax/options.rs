//! The flags, variables, settings and errors that a file of code offers to its users.

use std::sync::LazyLock;

use heck::ToKebabCase;
use regex::Regex;

use super::members::{field_name, is_heading, opens_type};
use super::symbols::Language;
use super::tokens::{MAX_LINE_BYTES, MIN_TOKEN_BYTES, indentation, is_comment, regex, tokens};
use crate::role::{Role, is_doc, is_foreign, is_leaf, typed_path};

/// Each line with a flag is compared with all of them.
const MAX_ALIASES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Flag,
    /// Of the environment.
    Variable,
    /// A field of a type of options, a key of a table of defaults, or an optional parameter, or a key read from a file of settings.
    Setting,
    Error,
}

#[derive(Clone, Debug)]
pub struct Declared {
    /// As its users write it.
    pub name: String,
    pub sort: Sort,
    /// Counted from 0.
    pub line: usize,
    /// For a setting, the line that opens its type or function.
    pub group: usize,
}

struct Patterns {
    /// Libraries take a flag's name without its dashes.
    bare_flag: Regex,
    /// Beside these, a string with dashes is a flag of this program, and not one that it passes to another.
    takes_flags: Regex,
    /// A short name for a function that takes flags, as in `add = parser.add_argument`.
    alias: Regex,
    /// A line of a help text, which starts with its flags.
    usage: Regex,
    /// An attribute that makes a flag of the field below it.
    derives_flag: Regex,
    variable: Regex,
    read_setting: Regex,
    error: Regex,
    group: Regex,
    optional_parameter: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let name = "([a-z][0-9a-z-]+)";
    let bare_flags = [
        format!(r#"(?-u:\b)long\s*[(=:]\s*"{name}""#),
        format!(
            r#"(?:[Ff]lags?(?:et|Set)?(?:\(\))?|fs)\.(?:String|Bool|Int|Uint|Float|Duration|Count|Var)\w*\((?:&?[0-9A-Za-z_.]+, )?"{name}""#
        ),
        format!(r#""{name}",\s*(?:no|required|optional)_argument"#),
        format!(r#"option\((?:[^"]*, )?["']{name}["']"#),
    ];
    let variable = r#"(?i-u:env)[0-9A-Za-z_:.]*\s*[\[(=]\s*["']([A-Z][0-9A-Z_]+)["']|\.env\.([A-Z][0-9A-Z_]+)"#;
    let typed_getter = r#"\.(?:as_(?:bool|int|float|list)|get(?:boolean|int|float))\((?:["']\w+["'], )?"#;
    let lookup = r#"(?-u:\b)(?:config|settings)(?:\[["']\w+["']\])?(?:\[|\.get\()"#;
    let errors = [
        r"(?:class|struct)\s+(\w+(?:Error|Exception|Warning))(?-u:\b)",
        r"class\s+(\w+)(?:\(|\s+extends\s|\s*:\s)[^:{]*(?:Error|Exception|Warning)\s*(?:[,){]|$)",
        r"^\s*(?:var\s+|(?:export\s+)?const\s+)?(Err[A-Z]\w+|(?:[A-Z]+_)?ERR_[0-9A-Z_]+)\s*[:=]",
    ];
    Patterns {
        bare_flag: regex(&bare_flags.join("|")),
        takes_flags: regex(r#"(?i-u:argument|option|flag)\w*\(|^\s*case\s|==|cmp\(|"\s*=>|[ ,]help="#),
        alias: regex(
            r"^\s*(?:(?:const|let|var)\s+)?(\w+)\s*:?=\s*[0-9A-Za-z_.]+(?i-u:argument|option|flag)(?:\.bind\(\w+\))?;?\s*$",
        ),
        usage: regex(r#"^(?:\s*["'])?\s\s+(?:-\w,?\s+)?((?:--[a-z][0-9a-z-]+(?:=[^ ,]*| [^ ,]+,)?(?:, *| )?)+)"#),
        derives_flag: regex(
            r"(?:^\s*|#\[(?:arg|clap|structopt)\((?:.*[ ,])?)long\s*(?:[,)]|$)|#\[argh\((?:option|switch)",
        ),
        variable: regex(variable),
        read_setting: regex(&format!(r#"(?:{typed_getter}|{lookup})["']([a-z]\w+)["']"#)),
        error: regex(&errors.join("|")),
        group: regex(r"(?i-u:options?|opts|config(?:uration)?|settings|args|cli|params|defaults|flags)$"),
        optional_parameter: regex(r"(?:^\s*|[(,]\s*)([a-z]\w*)\s*(?::[^=,]*(?:\[.*\])?[^=,]*)?="),
    }
});

pub fn compile_patterns() {
    LazyLock::force(&PATTERNS);
}

/// Tests, examples and completions use what others declare.
pub fn may_declare(path: &str) -> bool {
    Role::of(path) == Role::Source && !is_doc(path) && !is_leaf(path) && !is_foreign(path)
}

/// In the order of their lines. One that is declared twice is there twice.
pub fn declared(path: &str, text: &str) -> Vec<Declared> {
    let path = &typed_path(path, text);
    if !may_declare(path) {
        return Vec::new();
    }
    let mut reader = Reader {
        language: Language::of(path),
        blocks: Vec::new(),
        aliases: Vec::new(),
        awaits_field: false,
        found: Vec::new(),
    };
    for (number, line) in text.lines().enumerate() {
        if line.len() <= MAX_LINE_BYTES && !line.trim().is_empty() && !is_comment(line) {
            reader.read(number, line);
        }
    }
    reader.found
}

struct Reader<'t> {
    language: Language,
    /// The lines that open the blocks around the current one, each with its number.
    blocks: Vec<(usize, &'t str)>,
    aliases: Vec<&'t str>,
    awaits_field: bool,
    found: Vec<Declared>,
}

impl<'t> Reader<'t> {
    fn read(&mut self, number: usize, line: &'t str) {
        while self.blocks.last().is_some_and(|(_, outer)| indentation(outer) >= indentation(line)) {
            let goes_on = !is_heading(line)
                && self.blocks.last().is_some_and(|(_, outer)| indentation(outer) == indentation(line));
            if goes_on {
                break;
            }
            self.blocks.pop();
        }
        let (group, outer) = self.blocks.last().copied().unwrap_or((number, ""));
        self.aliases.extend(captured(&PATTERNS.alias, line).take(MAX_ALIASES - self.aliases.len()));
        let flags = self.flags(line, outer);
        let (settings_group, settings) = self.settings(number, line, (group, outer));
        let mut add = |sort: Sort, name: String, group: usize| {
            if name.len() >= MIN_TOKEN_BYTES && !name.starts_with('_') {
                self.found.push(Declared { name, sort, line: number, group });
            }
        };
        if flags.is_empty() {
            settings.into_iter().for_each(|name| add(Sort::Setting, name.to_owned(), settings_group));
        }
        flags.into_iter().for_each(|name| add(Sort::Flag, name, 0));
        captured(&PATTERNS.read_setting, line).for_each(|name| add(Sort::Setting, name.to_owned(), 0));
        captured(&PATTERNS.variable, line).for_each(|name| add(Sort::Variable, name.to_owned(), 0));
        captured(&PATTERNS.error, line).for_each(|name| add(Sort::Error, name.to_owned(), 0));
        if is_heading(line) {
            self.blocks.push((number, line));
        }
    }

    fn takes_flags(&self, line: &str) -> bool {
        let callee = line.trim_start().split_once('(').map(|(callee, _)| callee);
        PATTERNS.takes_flags.is_match(line) || callee.is_some_and(|callee| self.aliases.contains(&callee))
    }

    fn flags(&mut self, line: &str, outer: &str) -> Vec<String> {
        let mut flags: Vec<_> = captured(&PATTERNS.bare_flag, line).map(|name| format!("--{name}")).collect();
        let starts_with_string = line.trim_start().starts_with(['"', '\'']);
        if line.contains("--") {
            let takes_flags = self.takes_flags(line) || (starts_with_string && self.takes_flags(outer));
            // A help text may speak of other flags.
            let strings =
                line.split(['"', '\'']).skip(1).step_by(2).filter(|string| takes_flags && string.starts_with('-'));
            let names = captured(&PATTERNS.usage, line).chain(strings).flat_map(tokens).map(|(_, name)| name);
            flags.extend(names.filter(|name| name.starts_with("--")).map(String::from));
        }
        if self.language != Language::Rust {
            return flags;
        }
        if starts_with_string && outer.contains("_long(") {
            flags.extend(tokens(line).next().map(|(_, name)| format!("--{name}")));
        }
        if PATTERNS.derives_flag.is_match(line) {
            self.awaits_field = true;
        }
        let after_attribute = if line.trim_start().starts_with("#[") {
            line.rsplit_once(")]").map_or("", |(_, rest)| rest)
        } else {
            line
        };
        if self.awaits_field
            && let Some(field) = field_name(self.language, after_attribute)
        {
            // `default_value = "3"` is still a part of the attribute.
            if after_attribute.contains(&format!("{field}:")) {
                flags.push(format!("--{}", field.to_kebab_case()));
                self.awaits_field = false;
            }
        }
        flags
    }

    /// Those of a line, and the line that opens their group.
    fn settings(&self, number: usize, line: &'t str, (group, outer): (usize, &str)) -> (usize, Vec<&'t str>) {
        if self.language == Language::Python {
            let parameters = |text| captured(&PATTERNS.optional_parameter, text).collect();
            if is_public_function(line) {
                return (number, parameters(&line[line.find('(').unwrap_or(0)..]));
            }
            if is_public_function(outer) && is_in_signature(outer, line) {
                return (group, parameters(line));
            }
        }
        let is_attribute = line.contains('=') && self.language == Language::Rust;
        let field = (!is_attribute && self.opens_group(outer)).then(|| field_name(self.language, line));
        (group, field.flatten().into_iter().collect())
    }

    fn opens_group(&self, line: &str) -> bool {
        let is_table = indentation(line) == 0 && line.trim_end().ends_with("= {");
        if !is_table && !opens_type(line) {
            return false;
        }
        let name = self.language.symbol(line).or_else(|| tokens(line).next().map(|(_, name)| name));
        name.is_some_and(|name| PATTERNS.group.is_match(name)) || line.contains("(BaseSettings)")
    }
}

fn is_in_signature(outer: &str, line: &str) -> bool {
    outer.trim_end().ends_with(['(', ',']) && line.trim_end().ends_with(',')
}

fn is_public_function(line: &str) -> bool {
    let name = line.trim_start().trim_start_matches("async ").strip_prefix("def ");
    name.is_some_and(|name| !name.starts_with('_') || name.starts_with("__init__"))
}

/// The one group that each match has.
fn captured<'t>(pattern: &'static Regex, line: &'t str) -> impl Iterator<Item = &'t str> {
    // Most lines have none, and that is quicker to tell without the groups.
    let matches = pattern.is_match(line).then(|| pattern.captures_iter(line)).into_iter().flatten();
    matches.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_offered_is_told_from_what_is_used() {
        for (path, text, expected) in [
            (
                "a.rs",
                "struct A {\n  #[arg(\n    long,\n    env = \"A_WAIT\",\n  )]\n  pub max_wait: u8,\n  other: u8,\n}",
                "A_WAIT --max-wait",
            ),
            ("a.rs", "struct Cli {\n  #[arg(long)] dry_run: bool,\n  root: PathBuf,\n}", "--dry-run root"),
            ("a.rs", "Arg::new(\"w\").long(\"max-wait\");\ngit.arg(\"--quiet\");", "--max-wait"),
            (
                "a.py",
                "p.add_argument(\n  '--max-wait',\n  help='as --other',\n)\nrun(['git', '--quiet'])",
                "--max-wait",
            ),
            ("a.py", "def get(url, max_wait: dict[a, b] = 3, *, tries=1):\n  x = 1\ndef _own(y=1):", "max_wait tries"),
            ("a.py", "def get(\n  url,\n  max_wait: int = 3,\n) -> None:\n  total = 1", "max_wait"),
            ("a.py", "class Late(KilnError):\n  pass\nclass Kiln:\n  home = os.getenv('KILN_HOME')", "Late KILN_HOME"),
            (
                "a.go",
                "flag.IntVar(&w, \"max-wait\", 3, \"\")\ntype Config struct {\n\tMaxHeat int\n}",
                "--max-wait MaxHeat",
            ),
            (
                "a.ts",
                "cli.option('-w, --max-wait <n>')\ninterface KilnOptions {\n  maxHeat?: number\n}",
                "--max-wait maxHeat",
            ),
            ("a.c", "{\"max-wait\", required_argument},\n\"  -q, --quiet  Say less\\n\"", "--max-wait --quiet"),
            (
                "a.py",
                "add = p.add_argument\nadd('-w', '--max-wait')\nadd(\n  '--tries',\n)\nrun('--quiet')",
                "--max-wait --tries",
            ),
            ("a.js", "log([\n  '  -S --tls --ssl   As --other',\n])", "--tls --ssl"),
            (
                "a.py",
                "a = c['main'].as_bool('dry_run')\nb = config['main']['max_wait']\nrow['other']",
                "dry_run max_wait",
            ),
            ("bin/a", "#!/usr/bin/env python3.12\r\np.add_argument('--max-wait')", "--max-wait"),
            ("a.rs", "  --color=WHEN,  --colour=WHEN   --other does it too", "--color --colour"),
            ("bin/a", "p.add_argument('--max-wait')", ""),
            ("tests/a.py", "p.add_argument('--max-wait')", ""),
        ] {
            let names: Vec<_> = declared(path, text).into_iter().map(|option| option.name).collect();
            assert_eq!(names.join(" "), expected, "{text}");
        }
    }
}

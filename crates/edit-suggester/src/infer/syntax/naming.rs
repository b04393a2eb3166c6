//! Tells a name or a version from a value by where it stands. A note may quote those, while any value may be a secret.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::keys::setting;
use super::tokens::{is_version, regex, tokens};
use crate::files;
use crate::role::{Role, typed_path};

/// In these languages `#` starts a comment.
const HASH_COMMENTS: [&str; 5] = [".py", ".pyi", ".rb", ".ex", ".php"];
/// How far before a number the word that makes it a version may stand, in bytes.
const VERSION_REACH: usize = 120;

/// One word, or several in camel case, with at most one digit.
static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let hump = "[A-Z][a-z]{2,13}|At|By|Id|In|Is|Ms|Of|On|To|Up";
    let camel_case = format!("(?:[a-z]{{1,14}}|{hump})[0-9]?(?:{hump})*(?:[A-Z]{{1,4}})?");
    regex(&format!("^(?:{camel_case}|[A-Z]{{1,14}}[0-9]?|(?i-u:i18n|l10n|a11y|k8s|e2e|2fa))?$"))
});

/// What stands right before a version: its key, a `v`, or the package or image that it pins.
static BEFORE_A_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?i-u:versions?(?:_?(?:name|string|number|prefix))?|(?:\b|_)(?:ver|rev|release|tag))|版本号?";
    let key = format!(r#"(?:{word})_*(?:: *&?\w+ *=)?[ \t"'`:：=>(\[^~?]*"#);
    let pin = r#"[0-9A-Za-z_\]][=~>]=|(?:image:|uses:|FROM|install|npx) +["']?[0-9A-Za-z_./@-]+[:@]"#;
    regex(&format!("(?:{key}|(?:^|[^0-9A-Za-z])v|{pin})$"))
});

/// Flags and variables, which are names in any file, also inside a string.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    let flag = r#"(?m:^|[ \t"'`\[(|])(--[a-z][0-9a-z-]*)"#;
    let declared_flag = r#"(?:[Ff]lags?(?:\(\))?\.\w+|long)\((?:&[0-9A-Za-z_.]+, )?"([a-z][0-9a-z-]*)""#;
    let variable = r#"(?m:^|[ \t"'=/:])\$\{?([A-Z]+_[0-9A-Z_]+)"#;
    let environment = r#"(?i-u:env|environ|env::var)(?:\.get)?[\[(]["']([A-Z][0-9A-Z_]+)["']"#;
    let member_of_a_type = r#"(?m:^\s*(?:(?:export )?type \w+ =|\|)((?:[ |]*["'][0-9A-Za-z_-]+["'])+))"#;
    regex(&[flag, declared_flag, variable, environment, member_of_a_type].join("|"))
});

/// What is not code in a file of code.
struct Literals {
    with_hash_comments: Regex,
    /// Its strings span lines, and a `'` may start a lifetime.
    rust: Regex,
    other: Regex,
}

static LITERALS: LazyLock<Literals> = LazyLock::new(|| {
    let long_string = r#"(?s:""".*?"""|'''.*?'''|`(?:\\.|[^`\\])*`|@"[^"]*")"#;
    // One that is not closed takes the rest of its line.
    let string = r#""(?:\\(?s:.)|[^"\\\n])*"?|'(?:\\(?s:.)|[^'\\\n])*'?"#;
    let comment = r"//.*|(?s:/\*.*?\*/|<!--.*?-->)";
    // Ruby and PHP end such a text with a word in capitals.
    let here_document = r#"<<[<~-]["']?[A-Z_]+(?s:.*?)\n\s*[A-Z_]+;?\r?(?m:$)"#;
    let text_between_tags = r">[^<>{}()=;]+</";
    Literals {
        with_hash_comments: regex(&[long_string, string, comment, here_document, "#.*"].join("|")),
        rust: regex(&[r##"(?s:r#+".*?"#|"(?:\\.|[^"\\])*")|'\\?.'"##, comment].join("|")),
        other: regex(&[long_string, string, comment, text_between_tags].join("|")),
    }
});

pub fn compile_patterns() {
    LazyLock::force(&WORDS);
    LazyLock::force(&BEFORE_A_VERSION);
    LazyLock::force(&MARKED);
    LazyLock::force(&LITERALS);
}

/// The tokens of a file that a note may quote.
pub fn quotable<'t>(path: &str, text: &'t str) -> HashSet<&'t str> {
    let path = typed_path(path, text);
    keys_and_flags(text).chain(identifiers(&path, text)).chain(versions(&path, text)).collect()
}

/// Whether it reads as words do. Only then is a key known to be a name, since a map may have tokens for its keys.
pub fn is_plain(key: &str) -> bool {
    key.split(['_', '-', '.']).all(|part| WORDS.is_match(part))
}

fn keys_and_flags(text: &str) -> impl Iterator<Item = &str> {
    let marked = MARKED.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    let places = marked.map(|found| found.as_str()).chain(text.lines().filter_map(key));
    places.filter(|place| tokens(place).all(|(_, name)| is_plain(name))).flat_map(tokens).map(|(_, name)| name)
}

/// The names in code, outside its strings and comments.
fn identifiers<'t>(path: &str, text: &'t str) -> impl Iterator<Item = &'t str> {
    // A bare word of a shell script is a value, and so may be one in SQL.
    let is_code = Role::of(path).is_code() && !path.ends_with(".sh") && !path.ends_with(".sql");
    literals(path).split(if is_code { text } else { "" }).flat_map(|code| {
        let is_name = |&(start, token): &(usize, &str)| {
            let after = &code[start + token.len()..];
            let is_key = after.starts_with(':') && !after.starts_with("::");
            !token.starts_with(|c: char| c.is_ascii_digit()) && (!is_key || is_plain(token))
        };
        tokens(code).filter(is_name).map(|(_, name)| name)
    })
}

/// `10.24.1987` may be a password, so a version is known by its file or by what stands before it.
fn versions<'t>(path: &str, text: &'t str) -> impl Iterator<Item = &'t str> {
    let name = files::split(path).1.to_ascii_lowercase();
    let is_version_file = ["version", "versions", "version.txt", ".nvmrc"].iter().any(|ending| name.ends_with(ending));
    let lists_versions = is_version_file || matches!(Role::of(path), Role::Manifest | Role::Lock);
    let is_announced = |start: usize| {
        BEFORE_A_VERSION.is_match(&text[text.ceil_char_boundary(start.saturating_sub(VERSION_REACH))..start])
    };
    let numbers = tokens(text).filter(|(_, token)| is_version(token));
    numbers.filter(move |&(start, _)| lists_versions || is_announced(start)).map(|(_, version)| version)
}

/// Neither `login:password@host` nor the last line of a Base64 value, such as `cGFzcw=`, has a key.
fn key(line: &str) -> Option<&str> {
    let (key, value) = setting(line)?;
    let after_key = line.split_once(key)?.1;
    let is_login = after_key.starts_with(':') && !value.is_empty() && !after_key.starts_with(": ");
    let is_padding = after_key.trim_end() == "=" && !key.contains('_');
    (!is_login && !is_padding).then_some(key)
}

fn literals(path: &str) -> &'static Regex {
    if HASH_COMMENTS.iter().any(|ending| path.ends_with(ending)) {
        &LITERALS.with_hash_comments
    } else if path.ends_with(".rs") {
        &LITERALS.rust
    } else {
        &LITERALS.other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_no_name_however_it_looks() {
        for (path, text) in [
            ("a.yml", "a_name: a_value # a_value"),
            ("a.json", "{\r\n  \"a_name\": [\"a_value\"]\r\n}"),
            ("a.sh", "export a_name=a_value\nmysql -p a_value\na_value:x@host"),
            ("a.md", "Log in with `a_value`.\n\na_name: a_value"),
            ("a.py", "f(a_name, 'a_value', \"\"\"\nx a_value\n\"\"\")  # a_value"),
            ("a.rs", "fn f<'a>(x: &'a u8, a_name: &'a u8) { g('\"', \"x\n a_value\", r#\"\" a_value\"#) }"),
            ("a.tsx", "const x = <p id={a_name}>a_value</p> /* it's\n a_value */ + `\n a_value`"),
            ("a.go", "flag.String(\"pass\", \"a_value\", a_name)"),
            ("a.rb", "a_name(<<~TEXT)\n  a_value\nTEXT\n"),
        ] {
            let names = quotable(path, text);
            assert!(names.contains("a_name") && !names.contains("a_value"), "{path}: {names:?}");
        }
    }

    #[test]
    fn flags_and_variables_are_names_in_any_text() {
        let text = "Run `kiln --dry-run` with $KILN_HOME, getenv('KILN_PORT') and x--y$A_B.";
        assert_eq!(quotable("a.md", text), HashSet::from(["--dry-run", "KILN_HOME", "KILN_PORT"]));
    }

    #[test]
    fn a_key_is_a_name_if_it_reads_as_words_or_code_has_it() {
        for key in ["max_retries", "S3_BUCKET", "oauth2ClientId", "baseURL", "Content-Type", "k8s.node-name"] {
            assert!(is_plain(key), "{key}");
        }
        for key in ["tok_heron_4410xyz", "heron_lake_71", "ghp_QmZrTkWbXcLp", "qzkvmwrtplxnbhdjs", "a3f9c1"] {
            assert!(!is_plain(key), "{key}");
        }
        assert!(quotable("a.py", "sha256_sum = 1").contains("sha256_sum"));
    }

    #[test]
    fn a_version_is_known_by_where_it_stands() {
        for (path, text, is_version) in [
            ("package.json", "\"chalk\": \"^7.21.3\"", true),
            (".python-version", "7.21.3", true),
            ("a.py", "__version__ = '7.21.3'", true),
            ("a.rs", "const VERSION: &str = \"7.21.3\";", true),
            ("pom.xml", "<version>7.21.3</version>", true),
            ("a.md", "Get kiln-v7.21.3", true),
            ("requirements.txt", "rich==7.21.3", true),
            ("a.yml", "image: library/redis:7.21.3", true),
            ("a.yml", "server: 7.21.3 # version", false),
            ("a.yml", "login: Tulip@7.21.3", false),
            ("a.json", "{\"version\": 2, \"pin\": \"7.21.3\"}", false),
            ("a.py", "pin = 7.21.3", false),
        ] {
            assert_eq!(quotable(path, text).contains("7.21.3"), is_version, "{path}: {text}");
        }
    }
}

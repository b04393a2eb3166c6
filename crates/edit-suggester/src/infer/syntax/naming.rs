//! Tells a name from a value by where it stands. A note may quote a name, while any value may be a secret.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::keys::setting;
use super::tokens::{regex, tokens};
use crate::infer::role::Role;

/// In these languages `#` starts a comment.
const HASH_COMMENTS: [&str; 5] = [".py", ".pyi", ".rb", ".ex", ".php"];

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
    LazyLock::force(&MARKED);
    LazyLock::force(&LITERALS);
}

/// The tokens that a file has as keys, flags or variables, or as code outside its strings and comments.
pub fn names<'t>(path: &str, text: &'t str) -> HashSet<&'t str> {
    let marked = MARKED.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    let mut places: Vec<_> = marked.map(|found| found.as_str()).collect();
    places.extend(text.lines().filter_map(key));
    // A bare word of a shell script is a value, and so may be one in SQL.
    if Role::of(path).is_code() && !path.ends_with(".sh") && !path.ends_with(".sql") {
        places.extend(literals(path).split(text));
    }
    places.into_iter().flat_map(tokens).map(|(_, name)| name).collect()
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
            let names = names(path, text);
            assert!(names.contains("a_name") && !names.contains("a_value"), "{path}: {names:?}");
        }
    }

    #[test]
    fn flags_and_variables_are_names_in_any_text() {
        let text = "Run `kiln --dry-run` with $KILN_HOME, getenv('KILN_PORT') and x--y$A_B.";
        assert_eq!(names("a.md", text), HashSet::from(["--dry-run", "KILN_HOME", "KILN_PORT"]));
    }
}

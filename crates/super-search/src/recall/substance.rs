//! What an error is, apart from where and when it was met: the lines that state it, without places, numbers and times.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::words::is_filler;

/// Any failure says these, so a line with no other word has no substance.
const GENERIC: &str = "abort aborting assert assertion assertionerror build cases check code command err error errors \
    exception exit exited exiting expected fail failed failing failure failures fatal file files finished found killed \
    make npm ok one pass passed pnpm previous problem problems process result returned run script signal skipped status \
    stop stderr suite suites test tests time timed total warning warnings yarn zero non due ms \
    syntax syntaxerror invalid cannot find symbol values strictly equal deep err_assertion calledprocesserror subprocess";

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?i-u)(?u:{})", alternatives.join("|"))).expect("the pattern is valid")
}

/// A line that states trouble, or starts with a place as a compiler's do.
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"error|exception|fail|fatal|panic|err!|^e  |[✖✗✕×●]|\*\*\*|not ok",
        r"cannot|can't|could not|couldn't|unable|not found|no such|denied|refused|undefined|unknown|invalid|missing",
        r"conflict|rejected|timed? ?out|segmentation|错误|失败|无法|找不到|没有",
        r"^\s*\S+\.[a-z]+:[0-9]+:|: line [0-9]+: |^\s*(?:symbol|actual|expected|received|left|right): ",
    ])
});

/// A line that only surrounds the trouble: code, frames, advice, tests that passed, and closing words.
static SURROUNDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r#"^\s*(?:[0-9]*\s*\||>|= |-->|at |File "|throw |raise |\[exit code|\[Command finished)"#,
        r"\b(?:warn|warning|note|help|hint)\b[: \[]|^\s*(?:[✔✓]|ok\b|--- PASS|=== RUN)|(?:\.\.\. ok|PASSED.*)$",
        r"could not compile|for more information|complete log|log files|ld returned|^\s*FAIL\s+\S+(?:\s+\S*[0-9]\S*| \[.*\])?$",
        r"make(?:\[[0-9]+\])?: \*\*\* \[|^test result:|to rerun pass|^Traceback|^During handling|^\s*compilation terminated",
    ])
});

/// Where or when it happened.
static CIRCUMSTANCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"\S+: (?:line )?[0-9]+:|\S*\.[a-z]+(?::[0-9]+)+:?|\S+\([0-9]+,[0-9]+\):|\S+:\(\S+\):|\S+\.[a-z]+::",
        r"(?:, needed by| imported from| in function) \S+|\([a-z0-9_]+(?:\.[a-z0-9_]+)+\)",
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}\S*",
    ])
});

/// The folders of an absolute path. A relative one is kept whole, since it is often the name of what is missing.
static FOLDERS: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r#"(?:^|[\s'"`‘(=])(?:file://|[a-z]:)?[/\\](?:[^\s'"`‘(]*[/\\])?"#]));

/// A number that says what went wrong, and not where.
static STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"\b(?:http|http error|status|status code|error):? \(?([45][0-9]{2})\b"]));

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Substance(BTreeSet<String>);

impl Substance {
    /// None for output that says no more than that something failed.
    pub fn of(output: &str) -> Option<Self> {
        // In a traceback, the line after a frame is its code.
        let with_previous = output.lines().zip(std::iter::once("").chain(output.lines()));
        let is_code =
            |line: &str, previous: &str| line.starts_with(' ') && previous.trim_start().starts_with("File \"");
        let lines = with_previous.filter(|(line, previous)| !is_code(line, previous)).map(|(line, _)| line);
        let stating = lines.filter(|line| TROUBLE.is_match(line) && !SURROUNDING.is_match(line));
        let lines: BTreeSet<_> = stating.filter_map(essence).collect();
        (!lines.is_empty()).then_some(Self(lines))
    }

    /// Whether one has every line of the other. An error that comes back may bring others along.
    pub fn is_like(&self, other: &Self) -> bool {
        let (fewer, more) = if self.0.len() < other.0.len() { (&self.0, &other.0) } else { (&other.0, &self.0) };
        fewer.is_subset(more) && 2 * fewer.len() >= more.len()
    }

    /// Words to look for it by.
    pub fn longest_line(&self) -> &str {
        self.0.iter().max_by_key(|line| line.len()).map_or("", String::as_str)
    }
}

/// The line's words, if any is not generic.
fn essence(line: &str) -> Option<String> {
    let line = CIRCUMSTANCE.replace_all(line, " ");
    let line = STATUS.replace_all(&line, "http$1");
    let line = FOLDERS.replace_all(&line, " ").to_lowercase();
    let words: Vec<_> =
        line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| is_lasting(word)).collect();
    let is_specific = |word: &&str| !is_filler(word) && !GENERIC.split(' ').any(|generic| generic == *word);
    words.iter().any(is_specific).then(|| words.join(" "))
}

/// `E0425` and `utf8` last. `12`, `40ms`, `0x7f` and a hash do not.
fn is_lasting(word: &str) -> bool {
    let is_hash = word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit());
    word.starts_with(|c: char| !c.is_ascii_digit()) && !is_hash
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_alike(one: &str, other: &str) -> bool {
        Substance::of(one).zip(Substance::of(other)).is_some_and(|(one, other)| one.is_like(&other))
    }

    #[test]
    fn places_and_numbers_do_not_count_but_names_and_codes_do() {
        let met = "src/a.ts(2,35): error TS2339: Property 'email' does not exist\nFound 1 error in 3s\n[exit code: 2]";
        assert!(are_alike(met, "/home/b.ts(71,4): error TS2339: Property 'email' does not exist"));
        assert!(!are_alike(met, "src/a.ts(2,35): error TS2339: Property 'phone' does not exist"));
        assert!(!are_alike(met, "src/a.ts(2,35): error TS2551: Property 'email' does not exist"));
        assert!(are_alike("Error: listen EADDRINUSE 127.0.0.1:3000", "Error: listen EADDRINUSE 127.0.0.1:8080"));
        assert!(are_alike("cat: /a/app.ini: No such file", "cat: /tmp/b/app.ini: No such file"));
        assert!(!are_alike("cat: /a/app.ini: No such file", "cat: /a/db.ini: No such file"));
    }

    #[test]
    fn close_neighbours_are_told_apart() {
        let pairs = [
            ("Error: Cannot find module '§/core'", "@babel", "@angular"),
            ("a.c:1:10: fatal error: §/ssl.h: No such file or directory", "openssl", "wolfssl"),
            ("A.java:3: error: cannot find symbol\n  symbol:   method §()", "foo", "bar"),
            ("AxiosError: Request failed with status code §", "401", "500"),
            ("run.sh: line 2: §: unbound variable", "REGION", "STAGE"),
        ];
        for (output, one, other) in pairs {
            let [one, other] = [one, other].map(|part| output.replace('§', part));
            assert!(are_alike(&one, &one) && !are_alike(&one, &other), "{one}");
        }
    }

    #[test]
    fn a_bare_failure_has_none() {
        for bare in [
            "",
            "exit 1",
            "Tests failed",
            "SyntaxError: invalid syntax",
            "make: *** [Makefile:2: all] Error 1",
            "3 failed, 9 passed in 0.2s",
        ] {
            assert!(Substance::of(&format!("{bare}\n[exit code: 1]")).is_none(), "{bare}");
        }
    }
}

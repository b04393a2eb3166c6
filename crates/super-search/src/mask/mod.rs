//! Hides what looks like a credential, before old text goes to a model.

mod named;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[masked]";

/// Secrets that their shape or their place gives away. Each pattern has one group: the secret.
const PATTERNS: &[&str] = &[
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----\s*((?s:.)+?)(?:-----END|\z)",
    // The end of an error's output may have lost the first line of a key.
    r"\A((?:[A-Za-z0-9+/=]+\s+)+)-----END [A-Z0-9 ]*PRIVATE KEY",
    r#"(?i:authorization)["']?\s*[:=]\s*["']?(?i:bearer|basic|token|digest|apikey) +([^\s"'`$<{\[][^\s"'`]{5,})"#,
    r#"(?i:authorization)["']?\s*[:=]\s*["']?([A-Za-z_-]*[0-9][A-Za-z0-9._~+/=-]{7,})"#,
    r"(?-u:\b)(?i:bearer) +([A-Za-z0-9._~+/=-]{20,}|[A-Za-z._~+/-]{7,}[0-9][A-Za-z0-9._~+/=-]*|[A-Za-z._~+/-]*[0-9][A-Za-z0-9._~+/=-]{5,})",
    r#"(?-u:\b)(?i:cookie): *([A-Za-z0-9_.-]+=[^\s"'`$<{][^\n"'`]{7,})"#,
    r"://[^\s/:@]*:([^\s/$<{][^\s/]*)@",
    r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*){0,2})",
    r"(?-u:\b)((?:sk-|[sr]k_(?:live|test)_|gh[oprsu]_|github_pat_|glpat-|xox[a-z]-|xapp-|pypi-|AIza|whsec_|ya29\.|hvs\.|dop_v1_|shpat_|sq0csp-)[A-Za-z0-9_-]{16,})",
    r"(?-u:\b)((?:npm_|hf_)[A-Za-z0-9]{20,}|(?:AKIA|ASIA|LTAI|AKID)[A-Za-z0-9]{12,}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,})",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9/_-]+)",
    r"(?-u:\b)([a-z]{2,10}[_-][0-9a-f]{40,})",
    r#"(?i:identified (?:with \S+ )?(?:by|as)) +("[^"\n]+"|'[^'\n]+')"#,
    // Programs that take a password after a short flag.
    r#"(?-u:\b)(?:mysql|mysqldump|mysqladmin|mariadb) (?:[^\n|;&]{0,200} )?-p("[^"\n]+"|'[^'\n]+'|[^\s$]\S*)"#,
    r#"(?-u:\b)(?:sshpass -p|redis-cli (?:[^\n|;&]{0,200}? )?-a|(?:login|mongo|mongosh) (?:[^\n|;&]{0,200}? )?-p) *("[^"\n]+"|'[^'\n]+'|[^\s$-]\S*)"#,
    r#"(?-u:\b)curl (?:[^|;&]{0,300}? )?(?:-u|--user)[ =]?(?:"[^\s:"]*:([^"$\n][^"\n]*)|'[^\s:']*:([^'\n]+)|[^\s:]*:([^\s$"']\S*))"#,
];

static KNOWN_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&PATTERNS.join("|")).expect("the patterns are valid"));

/// Long enough to be a key.
static LONG_TOKENS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9_+/-]{20,}=*").expect("the pattern is valid"));

/// The text with each secret replaced by `[masked]`.
pub fn credentials(text: &str) -> Cow<'_, str> {
    // By name first: a known shape may be only the start of a value.
    let named = named::masked(text);
    let masked = KNOWN_SHAPES.replace_all(&named, |found: &Captures| {
        let secret = found.iter().skip(1).flatten().next().expect("each pattern has a group");
        [&named[found.get_match().start()..secret.start()], MASK, &named[secret.end()..found.get_match().end()]]
            .concat()
    });
    let masked = LONG_TOKENS.replace_all(&masked, |found: &Captures| {
        if values::is_generated(&found[0]) { MASK } else { &found[0] }.to_owned()
    });
    if masked == text { text.into() } else { masked.into_owned().into() }
}

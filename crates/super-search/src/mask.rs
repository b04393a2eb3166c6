//! Hides what looks like a credential, before old text goes to a model.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[masked]";
const MAX_NAME_BYTES: usize = 64;

/// Each has one group: the secret.
const PATTERNS: [&str; 7] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----\s*((?s:.)+?)(?:-----END|\z)",
    r#"(?i:authorization)["']?\s*[:=]\s*["']?(?:(?i:bearer|basic|token|digest) +)?([A-Za-z0-9._~+/=-]{8,})"#,
    r"(?-u:\b)(?i:bearer) +([A-Za-z0-9._~+/=-]{16,}|[A-Za-z._~+/-]*[0-9][A-Za-z0-9._~+/=-]{5,})",
    r"://[^\s/:@]*:([^\s/]+)@",
    r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*){0,2})",
    r"(?-u:\b)((?:sk-|[sr]k_(?:live|test)_|gh[oprsu]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|AIza)[A-Za-z0-9_-]{16,}|(?:AKIA|ASIA|LTAI)[A-Za-z0-9]{12,})",
    r"hooks\.slack\.com/services/([A-Za-z0-9/]+)",
];

static KNOWN_SHAPES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&PATTERNS.join("|")).expect("the patterns are valid"));

/// A telling name, what joins it to its value, and the value.
static NAMED_VALUES: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i:pass(?:word|wd|phrase)|pwd|_pass|secret|token|credentials?|(?:api|access|secret|private|account)[_ -]?key(?:_base)?|密码|密碼|密钥|口令|令牌)";
    let joint = r#"["'`*]*[ \t]*(?<joint>:=|=>|[:=：]|[ \t]is[ \t:]|[是为為][:：]?|[ \t])[ \t*]*"#;
    let value = r#"(?<value>"[^"\n]{4,}"|'[^'\n]{4,}'|`[^`\n]{4,}`|[!-~&&[^"'`,;]]{4,})"#;
    Regex::new(&format!("{name}{joint}{value}")).expect("the pattern is valid")
});

/// The text with each secret replaced by `[masked]`.
pub fn credentials(text: &str) -> Cow<'_, str> {
    let shapes = KNOWN_SHAPES.replace_all(text, |found: &Captures| {
        let secret = found.iter().skip(1).flatten().next().expect("each pattern has a group");
        [&text[found.get_match().start()..secret.start()], MASK, &text[secret.end()..found.get_match().end()]].concat()
    });
    let named = without_named_values(&shapes);
    if named == text { text.into() } else { named.into() }
}

fn without_named_values(text: &str) -> String {
    let (mut masked, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(found) = NAMED_VALUES.captures_at(text, from) {
        let value = found.name("value").expect("each match has one");
        from = value.end();
        if is_secret(&found["joint"], value.as_str()) {
            masked.extend([&text[copied..value.start()], MASK]);
            copied = value.end();
        } else if value.len() <= MAX_NAME_BYTES {
            // What seemed a value may be the real name, as in "the secret token is".
            from = value.start();
        }
    }
    masked + &text[copied..]
}

/// After `=` or `:` anything is. In a sentence, such as "the token is expired", only what is not a plain word.
fn is_secret(joint: &str, value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    match joint.trim() {
        _ if value.contains(MASK) || value.starts_with(['$', '<']) => false,
        "" => has_digit && value.len() >= 8,
        "is" | "is:" => {
            has_digit
                || value.starts_with(['"', '\'', '`'])
                || value.trim_end_matches('.').contains(|c: char| !c.is_alphabetic())
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_their_names_stay() {
        let filler = "EXAMPLE0000EXAMPLE0000";
        let examples = [
            "staging uses Authorization: Bearer §",
            "curl -H 'authorization: Basic §' host",
            "use bearer § there",
            "export DEEPSEEK_API_KEY=§ and run",
            "the password is § ok",
            "数据库密码是§，别外传",
            "数据库密码是：§",
            "密码为: §",
            "my password is: §",
            "the secret password: §",
            "the secret token is §",
            "password := §",
            "'password' => §",
            "DB_PASS=§ SECRET_KEY_BASE=§",
            "mysql --password § -h db",
            "postgres://app:§@db/main",
            "/hook?access_token=§",
            "-----BEGIN RSA PRIVATE KEY-----\n§-----END RSA PRIVATE KEY-----",
        ];
        for example in examples {
            assert_eq!(credentials(&example.replace('§', filler)), example.replace('§', MASK));
        }
        for prefix in ["sk-", "ghp_", "AKIA", "xoxb-", "eyJ"] {
            assert_eq!(credentials(&format!("钥匙{prefix}{filler} here")), "钥匙[masked] here");
        }
        assert_eq!(credentials(r#"{"clientSecret": "two words", "a": 1}"#), r#"{"clientSecret": [masked], "a": 1}"#);
    }

    #[test]
    fn ordinary_talk_is_left_alone() {
        let talk = "The token is expired. Tests pass: true. Rotate the kiln key; max_tokens: 4096; a bearer token; TOKEN=$TOKEN; \
                    task-0123456789abcdefgh; commit 0123456789abcdef0123456789abcdef01234567; http://localhost:80/a@b";
        assert_eq!(credentials(talk), talk);
    }
}

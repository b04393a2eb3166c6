//! What an edit was meant to do. It tells Serena's changes from someone else's, and a right change from a wrong one.

use serde::{Deserialize, Serialize};

use super::line_ends::{self, BOM, unify};
use super::rename::Rename;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Intent {
    Rename(Rename),
    /// One file changes at one symbol, and keeps the text above and below. All three have `\n` for line ends.
    AtSymbol {
        above: String,
        below: String,
        /// The whole new text, where we know it better than Serena.
        result: Option<String>,
    },
    /// Any change may be the tool's own.
    Open,
}

/// What became of one file.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    /// The edit's work, which should have these bytes.
    Intended(Vec<u8>),
    /// The edit may have made it, and so may someone else. It should have these bytes, and is never put back.
    Unattributed(Vec<u8>),
    /// The edit's work, and wrong. These bytes undo it.
    Wrong { undone: Vec<u8>, why: &'static str },
    /// Someone else's work.
    Foreign,
}

pub(super) const NOT_UTF8: &str = "is not UTF-8 text, and Serena would recode it";

impl Intent {
    pub fn judge(&self, before: &[u8], after: &[u8]) -> Finding {
        let (original, edited) = match (str::from_utf8(before), str::from_utf8(after)) {
            (Ok(original), Ok(edited)) => (original, edited),
            (Err(_), Ok(edited)) if self.could_have_written(edited) => {
                return Finding::Wrong { undone: before.into(), why: NOT_UTF8 };
            }
            // A project's `encoding` setting has made Serena write another.
            (Ok(_), Err(_)) if self.could_have_written(&String::from_utf8_lossy(after)) => {
                return Finding::Wrong { undone: before.into(), why: "would no longer be UTF-8 text" };
            }
            _ => return Finding::Foreign,
        };
        let old = unify(original);
        let new = unify(edited);
        let restored = |text: &str| line_ends::restore(original, text).into_bytes();
        match self {
            Self::Rename(rename) => match rename.intended(&old, &new) {
                Some(intended) => Finding::Intended(restored(&intended)),
                None if !self.could_have_written(&new) || rename.undo_lines(&old, &new) == new => Finding::Foreign,
                None => Finding::Wrong {
                    undone: restored(&rename.undo_lines(&old, &new)),
                    why: "changed in more than the name, through Serena or someone else",
                },
            },
            Self::AtSymbol { above, below, result } => {
                let text = new.replacen(BOM, "", usize::from(old.starts_with(BOM)));
                let middle = text.trim_end().strip_suffix(below.trim());
                if middle.is_some() && text.starts_with(above.trim_start_matches(BOM).trim_end()) {
                    let intended = line_ends::keep_final_newline(&old, result.as_ref().unwrap_or(&new));
                    Finding::Intended(restored(&intended))
                } else {
                    Finding::Unattributed(restored(&new))
                }
            }
            Self::Open => Finding::Unattributed(restored(&new)),
        }
    }

    fn could_have_written(&self, text: &str) -> bool {
        match self {
            Self::Rename(rename) => text.contains(&rename.new),
            Self::AtSymbol { .. } | Self::Open => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_answers_only_for_its_own_changes() {
        let intent = Intent::Rename(Rename { old: "total".into(), new: "sum".into() });
        let before = "a = total\r\nb = 1\r\n".as_bytes();
        assert_eq!(intent.judge(before, b"a = sum\nb = 1\n"), Finding::Intended(b"a = sum\r\nb = 1\r\n".into()));
        assert_eq!(intent.judge(before, b"a = total\r\nb = 2\r\n"), Finding::Foreign);
        let Finding::Wrong { undone, .. } = intent.judge(before, b"a = sum\nb = 2\n") else { panic!() };
        assert_eq!(undone, b"a = total\r\nb = 2\r\n");

        let gbk = b"total # \xba\xcf\n";
        assert_eq!(intent.judge(gbk, "sum # 合\n".as_bytes()), Finding::Wrong { undone: gbk.into(), why: NOT_UTF8 });
        assert_eq!(intent.judge(gbk, "total # 合\n".as_bytes()), Finding::Foreign);
    }

    #[test]
    fn a_change_away_from_the_symbol_is_never_taken_for_the_edits() {
        let intent = Intent::AtSymbol { above: "a\n".into(), below: "c".into(), result: None };
        assert_eq!(intent.judge(b"a\r\nb\r\nc", b"a\nB\nc\n"), Finding::Intended(b"a\r\nB\r\nc".into()));
        assert_eq!(intent.judge(b"a\r\nb\r\nc", b"a\nB\nc\nd"), Finding::Unattributed(b"a\r\nB\r\nc\r\nd".into()));
    }
}

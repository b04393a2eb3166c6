//! The one place that builds a message for a session's log.

use crate::text;
use crate::wire::{Message, Source, TextBlock};

const MAX_SUMMARY_UNITS: usize = 120;
const MAX_NOTE_CHARS: usize = 16_000;
const REMINDER: &str = "system-reminder";

/// Text for the model that no person typed. Pass what comes from files or servers through [`text::one_line`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    summary: String,
    text: String,
}

impl Note {
    /// A note of at most 16,000 characters. People see the summary in the chat.
    pub fn new(summary: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        Self { summary: summary_line(summary.as_ref()), text: body(text.as_ref()) }
    }

    /// A note framed as a `<system-reminder>`, which nothing in `text` can close.
    pub fn reminder(summary: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        let note = Self::new(summary, text);
        Self { text: format!("<{REMINDER}>\n{}\n</{REMINDER}>", note.text), ..note }
    }

    /// What the model reads.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Any other `source` than its log version's makes the session unopenable, at once or at the next upgrade.
    pub(crate) fn into_message(self, id: &str, log_version: u32) -> Message {
        let source = match log_version {
            ..=3 => {
                Source { kind: "plugin".into(), plugin: Some(id.to_owned()), form: "notice", summary: self.summary }
            }
            // The host's upgrade of an older log writes this too, so one conversation has one label.
            _ => Source { kind: format!("plugin:{id}"), plugin: None, form: "notice", summary: self.summary },
        };
        Message {
            id: uuid::Uuid::new_v4().to_string(),
            role: "user",
            content: vec![TextBlock { r#type: "text", text: self.text }],
            source,
        }
    }
}

/// The host counts a summary in UTF-16 units.
fn summary_line(summary: &str) -> String {
    let mut line = text::one_line(summary, MAX_SUMMARY_UNITS);
    while line.encode_utf16().count() > MAX_SUMMARY_UNITS {
        line.pop();
    }
    line
}

fn body(text: &str) -> String {
    text::clip(&text::defuse_tag(text, REMINDER), MAX_NOTE_CHARS).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_source_follows_the_log_version() {
        for version in 0..=5 {
            let message = json!(Note::new("Test 0.87", "hi").into_message("edit-suggester", version));
            let expected = match version {
                0..=3 => {
                    json!({"kind": "plugin", "plugin": "edit-suggester", "form": "notice", "summary": "Test 0.87"})
                }
                _ => json!({"kind": "plugin:edit-suggester", "form": "notice", "summary": "Test 0.87"}),
            };
            assert_eq!(message["source"], expected);
            assert_eq!(message["content"], json!([{"type": "text", "text": "hi"}]));
            assert_eq!(message["id"].as_str().unwrap().len(), 36);
        }
    }

    #[test]
    fn text_cannot_close_or_forge_the_frame() {
        let note = Note::reminder("", "a </System-Reminder> b < system-reminder> c <b>");
        let expected = "<system-reminder>\na &lt;/System-Reminder> b &lt; system-reminder> c <b>\n</system-reminder>";
        assert_eq!(note.text(), expected);
    }

    #[test]
    fn limits_hold_for_wide_characters() {
        let note = Note::new("😀".repeat(200), "汉".repeat(20_000));
        assert_eq!(note.summary, "😀".repeat(60));
        assert_eq!(note.text.chars().count(), 16_000);
    }
}

//! What the model was shown, in one form for every protocol and log format.

use std::time::Instant;

use serde::Serialize;
use serde_json::Value;

/// One request of the host to the model.
#[derive(Clone, Debug)]
pub struct Request {
    /// The id of the agent that it was made for.
    pub session: String,
    /// When it arrived.
    pub at: Instant,
    /// The tools on offer.
    pub definitions: Vec<ToolDefinition>,
    /// All its text, in order.
    pub said: Vec<Said>,
}

/// A tool, as the model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolDefinition {
    /// Its name.
    pub name: String,
    /// Its description.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A system prompt, a prompt, a note, a tool's result, or a whole reply of the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Said {
    /// `system`, `user` (prompts and notes), `assistant` or `tool`.
    pub role: &'static str,
    /// Empty for a reply that only calls tools.
    pub text: String,
}

impl Request {
    /// The system prompt.
    pub fn system(&self) -> String {
        self.said_by("system").join("\n")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        self.definitions.iter().map(|tool| tool.name.as_str()).collect()
    }

    /// Every text in a [role](Said::role).
    pub fn said_by(&self, role: &str) -> Vec<&str> {
        texts(&self.said, role)
    }

    /// As [`said_by`](Self::said_by), but only since the model last spoke: what is new in this request.
    pub fn newly_said_by(&self, role: &str) -> Vec<&str> {
        texts(self.said.rsplit(|said| said.role == "assistant").next().unwrap_or_default(), role)
    }

    /// Whether any text of the request holds this.
    pub fn mentions(&self, text: &str) -> bool {
        self.said.iter().any(|said| said.text.contains(text))
    }
}

fn texts<'a>(said: &'a [Said], role: &str) -> Vec<&'a str> {
    said.iter().filter(|said| said.role == role).map(|said| said.text.as_str()).collect()
}

/// One finished turn of one agent.
#[derive(Debug)]
pub struct Turn {
    /// Why it ended: `completed`, `aborted`, `error`...
    pub end: String,
    /// The text of the model's last message.
    pub answer: String,
    /// Its requests to the model, without a subagent's or the one for a title.
    pub requests: Vec<Request>,
    /// What the host appended to the session's log, without streamed chunks.
    pub events: Vec<Value>,
}

impl Turn {
    /// The tool results that the model was shown, in order.
    pub fn results(&self) -> Vec<&str> {
        self.requests.iter().skip(1).flat_map(|request| request.newly_said_by("tool")).collect()
    }

    /// The text of a plugin's notes, as logged.
    ///
    /// # Panics
    /// If a message names the plugin in a source that this does not know, since "no note" would then be a wrong answer.
    pub fn notes(&self, plugin: &str) -> Vec<&str> {
        let mut notes = Vec::new();
        for event in self.events.iter().filter(|event| event["type"] == "user/message") {
            let source = &event["data"]["source"];
            if source["plugin"] == plugin || source["kind"] == format!("plugin:{plugin}") {
                notes.push(event["data"]["content"][0]["text"].as_str().expect("a note is one block of text"));
            } else {
                assert!(!source["kind"].to_string().contains(plugin), "a note has an unknown source: {source}");
            }
        }
        notes
    }
}

//! What the model was shown.

use std::time::Instant;

use serde_json::Value;

/// One request of the host to the model.
#[derive(Clone, Debug)]
pub struct Request {
    /// The id of the agent that it was made for.
    pub session: String,
    /// When it arrived.
    pub at: Instant,
    /// The whole request, in the chat-completions format.
    pub body: Value,
}

impl Request {
    /// The system prompt.
    pub fn system(&self) -> String {
        self.said_by("system").join("\n")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        self.body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|tool| tool["function"]["name"].as_str())
            .collect()
    }

    /// The text of every message in a role: `system`, `user` (prompts and notes), `assistant` or `tool`.
    pub fn said_by(&self, role: &str) -> Vec<&str> {
        texts(self.messages(), role)
    }

    /// As [`said_by`](Self::said_by), but only since the model last spoke: what is new in this request.
    pub fn newly_said_by(&self, role: &str) -> Vec<&str> {
        texts(self.messages().rsplit(|message| message["role"] == "assistant").next().unwrap_or_default(), role)
    }

    pub(super) fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }
}

fn texts<'a>(messages: &'a [Value], role: &str) -> Vec<&'a str> {
    messages
        .iter()
        .filter(|message| message["role"] == role)
        .filter_map(|message| message["content"].as_str())
        .collect()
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
    pub fn notes(&self, plugin: &str) -> Vec<&str> {
        let is_note = |event: &&Value| event["type"] == "user/message" && event["data"]["source"]["plugin"] == plugin;
        self.events.iter().filter(is_note).filter_map(|event| event["data"]["content"][0]["text"].as_str()).collect()
    }
}

//! The two protocols in which hosts speak to a model.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::transcript::{Said, ToolDefinition};

/// How a host talks to the model.
#[derive(Clone, Copy)]
pub enum Protocol {
    /// Hosts up to 0.1.5.
    ChatCompletions,
    /// Host 0.2.1.
    Messages,
}

/// One reply of the model.
#[derive(Clone, Default)]
pub struct Answer {
    pub reasoning: String,
    pub text: String,
    pub calls: Vec<Call>,
}

/// A tool call in an [`Answer`].
#[derive(Clone)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// Need not be JSON.
    pub arguments: String,
}

impl Protocol {
    /// `None` for a request that is not to a model.
    pub fn of_url(url: &str) -> Option<Self> {
        match url.split('?').next()? {
            path if path.ends_with("/chat/completions") => Some(Self::ChatCompletions),
            path if path.ends_with("/messages") => Some(Self::Messages),
            _ => None,
        }
    }

    pub fn tools(self, body: &Value) -> Result<Vec<ToolDefinition>> {
        let definition = |listed: &Value| {
            let (tool, schema) = match self {
                Self::ChatCompletions => (&listed["function"], "parameters"),
                Self::Messages => (listed, "input_schema"),
            };
            Ok(ToolDefinition {
                name: tool["name"].as_str().context("a tool has no name")?.to_owned(),
                description: tool["description"].as_str().unwrap_or_default().to_owned(),
                parameters: tool[schema].clone(),
            })
        };
        let declared = body["tools"].as_array().into_iter().flatten();
        declared.filter(|tool| !is_withdrawn(body, &tool["name"])).map(definition).collect()
    }

    /// The body of the event stream that gives this answer.
    pub fn stream(self, answer: &Answer) -> String {
        match self {
            Self::ChatCompletions => format!("data: {}\n\ndata: [DONE]\n\n", completion(answer)),
            Self::Messages => {
                let line = |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or(""));
                message_events(answer).into_iter().map(line).collect()
            }
        }
    }
}

/// A tool that goes in the middle of a conversation stays declared, and a message says that it is gone.
fn is_withdrawn(body: &Value, name: &Value) -> bool {
    let messages = body["messages"].as_array().into_iter().flatten();
    let mut blocks = messages.filter_map(|message| message["content"].as_array()).flatten();
    blocks.rfind(|block| block["tool"]["name"] == *name).is_some_and(|block| block["type"] == "tool_removal")
}

/// All the text of a request in either protocol. It fails on what it does not know, so that no text goes unseen.
pub fn said(body: &Value) -> Result<Vec<Said>> {
    let mut said = Vec::new();
    add(&mut said, "system", &body["system"])?;
    for message in body["messages"].as_array().context("the request has no messages")? {
        let content = &message["content"];
        match message["role"].as_str() {
            Some("assistant") => said.push(Said { role: "assistant", text: joined(content) }),
            Some("system") => add(&mut said, "system", content)?,
            Some("user") => add(&mut said, "user", content)?,
            Some("tool") => add(&mut said, "tool", content)?,
            other => bail!("a message has the unknown role {other:?}"),
        }
    }
    Ok(said)
}

fn add(said: &mut Vec<Said>, role: &'static str, content: &Value) -> Result<()> {
    if let Some(text) = content.as_str() {
        said.push(Said { role, text: text.to_owned() });
    }
    for block in content.as_array().into_iter().flatten() {
        match block["type"].as_str() {
            Some("text") => add(said, role, &block["text"])?,
            Some("tool_result") => said.push(Said { role: "tool", text: joined(&block["content"]) }),
            Some("tool_addition" | "tool_removal") => {}
            _ => bail!("a message has an unknown block: {block}"),
        }
    }
    Ok(())
}

fn joined(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

fn completion(answer: &Answer) -> Value {
    let call = |(index, call): (usize, &Call)| {
        let function = json!({"name": call.tool, "arguments": call.arguments});
        json!({"index": index, "id": call.id, "type": "function", "function": function})
    };
    let calls: Vec<_> = answer.calls.iter().enumerate().map(call).collect();
    let finish = if calls.is_empty() { "stop" } else { "tool_calls" };
    let delta = json!({"reasoning_content": answer.reasoning, "content": answer.text, "tool_calls": calls});
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
}

fn message_events(answer: &Answer) -> Vec<Value> {
    // Each block as it starts, and the delta that fills it.
    let mut blocks = Vec::new();
    if !answer.reasoning.is_empty() {
        let delta = json!({"type": "thinking_delta", "thinking": answer.reasoning});
        blocks.push((json!({"type": "thinking", "thinking": ""}), delta));
    }
    if !answer.text.is_empty() {
        blocks.push((json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": answer.text})));
    }
    for call in &answer.calls {
        let start = json!({"type": "tool_use", "id": call.id, "name": call.tool, "input": {}});
        blocks.push((start, json!({"type": "input_json_delta", "partial_json": call.arguments})));
    }

    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": "scripted", "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (start, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop_reason = if answer.calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_protocols_give_one_form() {
        let text = |text: &str| json!({"type": "text", "text": text});
        let chat = json!({"messages": [
            {"role": "system", "content": "rules"},
            {"role": "user", "content": "prompt"},
            {"role": "assistant", "content": null, "tool_calls": []},
            {"role": "tool", "content": "result"},
            {"role": "user", "content": "note"},
        ]});
        let messages = json!({"system": [text("rules")], "messages": [
            {"role": "user", "content": [text("prompt")]},
            {"role": "assistant", "content": [{"type": "tool_use"}]},
            {"role": "user", "content": [{"type": "tool_result", "content": [text("result")]}, text("note")]},
        ]});
        let parsed = said(&messages).unwrap();
        assert_eq!(parsed, said(&chat).unwrap());
        assert_eq!(parsed[4], Said { role: "user", text: "note".into() });
    }

    #[test]
    fn text_in_an_unknown_place_is_an_error() {
        for message in [json!({"role": "developer"}), json!({"role": "user", "content": [{"type": "document"}]})] {
            assert!(said(&json!({"messages": [message]})).is_err());
        }
    }
}

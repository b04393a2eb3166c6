//! What a plugin registers in the host.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

/// All that a plugin has in one scope. For a single agent only `tools` and `sections` count.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Surface {
    /// The events that it wants. No others cross the pipe.
    pub hooks: Hooks,
    /// Tools for the model, run by [`Plugin::call_tool`](crate::Plugin::call_tool).
    pub tools: Vec<Tool>,
    /// Parts of the system prompt.
    pub sections: Vec<Section>,
    /// Exact paths below `/api/`, served by [`Plugin::serve_route`](crate::Plugin::serve_route) where there is a web
    /// server. Only requests that the host would admit to its own API get that far.
    pub routes: Vec<String>,
    /// A service for other plugins.
    pub service: Option<Service>,
}

impl Surface {
    /// The surface of a plugin that its settings have switched off.
    pub fn off() -> Self {
        Self::default()
    }

    /// The host takes `{{` in a section for a variable, and fails the turn if it knows none of that name.
    pub(crate) fn sanitised(mut self) -> Self {
        for section in &mut self.sections {
            while section.text.contains("{{") {
                section.text = section.text.replace("{{", "{ {");
            }
        }
        self
    }
}

/// The events that a plugin wants. In a tool's name, `*` stands for any characters.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Hooks {
    /// Asks for [`Plugin::prepare`](crate::Plugin::prepare), and states how many milliseconds it may wait.
    pub prepare: Option<u64>,
    /// Asks for [`Plugin::before_step`](crate::Plugin::before_step) and the inbox, and states how many milliseconds a
    /// step may wait.
    pub step: Option<u64>,
    /// The tools for [`Plugin::before_tool`](crate::Plugin::before_tool).
    pub before_tool: Vec<String>,
    /// How many milliseconds [`Plugin::before_tool`](crate::Plugin::before_tool) may wait.
    pub tool_wait: Option<u64>,
    /// The tools for [`Plugin::after_tool`](crate::Plugin::after_tool).
    pub after_tool: Vec<String>,
    /// Those of `after_tool` whose result it needs too.
    pub tool_values: Vec<String>,
    /// If there are any, [`Plugin::after_tool`](crate::Plugin::after_tool) runs only for a result whose text has one, and
    /// gets that text. Other calls then cost nothing.
    pub failure_marks: Vec<String>,
    /// Those of `before_tool` and `after_tool` that it only observes: the call does not wait, and the answer is dropped.
    /// The agent's later hooks still run after these.
    pub observed_tools: Vec<String>,
    /// Asks for [`Plugin::call_begins`](crate::Plugin::call_begins) and [`Plugin::call_ended`](crate::Plugin::call_ended).
    pub running_calls: bool,
    /// Asks for [`Plugin::turn_stopping`](crate::Plugin::turn_stopping), and states how many milliseconds it may wait.
    pub turn_stopping: Option<u64>,
    /// The event types for [`Plugin::session_event`](crate::Plugin::session_event).
    pub session_events: Vec<String>,
}

/// A tool for the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Tool {
    /// At most 64 of `A-Za-z0-9_-`.
    pub name: String,
    /// What the model is told about it.
    pub description: String,
    /// A JSON Schema of its arguments. The host does not enforce it.
    pub parameters: Value,
}

/// A part of the system prompt, placed just after the host's guidance for its built-in tools.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Section {
    /// Such as `serena:guide`.
    pub name: String,
    /// Keep it the same across turns and agents, or the provider's prompt cache is lost.
    pub text: String,
}

/// An object that other plugins find on their context.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Service {
    /// Such as `superSearch`.
    pub name: String,
    /// Its asynchronous methods, run by [`Plugin::call_service`](crate::Plugin::call_service).
    pub methods: Vec<String>,
    /// Its synchronous methods, each with what it returns. Register again to change that.
    pub values: BTreeMap<String, Value>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_cannot_name_a_variable() {
        let sections = vec![Section { name: "a".into(), text: "{{{cwd}}}".into() }];
        assert_eq!(Surface { sections, ..<_>::default() }.sanitised().sections[0].text, "{ { {cwd}}}");
    }
}

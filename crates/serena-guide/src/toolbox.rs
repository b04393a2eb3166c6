//! Serena's tools, as the model gets them.

use dsh_core::Tool;
use serde_json::Value;

use crate::short_hash;

pub(crate) const FIND_SYMBOL: &str = "find_symbol";
pub(crate) const OVERVIEW: &str = "get_symbols_overview";
pub(crate) const REFERENCES: &str = "find_referencing_symbols";
pub(crate) const DIAGNOSTICS: &str = "get_diagnostics_for_file";
const REPL: &str = "serena_repl";
/// These would change the project or the tools of every agent that shares the process. The REPL can do so too.
const WITHHELD: [&str; 4] = ["activate_project", "remove_project", "switch_modes", REPL];
const MAX_NAME_CHARS: usize = 64;

/// What a tool can do to files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    Writes,
    RunsCommands,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SerenaTool {
    pub name: String,
    pub effect: Effect,
    description: String,
    parameters: Value,
}

/// The tools that a project takes away.
#[derive(Default)]
pub(crate) struct ToolChoice {
    pub excluded: Vec<String>,
    /// If it names any, all others.
    pub only: Vec<String>,
}

impl ToolChoice {
    fn keeps(&self, tool: &str) -> bool {
        let is_in = |names: &[String]| names.iter().any(|name| name == tool);
        !is_in(&self.excluded) && (self.only.is_empty() || is_in(&self.only))
    }
}

/// The tools of one Serena that agents may use, in the order of their names.
#[derive(Debug, PartialEq)]
pub(crate) struct Toolbox(Vec<SerenaTool>);

impl Toolbox {
    pub fn new(listed: Vec<rmcp::model::Tool>, choice: &ToolChoice) -> Self {
        let offered = listed.into_iter().filter(|tool| !WITHHELD.contains(&&*tool.name) && choice.keeps(&tool.name));
        let mut tools: Vec<_> = offered.map(SerenaTool::new).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        Self(tools)
    }

    /// For an agent that the host gives no way to change files.
    pub fn reading_only(&self) -> Self {
        Self(self.0.iter().filter(|tool| tool.effect == Effect::Reads).cloned().collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|tool| tool.name == name)
    }

    /// The tool that the model knows by this name.
    pub fn find(&self, server: &str, name: &str) -> Option<&SerenaTool> {
        self.0.iter().find(|tool| public_name(server, &tool.name) == name)
    }

    pub fn for_model(&self, server: &str) -> Vec<Tool> {
        let public = |tool: &SerenaTool| Tool {
            name: public_name(server, &tool.name),
            description: tool.description.clone(),
            parameters: tool.parameters.clone(),
        };
        self.0.iter().map(public).collect()
    }

    #[cfg(test)]
    pub fn of_names(names: &[&str]) -> Self {
        let tool = |name| serde_json::from_value(serde_json::json!({"name": name, "inputSchema": {}})).unwrap();
        Self::new(names.iter().map(tool).collect(), &ToolChoice::default())
    }
}

impl SerenaTool {
    fn new(tool: rmcp::model::Tool) -> Self {
        let effect = match tool.annotations.and_then(|hints| hints.read_only_hint) {
            _ if tool.name == "execute_shell_command" => Effect::RunsCommands,
            Some(true) => Effect::Reads,
            _ => Effect::Writes,
        };
        let mut parameters = Value::Object((*tool.input_schema).clone());
        drop_titles(&mut parameters);
        Self { name: tool.name.into(), effect, description: tool.description.unwrap_or_default().into(), parameters }
    }
}

/// A title only repeats its argument's name, at a cost in every request.
fn drop_titles(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("title");
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(drop_titles);
    }
}

pub(crate) fn prefix(server: &str) -> String {
    format!("mcp__{server}__")
}

/// The name that the host's own MCP client would give the tool.
pub(crate) fn public_name(server: &str, tool: &str) -> String {
    let joined = prefix(server) + tool;
    let plain = joined.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if plain == joined && plain.len() <= MAX_NAME_CHARS {
        return plain;
    }
    let hash = short_hash(&format!("{server}\0{tool}"));
    format!("{plain:.kept$}_{hash}", kept = MAX_NAME_CHARS - hash.len() - 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_tool_can_switch_the_project_and_an_unmarked_one_counts_as_writing() {
        let toolbox = Toolbox::of_names(&["activate_project", "serena_repl", "novel", "execute_shell_command"]);
        let effects: Vec<_> = toolbox.0.iter().map(|tool| (&*tool.name, tool.effect)).collect();
        assert_eq!(effects, [("execute_shell_command", Effect::RunsCommands), ("novel", Effect::Writes)]);
        assert_eq!(toolbox.find("serena", "mcp__serena__activate_project"), None);
    }

    #[test]
    fn long_names_fit_and_stay_apart() {
        let (server, names) = ("s".repeat(32), ["jet_brains_find_referencing_symbols", "jet_brains_find_references"]);
        let toolbox = Toolbox::of_names(&names);
        for name in names {
            let public = public_name(&server, name);
            assert_eq!((public.len(), &*toolbox.find(&server, &public).unwrap().name), (64, name));
        }
    }

    #[test]
    fn an_argument_called_title_stays() {
        let mut schema = json!({"title": "applyArguments", "properties": {"title": {"title": "T", "type": "string"}}});
        drop_titles(&mut schema);
        assert_eq!(schema, json!({"properties": {"title": {"type": "string"}}}));
    }
}

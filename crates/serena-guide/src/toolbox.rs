//! Serena's tools, as the model gets them.

use std::collections::BTreeSet;

use dsh_core::Tool;
use serde_json::Value;

use crate::{schema, short_hash};

pub(crate) const FIND_SYMBOL: &str = "find_symbol";
pub(crate) const OVERVIEW: &str = "get_symbols_overview";
pub(crate) const REFERENCES: &str = "find_referencing_symbols";
pub(crate) const DIAGNOSTICS: &str = "get_diagnostics_for_file";
pub(crate) const DECLARATION: &str = "find_declaration";
const REPL: &str = "serena_repl";
/// These would change the project or the tools of every agent that shares the process. The REPL can do so too.
const WITHHELD: [&str; 4] = ["activate_project", "remove_project", "switch_modes", REPL];
const IMPLEMENTATIONS: &str = "find_implementations";
/// The language servers that cannot answer it.
const WITHOUT_IMPLEMENTATIONS: [&str; 7] = ["bash", "json", "markdown", "python", "python_jedi", "toml", "yaml"];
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
pub(crate) struct Toolbox {
    tools: Vec<SerenaTool>,
    /// The names of the languages that they work on, in order.
    pub languages: Vec<String>,
}

impl Toolbox {
    /// `servers` has Serena's names for its language servers.
    pub fn new(listed: Vec<rmcp::model::Tool>, choice: &ToolChoice, servers: &[String]) -> Self {
        let finds_implementations = !servers.iter().all(|server| WITHOUT_IMPLEMENTATIONS.contains(&server.as_str()));
        let is_offered = |name: &str| {
            !WITHHELD.contains(&name) && choice.keeps(name) && (name != IMPLEMENTATIONS || finds_implementations)
        };
        let mut tools: Vec<_> = listed.into_iter().filter(|tool| is_offered(&tool.name)).map(SerenaTool::new).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        let languages: BTreeSet<_> = servers.iter().map(|server| language_name(server)).collect();
        Self { tools, languages: languages.into_iter().map(str::to_owned).collect() }
    }

    /// For an agent that the host gives no way to change files.
    pub fn reading_only(&self) -> Self {
        let tools = self.tools.iter().filter(|tool| tool.effect == Effect::Reads).cloned().collect();
        Self { tools, languages: self.languages.clone() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }

    /// The tool that the model knows by this name.
    pub fn find(&self, server: &str, name: &str) -> Option<&SerenaTool> {
        self.tools.iter().find(|tool| public_name(server, &tool.name) == name)
    }

    pub fn for_model(&self, server: &str) -> Vec<Tool> {
        let public = |tool: &SerenaTool| Tool {
            name: public_name(server, &tool.name),
            description: tool.description.clone(),
            parameters: tool.parameters.clone(),
        };
        self.tools.iter().map(public).collect()
    }

    #[cfg(test)]
    pub fn of_names(names: &[&str]) -> Self {
        let tool = |name| serde_json::from_value(serde_json::json!({"name": name, "inputSchema": {}})).unwrap();
        Self::new(names.iter().map(tool).collect(), &ToolChoice::default(), &["go".into()])
    }
}

impl SerenaTool {
    fn new(tool: rmcp::model::Tool) -> Self {
        let effect = match tool.annotations.and_then(|hints| hints.read_only_hint) {
            _ if tool.name == "execute_shell_command" => Effect::RunsCommands,
            Some(true) => Effect::Reads,
            _ => Effect::Writes,
        };
        let parameters = schema::for_host(Value::Object((*tool.input_schema).clone()));
        Self { name: tool.name.into(), effect, description: tool.description.unwrap_or_default().into(), parameters }
    }
}

fn language_name(server: &str) -> &str {
    match server.split('_').next().unwrap_or(server) {
        "typescript" | "javascript" | "deno" => "typescript, javascript",
        "cpp" => "c, c++",
        language => language,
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
    use super::*;

    #[test]
    fn no_tool_can_switch_the_project_and_an_unmarked_one_counts_as_writing() {
        let toolbox = Toolbox::of_names(&["activate_project", "serena_repl", "novel", "execute_shell_command"]);
        let effects: Vec<_> = toolbox.tools.iter().map(|tool| (&*tool.name, tool.effect)).collect();
        assert_eq!(effects, [("execute_shell_command", Effect::RunsCommands), ("novel", Effect::Writes)]);
        assert_eq!(toolbox.find("serena", "mcp__serena__activate_project"), None);
    }

    #[test]
    fn long_names_fit_and_stay_apart() {
        let server = "s".repeat(32);
        let names = ["jet_brains_find_referencing_symbols", "jet_brains_find_references"];
        let toolbox = Toolbox::of_names(&names);
        for name in names {
            let public = public_name(&server, name);
            assert_eq!((public.len(), &*toolbox.find(&server, &public).unwrap().name), (64, name));
        }
    }
}

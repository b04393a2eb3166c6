//! The `serena:guide` section of the system prompt.

use dsh_core::Section;

use crate::toolbox::{FIND_SYMBOL, Toolbox, public_name};

/// `<name>` stands for a tool, at most one a line. The line is left out if Serena lacks that tool.
const TEMPLATE: &str = include_str!("guide.md");
/// Its first line.
pub(crate) const TITLE: &str = "# Working on code with Serena";

/// Depends on nothing but the names of tools and languages, so that it is the same for every turn and agent.
pub(crate) fn section(server: &str, toolbox: &Toolbox) -> Option<Section> {
    let fill = |line: &str| {
        let Some((before, rest)) = line.split_once('<') else { return Some(line.to_owned()) };
        let (tool, after) = rest.split_once('>')?;
        toolbox.has(tool).then(|| format!("{before}`{}`{after}", public_name(server, tool)))
    };
    let text = TEMPLATE.lines().filter_map(fill).collect::<Vec<_>>().join("\n");
    let text = text.replace("{languages}", &toolbox.languages.join(", "));
    toolbox.has(FIND_SYMBOL).then(|| Section { name: "serena:guide".into(), text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_names_only_tools_that_exist() {
        let text = section("lsp", &Toolbox::of_names(&["find_symbol", "rename_symbol"])).unwrap().text;
        assert!(text.starts_with(TITLE) && text.contains("these languages: go."));
        let named: Vec<_> = text.split('`').filter(|piece| piece.contains("_symbol")).collect();
        assert_eq!(named, ["mcp__lsp__find_symbol", "mcp__lsp__rename_symbol", "mcp__lsp__find_symbol"]);
        assert_eq!(section("lsp", &Toolbox::of_names(&["read_memory"])), None);
    }
}

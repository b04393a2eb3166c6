//! The bodies of symbols that an agent has been shown.
//!
//! The host records only which version of a file the agent last saw any part of. Looking at one symbol would then
//! excuse replacing another that has changed since the agent saw it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use dsh_core::{ToolCall, blocking, paths};

use crate::serena::Symbol;

/// After one of these the host's record is the better one.
pub(crate) const FILE_TOOLS: [&str; 4] = ["read", "edit", "write", "str_replace_editor"];
/// Past this, all is forgotten, and the host's record alone counts.
const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq)]
pub(crate) enum Showing {
    Never,
    AsItIs,
    Outdated,
}

#[derive(Default)]
pub(crate) struct ShownBodies {
    /// By real path, and then by name path.
    files: HashMap<PathBuf, HashMap<String, String>>,
    bytes: usize,
}

impl ShownBodies {
    pub async fn after_hosts_tool(call: &ToolCall) {
        let shown = call.agent.state::<Self>();
        let Some(path) = call.text("file_path").or(call.text("path")) else { return };
        if !shown.lock().files.is_empty() {
            let path = call.agent.resolve(path);
            let file = blocking(move || paths::real(&path)).await;
            shown.lock().forget_file(&file);
        }
    }

    pub fn record(&mut self, file: PathBuf, symbol: &Symbol) {
        let Some(body) = &symbol.body else { return };
        self.bytes += body.len();
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.files.entry(file).or_default().insert(symbol.name_path.clone(), body.clone());
    }

    /// How the agent was shown the symbol, alone or in its class.
    pub fn showing(&self, file: &Path, symbol: &Symbol) -> Showing {
        let Some((shown, body)) = self.files.get(file).zip(symbol.body.as_ref()) else { return Showing::Never };
        let mut showings = shown.iter().filter(|(name_path, _)| encloses(name_path, &symbol.name_path)).peekable();
        let is_current = |(name_path, text): (&String, &String)| {
            if *name_path == symbol.name_path { text == body } else { text.contains(body) }
        };
        if showings.peek().is_none() {
            Showing::Never
        } else if showings.any(is_current) {
            Showing::AsItIs
        } else {
            Showing::Outdated
        }
    }

    /// For when the agent has itself changed the symbol, and with it all that is around or inside it.
    pub fn forget_symbol(&mut self, file: &Path, changed: &str) {
        if let Some(shown) = self.files.get_mut(file) {
            shown.retain(|name_path, _| !encloses(name_path, changed) && !encloses(changed, name_path));
        }
    }

    pub fn forget_file(&mut self, file: &Path) {
        self.files.remove(file);
    }
}

fn encloses(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn symbol(name_path: &str, body: &str) -> Symbol {
        let lines = json!({"start_line": 0, "end_line": 0});
        let symbol = json!({"name_path": name_path, "relative_path": "a.py", "body_location": lines, "body": body});
        serde_json::from_value(symbol).unwrap()
    }

    #[test]
    fn a_body_is_outdated_until_it_is_shown_as_it_is_now() {
        let file = Path::new("/a.py");
        let mut shown = ShownBodies::default();
        shown.record(file.into(), &symbol("Cart", "class Cart: def total(): 1"));
        assert_eq!(shown.showing(file, &symbol("Cart/total", "def total(): 1")), Showing::AsItIs);
        assert_eq!(shown.showing(file, &symbol("Carton", "class Carton")), Showing::Never);

        let changed = symbol("Cart/total", "def total(): 2");
        assert_eq!(shown.showing(file, &changed), Showing::Outdated);
        shown.record(file.into(), &changed);
        assert_eq!(shown.showing(file, &changed), Showing::AsItIs);
        shown.forget_symbol(file, "Cart/total");
        assert_eq!(shown.showing(file, &symbol("Cart", "class Cart: def total(): 3")), Showing::Never);
    }
}

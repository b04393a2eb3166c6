//! Asks Serena what a search was for, and writes the denial that holds the answer.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use dsh_core::{Agent, Seen, blocking, text};
use serde_json::json;

use super::search::{Hit, Search};
use crate::languages::Languages;
use crate::lookup;
use crate::place::Place;
use crate::pool::Workspace;
use crate::serena::{Reference, Symbol};
use crate::toolbox::{FIND_SYMBOL, REFERENCES, public_name};

/// Each is one call to Serena.
const MAX_FILES: usize = 8;
const MAX_DEFINITIONS: usize = 3;
/// A longer answer would cost the model more than its search and a ranged read.
const MAX_CHARS: usize = 6000;
/// An answer may be this many times as long as the search's own,
const MAX_COST: usize = 3;
/// or this long, which is less than one more call costs.
const CHEAP_CHARS: usize = 800;
const LINE_CHARS: usize = 300;
/// The host gives a folder's rules to the model after a `read` there, and not after a denial.
const RULE_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

pub(super) struct Answer {
    name: String,
    pub definitions: Vec<Symbol>,
    /// The search's hits outside those, each with the symbol that it is in.
    uses: Vec<(Hit, Option<String>)>,
    max_chars: usize,
}

impl Answer {
    /// `None` unless Serena accounts for every line that the search would find.
    pub async fn to(search: Search, agent: &Agent, workspace: &Arc<Workspace>) -> Option<Self> {
        let name = search.name.clone();
        let root = workspace.root.clone();
        let hits = blocking(move || search.hits(&root)).await?;
        let served = workspace.coverage()?.served;
        let files: BTreeSet<_> = hits.iter().map(|hit| hit.file.clone()).collect();
        let is_served = |file: &Path| !Languages::of_file(file).among(served).is_empty();
        let names_it = |hit: &Hit| crate::words::find(&hit.text, &name).next().is_some();
        if files.len() > MAX_FILES || !hits.iter().all(|hit| is_served(&hit.file) && names_it(hit)) {
            return None;
        }

        let printed = |hit: &Hit| format!("{}:{}:{}\n", hit.file.display(), hit.line, hit.text).len();
        let max_chars = (MAX_COST * hits.iter().map(printed).sum::<usize>()).clamp(CHEAP_CHARS, MAX_CHARS);

        let mut definitions = Vec::new();
        for file in &files {
            let found = lookup::answer(workspace, FIND_SYMBOL, Symbol::question(&name, file)).await.ok()?;
            definitions.extend(Symbol::all_in(&found));
        }
        // Of a definition on one line, the search shows as much.
        let has_body = |symbol: &Symbol| symbol.body_location.end_line > symbol.body_location.start_line;
        let body_chars: usize = definitions.iter().flat_map(|symbol| &symbol.body).map(String::len).sum();
        if !(1..=MAX_DEFINITIONS).contains(&definitions.len())
            || !definitions.iter().all(has_body)
            || body_chars > max_chars
        {
            return None;
        }
        let root = workspace.root.clone();
        let defining: Vec<_> = definitions.iter().map(|symbol| root.join(&symbol.relative_path)).collect();
        // An agent that has read there would only get the same again.
        if agent.seen(defining.clone()).await.unwrap_or_default().iter().any(|seen| *seen != Seen::Never) {
            return None;
        }
        if blocking(move || defining.iter().any(|file| has_own_rules(file, &root))).await {
            return None;
        }

        let outside: Vec<_> = hits
            .into_iter()
            .filter(|hit| !definitions.iter().any(|symbol| symbol.holds(&hit.file, hit.line)))
            .collect();
        let mut references = Vec::new();
        for symbol in definitions.iter().filter(|_| !outside.is_empty()) {
            references.extend(Reference::all_in(&workspace.ask(REFERENCES, Reference::question(symbol)).await.ok()?)?);
        }
        let explain = |hit: Hit| {
            let reference = references.iter().find(|known| known.file == hit.file && known.line == hit.line)?;
            Some((hit, reference.within.clone()))
        };
        let uses = outside.into_iter().map(explain).collect::<Option<_>>()?;
        Some(Self { name, definitions, uses, max_chars })
    }

    /// `None` if it is too long.
    pub fn write(&self, place: &Place, server: &str) -> Option<String> {
        let call = json!({"name_path_pattern": self.name, "include_body": true});
        let mut parts = vec![format!(
            "Serena answered this search instead. Below is every line that it would find, and the whole definition, \
             which you can edit without reading it. Look symbols up directly, as in: {} {call}",
            public_name(server, FIND_SYMBOL)
        )];
        let at =
            |file: &Path, line: usize| format!("{}:{}", text::one_line(&place.for_model(file), LINE_CHARS), line + 1);
        for symbol in &self.definitions {
            let lines = symbol.body_location;
            let start = at(symbol.relative_path.as_ref(), lines.start_line);
            let name_path = text::one_line(&symbol.name_path, LINE_CHARS);
            parts.push(format!("{name_path} at {start}-{}:\n{}", lines.end_line + 1, symbol.body.as_deref()?));
        }
        let used = |(hit, within): &(Hit, Option<String>)| {
            let within = within.as_ref().map(|name| format!(" in {}", text::one_line(name, LINE_CHARS)));
            format!(
                "{}{}: {}",
                at(&hit.file, hit.line),
                within.unwrap_or_default(),
                text::one_line(&hit.text, LINE_CHARS)
            )
        };
        if !self.uses.is_empty() {
            parts.push(format!("Uses:\n{}", self.uses.iter().map(used).collect::<Vec<_>>().join("\n")));
        }
        Some(parts.join("\n\n")).filter(|reason| reason.len() <= self.max_chars)
    }
}

fn has_own_rules(file: &Path, root: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != root);
    folders.any(|folder| RULE_FILES.iter().any(|name| folder.join(name).exists()))
}

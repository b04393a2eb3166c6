//! The symbols of a file, under the name paths that Serena gives them.

use std::collections::HashMap;

use lsp_types::{DocumentSymbol, Position, Range, SymbolKind};

use crate::words;

const VALUES: [SymbolKind; 4] = [SymbolKind::VARIABLE, SymbolKind::CONSTANT, SymbolKind::PROPERTY, SymbolKind::FIELD];

#[derive(Clone, Debug)]
pub(crate) struct Outlined {
    pub name: String,
    /// Such as `Cart/total`, or `Cart/total[1]` for the second of that name.
    pub name_path: String,
    pub kind: SymbolKind,
    pub range: Range,
    /// Of its name, where the server knows that.
    pub name_range: Range,
    pub children: Vec<Outlined>,
}

impl Outlined {
    pub fn all(symbols: Vec<DocumentSymbol>, parent: &str) -> Vec<Self> {
        let mut totals = HashMap::<String, usize>::new();
        for symbol in &symbols {
            *totals.entry(without_receiver(&symbol.name).to_owned()).or_default() += 1;
        }
        let mut seen = HashMap::<String, usize>::new();
        let outline = |symbol: DocumentSymbol| {
            let name = without_receiver(&symbol.name).to_owned();
            let earlier = seen.entry(name.clone()).or_default();
            let number = if totals[&name] > 1 { format!("[{earlier}]") } else { String::new() };
            *earlier += 1;
            let name_path = format!("{parent}{name}{number}");
            let children = Self::all(symbol.children.unwrap_or_default(), &format!("{name_path}/"));
            Self {
                name,
                name_path,
                kind: symbol.kind,
                range: symbol.range,
                name_range: symbol.selection_range,
                children,
            }
        };
        symbols.into_iter().map(outline).collect()
    }

    /// Each of the symbols, followed by all that is inside it.
    pub fn flatten(symbols: &[Self]) -> Vec<&Self> {
        symbols.iter().flat_map(|symbol| [vec![symbol], Self::flatten(&symbol.children)].concat()).collect()
    }

    /// The function or class that a position is in, or else the outermost value.
    pub fn around(symbols: &[Self], position: Position) -> Option<&Self> {
        let holds = |symbol: &&Self| (symbol.range.start..=symbol.range.end).contains(&position);
        let outer = symbols.iter().find(holds)?;
        Some(Self::around(&outer.children, position).filter(|inner| !VALUES.contains(&inner.kind)).unwrap_or(outer))
    }

    /// The symbol whose definition a language server has pointed at.
    pub fn defined_at(symbols: &[Self], position: Position) -> Option<&Self> {
        let begins_there = |symbol: &&Self| symbol.name_range.start == position || symbol.range.start == position;
        Self::flatten(symbols).into_iter().find(begins_there)
    }

    pub fn without_children(&self) -> Self {
        Self { name: self.name.clone(), name_path: self.name_path.clone(), children: Vec::new(), ..*self }
    }

    /// Such as `Function`.
    pub fn kind_name(&self) -> String {
        format!("{:?}", self.kind)
    }
}

/// gopls calls a method `(*Cart).total`.
fn without_receiver(name: &str) -> &str {
    if name.starts_with('(') && name.contains(").") { words::own_name(name) } else { name }
}

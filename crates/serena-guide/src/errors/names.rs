//! The names whose users a change to a file may have broken.

use std::collections::BTreeSet;

use lsp_types::SymbolKind;
use similar::ChangeTag;

use crate::lsp::Outlined;
use crate::words;

/// The first words of a line that imports, or exports again.
const IMPORTS: [&str; 5] = ["export", "from", "import", "pub", "use"];
const FUNCTIONS: [SymbolKind; 3] = [SymbolKind::METHOD, SymbolKind::CONSTRUCTOR, SymbolKind::FUNCTION];
const CONTAINERS: [SymbolKind; 7] = [
    // An `impl` block of Rust.
    SymbolKind::OBJECT,
    SymbolKind::MODULE,
    SymbolKind::NAMESPACE,
    SymbolKind::CLASS,
    SymbolKind::ENUM,
    SymbolKind::INTERFACE,
    SymbolKind::STRUCT,
];

/// A file before or after the change.
pub(super) struct Version<'a> {
    pub text: &'a str,
    pub outline: Vec<Outlined>,
}

pub(super) fn changed(before: &Version, after: &Version) -> BTreeSet<String> {
    let diff = super::diff(before.text, after.text);
    let changes: Vec<_> = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal).collect();
    let changes = changes.iter().filter(|line| !line.value().trim().is_empty());
    let removed: Vec<_> = changes.clone().filter_map(|line| line.old_index()).collect();
    let added: Vec<_> = changes.filter_map(|line| line.new_index()).collect();

    let old_lines: Vec<_> = before.text.lines().collect();
    // An outline has no macros of C.
    let macros = removed.iter().filter_map(|line| words::split(old_lines.get(*line)?.strip_prefix("#define")?).next());
    let mut names: BTreeSet<_> = macros.map(str::to_owned).collect();
    collect(&before.outline, None, &old_lines, &removed, &mut names);
    collect(&after.outline, None, &after.text.lines().collect::<Vec<_>>(), &added, &mut names);

    // An outline has no imports, though other files may import those from here.
    let remaining: BTreeSet<_> = words::split(after.text).collect();
    // The name of an import that is gone may stay in `__all__`, or in a comment.
    let imports = after.text.lines().filter(|line| is_import(line));
    let still_imported: BTreeSet<_> = imports.flat_map(words::split).chain(IMPORTS).collect();
    let is_outside = |line: &&usize| !before.outline.iter().any(|symbol| holds(symbol, **line));
    for line in removed.iter().filter(is_outside).filter_map(|line| old_lines.get(*line)) {
        if !line.trim_start().starts_with(['#', '/', '*']) {
            let kept = if is_import(line) { &still_imported } else { &remaining };
            names.extend(words::split(line).filter(|word| !kept.contains(word)).map(str::to_owned));
        }
    }
    names
}

fn is_import(line: &str) -> bool {
    words::split(line).next().is_some_and(|first| IMPORTS.contains(&first))
}

fn collect(
    symbols: &[Outlined],
    parent: Option<&Outlined>,
    lines: &[&str],
    changed: &[usize],
    names: &mut BTreeSet<String>,
) {
    for symbol in symbols {
        let inside: Vec<_> = changed.iter().copied().filter(|line| holds(symbol, *line)).collect();
        let is_affected = if FUNCTIONS.contains(&symbol.kind) {
            // What a function returns decides its type, where none is declared.
            let returns = |line: usize| {
                words::split(lines.get(line).unwrap_or(&"")).any(|word| word == "return" || word == "yield")
            };
            inside.iter().any(|line| *line <= end_of_signature(symbol, lines) || returns(*line))
        } else if CONTAINERS.contains(&symbol.kind) {
            collect(&symbol.children, Some(symbol), lines, &inside, names);
            let has_body =
                |child: &&Outlined| FUNCTIONS.contains(&child.kind) && child.range.end.line > child.range.start.line;
            inside.iter().any(|line| !symbol.children.iter().filter(has_body).any(|child| holds(child, *line)))
        } else {
            !inside.is_empty()
        };
        if is_affected {
            // Nobody calls a constructor by its own name.
            let is_implicit = symbol.name == "constructor" || symbol.name.ends_with("__");
            let used_as = parent.filter(|_| is_implicit).unwrap_or(symbol);
            // TypeScript also lists such things as `describe("a") callback`.
            if used_as.name.starts_with("impl") && used_as.kind == SymbolKind::OBJECT {
                names.extend(
                    words::split(&used_as.name).filter(|word| word.starts_with(char::is_uppercase)).map(Into::into),
                );
            } else if !used_as.name.contains(' ') {
                names.extend(words::own_name(&used_as.name).rsplit("::").next().map(Into::into));
            }
        }
    }
}

fn holds(symbol: &Outlined, line: usize) -> bool {
    (symbol.range.start.line..=symbol.range.end.line).contains(&(line as u32))
}

/// The line that opens a function's body.
fn end_of_signature(function: &Outlined, lines: &[&str]) -> usize {
    let opens_body = |line: &usize| {
        let code = lines.get(*line).and_then(|text| text.split(" #").next()?.split(" //").next());
        code.is_some_and(|code| code.trim_end().ends_with([':', '{']) && !code.trim_end().ends_with("({"))
    };
    let last = function.range.end.line as usize;
    (function.name_range.start.line as usize..last).find(opens_body).unwrap_or(last)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const TEXT: &str = "from tax import rate\nclass Cart:\n  def __init__(a):\n    pass\n  def total(\n    b,\n  ):\n    log(1)\n    return 2\n";

    fn version(text: &str) -> Version<'_> {
        let symbol = |name, kind, first, last, children: Vec<Value>| {
            let range = json!({"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}});
            json!({"name": name, "kind": kind, "range": range, "selectionRange": range, "children": children})
        };
        let methods = vec![symbol("__init__", 6, 2, 3, vec![]), symbol("total", 6, 4, 8, vec![])];
        let symbols = serde_json::from_value(json!([symbol("Cart", 5, 1, 8, methods)])).unwrap();
        Version { text, outline: Outlined::all(symbols, "") }
    }

    #[test]
    fn only_what_others_can_see_counts() {
        for (old, new, expected) in [
            ("log(1)", "log(3)", ""),
            ("    b,", "    b, c,", "total"),
            ("return 2", "return None", "total"),
            ("(a)", "(a, b)", "Cart"),
            ("Cart:", "Cart(Base):", "Cart"),
            ("import rate", "import levy", "rate"),
            ("from tax import rate", "__all__ = ['rate']", "rate tax"),
        ] {
            let names = changed(&version(TEXT), &version(&TEXT.replace(old, new)));
            assert_eq!(Vec::from_iter(names).join(" "), expected, "{new}");
        }
    }
}

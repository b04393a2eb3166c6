//! No top-level module of a crate, and no folder, is part of a cycle of imports. Tests may import anything.
//!
//! The sources are read as text, which is enough for code that rustfmt has laid out.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// The names from a crate's root to a module or an item.
type Name = Vec<String>;
/// Each module's text.
type Sources = BTreeMap<Name, String>;
/// For each module, the siblings that it or a module inside it imports.
type Imports = BTreeMap<Name, BTreeSet<Name>>;

#[test]
fn no_two_folders_import_each_other() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    let mut found = Vec::new();
    for entry in fs::read_dir(crates).unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        let mut sources = Sources::new();
        read(&entry.path().join("src"), &[], &mut sources);
        found.extend(cycles(&sources).iter().map(|cycle| format!("{}: {cycle}", entry.file_name().display())));
    }
    assert!(found.is_empty(), "move what these share to a module below them:\n{}", found.join("\n"));
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let cycles_with = |module: &str, text: &str| {
        let files = [
            ("", "pub use a::{x::Inner as Outer};"),
            ("a", "use crate::b;"),
            ("a/x", "use super::y::Y;"),
            ("a/x/deep", ""),
            ("a/y", ""),
            ("b", ""),
            (module, text),
        ];
        let name = |path: &str| path.split_terminator('/').map(String::from).collect();
        cycles(&files.into_iter().map(|(path, text)| (name(path), text.to_owned())).collect())
    };
    for text in ["use crate::{Other, a::{self, x}};", "use crate::Outer;", "fn f() { super::a::g() }"] {
        assert_eq!(cycles_with("b", text), ["a -> b -> a", "b -> a -> b"], "{text}");
    }
    assert_eq!(cycles_with("a/y", "use super::x::deep;"), ["a::x -> a::y -> a::x"]);
    for text in ["/// See [`crate::a`].", "const A: &str = \"crate::a\";", "mod tests {\n    use crate::a;\n}"] {
        assert_eq!(cycles_with("b", text), [""; 0], "{text}");
    }
}

fn read(folder: &Path, parent: &[String], sources: &mut Sources) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        if stem.ends_with("tests") || stem == "main" {
            continue;
        }
        let module = if matches!(stem, "lib" | "mod") { parent.to_vec() } else { child(parent, stem) };
        if path.is_dir() {
            read(&path, &module, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(module, fs::read_to_string(&path).unwrap());
        }
    }
}

fn cycles(sources: &Sources) -> Vec<String> {
    let imports = imports(sources);
    let is_folder = |module: &Name| sources.keys().any(|other| other.len() > module.len() && other.starts_with(module));
    let checked = imports.keys().filter(|module| module.len() == 1 || is_folder(module));
    checked.filter_map(|module| way_back(module, &imports)).collect()
}

/// The shortest chain of imports from a module to itself.
fn way_back(start: &Name, imports: &Imports) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut chains = VecDeque::from([(start, start.join("::"))]);
    while let Some((last, chain)) = chains.pop_front() {
        for next in imports.get(last).into_iter().flatten().filter(|next| seen.insert(*next)) {
            let chain = format!("{chain} -> {}", next.join("::"));
            if next == start {
                return Some(chain);
            }
            chains.push_back((next, chain));
        }
    }
    None
}

fn imports(sources: &Sources) -> Imports {
    let mentions: Vec<_> = sources.keys().flat_map(|module| mentions(module, sources)).collect();
    let re_exports: BTreeMap<_, _> = mentions.iter().filter_map(|it| Some((it.alias.as_ref()?, &it.target))).collect();
    let mut imports = Imports::new();
    for Mention { module, target, .. } in &mentions {
        let re_exported = (1..=target.len()).find_map(|length| re_exports.get(&target[..length].to_vec()));
        for target in [target].into_iter().chain(re_exported.copied()) {
            let Some(fork) = module.iter().zip(target).position(|(ours, theirs)| ours != theirs) else { continue };
            if sources.contains_key(&target[..=fork]) {
                imports.entry(module[..=fork].to_vec()).or_default().insert(target[..=fork].to_vec());
            }
        }
    }
    imports
}

/// A path in a module's code that stays within the crate.
struct Mention {
    module: Name,
    target: Name,
    /// The further name that a `use` gives the target.
    alias: Option<Name>,
}

fn mentions(module: &Name, sources: &Sources) -> Vec<Mention> {
    let tokens = tokens(&sources[module]);
    let mut found = Vec::new();
    for (at, window) in tokens.windows(3).enumerate() {
        let [before, first, "::"] = *window else { continue };
        let is_ours = matches!(first, "crate" | "super" | "self") || sources.contains_key(&child(module, first));
        if before == "::" || !is_ours {
            continue;
        }
        for (target, local_name) in expand(module, &tokens[at + 1..]) {
            let alias = (before == "use").then(|| child(module, &local_name));
            found.push(Mention { module: module.clone(), target, alias });
        }
    }
    found
}

/// Each target of the path that these tokens start with, and its local name. `a::{b, c as d}` has two.
fn expand(module: &Name, tokens: &[&str]) -> Vec<(Name, String)> {
    let mut found = Vec::new();
    let mut open_braces: Vec<Name> = Vec::new();
    let mut path = module.clone();
    let mut previous = "::";
    for (at, &token) in tokens.iter().enumerate() {
        let is_word = token.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let is_step = is_word && matches!(previous, "::" | "{" | ",");
        match token {
            "{" if previous == "::" => open_braces.push(path.clone()),
            "," if !open_braces.is_empty() => path = open_braces.last().unwrap().clone(),
            "}" => _ = open_braces.pop(),
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "self" => {}
            name if is_step => path.push(name.to_owned()),
            _ => {}
        }
        match tokens[at + 1..] {
            ["::", ..] => {}
            ["as", alias, ..] => found.push((path.clone(), alias.to_owned())),
            _ if is_step => found.push((path.clone(), path.last().cloned().unwrap_or_default())),
            _ => {}
        }
        let goes_on = token == "::" || tokens.get(at + 1) == Some(&"::") || !open_braces.is_empty();
        if !goes_on {
            break;
        }
        previous = token;
    }
    found
}

/// Up to the file's tests. A comment or a literal is one token, so no path is seen inside it.
fn tokens(text: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r##"(?s)//[^\n]*|r#".*?"#|r"[^"]*"|"(?:\\.|[^"\\])*"|'\\?.'|[A-Za-z0-9_]+|::|[!-~]"##).unwrap()
    });
    let code = text.split_once("mod tests {").map_or(text, |(code, _)| code);
    TOKEN.find_iter(code).map(|token| token.as_str()).collect()
}

fn child(parent: &[String], name: &str) -> Name {
    [parent, &[name.to_owned()]].concat()
}

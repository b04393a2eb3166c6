//! Which of a Rust project's types a procedural macro may give members to. It is asked where none of those is run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use lsp_types::Diagnostic;
use regex::Regex;

use super::Text;
use crate::{files, words};

/// Derives and attributes that rust-analyzer expands by itself, or that add nothing.
const BUILT_IN: &str = "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd allow async_trait cfg cfg_attr clippy \
    deny deprecated derive doc expect forbid must_use non_exhaustive repr rustfmt warn";
/// These give a type only members with `serialize` in their names.
const SERDES: &str = "Deserialize Serialize serde";
/// No macro of a project's touches these.
const STANDARD_TYPES: &str = "Arc BTreeMap BTreeSet Box Cow Duration Global HashMap HashSet Option OsStr OsString Path \
    PathBuf RandomState Rc Result String Vec VecDeque";

/// The head of a type or an `impl`.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:#\[.*\] *)?(?:pub(?:\(.*?\))? |unsafe )?(?:(?:struct|enum|union) (\w+)|impl\b([^{]*))")
});
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"#\[\s*(\w+)"));
static DERIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bderive\(([^)]*)\)"));
static METHOD: LazyLock<Regex> = LazyLock::new(|| pattern(r"no method `(\w+)` on type `(.*?)`"));

#[derive(Default)]
pub(super) struct Derives {
    /// By name. Types that share one count as one.
    types: HashMap<String, Type>,
}

#[derive(Default)]
struct Type {
    is_defined: bool,
    /// Those on its definition and on its `impl` blocks.
    macros: Vec<String>,
}

impl Derives {
    /// Blocks.
    pub fn among(sources: &[PathBuf]) -> Self {
        let mut derives = Self::default();
        for text in sources.iter().filter_map(|file| files::read_source(file)) {
            derives.read(&text);
        }
        derives
    }

    fn read(&mut self, text: &str) {
        // The code since the last item or statement ended.
        let mut above = String::new();
        for line in dsh_core::text::without_bom(text).lines() {
            let code = line.split("//").next().unwrap_or_default().trim();
            above.extend([code, " "]);
            if let Some(item) = ITEM.captures(code) {
                let macros = macros_in(&above);
                let named = item.get(1).or(item.get(2)).map_or("", |names| names.as_str());
                for name in type_names(named) {
                    let known = self.types.entry(name.to_owned()).or_default();
                    known.is_defined |= item.get(1).is_some();
                    known.macros.extend(macros.iter().map(|name| name.to_string()));
                }
            }
            if code.ends_with([';', '{', '}']) {
                above.clear();
            }
        }
    }

    /// Whether a macro may have made a type in this path. Macros name theirs after the type that they are on, as in
    /// `CartBuilder`. A type that the project defines itself only lacks its import.
    pub fn may_make(&self, path: &str) -> bool {
        let makes_types = |known: &Type| known.macros.iter().any(|name| !lists(SERDES, name));
        let is_made = |name: &str| {
            self.types.iter().any(|(origin, known)| name != origin && name.contains(origin) && makes_types(known))
        };
        type_names(path).any(|name| self.types.get(name).is_none_or(|known| !known.is_defined) && is_made(name))
    }

    /// Whether the member that this error misses in `text` may exist all the same. So it may in another crate's type.
    pub fn may_give(&self, missing: &Diagnostic, text: &Text) -> bool {
        let Some((owner, member)) = owner_and_member(missing, text) else { return true };
        let is_variant = member.starts_with(char::is_uppercase) && member.contains(char::is_lowercase);
        let gives = |name: &String| !is_variant && (member.contains("serialize") || !lists(SERDES, name));
        type_names(owner).any(|name| match self.types.get(name).filter(|known| known.is_defined) {
            Some(known) => known.macros.iter().any(gives),
            None => !lists(STANDARD_TYPES, name),
        })
    }
}

/// The code that names the type which lacks a member, and that member. `None` if it is no type, or is not named.
fn owner_and_member<'a>(missing: &'a Diagnostic, text: &'a Text) -> Option<(&'a str, &'a str)> {
    if let Some(found) = METHOD.captures(&missing.message) {
        let (_, [member, owner]) = found.extract();
        return Some((owner, member));
    }
    let (before, member) = text.whole()[..text.offset(missing.range.end)].rsplit_once("::")?;
    let owner = before.rsplit(|character| !words::is_letter(character)).next()?;
    if !member.chars().all(words::is_letter) || !owner.starts_with(char::is_uppercase) {
        return None;
    }
    if owner != "Self" {
        return Some((owner, member));
    }
    let head = before.lines().rev().find_map(|line| ITEM.captures(line.trim())?.get(2))?.as_str();
    Some((head.rsplit(" for ").next()?, member))
}

fn macros_in(code: &str) -> Vec<&str> {
    let captured = |pattern: &'static Regex| pattern.captures_iter(code).map(|found| found.extract::<1>().1[0]);
    let derived = captured(&DERIVE).flat_map(|list| list.split(',')).filter_map(|path| words::split(path).last());
    captured(&ATTRIBUTE).chain(derived).filter(|name| !lists(BUILT_IN, name)).collect()
}

/// A single letter is a parameter.
fn type_names(code: &str) -> impl Iterator<Item = &str> {
    words::split(code).filter(|word| word.len() > 1 && word.starts_with(char::is_uppercase))
}

fn lists(list: &str, name: &str) -> bool {
    words::split(list).any(|word| word == name)
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is a valid pattern")
}

#[cfg(test)]
mod tests {
    use lsp_types::Range;

    use super::*;

    const TYPES: &str = "\u{feff}#[derive(Clone, Debug)]\r\n/// Not #[derive(Parser)].\r\npub struct Cart<'a>(&'a u8);
        #[derive(
            Debug, // Why
            clap::Parser,
        )]

        #[command(about)]
        pub(crate) enum Args { Run }
        #[cfg_attr(feature = \"serde\", derive(serde::Serialize))] #[serde(default)] struct Order {}
        struct Tools;
        #[tool_router]
        impl Tools {}";

    #[test]
    fn only_a_macro_on_the_type_can_explain_a_missing_member() {
        let mut derives = Derives::default();
        derives.read(TYPES);
        for (code, message, may_exist) in [
            ("", "no method `sum` on type `&mut Cart<'_>`", false),
            ("", "no method `sum` on type `Vec<Order, Global>`", false),
            ("", "no method `sum` on type `&str`", false),
            ("", "no method `serialize` on type `Order`", true),
            ("", "no method `update_from` on type `Box<Args>`", true),
            ("", "no method `send` on type `Client`", true),
            ("shop::Cart::new", "", false),
            ("Args::parse", "", true),
            ("Args::Walk", "", false),
            ("Tools::tool_router", "", true),
            ("impl<T> From<T> for Cart<'_> {\n fn a() { Self::new", "", false),
            ("impl Args {\n fn a() { Self::parse", "", true),
            ("shop::CartBuilder", "", true),
        ] {
            let text = Text::new(code.into());
            let end = text.position(code.len());
            let missing = Diagnostic::new_simple(Range::new(end, end), message.into());
            assert_eq!(derives.may_give(&missing, &text), may_exist, "{code}{message}");
        }
    }
}

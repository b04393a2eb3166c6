//! The Python methods that override one another. Pyright takes each for a symbol of its own, so renaming one would
//! silently cut it off from the calls that reach it through its base.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use dsh_core::blocking;
use lsp_types::SymbolKind;

use super::{Outlined, Server, Spot, Text, Texts, uses};
use crate::words;

/// Walks classes, each known by the spot of its name.
struct Hierarchy<'a> {
    server: &'a mut Server,
    texts: &'a mut Texts,
    outlines: BTreeMap<PathBuf, Arc<[Outlined]>>,
    bases: BTreeMap<Spot, Vec<Spot>>,
}

/// The symbol at `spot`, and if it is a method, all that are joined to it by overriding. `texts` has the files with its
/// name, and gains those of their classes' bases.
pub(super) async fn family(server: &mut Server, texts: &mut Texts, spot: &Spot, name: &str) -> Result<Vec<Spot>> {
    let holders: Vec<_> = texts.keys().cloned().collect();
    let mut hierarchy = Hierarchy { server, texts, outlines: BTreeMap::new(), bases: BTreeMap::new() };
    let own = hierarchy.classes_with(&spot.file, name).await?;
    // A name such as `__init__` or `__hidden` is each class's own.
    if name.starts_with("__") || !own.iter().any(|(_, methods)| methods.contains(spot)) {
        return Ok(vec![spot.clone()]);
    }
    // For each class that has the method: its own, and those that it overrides.
    let mut lines = Vec::new();
    for file in holders {
        for (class, _) in hierarchy.classes_with(&file, name).await? {
            lines.push(hierarchy.methods_at_or_above(class, name).await?);
        }
    }
    let mut family = BTreeSet::from([spot.clone()]);
    while let Some(joined) = lines.iter().position(|line| !line.is_disjoint(&family)) {
        family.extend(lines.swap_remove(joined));
    }
    Ok(family.into_iter().collect())
}

impl Hierarchy<'_> {
    async fn methods_at_or_above(&mut self, class: Spot, name: &str) -> Result<BTreeSet<Spot>> {
        let mut methods = BTreeSet::new();
        let mut visited = BTreeSet::new();
        let mut waiting = vec![class];
        while let Some(class) = waiting.pop() {
            if !visited.insert(class.clone()) {
                continue;
            }
            let in_file = self.classes_with(&class.file, name).await?;
            methods.extend(in_file.into_iter().filter(|(its, _)| *its == class).flat_map(|(_, methods)| methods));
            waiting.extend(self.bases_of(&class).await?);
        }
        Ok(methods)
    }

    /// Each class of the file that has methods of that name, with them. A property or an overload has several.
    async fn classes_with(&mut self, file: &Path, name: &str) -> Result<Vec<(Spot, Vec<Spot>)>> {
        let outline = self.outline(file).await?;
        let spot = |symbol: &Outlined| Spot { file: file.to_owned(), position: symbol.name_range.start };
        let is_it = |member: &&Outlined| member.name == name && member.kind != SymbolKind::CLASS;
        let classes = Outlined::flatten(&outline).into_iter().filter(|symbol| symbol.kind == SymbolKind::CLASS);
        let classes =
            classes.map(|class| (spot(class), class.children.iter().filter(is_it).map(spot).collect::<Vec<_>>()));
        Ok(classes.filter(|(_, methods)| !methods.is_empty()).collect())
    }

    async fn bases_of(&mut self, class: &Spot) -> Result<Vec<Spot>> {
        if let Some(bases) = self.bases.get(class) {
            return Ok(bases.clone());
        }
        let text = self.texts[&class.file].clone();
        let start = text.offset(class.position);
        let mut bases = Vec::new();
        for offset in base_names(&text.whole()[start..]) {
            let named = Spot { file: class.file.clone(), position: text.position(start + offset) };
            for target in self.server.definitions(&named).await? {
                let outline = self.outline(&target.file).await?;
                if Outlined::defined_at(&outline, target.position).is_some_and(|base| base.kind == SymbolKind::CLASS) {
                    bases.push(target);
                }
            }
        }
        self.bases.insert(class.clone(), bases.clone());
        Ok(bases)
    }

    async fn outline(&mut self, file: &Path) -> Result<Arc<[Outlined]>> {
        if !self.texts.contains_key(file) {
            let owned = file.to_owned();
            let bytes = blocking(move || uses::read(&owned)).await?;
            self.texts.insert(file.to_owned(), Arc::new(Text::new(String::from_utf8_lossy(&bytes).into_owned())));
            self.server.show(self.texts)?;
        }
        if !self.outlines.contains_key(file) {
            self.outlines.insert(file.to_owned(), self.server.outline(file).await?.into());
        }
        Ok(self.outlines[file].clone())
    }
}

/// In a text that begins with a class's name: where the last name of each of its bases begins.
fn base_names(text: &str) -> Vec<usize> {
    let mut names = Vec::new();
    let mut brackets = Vec::new();
    let mut is_keyword_argument = false;
    for (at, character) in text.char_indices() {
        let is_among_bases = brackets == ['('];
        match character {
            ':' if brackets.is_empty() => break,
            '(' | '[' | '{' => brackets.push(character),
            ')' | ']' | '}' => _ = brackets.pop(),
            '=' | ',' if is_among_bases => is_keyword_argument = character == '=',
            _ if is_among_bases && words::is_letter(character) && !text[..at].ends_with(words::is_letter) => {
                let rest = text[at..].trim_start_matches(words::is_letter).trim_start();
                if !is_keyword_argument && !rest.starts_with(['.', '=']) {
                    names.push(at);
                }
            }
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bases_of_a_class_are_asked_about() {
        for (header, expected) in [
            ("Cart: f(a)", ""),
            ("Cart[T: (int, str)](\r\n  shop.Base[T], 基类, metaclass=Meta,\r\n): f(a)", "Base 基类"),
        ] {
            let names = base_names(header).into_iter().filter_map(|at| words::split(&header[at..]).next());
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected);
        }
    }
}

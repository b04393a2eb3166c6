//! Which of a project's files may use a name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::files::read_source as read;
use crate::words;

/// The files that mention any of the names, the likeliest users first: those that have rare names, and that name or
/// neighbour a changed file. Blocks.
pub(super) fn mentioning(files: &[PathBuf], names: &BTreeSet<String>, changed: &[PathBuf]) -> Vec<PathBuf> {
    if names.is_empty() {
        return Vec::new();
    }
    let modules: BTreeSet<_> = changed.iter().filter_map(|file| module_name(file)).collect();
    let mut frequency = BTreeMap::<&String, f64>::new();
    let mut mentions = Vec::new();
    for file in files {
        let text = read(file).unwrap_or_default();
        let found: BTreeSet<_> = words::split(&text).filter_map(|word| names.get(word)).collect();
        for name in &found {
            *frequency.entry(name).or_default() += 1.0;
        }
        if !found.is_empty() {
            let is_neighbour = changed.iter().any(|other| other.parent() == file.parent());
            let is_near = is_neighbour || words::split(&text).any(|word| modules.contains(word));
            mentions.push((file, found, is_near));
        }
    }
    let score = |(file, found, is_near): (&PathBuf, BTreeSet<&String>, bool)| {
        let rarity: f64 = found.iter().map(|name| 1.0 / frequency[name]).sum();
        (if is_near { 4.0 * rarity } else { rarity }, file.clone())
    };
    let mut scored: Vec<_> = mentions.into_iter().map(score).collect();
    scored.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    scored.into_iter().map(|(_, file)| file).collect()
}

/// Whether `module` is a package from elsewhere that these files import too. If the language server cannot find it, it
/// could not before either: the package is not installed where the server looks. Blocks.
pub(super) fn is_known_package(files: &[PathBuf], root: &Path, module: &str) -> bool {
    let package = module.split(['.', '/']).next().unwrap_or_default();
    let is_in_project = |file: &PathBuf| {
        let parts = file.strip_prefix(root).unwrap_or(file).iter();
        parts.filter_map(|part| Path::new(part).file_stem()).any(|stem| stem == package)
    };
    if package.len() < 2 || files.iter().any(is_in_project) {
        return false;
    }
    let imports = |line: &str| ["import", "from", "require"].iter().any(|word| line.contains(word));
    // A scope such as `@shop/` may be the project's own, so there the whole name has to be known.
    let known = if package.starts_with('@') { module } else { package };
    let names_it = |line: &str| words::find(line, known).next().is_some() && imports(line);
    files.iter().filter_map(|file| read(file)).any(|text| text.lines().any(names_it))
}

/// The word by which other files import this one.
pub(super) fn module_name(file: &Path) -> Option<&str> {
    let stem = file.file_stem()?.to_str()?;
    let is_folders = matches!(stem, "__init__" | "index" | "mod") || file.extension()? == "go";
    words::split(if is_folders { file.parent()?.file_name()?.to_str()? } else { stem }).last()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn project(root: &Path) -> Vec<PathBuf> {
        let write = |(file, text): (&str, &str)| {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
            root.join(file)
        };
        let files = [
            ("far/a.py", "import requests\nget()"),
            ("far/b.py", "from shop import cart\ncart.get()"),
            ("far/c.py", "from shop.cart import total"),
            ("far/d.py", "subtotal()"),
            ("shop/cart.py", ""),
        ];
        files.map(write).into()
    }

    #[test]
    fn the_likeliest_users_come_first() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let users = mentioning(&project(root), &["get".into(), "total".into()].into(), &[root.join("shop/cart.py")]);
        assert_eq!(users, ["far/c.py", "far/b.py", "far/a.py"].map(|file| root.join(file)));
    }

    #[test]
    fn only_a_package_that_others_import_is_known() {
        let folder = tempfile::tempdir().unwrap();
        let files = project(folder.path());
        let modules = ["requests.auth", "reqests", "shop.basket", ".cart"];
        assert_eq!(modules.map(|module| is_known_package(&files, folder.path(), module)), [true, false, false, false]);
    }
}

//! A file that the change moved or deleted, and that another still imports or mentions.

use std::collections::BTreeSet;

use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::symbols::{Language, is_import};
use crate::infer::syntax::tokens::{is_comment, offset_in, speaks_of_the_past, tokens};
use crate::role::{Role, stem_and_extension};

/// How many files that have the file's name as a word are read.
const MAX_READ: usize = 300;
/// A path that more files mention, other than in imports, is a convention and not this file.
const MAX_MENTIONS: usize = 8;
/// These stand for their folder in an import.
pub const FOLDER_MODULES: [&str; 3] = ["index", "mod", "__init__"];

struct GonePath<'a> {
    edit: &'a Edit<'a>,
    path: &'a str,
    /// The path as imports give it: without its extension, or just its folder. `None` if such imports still work.
    module: Option<&'a str>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut gone: Vec<_> = search.edits.iter().filter_map(|edit| GonePath::of(edit, search)).collect();
    // A line is told once, and a package says more of it than one of its files does.
    gone.sort_by_key(|gone| (gone.module != Some(files::split(gone.path).0), gone.module.map(str::len)));
    gone.iter().take(2 * MAX_CLUES).flat_map(|gone| gone.references(search)).collect()
}

fn module_of(path: &str) -> &str {
    let (folder, name) = files::split(path);
    let (stem, extension) = stem_and_extension(name);
    if FOLDER_MODULES.contains(&stem) || extension == "go" {
        folder
    } else {
        path.strip_suffix(extension).and_then(|rest| rest.strip_suffix('.')).unwrap_or(path)
    }
}

impl<'a> GonePath<'a> {
    fn of(edit: &'a Edit<'a>, search: &Search) -> Option<Self> {
        let path = edit.old_path.filter(|path| !edit.stays_in_place() && !search.exists(path))?;
        let module = module_of(path);
        let language = Language::of(path);
        let mut alike = search.paths.starting_with(module);
        // A Python package needs no `__init__.py`.
        let is_part = |other: &str| {
            module_of(other) == module || (path.ends_with("__init__.py") && files::is_within(other, module))
        };
        let lives_on = alike.any(|other| is_part(other) && Language::of(other) == language);
        let is_importable = !matches!(language, Language::Other | Language::C) && !module.is_empty();
        Some(Self { edit, path, module: (is_importable && !lives_on).then_some(module) })
    }

    fn references(&self, search: &Search) -> Vec<Fact> {
        let name = files::split(self.module.unwrap_or(self.path)).1;
        let words: Vec<_> = tokens(name).map(|(_, word)| word).collect();
        let mut holders: BTreeSet<_> = search.index.holders_of_all(&words, MAX_READ).into_iter().flatten().collect();
        // The index cannot find a very short or very common name, but its likeliest users are the files beside it.
        if holders.is_empty() {
            holders.extend(search.paths.within(files::split(self.path).0).take(MAX_READ));
        }
        let fate = if self.edit.is_deleted { "was deleted".into() } else { format!("moved to {}", self.edit.path) };
        let import = self.package(search).unwrap_or_else(|| format!("{}, which {fate}", self.path));
        let mut imports = Vec::new();
        let mut mentions = Vec::new();
        for path in holders.into_iter().filter(|path| !path.ends_with("ignore") && Role::of(path) != Role::Changelog) {
            let text = search.text(path);
            let is_stale = |&(number, line): &(usize, &str)| {
                let is_text = Role::of(path).is_prose() || is_comment(line);
                let is_history = is_text && (search.wrote(path, number) || speaks_of_the_past(line));
                !is_history
                    && ((self.path.contains(' ') && line.contains(self.path))
                        || self.is_imported_by(path, line)
                        || runs(line).any(|run| self.is_named_by(path, run, search)))
            };
            let found: Vec<_> = lines_with(&text, name).filter(is_stale).collect();
            let Some(&(_, first)) = found.first() else { continue };
            let lines: Vec<_> = found.iter().map(|(number, _)| *number).collect();
            let imports_it = is_import(first) && Role::of(path).is_code();
            let says = if imports_it {
                format!("still imports {import}")
            } else {
                format!("still mentions {}, which {fate}", self.path)
            };
            let fact = Fact::new(Kind::Path, self.edit, self.path, path, &lines, says);
            if imports_it { imports.push(fact) } else { mentions.push(fact) }
        }
        let is_certain = mentions.len() <= MAX_MENTIONS;
        imports.extend(mentions.into_iter().map(|fact| Fact { is_certain, ..fact }));
        imports
    }

    /// If the file stood for a folder that has gone as a whole: that, and what became of it. An import may mean any of its files.
    fn package(&self, search: &Search) -> Option<String> {
        let folder = self.module.filter(|module| *module == files::split(self.path).0)?;
        let had_others = search.edits.iter().filter(|edit| files::is_within(edit.known_path(), folder)).count() > 1;
        if !had_others || search.paths.within(folder).next().is_some() {
            return None;
        }
        let destination = |edit: &Edit<'_>| {
            let rest = edit.old_path?.strip_prefix(folder).filter(|rest| rest.starts_with('/') && !edit.is_deleted)?;
            edit.path.strip_suffix(rest).map(String::from)
        };
        // Empty files are all alike, so they do not tell where they went.
        let with_text = search.edits.iter().filter(|edit| !edit.before.trim().is_empty());
        let destinations: Vec<_> = with_text.filter_map(destination).collect::<BTreeSet<_>>().into_iter().collect();
        Some(match &destinations[..] {
            [only] => format!("from {folder}/, which moved to {only}/"),
            _ => format!("from {folder}/, which is gone"),
        })
    }

    /// Whether a path written in the file `holder` leads to this one, and to none that exists.
    fn is_named_by(&self, holder: &str, written: &str, search: &Search) -> bool {
        let beside = files::resolve(files::split(holder).0, written);
        let rooted = written.trim_start_matches(['.', '/', '@', '~']);
        let is_relative = written.starts_with("./") || written.starts_with("../");
        let from_root = written.strip_prefix("./").unwrap_or(written).trim_start_matches('/');
        let leads_to = |target: &str| {
            let is_tail = !is_relative && rooted.contains('/') && target.ends_with(&format!("/{rooted}"));
            let is_alias = written.starts_with(['@', '~']) && target.strip_prefix("src/") == Some(rooted);
            beside.as_deref() == Some(target)
                || is_tail
                || is_alias
                || (from_root == target && (target.contains('/') || !is_relative))
        };
        let exists = beside.as_deref().is_some_and(|path| search.exists(path)) || search.exists(from_root);
        let has_namesake = || search.paths.namesakes(self.path).any(|other| other.ends_with(&format!("/{rooted}")));
        let is_module = |module: &str| {
            // TypeScript imports `a.ts` as `a.js`.
            let is_script = Language::of(holder) == Language::Script && Language::of(self.path) == Language::Script;
            let is_go_package =
                self.path.ends_with(".go") && written.contains('.') && written.ends_with(&format!("/{module}"));
            is_go_package
                || (is_script && written.contains('/') && (leads_to(module) || leads_to(&format!("{module}.js"))))
        };
        let is_word = !written.contains(['.', '/']);
        let is_this = (leads_to(self.path) && !is_word) || self.module.is_some_and(is_module);
        is_this && !exists && (is_relative || !has_namesake())
    }

    /// For the languages that import by dotted names.
    fn is_imported_by(&self, holder: &str, line: &str) -> bool {
        let language = Language::of(self.path);
        let Some(module) = self.module.filter(|_| Language::of(holder) == language && is_import(line)) else {
            return false;
        };
        let folder = files::split(holder).0;
        let starts_with_module = |path: &str| path == module || files::is_within(path, module);
        // An absolute import starts at the root, or at any folder above the module that holds sources.
        let roots = || [0].into_iter().chain(module.match_indices('/').map(|(at, _)| at + 1)).map(|end| &module[..end]);
        let is_from_a_root = |name: &str| {
            let is_source_root =
                |root: &&str| root.is_empty() || ["src/", "lib/", "java/"].iter().any(|end| root.ends_with(end));
            roots()
                .filter(|root| is_source_root(root) || holder.starts_with(root) && module[root.len()..].contains('/'))
                .any(|root| starts_with_module(&format!("{root}{name}")))
        };
        let is_beside = |name: &str| files::resolve(folder, name).is_some_and(|path| starts_with_module(&path));
        let mut names = imported_names(line).into_iter();
        match language {
            Language::Python => names.any(|name| match name.strip_prefix('/') {
                Some(relative) => {
                    let bare = relative.trim_start_matches('/');
                    is_beside(&format!("{}{bare}", "../".repeat(relative.len() - bare.len())))
                }
                None => is_from_a_root(&name) || is_beside(&name),
            }),
            Language::Java => names.any(|name| is_from_a_root(&name)),
            Language::Rust => {
                let own = if holder.ends_with("/lib.rs") || holder.ends_with("/main.rs") {
                    folder
                } else {
                    module_of(holder)
                };
                let crate_root = holder.rfind("src/").map_or("", |at| &holder[..at + 3]);
                names.any(|name| {
                    let path = match name.split_once('/') {
                        Some(("crate", rest)) => files::join(crate_root, rest),
                        Some(("super", rest)) => files::join(files::split(own).0, rest),
                        _ => files::join(own, &name),
                    };
                    starts_with_module(&path) && !line.trim_end().ends_with('{')
                })
            }
            _ => false,
        }
    }
}

/// What an import brings in, with `/` for its dots: `from a.b import c, d` gives `a/b/c` and `a/b/d`.
fn imported_names(line: &str) -> Vec<String> {
    const KEYWORDS: [&str; 8] = ["from", "import", "static", "pub", "crate", "use", "mod", "as"];
    let line = line.split(['#', ';']).next().unwrap_or_default().replace("::", ".");
    let (base, list) = line.split_once(" import ").or_else(|| line.split_once(".{")).unwrap_or(("", &line));
    let base = base.split_whitespace().last().unwrap_or_default();
    let joint = if base.is_empty() || base.ends_with('.') { "" } else { "." };
    let names =
        list.split([' ', '\t', ',', '(', ')', '{', '}']).filter(|word| !word.is_empty() && !KEYWORDS.contains(word));
    let mut names: Vec<_> = names.map(|name| format!("{base}{joint}{name}").replace('.', "/")).collect();
    names.extend((!base.is_empty()).then(|| base.replace('.', "/")));
    names
}

/// The stretches of a line that could be paths.
pub fn runs(line: &str) -> impl Iterator<Item = &str> {
    let runs = line.split(|letter: char| !letter.is_alphanumeric() && !"_-./@~".contains(letter));
    // The rest of a web address is another site's path.
    let is_address = |run: &&str| line[..offset_in(line, run)].ends_with(':') && run.starts_with("//");
    runs.filter(move |run| !is_address(run)).map(|run| run.trim_end_matches('.')).filter(|run| !run.is_empty())
}

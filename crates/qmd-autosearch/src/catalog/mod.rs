//! The configured collections as QMD has them now, and which searches they make trigger.

mod relative;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dsh_core::{blocking, paths, text};
use serde_json::Value;

use crate::qmd::{Client, Endpoint, Status};
use crate::search::{Place, Search};
use crate::settings::Target;
pub use relative::RelativeFolders;

#[derive(Default)]
pub struct Catalog {
    /// In the order of the settings.
    pub collections: Vec<Collection>,
    /// The folders that trigger, with links followed.
    pub roots: Vec<PathBuf>,
    /// Whether QMD has said that every file has embeddings.
    pub is_embedded: bool,
    pub problems: Vec<Problem>,
}

pub struct Collection {
    /// As QMD spells it.
    pub name: String,
    /// Whether QMD has it.
    pub is_listed: bool,
    /// Whether QMD gives a relative path for it.
    pub is_relative: bool,
    /// Known only from a running QMD.
    pub documents: Option<u64>,
    /// With links followed. `None` if it is not on this machine, or has not been found.
    pub folder: Option<PathBuf>,
}

/// Something that the user has to mend.
#[derive(PartialEq)]
pub struct Problem {
    pub what: String,
    pub fix: String,
    /// Whether the plugin cannot do as configured, rather than doing it less well.
    pub is_grave: bool,
}

impl Collection {
    /// Looks at the disk.
    fn new(name: &str, status: &Status) -> Self {
        let Some(listed) = status.collection(name) else {
            return Self { is_listed: false, ..Self::listed(name, None) };
        };
        let path = listed.path.as_ref();
        let folder = path.filter(|path| path.is_absolute()).or(listed.found_at.as_ref());
        Self {
            is_relative: path.is_some_and(|path| path.is_relative()),
            documents: listed.documents,
            ..Self::listed(&listed.name, folder.filter(|folder| folder.is_dir()).map(|folder| paths::real(folder)))
        }
    }

    pub fn listed(name: &str, folder: Option<PathBuf>) -> Self {
        Self { name: name.to_owned(), is_listed: true, is_relative: false, documents: None, folder }
    }
}

impl Catalog {
    /// From a running QMD, for a command.
    pub async fn ask(client: &Client, target: &Target) -> Result<Self> {
        Ok(Self::of(client.status().await?, target, client, &RelativeFolders::default()).await)
    }

    pub async fn of(mut status: Status, target: &Target, client: &Client, relative: &RelativeFolders) -> Self {
        relative.resolve(&mut status, &target.collections, client).await;
        let target = target.clone();
        blocking(move || Self::new(&target, &status)).await
    }

    /// Looks at the disk.
    fn new(target: &Target, status: &Status) -> Self {
        let mut collections: Vec<Collection> = Vec::new();
        for next in target.collections.iter().map(|name| Collection::new(name, status)) {
            if collections.iter().all(|earlier| earlier.name != next.name) {
                collections.push(next);
            }
        }
        let roots = match &target.trigger_roots[..] {
            [] => collections.iter().filter_map(|collection| collection.folder.clone()).collect(),
            configured => configured.iter().map(|root| paths::real(root)).collect(),
        };
        let is_embedded = status.has_vector_index == Some(true) && status.needs_embedding == 0;
        Self { problems: problems(target, status, &collections), collections, roots, is_embedded }
    }

    /// The configured collection that QMD has under this name.
    pub fn collection(&self, name: &str) -> Option<&Collection> {
        self.collections.iter().find(|collection| collection.is_listed && collection.name == name)
    }

    /// The place inside a root that makes the search trigger. A search of a parent folder needs its `result` for that.
    pub fn trigger(&self, search: &Search, result: Option<&Value>) -> Option<PathBuf> {
        let pairs = || search.places.iter().flat_map(|place| self.roots.iter().map(move |root| (place, root)));
        let inside = pairs().find_map(|(place, root)| {
            [&place.real, &place.spelled].into_iter().find(|path| path.starts_with(root)).cloned()
        });
        inside.or_else(|| {
            let result = result?;
            let matched = |(place, root): &(&Place, &PathBuf)| {
                root.strip_prefix(&place.real).is_ok_and(|below| search.matched_in(&place.spelled.join(below), result))
            };
            pairs().find(matched).map(|(_, root)| root.clone())
        })
    }

    /// Whether QMD has every configured collection, and no folder is still being looked for.
    pub fn is_complete(&self) -> bool {
        self.collections.iter().all(|collection| collection.is_listed) && !self.lacks_relative_folder()
    }

    pub fn lacks_relative_folder(&self) -> bool {
        self.collections.iter().any(|collection| collection.is_relative && collection.folder.is_none())
    }

    /// Whether a folder, given by its real path, is in or above a root.
    pub fn is_near(&self, folder: &Path) -> bool {
        self.roots.iter().any(|root| folder.starts_with(root) || root.starts_with(folder))
    }

    /// The collections' names, starting with the innermost one that holds `searched`. For one on another machine,
    /// a folder of its name stands in.
    pub fn names_for(&self, searched: &Path) -> Vec<String> {
        let depth = |collection: &&Collection| {
            let is_it = |folder: &&Path| match &collection.folder {
                Some(own) => own == folder,
                None => folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(&collection.name)),
            };
            let holder = searched.ancestors().find(is_it);
            std::cmp::Reverse(holder.map(|folder| folder.components().count()))
        };
        let mut collections: Vec<_> = self.collections.iter().collect();
        collections.sort_by_key(depth);
        collections.into_iter().map(|collection| collection.name.clone()).collect()
    }

    /// QMD's names for the collections that a model asks for, in any letter case. Asking for none means all.
    pub fn chosen(&self, asked: &[String], working_in: &Path) -> Result<Vec<String>> {
        let all = self.names_for(working_in);
        if asked.is_empty() {
            return Ok(all);
        }
        let mut chosen = Vec::new();
        for name in asked {
            let alike = || all.iter().find(|own| own.to_lowercase() == name.to_lowercase());
            let unknown =
                || format!("there is no collection `{}`; there are: {}", text::one_line(name, 80), all.join(", "));
            let own = all.iter().find(|&own| own == name).or_else(alike).with_context(unknown)?;
            if !chosen.contains(own) {
                chosen.push(own.clone());
            }
        }
        Ok(chosen)
    }
}

fn problems(target: &Target, status: &Status, collections: &[Collection]) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |is_grave, what: String, fix: &str| problems.push(Problem { what, fix: fix.into(), is_grave });
    for Collection { name, is_listed, is_relative, documents, folder } in collections {
        if !is_listed {
            let names: Vec<_> = status.collections.iter().map(|listed| listed.name.as_str()).collect();
            let has = if names.is_empty() { "none".into() } else { names.join(", ") };
            let fix = "correct `collections`, or run `dsh-qmd-autosearch setup FOLDER`";
            add(true, format!("QMD has no collection `{name}`; it has {has}"), fix);
        } else if *documents == Some(0) {
            add(false, format!("the collection `{name}` is empty"), "add files, and run `qmd update`");
        } else if *is_relative {
            let fix = "write the whole path in QMD's index.yml";
            if folder.is_none() {
                add(false, format!("the collection `{name}` has a relative path, whose folder is not found yet"), fix);
            } else if matches!(target.endpoint, Endpoint::Program(_)) {
                add(false, format!("the collection `{name}` has a relative path, so its changes are not indexed"), fix);
            }
        } else if folder.is_none() && target.trigger_roots.is_empty() {
            add(
                true,
                format!("the folder of the collection `{name}` is not on this machine, so no search of it triggers"),
                "list the folders that should trigger in `triggerRoots`",
            );
        }
    }
    for root in target.trigger_roots.iter().filter(|root| !root.exists()) {
        add(false, format!("the trigger root {} does not exist", root.display()), "correct `triggerRoots`");
    }
    if status.has_vector_index == Some(false) {
        add(true, "QMD has no embeddings, so it finds by keyword only".into(), "run `qmd embed`");
    } else if status.needs_embedding > 0 {
        add(false, format!("QMD lacks embeddings for {} of its files", status.needs_embedding), "run `qmd embed`");
    }
    problems
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::search::tests::call;
    use crate::settings::Settings;

    /// `notes`, `notes/inner` and `recipes` are configured; `private` is not.
    fn catalog(top: &Path, trigger_roots: &[&str]) -> Catalog {
        let folders = [("recipes", "recipes"), ("notes", "notes"), ("inner", "notes/inner"), ("private", "private")];
        let listed = folders.map(|(name, folder)| {
            std::fs::create_dir_all(top.join(folder)).unwrap();
            json!({"name": name, "path": top.join(folder), "documents": 1})
        });
        let status = serde_json::from_value(json!({"collections": listed, "hasVectorIndex": true})).unwrap();
        let trigger_roots: Vec<_> = trigger_roots.iter().map(|root| top.join(root)).collect();
        let written = json!({"collections": ["recipes", "Notes", "inner", "NOTES"], "triggerRoots": trigger_roots});
        Catalog::new(&serde_json::from_value::<Settings>(written).unwrap().target().unwrap(), &status)
    }

    #[test]
    fn searches_trigger_as_people_write_them() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path();
        let catalog = catalog(top, &[]);
        std::os::unix::fs::symlink("notes", top.join("link")).unwrap();
        std::os::unix::fs::symlink(".", top.join("top")).unwrap();
        let notes = top.join("notes");
        let grep = |path: &str| ("grep", json!({"pattern": "pool", "path": path}));
        let bash = |command: &str| ("bash", json!({"command": command}));
        let matches = |path: &str| json!({"matches": [{"path": "src/a.rs"}, {"path": path}]});
        let output = |text: &str| json!({"stdout": {"text": text}});
        for (cwd, (tool, arguments), result, first) in [
            ("notes", ("grep", json!({"pattern": "pool"})), Value::Null, Some("notes")),
            ("", grep("notes/a.md"), Value::Null, Some("notes")),
            ("", grep("link/inner"), Value::Null, Some("inner")),
            ("link", grep(""), Value::Null, Some("notes")),
            ("private", grep("../recipes"), Value::Null, Some("recipes")),
            ("", ("grep", json!({"pattern": "pool", "include": "notes/*.md"})), Value::Null, Some("notes")),
            ("", ("glob", json!({"pattern": "notes/**/*.md"})), Value::Null, Some("notes")),
            ("", ("glob", json!({"pattern": "**/*.md"})), json!({"paths": ["notes/a.md"]}), Some("notes")),
            ("", grep("."), matches("notes/a.md"), Some("notes")),
            ("", grep("top"), matches("top/notes/a.md"), Some("notes")),
            ("", bash("grep -n pool src notes/*.md"), Value::Null, Some("notes")),
            ("", ("bash", json!({"command": "rg pool", "workdir": "notes"})), Value::Null, Some("notes")),
            ("", bash("grep -r pool ."), output("./src/a.rs:pool\n./notes/a.md:pool"), Some("notes")),
            ("private", bash("cd .. && rg -l pool"), output("notes/a.md"), Some("notes")),
            ("private", bash("rg pool .."), output("../notes/a.md:1:pool"), Some("notes")),
            ("private", bash("rg pool ../.."), output(&format!("{}/a.md", notes.display())), Some("notes")),
            ("", bash("find notes -name '*.md' | xargs grep pool"), Value::Null, Some("notes")),
            ("", bash("rg pool"), output("src/a.rs:see notes/a.md or x/../../notes/a.md\nnotes"), None),
            ("private", bash("rg pool . .."), output("notes/a.md:in private/notes"), None),
            ("", grep("."), matches("notes-old/a.md"), None),
            ("", grep("."), json!({"matches": []}), None),
            ("", grep("notes-old"), matches("notes-old/a.md"), None),
            ("", grep("private"), matches("private/a.md"), None),
            ("notes", grep("../src"), Value::Null, None),
        ] {
            let search = &Search::all_in(&call(&top.join(cwd), tool, arguments.clone()))[0];
            let names = catalog.trigger(search, Some(&result)).map(|searched| catalog.names_for(&searched));
            assert_eq!(names.as_ref().map(|names| names[0].as_str()), first, "{tool} {arguments} in {cwd:?}");
        }
    }

    #[test]
    fn a_remote_collection_comes_first_in_a_folder_of_its_name() {
        let remote = |name: &str| Collection::listed(name, None);
        let catalog = Catalog { collections: ["a", "b"].map(remote).into(), ..Catalog::default() };
        assert_eq!(catalog.names_for(Path::new("/mirror/B/2024")), ["b", "a"]);
    }

    #[test]
    fn a_model_can_choose_only_among_the_configured_collections() {
        let top = tempfile::tempdir().unwrap();
        let catalog = catalog(top.path(), &[]);
        assert_eq!(catalog.chosen(&["NOTES".into(), "notes".into()], top.path()).unwrap(), ["notes"]);
        let refusal = catalog.chosen(&["private".into()], top.path()).unwrap_err().to_string();
        assert_eq!(refusal, "there is no collection `private`; there are: recipes, notes, inner");
    }

    #[test]
    fn trigger_roots_replace_the_collections_folders() {
        let top = tempfile::tempdir().unwrap();
        let catalog = catalog(top.path(), &["private", "gone"]);
        let near = ["", "private/a", "notes"].map(|folder| catalog.is_near(&paths::real(&top.path().join(folder))));
        assert_eq!(near, [true, true, false]);
        assert_eq!(catalog.names_for(top.path()), ["recipes", "notes", "inner"], "names are spelled as in QMD");
        assert!(matches!(&catalog.problems[..], [problem] if problem.what.ends_with("gone does not exist")));
    }
}

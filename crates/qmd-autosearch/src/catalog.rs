//! The configured collections as QMD has them now, and which searches they make trigger.

use std::path::{Path, PathBuf};

use dsh_core::paths;
use serde_json::Value;

use crate::qmd::Status;
use crate::search::{Place, Search};
use crate::settings::Target;

pub struct Catalog {
    /// In the order of the settings.
    pub collections: Vec<Collection>,
    /// The folders that trigger, with links followed.
    pub roots: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

pub struct Collection {
    /// As QMD spells it.
    pub name: String,
    /// `None` if QMD has no such collection.
    pub documents: Option<u64>,
    /// With links followed. `None` if it is not on this machine.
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

impl Catalog {
    /// Looks at the disk.
    pub fn new(target: &Target, status: &Status) -> Self {
        let collection = |name: &String| {
            let listed = status.collection(name);
            let folder =
                listed.and_then(|listed| listed.path.as_ref()).filter(|path| path.is_absolute() && path.is_dir());
            let documents = listed.map(|listed| listed.documents);
            let name = listed.map_or(name, |listed| &listed.name).clone();
            Collection { name, documents, folder: folder.map(|folder| paths::real(folder)) }
        };
        let mut collections: Vec<Collection> = Vec::new();
        for next in target.collections.iter().map(collection) {
            if collections.iter().all(|earlier| earlier.name != next.name) {
                collections.push(next);
            }
        }
        let roots = match &target.trigger_roots[..] {
            [] => collections.iter().filter_map(|collection| collection.folder.clone()).collect(),
            configured => configured.iter().map(|root| paths::real(root)).collect(),
        };
        Self { problems: problems(target, status, &collections), collections, roots }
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

    /// Whether QMD has every configured collection.
    pub fn is_complete(&self) -> bool {
        self.collections.iter().all(|collection| collection.documents.is_some())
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
}

fn problems(target: &Target, status: &Status, collections: &[Collection]) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |is_grave, what: String, fix: &str| problems.push(Problem { what, fix: fix.into(), is_grave });
    for Collection { name, documents, folder } in collections {
        match documents {
            None => {
                let names: Vec<_> = status.collections.iter().map(|listed| listed.name.as_str()).collect();
                let has = if names.is_empty() { "none".into() } else { names.join(", ") };
                let fix = "correct `collections`, or run `qmd collection add <folder> --name <name>`";
                add(true, format!("QMD has no collection `{name}`; it has {has}"), fix);
            }
            Some(0) => add(false, format!("the collection `{name}` is empty"), "add files, and run `qmd update`"),
            Some(_) if folder.is_none() && target.trigger_roots.is_empty() => add(
                true,
                format!("the folder of the collection `{name}` is not on this machine, so no search of it triggers"),
                "list the folders that should trigger in `triggerRoots`",
            ),
            Some(_) => {}
        }
    }
    for root in target.trigger_roots.iter().filter(|root| !root.exists()) {
        add(false, format!("the trigger root {} does not exist", root.display()), "correct `triggerRoots`");
    }
    if !status.has_vector_index {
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

    /// `notes`, `notes/inner` and `recipes` are configured; `private` is not.
    fn catalog(top: &Path, trigger_roots: &[&str]) -> Catalog {
        let folders = [("recipes", "recipes"), ("notes", "notes"), ("inner", "notes/inner"), ("private", "private")];
        let listed = folders.map(|(name, folder)| {
            std::fs::create_dir_all(top.join(folder)).unwrap();
            json!({"name": name, "path": top.join(folder), "documents": 1})
        });
        let status = serde_json::from_value(json!({"collections": listed, "hasVectorIndex": true})).unwrap();
        let collections = ["recipes", "Notes", "inner", "NOTES"].map(String::from).into();
        let trigger_roots = trigger_roots.iter().map(|root| top.join(root)).collect();
        Catalog::new(&Target { url: "http://localhost/".parse().unwrap(), collections, trigger_roots }, &status)
    }

    #[test]
    fn searches_trigger_as_people_write_them() {
        let top = tempfile::tempdir().unwrap();
        let (top, catalog) = (top.path(), catalog(top.path(), &[]));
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
        let remote = |name: &str| Collection { name: name.into(), documents: Some(1), folder: None };
        let catalog = Catalog { collections: ["a", "b"].map(remote).into(), roots: vec![], problems: vec![] };
        assert_eq!(catalog.names_for(Path::new("/mirror/B/2024")), ["b", "a"]);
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

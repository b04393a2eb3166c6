//! The configured collections as QMD has them now, and which searches they make trigger.

mod relative;
mod tracker;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dsh_core::{Words, blocking, paths, text, words};
use serde_json::Value;

use crate::qmd::{Client, Listed, Progress, named};
use crate::query::Scope;
use crate::search::{Place, Search};
use crate::settings::Target;
use crate::wording;
use relative::RelativeFolders;
pub use tracker::Tracker;

#[derive(Default)]
pub struct Catalog {
    /// In the order of the settings.
    pub collections: Vec<Collection>,
    /// The folders that trigger, with links followed.
    pub roots: Vec<PathBuf>,
    /// Those whose folder is on this machine, with its real path.
    pub local: Vec<Listed>,
    /// Whether the index holds no other collection.
    pub is_whole_index: bool,
    /// Whether the index is the plugin's, and so no collection is on another machine.
    pub is_own_index: bool,
    /// How far a server that the person runs is with its embeddings, unless it has finished.
    pub embedding: Option<Progress>,
    pub problems: Vec<Problem>,
}

pub struct Collection {
    /// As QMD spells it.
    pub name: String,
    /// Whether QMD has it.
    pub is_listed: bool,
    /// Whether QMD gives a relative path for it.
    pub is_relative: bool,
    /// With links followed. `None` if it is not on this machine, or has not been found.
    pub folder: Option<PathBuf>,
}

/// Something that the user has to mend.
#[derive(PartialEq)]
pub struct Problem {
    pub what: Words,
    pub fix: Words,
    /// Whether the plugin cannot do as configured, rather than doing it less well.
    pub is_grave: bool,
}

impl Collection {
    pub fn listed(name: &str, folder: Option<PathBuf>) -> Self {
        Self { name: name.to_owned(), is_listed: true, is_relative: false, folder }
    }
}

impl Catalog {
    /// A QMD that the plugin runs is not started for this, except to see whether one that `was_down` runs again.
    async fn ask(target: &Target, client: &Client, relative: &RelativeFolders, was_down: bool) -> Result<Self> {
        let (known, embedding) = match target.index.clone() {
            None => client.status().await.map(|status| (status.collections.clone(), status.unfinished()))?,
            Some(index) => {
                index.program.find().await?;
                if was_down {
                    index.create().await?;
                    client.status().await?;
                }
                (blocking(move || index.known_collections()).await?, None)
            }
        };
        let mut collections: Vec<Collection> = Vec::new();
        for name in &target.collections {
            let next = match named(&known, name) {
                None => Collection { is_listed: false, ..Collection::listed(name, None) },
                Some(Listed { name, path: Some(path), .. }) if path.is_relative() => {
                    let folder = relative.folder(name, path, target, client).await;
                    Collection { is_relative: true, ..Collection::listed(name, folder) }
                }
                Some(listed) => Collection::listed(&listed.name, listed.path.clone()),
            };
            if collections.iter().all(|earlier| earlier.name != next.name) {
                collections.push(next);
            }
        }
        let target = target.clone();
        Ok(blocking(move || Self::new(&target, &known, collections, embedding)).await)
    }

    /// Looks at the disk.
    fn new(target: &Target, known: &[Listed], mut collections: Vec<Collection>, embedding: Option<Progress>) -> Self {
        for Collection { folder, .. } in &mut collections {
            *folder = folder.as_ref().filter(|folder| folder.is_dir()).map(|folder| paths::real(folder));
        }
        let here = |Collection { name, folder, .. }: &Collection| {
            Some(Listed { path: Some(folder.clone()?), ..named(known, name)?.clone() })
        };
        let local: Vec<_> = collections.iter().filter_map(here).collect();
        let roots = match &target.trigger_roots[..] {
            [] => local.iter().filter_map(|collection| collection.path.clone()).collect(),
            configured => configured.iter().map(|root| paths::real(root)).collect(),
        };
        let is_configured = |listed: &Listed| collections.iter().any(|collection| collection.name == listed.name);
        let is_own_index = target.index.is_some();
        let is_whole_index = is_own_index || known.iter().all(is_configured);
        let problems = problems(target, known, &collections, embedding);
        Self { collections, roots, local, is_whole_index, is_own_index, embedding, problems }
    }

    pub fn grave_problem(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.is_grave)
    }

    /// The configured collection that QMD has under this name.
    pub fn collection(&self, name: &str) -> Option<&Collection> {
        self.collections.iter().find(|collection| collection.is_listed && collection.name == name)
    }

    /// Whether the collection's folder should be on this machine, and is not found.
    pub fn lacks_folder(&self, name: &str) -> bool {
        self.is_own_index && self.collection(name).is_some_and(|collection| collection.folder.is_none())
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

    /// All the collections, starting with the innermost one that holds `searched`. For one on another machine,
    /// a folder of its name stands in.
    pub fn scope_for(&self, searched: &Path) -> Scope {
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
        let collections = collections.into_iter().map(|collection| collection.name.clone()).collect();
        Scope { collections, is_whole_index: self.is_whole_index }
    }

    /// QMD's names for the collections that a model asks for, in any letter case. Asking for none means all.
    pub fn chosen(&self, asked: &[String], working_in: &Path) -> Result<Scope> {
        let whole = self.scope_for(working_in);
        if asked.is_empty() {
            return Ok(whole);
        }
        let all = whole.collections;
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
        Ok(Scope { is_whole_index: self.is_whole_index && chosen.len() == all.len(), collections: chosen })
    }
}

fn problems(
    target: &Target,
    known: &[Listed],
    collections: &[Collection],
    embedding: Option<Progress>,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |is_grave, what, fix| problems.push(Problem { what, fix, is_grave });
    let Words { en: set_up, zh: set_up_zh } = wording::set_up_a_folder();
    for Collection { name, is_listed, is_relative, folder } in collections {
        if !is_listed {
            let names = known.iter().map(|listed| listed.name.as_str()).collect::<Vec<_>>().join(", ");
            let what = match known {
                [] => words!("QMD has no collection `{name}`; it has none", "QMD 没有集合 `{name}`，也没有其他集合"),
                _ => {
                    words!("QMD has no collection `{name}`; it has {names}", "QMD 没有集合 `{name}`，现有的是 {names}")
                }
            };
            add(true, what, words!("correct “Collections”, or {set_up}", "请修改“集合”，或{set_up_zh}"));
        } else if folder.is_none() && *is_relative {
            add(
                false,
                words!(
                    "the collection `{name}` has a relative path, whose folder is not found yet",
                    "集合 `{name}` 用的是相对路径，还没有找到它的文件夹"
                ),
                words!("write the whole path in QMD's index.yml", "请在 QMD 的 index.yml 中写出完整路径"),
            );
        } else if folder.is_none() && target.index.is_some() {
            add(
                true,
                words!("the folder of the collection `{name}` is gone", "集合 `{name}` 的文件夹不见了"),
                words!(
                    "bring it back, or take its name out of “Collections” and {set_up}",
                    "请恢复它，或把它从“集合”中去掉，再{set_up_zh}"
                ),
            );
        } else if folder.is_none() && target.trigger_roots.is_empty() {
            add(
                true,
                words!(
                    "the folder of the collection `{name}` is not on this machine, so no search of it triggers",
                    "集合 `{name}` 的文件夹不在这台电脑上，因此搜索它不会触发检索"
                ),
                words!(
                    "list the folders that should trigger in `triggerRoots`, in the profile's cordis.patch.yml",
                    "请在配置文件 cordis.patch.yml 的 `triggerRoots` 中列出应当触发的文件夹"
                ),
            );
        }
    }
    for root in target.trigger_roots.iter().filter(|root| !root.exists()).map(|root| root.display()) {
        let what = words!("the trigger root {root} does not exist", "触发文件夹 {root} 不存在");
        add(false, what, words!("correct `triggerRoots`", "请修改 `triggerRoots`"));
    }
    let embed = words!("run `qmd embed`", "请运行 `qmd embed`");
    match embedding {
        Some(Progress { done: 0, .. }) => {
            add(
                true,
                words!("QMD has no embeddings, so it finds by keyword only", "QMD 还没有向量，只能按关键词检索"),
                embed,
            );
        }
        Some(_) => add(false, words!("QMD lacks embeddings for some of its files", "QMD 的部分文件还没有向量"), embed),
        None => {}
    }
    problems
}

#[cfg(test)]
mod tests {
    use std::path::MAIN_SEPARATOR;

    use serde_json::json;

    use super::*;
    use crate::search::tests::call;
    use crate::settings::Settings;

    /// `notes`, `notes/inner` and `recipes` are configured; `private` is not.
    fn catalog(top: &Path, trigger_roots: &[&str]) -> Catalog {
        let folders = [("recipes", "recipes"), ("notes", "notes"), ("inner", "notes/inner"), ("private", "private")];
        let listed = folders.map(|(name, folder)| {
            std::fs::create_dir_all(top.join(folder)).unwrap();
            Listed { name: name.into(), path: Some(top.join(folder)), ..Listed::default() }
        });
        let trigger_roots: Vec<_> = trigger_roots.iter().map(|root| top.join(root)).collect();
        let settings: Settings =
            serde_json::from_value(json!({"collections": "a", "triggerRoots": trigger_roots})).unwrap();
        let collections = listed[..3].iter().map(|listed| Collection::listed(&listed.name, listed.path.clone()));
        Catalog::new(&settings.target(top).unwrap(), &listed, collections.collect(), None)
    }

    #[test]
    fn searches_trigger_as_people_write_them() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path();
        let catalog = catalog(top, &[]);
        let notes = top.join("notes");
        let grep = |path: &str| ("grep", json!({"pattern": "pool", "path": path}));
        let bash = |command: &str| ("bash", json!({"command": command}));
        let pwsh = |command: &str| ("pwsh", json!({"command": command}));
        let matches = |path: &str| json!({"matches": [{"path": "src/a.rs"}, {"path": path}]});
        let output = |text: &str| json!({"stdout": {"text": text}});
        for (cwd, (tool, arguments), result, first) in [
            ("notes", ("grep", json!({"pattern": "pool"})), Value::Null, Some("notes")),
            ("", grep("notes/a.md"), Value::Null, Some("notes")),
            ("", grep("notes/inner"), Value::Null, Some("inner")),
            ("", pwsh(&format!("rg pool notes{MAIN_SEPARATOR}*.md")), Value::Null, Some("notes")),
            (
                "",
                pwsh("rg pool"),
                output(&format!(".{MAIN_SEPARATOR}notes{MAIN_SEPARATOR}a.md:pool\r\n")),
                Some("notes"),
            ),
            ("private", grep("../recipes"), Value::Null, Some("recipes")),
            ("", ("grep", json!({"pattern": "pool", "include": "notes/*.md"})), Value::Null, Some("notes")),
            ("", ("glob", json!({"pattern": "notes/**/*.md"})), Value::Null, Some("notes")),
            ("", ("glob", json!({"pattern": "**/*.md"})), json!({"paths": ["notes/a.md"]}), Some("notes")),
            ("", grep("."), matches("notes/a.md"), Some("notes")),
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
            let names = catalog.trigger(search, Some(&result)).map(|searched| catalog.scope_for(&searched).collections);
            assert_eq!(names.as_ref().map(|names| names[0].as_str()), first, "{tool} {arguments} in {cwd:?}");
        }
    }

    #[test]
    fn a_search_through_a_link_triggers() {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_dir as symlink;

        let top = tempfile::tempdir().unwrap();
        let top = top.path();
        let catalog = catalog(top, &[]);
        symlink("notes", top.join("link")).unwrap();
        symlink(".", top.join("top")).unwrap();
        let result = json!({"matches": [{"path": "top/notes/a.md"}]});
        for (cwd, path, first) in [("", "link/inner", "inner"), ("link", "", "notes"), ("", "top", "notes")] {
            let search = &Search::all_in(&call(&top.join(cwd), "grep", json!({"pattern": "pool", "path": path})))[0];
            let searched = catalog.trigger(search, Some(&result)).unwrap();
            assert_eq!(catalog.scope_for(&searched).collections[0], first, "{path} in {cwd:?}");
        }
    }

    #[test]
    fn a_remote_collection_comes_first_in_a_folder_of_its_name() {
        let remote = |name: &str| Collection::listed(name, None);
        let catalog = Catalog { collections: ["a", "b"].map(remote).into(), ..Catalog::default() };
        assert_eq!(catalog.scope_for(Path::new("/mirror/B/2024")).collections, ["b", "a"]);
    }

    #[test]
    fn a_model_can_choose_only_among_the_configured_collections() {
        let top = tempfile::tempdir().unwrap();
        let catalog = catalog(top.path(), &[]);
        assert_eq!(catalog.chosen(&["NOTES".into(), "notes".into()], top.path()).unwrap().collections, ["notes"]);
        let refusal = catalog.chosen(&["private".into()], top.path()).unwrap_err().to_string();
        assert_eq!(refusal, "there is no collection `private`; there are: recipes, notes, inner");
    }

    #[test]
    fn trigger_roots_replace_the_collections_folders() {
        let top = tempfile::tempdir().unwrap();
        let catalog = catalog(top.path(), &["private", "gone"]);
        let near = ["", "private/a", "notes"].map(|folder| catalog.is_near(&paths::real(&top.path().join(folder))));
        assert_eq!(near, [true, true, false]);
        assert_eq!(catalog.scope_for(top.path()).collections, ["recipes", "notes", "inner"]);
        assert!(matches!(&catalog.problems[..], [problem] if problem.what.en.ends_with("gone does not exist")));
    }
}

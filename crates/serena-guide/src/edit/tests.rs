//! Someone else saves a file, or the engine is killed, at each point of each kind of edit.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dsh_core::Home;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::journal::{Author, Entry};
use super::renamed::Rename;
use super::request::{Kind, Source};
use super::{Journal, Rewrite, at_symbol, by_serena, rename, write, write_with_journal};
use crate::files::tests::project;
use crate::files::{self, Rule};
use crate::lsp::{Spot, Text, Texts};
use crate::words;

const KINDS: [Kind; 5] = [Kind::Replace, Kind::InsertBefore, Kind::InsertAfter, Kind::Delete, Kind::Rename];
const BODY: &str = "def total():\n    return 1";

type Disk = BTreeMap<PathBuf, String>;

thread_local! {
    static MEDDLER: RefCell<Option<Box<dyn FnMut()>>> = const { RefCell::new(None) };
}

pub(super) fn meddle() {
    MEDDLER.with_borrow_mut(|meddler| meddler.as_mut().map(|meddler| meddler()));
}

/// Runs `work`, and calls `meddler` with the number of each point that it passes. Gives how many there were.
fn with_meddler<T>(mut meddler: impl FnMut(usize) + 'static, work: impl FnOnce() -> T) -> (T, usize) {
    let points = Rc::new(Cell::new(0));
    let counted = points.clone();
    MEDDLER.set(Some(Box::new(move || meddler(counted.replace(counted.get() + 1)))));
    let outcome = work();
    MEDDLER.set(None);
    (outcome, points.get())
}

#[derive(Clone, Copy, Debug)]
enum Save {
    InPlace,
    ByRename,
    Removal,
}

impl Save {
    const ALL: [Self; 3] = [Self::InPlace, Self::ByRename, Self::Removal];

    /// Adds a line to the file as it is. Gives what it then has.
    fn apply(self, file: &Path, line: &str) -> Option<String> {
        let text = format!("{}\n{line}\n", fs::read_to_string(file).unwrap());
        match self {
            Self::InPlace => fs::write(file, &text).unwrap(),
            Self::ByRename => {
                fs::write(file.with_extension("swp"), &text).unwrap();
                fs::rename(file.with_extension("swp"), file).unwrap();
            }
            Self::Removal => fs::remove_file(file).unwrap(),
        }
        fs::read_to_string(file).ok()
    }
}

/// A project and the harness's home, which can be set back to any earlier state.
struct Scene {
    top: PathBuf,
    home: Home,
    author: Author,
    start: Disk,
    rewrites: Vec<Rewrite>,
    _folder: tempfile::TempDir,
}

impl Scene {
    fn new(kind: Kind, texts: &[String]) -> Self {
        // The second is named as Serena names its temporary files, and the third as we do.
        let bystanders = [("shop/other.py", "x"), ("shop/0.py.20261231.tmp", "kept"), ("shop/.dsh-edit-notes", "kept")];
        let (folder, top) = project(&bystanders);
        let root = top.join("shop");
        let sources = texts.iter().enumerate().map(|(number, text)| (root.join(format!("{number}.py")), text.clone()));
        let sources: Vec<_> = sources.map(|(path, text)| Source { path, text }).collect();
        sources.iter().for_each(|source| fs::write(&source.path, &source.text).unwrap());
        let rewrites = if kind == Kind::Rename { renaming(&sources) } else { vec![at_total(kind, &sources[0])] };
        let author = Author { agent: "one".into(), tool: "tool".into(), root };
        Self { home: Home::at(top.join("home")), author, start: read_all(&top), rewrites, top, _folder: folder }
    }

    fn set_to(&self, disk: &Disk) {
        fs::remove_dir_all(&self.top).unwrap();
        for (file, text) in disk {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
    }

    fn edit(&self) -> Result<(), write::Failure> {
        write_with_journal(&self.rewrites, &self.author, &self.home).unwrap()
    }

    /// What the next engine tells the model.
    fn recover(&self) -> String {
        let recover = |journal: Journal| {
            let account = journal.recover().unwrap().account;
            journal.close();
            account
        };
        Journal::abandoned(&self.home).into_iter().map(recover).collect()
    }

    fn project(&self) -> Disk {
        read_all(&self.author.root)
    }

    fn finished(&self) -> Disk {
        let written = self.rewrites.iter().map(|rewrite| (rewrite.path.clone(), rewrite.after.clone()));
        self.start.clone().into_iter().chain(written).collect()
    }

    /// The disk at each point of an edit that nobody disturbs, which is what a kill there leaves.
    fn kills(&self) -> Vec<Disk> {
        let disks = Rc::new(RefCell::new(Vec::new()));
        let (kept, top) = (disks.clone(), self.top.clone());
        self.set_to(&self.start);
        with_meddler(move |_| kept.borrow_mut().push(read_all(&top)), || self.edit()).0.unwrap();
        assert_eq!(self.project(), self.finished());
        disks.take()
    }
}

fn read_all(folder: &Path) -> Disk {
    let files = files::list(folder, Rule::Everything).files;
    files.into_iter().map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

fn at_total(kind: Kind, source: &Source) -> Rewrite {
    let lines = json!({"start_line": 1, "end_line": 2});
    let symbol = json!({"name_path": "total", "relative_path": "0.py", "body_location": lines, "body": BODY});
    let symbol = serde_json::from_value(symbol).unwrap();
    at_symbol::rewrite(kind, source.clone(), &symbol, "def total():\n    return 2").unwrap().unwrap()
}

fn renaming(sources: &[Source]) -> Vec<Rewrite> {
    let texts: Texts = sources.iter().map(|file| (file.path.clone(), Arc::new(Text::new(file.text.clone())))).collect();
    let mut edits = BTreeMap::new();
    for (file, text) in &texts {
        for offset in words::find(text.whole(), "total") {
            edits.insert(Spot { file: file.clone(), position: text.position(offset) }, "sum".to_owned());
        }
    }
    let rewrites = rename::rewrites("total", &edits, &texts);
    assert!(rewrites.iter().all(|rewrite| rewrite.after == rewrite.before.replace("total", "sum")));
    rewrites
}

/// Runs `work` with a save at one of its points. Gives what was saved, unless it never came to that point.
fn saving_at<T>(point: usize, save: Save, file: &Path, work: impl FnOnce() -> T) -> (T, Option<Option<String>>) {
    let saved = Rc::new(RefCell::new(None));
    let (kept, file) = (saved.clone(), file.to_owned());
    let meddler = move |now| {
        if now == point {
            kept.replace(Some(save.apply(&file, "# mine")));
        }
    };
    (with_meddler(meddler, work).0, saved.take())
}

/// Two or three files as people save them, each with the function on its second line.
fn texts() -> impl Strategy<Value = Vec<String>> {
    let text = ("\u{feff}?", "[a汉🚀]{0,3}", "\n|\r\n", "(\n|\r\n)f\\('[🚀汉]?', total\\)(\n|\r\n)?");
    let text =
        text.prop_map(|(bom, comment, end, tail)| format!("{bom}# {comment}\n{BODY}").replace('\n', &end) + &tail);
    proptest::collection::vec(text, 2..4)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn a_save_at_any_point_stays_and_the_answer_is_true(texts in texts()) {
        for kind in KINDS {
            let scene = Scene::new(kind, &texts);
            for point in 0..scene.kills().len() {
                for (rewrite, save) in scene.rewrites.iter().flat_map(|rewrite| Save::ALL.map(|save| (rewrite, save))) {
                    scene.set_to(&scene.start);
                    let (outcome, saved) = saving_at(point, save, &rewrite.path, || scene.edit());
                    let saved = saved.unwrap();
                    let mut expected = if outcome.is_ok() { scene.finished() } else { scene.start.clone() };
                    expected.remove(&rewrite.path);
                    expected.extend(saved.clone().map(|text| (rewrite.path.clone(), text)));
                    prop_assert_eq!(scene.project(), expected, "{:?} {:?} at {}", kind, save, point);

                    let has_the_edit = saved.map(|text| text == format!("{}\n# mine\n", rewrite.after));
                    let is_said_to = outcome.map_or_else(|failure| failure.left.contains(&rewrite.path), |()| true);
                    prop_assert!(has_the_edit.is_none_or(|has| has == is_said_to));
                }
            }
        }
    }

    #[test]
    fn a_kill_at_any_point_leaves_all_of_an_edit_or_none(texts in texts()) {
        for kind in KINDS {
            let scene = Scene::new(kind, &texts);
            for killed in scene.kills() {
                scene.set_to(&killed);
                let account = scene.recover();
                let mut now = scene.project();
                // An edit of one file has no journal, so its staged text can stay behind.
                now.retain(|file, _| kind == Kind::Rename || scene.start.contains_key(file));
                prop_assert!(now == scene.start || now == scene.finished(), "{:?}: {:#?}", kind, now);
                prop_assert!(account.is_empty() || account.contains("These have the change") == (now != scene.start));
            }
        }
    }

    #[test]
    fn a_save_after_a_kill_stays_at_any_point_of_the_recovery(texts in texts()) {
        for kind in KINDS {
            let scene = Scene::new(kind, &texts);
            for killed in scene.kills() {
                for file in scene.rewrites.iter().map(|rewrite| &rewrite.path) {
                    scene.set_to(&killed);
                    let saved = Save::InPlace.apply(file, "# mine");
                    let account = scene.recover();
                    prop_assert_eq!(fs::read_to_string(file).ok(), saved);
                    let name = file.file_name().unwrap().display();
                    let is_named = account.ends_with(&format!("were left alone: {name}."));
                    prop_assert!(account.is_empty() || is_named, "{}", account);
                }
                let first = &scene.rewrites[0].path;
                for point in 0.. {
                    scene.set_to(&killed);
                    let Some(saved) = saving_at(point, Save::ByRename, first, || scene.recover()).1 else { break };
                    prop_assert_eq!(fs::read_to_string(first).ok(), saved);
                }
            }
        }
    }

    #[test]
    fn a_save_stays_while_serenas_own_rename_is_mended(texts in texts()) {
        let scene = Scene::new(Kind::Rename, &texts);
        let source = |rewrite: &Rewrite| Source { path: rewrite.path.clone(), text: rewrite.before.clone() };
        let sources: Vec<_> = scene.rewrites.iter().map(source).collect();
        let as_serena_writes = scene.finished().into_iter().map(|(file, text)| (file, words::unify(&text))).collect();
        let mend = || by_serena::mend(&sources, Some(&Rename { old: "total".into(), new: "sum".into() }), true);
        for file in sources.iter().map(|source| &source.path) {
            for point in 0.. {
                scene.set_to(&as_serena_writes);
                let mut expected = scene.finished();
                let saved = saving_at(point, Save::InPlace, file, mend).1.flatten();
                expected.extend(saved.clone().map(|text| (file.clone(), text)));
                prop_assert_eq!(scene.project(), expected);
                if saved.is_none() {
                    break;
                }
            }
        }
    }
}

/// Windows cannot make two files change places.
#[cfg(unix)]
#[test]
fn neither_of_two_saves_within_one_write_is_lost() {
    let scene = Scene::new(Kind::Replace, &[format!("\n{BODY}\n")]);
    let file = &scene.rewrites[0].path;
    let mut copies = 0;
    for (first, second) in (0..6).flat_map(|first| (first + 1..8).map(move |second| (first, second))) {
        scene.set_to(&scene.start);
        let saved = file.clone();
        let meddler = move |now| {
            if now == first || now == second {
                Save::ByRename.apply(&saved, &format!("# save {now}"));
            }
        };
        let (outcome, points) = with_meddler(meddler, || scene.edit());
        let mut told = vec![file.clone()];
        if let Err(write::Failure { cause: write::Cause::SavedTwice(copy), .. }) = outcome {
            told.push(copy);
            copies += 1;
        }
        let texts: String = told.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        let mut saves = [first, second].into_iter().filter(|point| *point < points);
        assert!(saves.all(|point| texts.contains(&format!("# save {point}"))), "{first} and {second}: {texts}");
    }
    assert!(copies > 0);
}

#[test]
fn one_engine_at_a_time_writes_in_a_project() {
    let (_folder, root) = project(&[]);
    let first = write::lock(&root).unwrap();
    let second = std::thread::spawn(move || write::lock(&root));
    std::thread::sleep(Duration::from_millis(100));
    assert!(!second.is_finished());
    drop(first);
    assert!(second.join().unwrap().is_some());
}

#[test]
fn half_a_rename_is_left_to_its_engine_and_is_not_undone_long_after() {
    let scene = Scene::new(Kind::Rename, &["total".into(), "total".into()]);
    let entry = |rewrite: &Rewrite| Entry { path: rewrite.path.clone(), before: "total", after: Some("sum") };
    let journal = Journal::open(&scene.home, &scene.author, &scene.rewrites.iter().map(entry).collect::<Vec<_>>());
    fs::write(&scene.rewrites[0].path, "sum").unwrap();
    assert_eq!(scene.recover(), "");

    drop(journal);
    let folder = fs::read_dir(scene.home.path().join("serena-guide/edits-v2")).unwrap().next().unwrap().unwrap();
    filetime::set_file_mtime(folder.path(), (SystemTime::now() - Duration::from_secs(3600)).into()).unwrap();
    assert!(scene.recover().ends_with("ended. These have the change: 0.py."));
    assert_eq!(scene.project()[&scene.rewrites[0].path], "sum");
}

#[test]
fn a_journal_of_the_first_format_is_read_and_puts_nothing_back() {
    let scene = Scene::new(Kind::Rename, &["total".into(), "total".into()]);
    let files: Vec<_> = scene.rewrites.iter().map(|rewrite| &rewrite.path).collect();
    let intent = json!({"rename": {"old": "total", "new": "sum"}});
    let record =
        json!({"agent": "one", "tool": "rename_symbol", "root": scene.author.root, "intent": intent, "files": files});
    let folder = scene.home.path().join("serena-guide/edits-v1/left");
    let journal = [("edit.json", &*record.to_string()), ("lock", ""), ("0", "total"), ("1", "total")]
        .map(|(name, text)| (folder.join(name), text.to_owned()));
    let mut disk = scene.start.clone();
    disk.insert(files[0].clone(), "sum".into());
    scene.set_to(&disk.clone().into_iter().chain(journal).collect());
    let account = scene.recover();
    assert!(account.contains("rename_symbol") && account.ends_with("were left alone: 0.py."), "{account}");
    assert_eq!(scene.project(), disk);
}

#[test]
fn a_file_that_serena_has_moved_with_its_class_gets_its_line_ends_back() {
    let (_folder, root) = project(&[("Bag.java", "class Bag {}\n")]);
    let sources = [Source { path: root.join("Cart.java"), text: "class Cart {}\r\n".into() }];
    let outcome = by_serena::mend(&sources, Some(&Rename { old: "Cart".into(), new: "Bag".into() }), true);
    assert!(outcome.unexplained.is_empty() && outcome.rewrites[0].path == root.join("Bag.java"));
    assert_eq!(fs::read_to_string(root.join("Bag.java")).unwrap(), "class Bag {}\r\n");
}

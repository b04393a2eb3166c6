//! The turn's change, on a real disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use dsh_core::{Ledger, paths};
use tempfile::TempDir;

use super::working_tree::{MAX_FIRST_COPIES_BYTES, WorkingTree};
use super::{Journal, Repositories, Repository};
use crate::config::Settings;

const PATIENCE: Duration = Duration::from_secs(60);

fn folder_with(files: &[(&str, &str)]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let root = paths::real(folder.path());
    files.iter().for_each(|(path, text)| write(&root, path, text));
    (folder, root)
}

fn write(root: &Path, path: &str, text: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), text).unwrap();
}

/// Each as `path: before > after`, with `-` for no file and `?` for bytes that are not known.
fn differences(tree: &mut WorkingTree) -> Vec<String> {
    let shown = |content: Option<Arc<[u8]>>| match content {
        Some(bytes) if bytes.contains(&0) => "?".to_owned(),
        Some(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        None => "-".to_owned(),
    };
    let found = tree.update(&[]).into_iter();
    let mut rows: Vec<_> =
        found.map(|one| format!("{}: {} > {}", one.path, shown(one.before), shown(one.after))).collect();
    rows.sort();
    rows
}

#[test]
fn every_kind_of_change_is_found_with_a_watcher_and_without() {
    for is_watched in [true, false] {
        let (_folder, root) = folder_with(&[("a", "1"), ("old/深 b", "2"), ("c", "3"), (".gitignore", "made/")]);
        let mut tree = WorkingTree::read(&root, &["dist".into()], MAX_FIRST_COPIES_BYTES, Ledger::default());
        if !is_watched {
            tree.stop_watching(&anyhow::anyhow!("for this test"));
        }
        write(&root, "a", "11");
        write(&root, "made/x", "ignored");
        write(&root, "dist/x", "excluded");
        write(&root, "fresh/inner/d", "4");
        fs::rename(root.join("old"), root.join("new")).unwrap();
        fs::remove_file(root.join("c")).unwrap();
        let expected = ["a: 1 > 11", "c: 3 > -", "fresh/inner/d: - > 4", "new/深 b: - > 2", "old/深 b: 2 > -"];
        assert_eq!(differences(&mut tree), expected);

        write(&root, "a", "11");
        write(&root, "new/深 b", "22");
        write(&root, "fresh/inner/d", "44");
        assert_eq!(differences(&mut tree), ["fresh/inner/d: 4 > 44", "new/深 b: 2 > 22"]);
        write(&root, ".gitignore", "made/\nfresh/");
        assert_eq!(differences(&mut tree), [".gitignore: made/ > made/\nfresh/"]);
        assert_eq!(differences(&mut tree), [""; 0]);
    }
}

#[test]
fn a_file_without_a_copy_is_taken_from_git_only_if_git_has_it_as_it_was() {
    let (_folder, root) = folder_with(&[("clean", "1"), ("dirty", "2")]);
    for arguments in ["init", "add .", "-c user.name=T -c user.email=t@example.com commit -m Work"] {
        assert!(Command::new("git").current_dir(&root).args(arguments.split(' ')).output().unwrap().status.success());
    }
    write(&root, "dirty", "3");
    let mut tree = WorkingTree::read(&root, &[], 0, Ledger::default());
    write(&root, "clean", "11");
    write(&root, "dirty", "33");
    assert_eq!(differences(&mut tree), ["clean: 1 > 11", "dirty: ? > 33"]);
}

async fn facts(repository: &Repository, journal: &Arc<Journal>) -> Vec<String> {
    repository.judge(journal, Arc::default(), PATIENCE).await;
    let facts = journal.take_judgement().facts;
    facts.iter().map(|checked| format!("{} {}", checked.fact.path, checked.fact.subject)).collect()
}

#[tokio::test]
async fn a_turn_answers_for_its_own_changes_and_those_of_its_subagents() {
    let sources = ["a", "b", "c", "d"].map(|name| (format!("{name}.py"), format!("def old_{name}():")));
    let mut files: Vec<_> = sources.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    files.push(("user.py", "old_a()\nold_b()\nold_c()\nold_d()"));
    let (_folder, root) = folder_with(&files);
    let rename = |name: &str| write(&root, &format!("{name}.py"), &format!("def new_{name}():"));
    let repository = Repositories::default().open(&root, &Settings::default(), &Ledger::default()).unwrap();
    assert_eq!(facts(&repository, &repository.begin("earlier")).await, [""; 0]);

    rename("a");
    let parent = repository.begin("parent");
    let child = repository.begin("child");
    assert_eq!(facts(&repository, &parent).await, [""; 0], "the person did that before the turn");
    assert_eq!(facts(&repository, &child).await, [""; 0]);
    for (name, line) in [("b", &["parent"][..]), ("c", &["child", "parent"]), ("d", &["stranger"])] {
        repository.claim(&format!("{name}.py"), &line.iter().map(|id| id.to_string()).collect::<Vec<_>>());
        rename(name);
    }
    assert_eq!(facts(&repository, &parent).await, ["user.py old_b", "user.py old_c"]);
    assert_eq!(facts(&repository, &child).await, ["user.py old_c"]);
}

#[tokio::test]
async fn a_judgement_that_is_late_is_kept_and_is_checked_again_on_disk() {
    let (_folder, root) = folder_with(&[("a.py", "def old_name():"), ("b.py", "old_name()")]);
    let repository = Repositories::default().open(&root, &Settings::default(), &Ledger::default()).unwrap();
    let journal = repository.begin("agent");
    repository.judge(&journal, Arc::default(), PATIENCE).await;
    write(&root, "a.py", "def new_name():");
    // Nobody waits for this one. Another turn's job runs after it.
    drop(repository.judge(&journal, Arc::default(), PATIENCE));
    repository.judge(&repository.begin("other"), Arc::default(), PATIENCE).await;
    let late = journal.take_judgement().facts;
    assert!(late.len() == 1 && late[0].still_holds(&root));
    write(&root, "b.py", "new_name()\n");
    assert!(!late[0].still_holds(&root));
    assert_eq!(facts(&repository, &journal).await, [""; 0]);
}

//! The turn's change, on a real disk and with the real git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::working_tree::{MAX_FIRST_COPIES_BYTES, WorkingTree};
use super::{Follower, Reader};
use crate::change::Content;
use crate::wire::AgentInfo;
use crate::{Agent, Host, Ledger, ToolCall, paths};

#[derive(Default)]
struct Everything;

impl Reader for Everything {}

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

/// Runs steps that are split by `&&`: `path=text` writes, with `,` for a line end, and all else is for git.
fn run(root: &Path, steps: &str) {
    for step in steps.split("&&").map(str::trim).filter(|step| !step.is_empty()) {
        match step.split_once('=').filter(|_| !step.contains(' ')) {
            Some((path, text)) => write(root, path, &text.replace(',', "\n")),
            None => {
                let identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "core.autocrlf=false"];
                let output =
                    Command::new("git").current_dir(root).args(identity).args(step.split(' ')).output().unwrap();
                assert!(output.status.success() || step.contains("conflict"), "{step}: {output:?}");
            }
        }
    }
}

/// As `path: before > after`, with `-` for no file and `?` for bytes that are not known.
fn row(path: &str, before: &Content, after: &Content) -> String {
    let shown = |content: &Content| match content {
        Some(bytes) if bytes.contains(&0) => "?".to_owned(),
        Some(bytes) => String::from_utf8_lossy(bytes).replace('\n', ","),
        None => "-".to_owned(),
    };
    format!("{path}: {} > {}", shown(before), shown(after))
}

fn differences(tree: &mut WorkingTree<Everything>) -> Vec<String> {
    let mut rows: Vec<_> = tree.update(&[]).iter().map(|one| row(&one.path, &one.before, &one.after)).collect();
    rows.sort();
    rows
}

struct Turns {
    root: PathBuf,
    follower: Follower<Everything>,
}

impl Turns {
    fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), follower: Follower::new(Ledger::default()) }
    }

    fn info(&self, id: &str, parent: Option<&str>, jobs: &[&str]) -> AgentInfo {
        let jobs = jobs.iter().map(|job| job.to_string()).collect();
        AgentInfo {
            id: id.into(),
            cwd: Some(self.root.clone()),
            parent: parent.map(Into::into),
            jobs,
            ..<_>::default()
        }
    }

    async fn begin(&self, id: &str, parent: Option<&str>, jobs: &[&str]) -> Agent {
        let agent = Agent::new(self.info(id, parent, jobs), Host::detached());
        self.follower.follow(&agent, &self.root, &[]).unwrap();
        self.change(&agent).await;
        agent
    }

    async fn start_call(&self, agent: &Agent, arguments: Value) {
        let call = ToolCall { agent: agent.clone(), id: "1".into(), name: "any".into(), arguments, nested: false };
        self.follower.call_begins(&call).await;
        // A busy machine may have made the call go on without its look.
        self.change(agent).await;
    }

    async fn call(&self, agent: &Agent, steps: &str) {
        self.start_call(agent, json!({})).await;
        run(&self.root, steps);
        self.follower.call_ended(agent, "1");
        self.change(agent).await;
    }

    async fn change(&self, agent: &Agent) -> String {
        let followed = self.follower.follow(agent, &self.root, &[]).unwrap().unwrap();
        followed.tree.then(|_| ()).await.unwrap();
        let change = followed.journal.change();
        let rows = change.files().map(|(path, file)| row(&path.to_string_lossy(), &file.before, &file.after));
        rows.collect::<Vec<_>>().join("; ")
    }
}

#[test]
fn every_kind_of_change_is_found_with_a_watcher_and_without() {
    for is_watched in [true, false] {
        let (_folder, root) = folder_with(&[("a", "1"), ("old/深 b", "2"), ("c", "3"), (".gitignore", "made/")]);
        let mut tree = WorkingTree::read(&root, &["dist".into()], MAX_FIRST_COPIES_BYTES, Ledger::default());
        if !is_watched {
            tree.stop_watching(&anyhow::anyhow!("for this test"));
        }
        run(&root, "a=11 && made/x=ignored && dist/x=excluded && fresh/inner/d=4");
        fs::rename(root.join("old"), root.join("new")).unwrap();
        fs::rename(root.join("c"), root.join("b")).unwrap();
        let expected =
            ["a: 1 > 11", "b: - > 3", "c: 3 > -", "fresh/inner/d: - > 4", "new/深 b: - > 2", "old/深 b: 2 > -"];
        assert_eq!(differences(&mut tree), expected);
        assert_eq!(Vec::from_iter(tree.left_out()), ["dist", "made"]);

        run(&root, "a=11 && fresh/inner/d=44");
        write(&root, "new/深 b", "22");
        assert_eq!(differences(&mut tree), ["fresh/inner/d: 4 > 44", "new/深 b: 2 > 22"]);
        write(&root, ".gitignore", "\u{feff}made/\r\nfresh/");
        assert_eq!(differences(&mut tree), [".gitignore: made/ > \u{feff}made/\r,fresh/"]);
        fs::remove_dir_all(root.join("made")).unwrap();
        assert_eq!(differences(&mut tree), [""; 0]);
        assert_eq!(Vec::from_iter(tree.left_out()), ["dist", "fresh"]);
    }
}

#[test]
fn a_rename_of_letter_case_alone_is_a_change() {
    let (_folder, root) = folder_with(&[("cart.py", "1"), ("lib/a", "2")]);
    let mut tree = WorkingTree::read(&root, &[], MAX_FIRST_COPIES_BYTES, Ledger::default());
    for (old, new) in [("cart.py", "Cart.py"), ("lib", "Lib")] {
        // Some systems take a rename in one step for none at all.
        fs::rename(root.join(old), root.join("between")).unwrap();
        fs::rename(root.join("between"), root.join(new)).unwrap();
    }
    assert_eq!(differences(&mut tree), ["Cart.py: - > 1", "Lib/a: - > 2", "cart.py: 1 > -", "lib/a: 2 > -"]);
    assert_eq!(differences(&mut tree), [""; 0]);
}

#[test]
fn what_is_moved_or_copied_has_changed_then_and_not_when_it_was_written() {
    // The disk's clock is coarser than ours.
    let tick = || std::thread::sleep(Duration::from_millis(50));
    let (_folder, root) = folder_with(&[("a", "1"), ("b", "2"), ("old/deep/c", "3")]);
    tick();
    let mut tree = WorkingTree::<Everything>::read(&root, &[], MAX_FIRST_COPIES_BYTES, Ledger::default());
    let began = SystemTime::now();
    tick();
    fs::rename(root.join("a"), root.join("moved")).unwrap();
    fs::copy(root.join("b"), root.join("copied")).unwrap();
    fs::rename(root.join("old"), root.join("new")).unwrap();
    let since = tree.update(&[]).into_iter().filter(|difference| difference.time >= Some(began));
    let mut paths: Vec<_> = since.map(|difference| difference.path).collect();
    paths.sort();
    assert_eq!(paths, ["a", "copied", "moved", "new/deep/c", "old/deep/c"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_that_is_named_like_a_file_of_rules_is_not_opened() {
    let (_folder, root) = folder_with(&[("src/a", "1")]);
    assert!(Command::new("mkfifo").args([".gitignore", "src/.ignore"]).current_dir(&root).status().unwrap().success());
    let mut tree = WorkingTree::read(&root, &[], MAX_FIRST_COPIES_BYTES, Ledger::default());
    run(&root, "src/a=2");
    assert_eq!(differences(&mut tree), ["src/a: 1 > 2"]);
}

#[test]
fn a_file_without_a_copy_is_taken_from_git_only_if_git_has_it_as_it_was() {
    let (_folder, root) = folder_with(&[]);
    run(&root, "clean=1 && dirty=2 && init -q && add . && commit -m Work && dirty=3");
    let mut tree = WorkingTree::read(&root, &[], 0, Ledger::default());
    run(&root, "clean=11 && dirty=33");
    assert_eq!(differences(&mut tree), ["clean: 1 > 11", "dirty: ? > 33"]);
}

#[tokio::test]
async fn a_turn_answers_for_its_calls_and_subagents_and_for_nothing_that_is_saved_between() {
    let (_folder, root) = folder_with(&[("shared", "1\n2\n3\n4\n")]);
    let turns = Turns::new(&root);
    let parent = turns.begin("parent", None, &[]).await;
    let child = turns.begin("child", Some("parent"), &[]).await;
    let stranger = turns.begin("stranger", None, &[]).await;
    run(&root, "saved=1");
    turns.call(&parent, "a=1 && shared=one,2,3,4,").await;
    run(&root, "shared=one,2,3,four,");
    turns.call(&child, "b=1").await;

    // While a long call of one agent runs, another edits a file that it names.
    turns.start_call(&parent, json!({"command": "test"})).await;
    turns.start_call(&stranger, json!({"file_path": "c"})).await;
    run(&root, "c=1");
    turns.follower.call_ended(&stranger, "1");
    turns.follower.before_step(&parent);
    assert_eq!(turns.change(&parent).await, "a: - > 1; b: - > 1; shared: 1,2,3,four, > one,2,3,four,");
    assert_eq!([turns.change(&child).await, turns.change(&stranger).await], ["b: - > 1", "c: - > 1"]);
}

#[tokio::test]
async fn a_background_job_counts_for_the_turn_that_started_it_while_it_runs() {
    let (_folder, root) = folder_with(&[]);
    let turns = Turns::new(&root);
    let agent = turns.begin("agent", None, &["older"]).await;
    turns.call(&agent, "").await;
    run(&root, "a=1");
    turns.start_call(&agent, json!({})).await;
    agent.update(turns.info("agent", None, &["older", "own"]));
    turns.follower.call_ended(&agent, "1");
    turns.change(&agent).await;
    run(&root, "b=1");
    agent.update(turns.info("agent", None, &["older"]));
    turns.follower.before_step(&agent);
    turns.change(&agent).await;
    run(&root, "c=1");
    turns.call(&agent, "").await;
    assert_eq!(turns.change(&agent).await, "b: - > 1");
}

#[tokio::test]
async fn what_git_brings_is_a_new_starting_point() {
    const HISTORY: &str = "a=1,2,3,4, && lib/b=1 && init -q -b main && add . && commit -m One \
        && switch -qc theirs && a=1,2,3,four, && new=1 && rm -q lib/b && add . && commit -m Two \
        && switch -qc conflict main && a=uno,2,3,4, && new=1 && add . && commit -m Three && switch -q main";
    for (before_the_turn, calls, expected) in [
        ("", "switch theirs", ""),
        ("", "pull . theirs && new=2", "new: 1 > 2"),
        ("", "merge theirs | a=one,2,3,four,", "a: 1,2,3,four, > one,2,3,four,"),
        ("", "a=one,2,3,4, && commit -am Mine", "a: 1,2,3,4, > one,2,3,4,"),
        ("", "a=one,2,3,4, && commit -am Mine && rebase theirs", "a: 1,2,3,four, > one,2,3,four,"),
        ("", "a=one,2,3,4, | stash | merge theirs | switch -qc back main@{1} | stash pop", "a: 1,2,3,4, > one,2,3,4,"),
        ("", "mv a z", "a: 1,2,3,4, > -; z: - > 1,2,3,4,"),
        ("", "sparse-checkout set none", ""),
        ("", "clone -q . copy", ""),
        ("a=one,2,3,4, && commit -am Mine", "merge conflict", ""),
        ("a=draft && untracked=1", "stash -u | stash pop", ""),
        ("a=draft", "restore a", ""),
        ("a=draft", "reset --hard theirs", ""),
        ("a=draft", "a=1,2,3,4,", "a: draft > 1,2,3,4,"),
        ("clone -q . sub", "-C sub switch theirs && sub/new=2", "sub/new: 1 > 2"),
    ] {
        let (_folder, root) = folder_with(&[]);
        run(&root, &format!("{HISTORY} && {before_the_turn}"));
        let turns = Turns::new(&root);
        let agent = turns.begin("agent", None, &[]).await;
        for call in calls.split('|') {
            turns.call(&agent, call).await;
        }
        assert_eq!(turns.change(&agent).await, expected, "{calls}");
    }
}

//! Logs of all five generations from the host's own fixtures, and logs that rc.8 wrote. They lie outside the project.

use std::fs::{self, File};
use std::path::PathBuf;

use super::snapshot;
use crate::index::Index;
use crate::log::Role;
use crate::log::files::{self, Files};
use crate::search::Request;

fn data(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("DSH_SHARED_DIR").map(|shared| PathBuf::from(shared).join("data").join(name));
    if folder.is_none() {
        eprintln!("skipped: the public logs need DSH_SHARED_DIR");
    }
    folder
}

#[test]
fn each_fixture_gives_its_published_counts() {
    let Some(folder) = data("logs-public") else { return };
    let sources = fs::read_to_string(folder.join("SOURCES.md")).unwrap();
    let rows: Vec<Vec<_>> = sources
        .lines()
        .filter(|line| line.starts_with("| `v"))
        .map(|row| row.split('|').map(str::trim).collect())
        .collect();
    assert_eq!(rows.len(), 20);
    for row in rows {
        let name = row[1].trim_matches('`');
        let mut expected: Vec<usize> =
            row[4].split(|c: char| !c.is_ascii_digit()).filter_map(|count| count.parse().ok()).collect();
        expected.resize(4, 0);
        // The table counts the prompt that the parent's model wrote.
        expected[0] -= usize::from(name.ends_with("-child.jsonl"));

        let transcript = files::read(File::open(folder.join(name)).unwrap(), false, None).unwrap().transcript;
        let count = |(inherited, role)| {
            let is_such = |seq| (seq < transcript.summary.inherited) == inherited;
            transcript
                .messages
                .iter()
                .filter(|message| message.role == role && !message.is_report && is_such(message.seq))
                .count()
        };
        let counts =
            [(false, Role::User), (false, Role::Assistant), (true, Role::User), (true, Role::Assistant)].map(count);
        assert_eq!((counts.to_vec(), &transcript.summary.problem), (expected, &None), "{name}");
        assert_eq!(transcript.title.unwrap().text, row[5], "{name}");
    }
}

#[test]
fn the_fixtures_give_their_reports_and_actions() {
    let Some(folder) = data("logs-public") else { return };
    let read = |name: &str| files::read(File::open(folder.join(name)).unwrap(), false, None).unwrap().transcript;
    let reports =
        |name| read(name).messages.into_iter().filter(|message| message.is_report).map(|message| message.text);
    assert!(reports("v0-subagent-report-parent.jsonl").eq(["CHILD_REPORT_OK", "Reported."]));
    assert!(reports("v0-fork-parent.jsonl").eq(["MARMALADE"]));
    let roles: Vec<_> = read("v0-packed-rows.jsonl").actions.iter().map(|action| action.role).collect();
    assert_eq!(roles, [Role::Command, Role::Error]);
}

#[test]
fn the_logs_of_the_real_host_are_read_whole() {
    let Some(root) = data("logs-rc8") else { return };
    let cache = tempfile::tempdir().unwrap();
    let snapshot = snapshot(&Index::new(cache.path(), Box::new(Files::at(&root))).unwrap());
    assert_eq!((snapshot.progress.total, snapshot.progress.skipped_count), (3, 0));
    let hits = snapshot.search(&Request::new("e")).hits;
    let ids: Vec<_> = hits.iter().filter_map(|hit| hit.anchor.message_id.as_ref()).collect();
    assert!(
        ids.len() > 3 && ids.iter().all(|id| ids.iter().filter(|other| *other == id).count() == 1),
        "a fork's copy is one hit"
    );
    assert_eq!(snapshot.search(&Request::new("\"runtime context\"")).total, 0);
}

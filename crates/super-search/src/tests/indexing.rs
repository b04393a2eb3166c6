//! The index as a cache: what it reads again, what it keeps, and what it survives.

use std::fs;
use std::io::{Cursor, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::support::index_files;
use super::{Home, NOTHING, snapshot, sorted, texts};
use crate::index::Pace;
use crate::index::builder::Builder;
use crate::index::folder::FORMAT;
use crate::index::{Index, segment};
use crate::log::{Earlier, Entry, Reading, Skipped, Source, files};
use crate::search::Request;

pub fn holds(home: &Home, word: &str) -> bool {
    index_files(home.path())
        .iter()
        .any(|file| memchr::memmem::find(&fs::read(file).unwrap(), word.as_bytes()).is_some())
}

/// The one in use. On Windows, those before it stay for as long as they are mapped.
fn newest_segment(home: &Home) -> PathBuf {
    let is_segment = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "seg");
    index_files(home.path()).into_iter().filter(is_segment).max().unwrap()
}

/// As a disk does it: the file's time stays.
fn flip_bit(segment: &Path, at: usize) {
    let mut bytes = fs::read(segment).unwrap();
    bytes[at] ^= 1 << (at % 8);
    let mut file = fs::File::options().write(true).open(segment).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    file.write_all(&bytes).unwrap();
    file.set_modified(time).unwrap();
}

/// TOBYCAI/dsh-sessions-manager#8
#[test]
fn after_a_restart_only_new_frames_are_decoded() {
    let home = Home::with(&["hazel"; 199]);
    let mut log = home.log("growing");
    let before = fs::metadata(&log.user("almond").file).unwrap().len();
    assert_eq!(home.index().refresh(Pace::Thorough).unwrap().decoded_logs, 200);
    assert_eq!(home.index().refresh(Pace::Thorough).unwrap().decoded_logs, 0);

    let added = fs::metadata(&log.assistant("walnut").file).unwrap().len() - before;
    let work = home.index().refresh(Pace::Thorough).unwrap();
    assert_eq!((work.decoded_logs, work.decoded_bytes), (1, added));
    assert_eq!([home.find("walnut"), home.find("almond")], [["walnut"], ["almond"]]);
}

#[test]
fn removed_text_leaves_the_files() {
    let home = Home::with(&["stays"; 40]);
    let mut deleted = home.log("deleted");
    home.log("scrubbed").user("hunter2");
    for text in ["quince", "more", "and more"] {
        deleted.user(text);
        home.index().refresh(Pace::Thorough).unwrap();
    }
    assert!(holds(&home, "quince") && holds(&home, "hunter2"));

    home.log("scrubbed").user("redacted").user("and longer than before");
    assert_eq!(home.find("hunter2"), NOTHING);
    assert!(!holds(&home, "hunter2"));
    fs::remove_dir_all(deleted.file.parent().unwrap()).unwrap();
    assert_eq!(home.find("quince"), NOTHING);
    assert!(!holds(&home, "quince") && holds(&home, "stays"));
}

#[test]
fn many_small_updates_leave_few_files() {
    let home = Home::new();
    let running = home.index();
    for number in 0..40 {
        home.log(&format!("s{number}")).user("kiln");
        running.refresh(Pace::Thorough).unwrap();
    }
    assert!(index_files(home.path()).len() <= 11);
    assert_eq!(snapshot(&running).search(&Request::new("kiln")).total, 40);
}

#[test]
fn deleted_text_leaves_the_index_of_a_moved_home_and_a_rebuild_clears_every_store() {
    let old = Home::with(&["kiln", "oven"]);
    let new = Home::new();
    let is_cached = |word| {
        index_files(new.path()).iter().any(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(word))
    };
    old.index().refresh(Pace::Thorough).unwrap();
    for folder in ["sessions", "cache"] {
        fs::rename(old.path().join(folder), new.path().join(folder)).unwrap();
    }
    fs::remove_file(new.log("s0").file).unwrap();
    new.index().refresh(Pace::Thorough).unwrap();
    assert_eq!((is_cached("kiln"), is_cached("oven")), (false, true));

    Home::with(&["elsewhere"]).index_in(new.path()).refresh(Pace::Thorough).unwrap();
    assert!(is_cached("elsewhere"));
    new.index().clear().unwrap();
    assert!(!is_cached("elsewhere") && !is_cached("oven"));
}

/// Windows lets nobody delete or shorten a file that is mapped.
#[cfg(unix)]
#[test]
fn a_deleted_or_damaged_index_is_rebuilt_under_a_running_host() {
    let home = Home::with(&["kiln"]);
    let running = home.index();
    running.refresh(Pace::Thorough).unwrap();
    fs::remove_dir_all(home.path().join("cache")).unwrap();
    assert_eq!(texts(snapshot(&running).search(&Request::new("kiln"))), ["kiln"]);
    drop(running);

    // Every byte in turn would take too long; every seventh reaches each field of the header and each section.
    let size = index_files(home.path()).iter().map(|file| fs::read(file).unwrap().len()).max().unwrap();
    let running = home.index();
    for (at, is_cut) in (0..size).step_by(7).map(|at| (at, false)).chain([(0, true), (size - 8, true)]) {
        running.refresh(Pace::Thorough).unwrap();
        let segment = newest_segment(&home);
        let mut bytes = fs::read(&segment).unwrap();
        if is_cut {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 0x55
        }
        fs::write(&segment, bytes).unwrap();
        fs::write(segment.with_extension("tmp"), "left by a killed writer").unwrap();
        let index = if at % 2 == 0 { &running } else { &home.index() };
        assert_eq!(texts(snapshot(index).search(&Request::new("kiln"))), ["kiln"], "byte {at}");
        assert_eq!(index_files(home.path()).len(), 3, "one segment, its origin and the lock");
    }
}

#[test]
fn a_copied_index_is_checked_and_kept() {
    let home = Home::with(&["kiln"]);
    home.index().refresh(Pace::Thorough).unwrap();
    index_files(home.path()).iter().for_each(|file| fs::write(file, fs::read(file).unwrap()).unwrap());
    assert_eq!(home.index().refresh(Pace::Thorough).unwrap().decoded_logs, 0);
}

#[test]
fn a_bit_that_flips_without_a_write_is_noticed() {
    let home = Home::with(&["kiln"]);
    let running = home.index();
    running.refresh(Pace::Thorough).unwrap();
    for at in (0..fs::read(newest_segment(&home)).unwrap().len()).step_by(5) {
        flip_bit(&newest_segment(&home), at);
        if at % 2 == 0 {
            running.check_and_refresh().unwrap();
        }
        let index = if at % 2 == 0 { &running } else { &home.index() };
        assert_eq!(texts(snapshot(index).search(&Request::new("kiln"))), ["kiln"], "byte {at}");
    }
}

#[test]
fn damage_anywhere_in_a_large_segment_never_gives_a_wrong_answer() {
    let home = Home::new();
    let mut log = home.log("a");
    (0..300).for_each(|number| {
        _ = log.user(&format!("kiln number{number} 数据库{number} of the many words {}", "pad ".repeat(number % 30)))
    });
    let index = home.index();
    let answers = |index: &Index| {
        let snapshot = snapshot(index);
        json!(["number7", "\"of the many\"", "数据库", "e"].map(|query| snapshot.search(&Request::new(query))))
    };
    let expected = answers(&index);
    let mut noticed_late = 0;
    for at in (0..fs::read(newest_segment(&home)).unwrap().len()).step_by(4099) {
        flip_bit(&newest_segment(&home), at);
        let index = home.index();
        let first_try = catch_unwind(AssertUnwindSafe(|| answers(&index)));
        noticed_late += usize::from(first_try.is_err());
        assert!(first_try.ok().is_none_or(|answers| answers == expected), "byte {at}");
        index.check_and_refresh().unwrap();
        assert_eq!(answers(&index), expected, "byte {at}");
    }
    assert!(noticed_late > 5);
}

#[test]
fn a_new_message_costs_that_message_and_a_trusted_start_is_checked_later() {
    let home = Home::new();
    let row = |seq: usize, text: &str| {
        let data = json!({"id": seq.to_string(), "content": [{"type": "text", "text": text}]});
        format!("{}\n", json!({"type": "user/message", "seq": seq, "data": data}))
    };
    let file = home.path().join("sessions/--work--/a/session.jsonl");
    let header = format!("{}\n", json!({"type": "session", "version": 0, "id": "a"}));
    let long = header + &row(0, "hunter2") + &(1..400).map(|seq| row(seq, &"word ".repeat(200))).collect::<String>();
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, &long).unwrap();
    let running = home.index();
    running.refresh(Pace::Thorough).unwrap();
    let size = || index_files(home.path()).iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>();
    let before = size();

    fs::write(&file, long.replace("hunter2", "removed") + &row(400, "kiln")).unwrap();
    assert!(running.refresh(Pace::Hurried).unwrap().has_left_chores);
    assert!(size() - before < 1000 && holds(&home, "kiln") && holds(&home, "hunter2"));
    assert!(!running.refresh(Pace::Thorough).unwrap().has_left_chores);
    assert!(!holds(&home, "hunter2"));
    assert_eq!([home.find("removed"), home.find("kiln")], [["removed"], ["kiln"]]);
}

#[test]
fn a_lost_segment_costs_only_a_reading_of_its_log() {
    for lost in 0..3 {
        let home = Home::new();
        let mut log = home.log("a");
        for text in ["kiln one", "kiln two", "kiln three"] {
            log.user(text);
            home.index().refresh(Pace::Thorough).unwrap();
        }
        let segments = sorted(index_files(home.path()).into_iter().filter(|file| file.extension().is_some()).collect());
        fs::remove_file(&segments[lost]).unwrap();
        assert_eq!(sorted(home.find("kiln")), ["kiln one", "kiln three", "kiln two"]);
    }
}

#[test]
fn an_index_of_an_earlier_format_is_removed() {
    let home = Home::with(&["kiln"]);
    let old = home.path().join("cache/super-search/v2");
    fs::create_dir_all(old.join("store")).unwrap();
    fs::write(old.join("store/1.seg"), "text of a session that may be deleted").unwrap();
    assert_eq!(home.find("kiln"), ["kiln"]);
    assert!(!old.exists());
}

/// An index that another release wrote must never be read under other rules.
#[cfg(target_endian = "little")]
#[test]
fn a_segment_has_the_bytes_of_its_format() {
    let home = Home::new();
    let mut log = home.log("golden");
    log.title("數據庫 Café").user("Set **max** `retries`, \x1b[1mtwice\x1b[0m 🎉").assistant("先备份 database");
    log.call("bash", json!({"command": "make"}), "no rule\n[exit code: 2]", false);
    log.call("edit", json!({"file_path": "Makefile"}), "done", false);
    let plain = zstd::decode_all(fs::File::open(&log.file).unwrap()).unwrap();
    let mut builder = Builder::default();
    builder.add(segment::Origin::default(), files::read(Cursor::new(plain), false, None).unwrap().transcript);
    let mut bytes = Vec::new();
    segment::write(&builder.finish(), &mut bytes).unwrap();

    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/{FORMAT}.seg"));
    if !golden.exists() {
        fs::write(&golden, &bytes).unwrap();
        panic!("wrote {}: commit it, and delete the one before", golden.display());
    }
    assert!(fs::read(golden).unwrap() == bytes, "the layout or a rule has changed: raise FORMAT in index/folder.rs");
}

#[test]
fn a_watched_store_shows_each_kind_of_change_and_is_not_listed_while_it_rests() {
    let home = Home::new();
    let mut log = home.log("a");
    log.user("kiln old");
    let running = home.index();
    assert!(running.source.watch(Box::new(|| {})));
    let becomes = |expected: &[&str]| {
        let found = || sorted(texts(snapshot(&running).search(&Request::new("kiln"))));
        let has_settled = (0..3000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            found() == expected && running.source.has_changed() == Some(false)
        });
        assert!(has_settled, "{:?}", found());
    };
    becomes(&["kiln old"]);
    log.user("kiln appended");
    home.log("b").user("kiln new");
    becomes(&["kiln appended", "kiln new", "kiln old"]);
    home.log_with("a", json!({"version": 4})).user("kiln upgraded");
    fs::remove_dir_all(home.path().join("sessions/--work--/b")).unwrap();
    becomes(&["kiln upgraded"]);
    fs::rename(home.path().join("sessions/--work--"), home.path().join("moved away")).unwrap();
    becomes(&[]);
}

/// Lists one log, which it cannot read.
struct Failing(Arc<AtomicU64>);

impl Source for Failing {
    fn name(&self, _: &Path) -> String {
        "failing".to_owned()
    }

    fn list(&self) -> Result<(Vec<Entry>, Vec<Skipped>)> {
        Ok((
            vec![Entry { key: 1, path: "a".to_owned(), stamp: self.0.load(Ordering::Relaxed), recency: 0 }],
            Vec::new(),
        ))
    }

    fn read(&self, _: &Entry, _: Option<Earlier>) -> Result<Reading> {
        bail!("it is corrupt")
    }

    fn locate(&self, key: &str) -> String {
        key.to_owned()
    }
}

#[test]
fn an_unreadable_log_stays_reported_and_is_tried_again_when_it_changes() {
    let home = Home::new();
    let stamp = Arc::<AtomicU64>::default();
    let index = Index::new(home.path(), Box::new(Failing(stamp.clone()))).unwrap();
    for (now, attempts) in [(1, 1), (1, 0), (2, 1)] {
        stamp.store(now, Ordering::Relaxed);
        assert_eq!(index.refresh(Pace::Thorough).unwrap().decoded_logs, attempts);
        assert_eq!(index.state().unreadable[0].reason, "it cannot be read: it is corrupt");
    }
}

#[test]
fn with_no_place_to_write_it_lives_in_memory() {
    let home = Home::with(&["kiln one"]);
    fs::write(home.path().join("cache"), "a file in the folder's place").unwrap();
    let running = home.index();
    running.refresh(Pace::Thorough).unwrap();
    home.log("other").user("kiln two");
    assert_eq!(running.refresh(Pace::Thorough).unwrap().decoded_logs, 1);
    assert_eq!(sorted(texts(snapshot(&running).search(&Request::new("kiln")))), ["kiln one", "kiln two"]);
    assert!(running.state().unsaved.unwrap().starts_with("cannot write to"));

    fs::remove_file(home.path().join("cache")).unwrap();
    running.refresh(Pace::Thorough).unwrap();
    assert!(running.state().unsaved.is_none() && holds(&home, "kiln one"));
}

#[test]
fn a_frozen_writer_stops_nobody() {
    let home = Home::with(&["kiln one"]);
    assert_eq!(home.find("kiln").len(), 1);
    let _held = home.index().folder.lock().unwrap();
    assert_eq!(home.find("kiln").len(), 1);
    home.log("other").user("kiln two");
    assert_eq!(home.find("kiln").len(), 2);
}

#[cfg(unix)]
#[test]
fn it_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let home = Home::with(&["kiln"]);
    let index = home.index();
    index.refresh(Pace::Thorough).unwrap();
    for path in index_files(home.path()).into_iter().chain([index.folder.path().to_owned()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

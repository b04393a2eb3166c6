//! What becomes of an index when its logs move, go, or are away for a while.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::support::index_files;
use super::{Home, snapshot};
use crate::index::Pace;
use crate::index::stores::GRACE;
use crate::search::Request;

/// A home, with the index of a second store that lies outside it.
fn with_other_store() -> (Home, Home) {
    let home = Home::with(&["kiln"]);
    let other = Home::with(&["quince"]);
    other.index_in(home.path()).refresh(Pace::Thorough).unwrap();
    (home, other)
}

fn is_copied(home: &Home) -> bool {
    index_files(home.path()).iter().any(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("quince"))
}

fn is_kept(home: &Home) -> bool {
    home.index().refresh(Pace::Thorough).unwrap();
    is_copied(home)
}

fn let_the_grace_pass(home: &Home) {
    for mark in index_files(home.path()).iter().filter(|file| file.ends_with("unused")) {
        let long_ago = SystemTime::now() - GRACE - Duration::from_secs(60);
        File::options().write(true).open(mark).unwrap().set_modified(long_ago).unwrap();
    }
}

#[test]
fn the_copy_of_logs_that_were_moved_or_deleted_goes_at_once() {
    let ways: [fn(&Path); 3] = [
        |logs| fs::rename(logs, logs.with_file_name("moved")).unwrap(),
        |logs| fs::remove_dir_all(logs).unwrap(),
        |logs| fs::remove_file(logs.join("--work--/s0/session.jsonl.zstd")).unwrap(),
    ];
    for take_away in ways {
        let (home, other) = with_other_store();
        assert!(is_kept(&home));
        take_away(&other.path().join("sessions"));
        assert!(!is_kept(&home));
    }
}

#[test]
fn the_copy_goes_when_a_profile_moves_the_logs_out_of_the_home() {
    let home = Home::with(&["quince"]);
    home.index().refresh(Pace::Thorough).unwrap();
    let elsewhere = Home::new();
    fs::rename(home.path().join("sessions"), elsewhere.path().join("sessions")).unwrap();
    fs::remove_dir_all(elsewhere.path().join("sessions/--work--/s0")).unwrap();
    elsewhere.index_in(home.path()).refresh(Pace::Thorough).unwrap();
    assert!(!is_copied(&home));
}

#[test]
fn a_disk_that_is_briefly_away_costs_no_reading() {
    let (home, other) = with_other_store();
    let running = other.index_in(home.path());
    let away = home.path().join("unplugged");
    fs::rename(other.path(), &away).unwrap();
    let meanwhile = snapshot(&running).search(&Request::new("quince"));
    assert!(meanwhile.total == 0 && meanwhile.index.skipped[0].reason.ends_with("is missing"));
    assert!(is_kept(&home));

    fs::rename(&away, other.path()).unwrap();
    assert_eq!(running.refresh(Pace::Thorough).unwrap().decoded_logs, 0);
    assert_eq!(snapshot(&running).search(&Request::new("quince")).total, 1);
    let_the_grace_pass(&home);
    assert!(is_kept(&home), "it has been used since");
}

#[test]
fn a_bare_mount_point_is_a_disk_that_is_away() {
    let (home, other) = with_other_store();
    let origin = other.index_in(home.path()).folder.path().join("origin");
    fs::write(&origin, fs::read_to_string(&origin).unwrap().replace("\"device\":", "\"device\":1")).unwrap();
    fs::remove_dir_all(other.path().join("sessions")).unwrap();
    assert!(is_kept(&home));
    let_the_grace_pass(&home);
    other.index_in(home.path()).refresh(Pace::Thorough).unwrap();
    assert!(!is_copied(&home));
}

#[test]
fn an_index_that_nobody_uses_goes_in_the_end_even_if_it_names_no_origin() {
    let (home, other) = with_other_store();
    fs::remove_file(other.index_in(home.path()).folder.path().join("origin")).unwrap();
    assert!(is_kept(&home));
    let_the_grace_pass(&home);
    assert!(!is_kept(&home));
    assert_eq!(home.find("kiln"), ["kiln"]);
}

//! The program, as a person or a script runs it.

#[allow(dead_code, reason = "shared with the unit tests")]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use support::{Log, frame, index_files};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dsh-super-search");

fn command(home: &Path, arguments: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.env("DSH_HOME", home).env("TZ", "UTC").current_dir(home).args(arguments.split(' '));
    command
}

fn run(home: &Path, arguments: &str) -> (i32, String) {
    let Output { status, stdout, stderr } = command(home, arguments).output().unwrap();
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn printed(mut command: Command) -> Value {
    let output = command.output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// Also anywhere-labs/dsh-desktop#415: the hit lies in an archived session.
#[test]
fn search_then_show() {
    let folder = tempfile::tempdir().unwrap();
    let home = &dsh_core::paths::real(folder.path());
    let mut log = Log::create(home, "session-1234", json!({}));
    log.user("first").title("Invoices").user("发票模板 \u{1b}[2Jwhere?").assistant("In\nthe drawer");
    Log::create(home, "session-1999", json!({"cwd": home})).user("here --frozen");
    fs::create_dir(home.join("storages")).unwrap();
    let archive = json!({"global": {"archivedSessionIds": ["session-1234"]}});
    fs::write(home.join("storages/workspace.json"), archive.to_string()).unwrap();

    let (status, found) = run(home, "search 发票模板");
    assert!(
        found.starts_with("Invoices [archived]  /work/app\n  User, 2026-01-01 00:00, seq 2\n    发票模板 where?\n")
    );
    let ending = " show session-1234 --seq 2\n\n1 hit in 4 messages of 2 sessions.\n";
    assert!(status == 0 && found.replace('\'', "").ends_with(ending), "{found}");
    let elsewhere = command(home, "search 发票模板 --home .").env("DSH_HOME", "/nowhere").output().unwrap().stdout;
    let show = String::from_utf8(elsewhere).unwrap().lines().nth(3).unwrap().to_owned();
    let mut shell = Command::new(if cfg!(windows) { "pwsh" } else { "sh" });
    // PowerShell needs a console. This gives it one that is not shown.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut shell, 0x0800_0000);
    let pasted = shell.args(["-c", &show]).output().unwrap();
    assert!(String::from_utf8(pasted.stdout).unwrap().contains("the drawer"), "{show}");
    assert!(run(home, "search --after 2026-01 --before 2026-01").1.ends_with("2 conversation(s).\n"));
    let shown = "Invoices [archived]  /work/app\n\n(2 earlier)\n\nAssistant 2026-01-01 00:00, seq 3\nIn\nthe drawer\n";
    assert_eq!(run(home, "show 12 --seq 3 --context 0"), (0, shown.to_owned()));
    assert_eq!(printed(command(home, "show session-1234 --json"))["messages"].as_array().unwrap().len(), 3);
    assert_eq!(printed(command(home, "search --json --workspace . e"))["total"], 1);
    assert_eq!(printed(command(home, "search --json -- --frozen"))["total"], 1);
    assert_eq!(printed(command(home, "search --json zebra"))["hits"], json!([]));

    assert!(run(home, "search -- here -frozen").1.contains("Left out: 1 with frozen."));
    assert!(run(home, "show 12").1.contains("发票模板 where?"));
    Log::create(home, "newer", json!({"version": 5}));
    assert!(run(home, "show newer").1.contains("its format v5 is newer"));

    let statuses = [
        ("search zebra", 1),
        ("search e --after 2026-01-02", 1),
        ("show nobody", 1),
        ("show 1", 2),
        ("search e --limit 0", 2),
        ("search e --after soon", 2),
        ("search e --role asistant", 2),
        ("search e --after 2026-01-01 --before 2026-01-01", 0),
        ("search drawre", 0),
        ("search drawre --as-typed", 1),
        ("search zebra --also drawer", 0),
        ("search --after 2026-01-02", 1),
        ("search e --home nowhere", 2),
        ("index --rebuild", 0),
        ("doctor", 0),
    ];
    for (arguments, status) in statuses {
        assert_eq!(run(home, arguments).0, status, "{arguments}");
    }
}

#[test]
fn processes_share_the_index_and_may_be_killed() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let mut logs: Vec<_> = (0..30).map(|number| Log::create(home, &format!("s{number}"), json!({}))).collect();
    for round in 1..=12 {
        logs.iter_mut().skip(round % 3).step_by(3).for_each(|log| _ = log.user(&"kiln and more words ".repeat(100)));
        let spawn = || command(home, "search --json --limit 1 kiln").stdout(Stdio::piped()).spawn().unwrap();
        let mut victim = spawn();
        let others = [spawn(), spawn()];
        std::thread::sleep(Duration::from_millis(5 * round as u64));
        victim.kill().unwrap();
        victim.wait().unwrap();
        for other in others {
            let results: Value = serde_json::from_slice(&other.wait_with_output().unwrap().stdout).unwrap();
            assert_eq!(results["total"], 10 * round);
        }
    }
    run(home, "index");
    assert_eq!(printed(command(home, "index --json"))["work"]["decodedLogs"], 0);
    assert!(index_files(home).iter().all(|file| file.extension().is_none_or(|extension| extension == "seg")));
}

/// Windows may refuse to delete a segment while the command has it mapped.
#[test]
fn one_command_removes_the_segment_of_a_deleted_session() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let mut log = Log::create(home, "gone", json!({}));
    log.user("kiln");
    Log::create(home, "kept", json!({})).user("glaze");
    assert_eq!(run(home, "index").0, 0);
    let holds = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("kiln");
    assert!(index_files(home).iter().any(holds));
    fs::remove_dir_all(log.file.parent().unwrap()).unwrap();
    assert_eq!(run(home, "index").0, 0);
    assert!(!index_files(home).iter().any(holds));
}

/// Each of these logs is larger than the memory that the program may use on Linux, which alone has such a limit.
#[test]
fn what_is_past_a_limit_is_refused_by_name_in_little_memory() {
    use std::io::Write;

    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let repeated = |mebibyte: &[u8], times: usize| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        (0..times).for_each(|_| encoder.write_all(mebibyte).unwrap());
        encoder.finish().unwrap()
    };
    let row = format!("{{\"type\":\"tool/result\",\"data\":\"{}\"}}\n", "x".repeat(1 << 20));
    let long_line = [repeated(&[b'x'; 1 << 20], 300), frame(b"\n")].concat();
    Log::create(home, "a", json!({})).bytes(&long_line).user("kiln after the line");
    Log::create(home, "b", json!({})).bytes(&repeated(row.as_bytes(), 520)).user("kiln after the frame");

    let mut capped = Command::new(PROGRAM);
    if cfg!(target_os = "linux") {
        capped = Command::new("sh");
        capped.args(["-c", "ulimit -d 200000 && exec \"$@\"", "sh", PROGRAM]);
    }
    capped.args(["search", "--json", "--home"]).arg(home);
    // A command line on Windows has at most 32,767 characters.
    capped.arg("kiln".to_owned() + &" after".repeat(5_000)).env("RAYON_NUM_THREADS", "2");
    let results = printed(capped);
    assert_eq!((&results["total"], results["query"].as_str().unwrap().len()), (&json!(2), 512));
    assert_eq!(results["queryCut"], true);
    let reason = |log: usize| results["index"]["skipped"][log]["reason"].as_str().unwrap();
    assert_eq!(reason(0), "a line is longer than 32 MiB");
    assert!(reason(1).ends_with("holds more than 512 MiB"), "{}", reason(1));
}

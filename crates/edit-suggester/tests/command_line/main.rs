//! The program, on real git repositories.

mod limits;
mod replay;
mod suggest;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_dsh-edit-suggester");
const PACK: &str = "\
families:
  edit/Module:
    signals:
      - { pattern: '^src/(.+)\\.rs$', weight: 2.5 }
    targets:
      - { path: README.md, reason: the overview }
      - { path: tests/$1.rs, prior: 1, reason: the tests of $1 }
";

/// A folder to work in, beside an empty home.
struct Project {
    root: PathBuf,
    scratch: TempDir,
}

#[derive(Debug)]
struct Printed {
    status: i32,
    out: String,
    err: String,
}

impl Project {
    fn without_git() -> Self {
        let scratch = TempDir::new().unwrap();
        let project = Self { root: scratch.path().join("my 项目"), scratch };
        fs::create_dir(&project.root).unwrap();
        project
    }

    fn new() -> Self {
        let project = Self::without_git();
        project.git(&["init"]);
        project
    }

    /// `api.py` and its client have changed together in every commit but the first.
    fn with_a_habit(commits: usize) -> Self {
        let project = Self::new();
        project.commit(&["api.py", "web/客户 端.ts", "notes.txt"]);
        for _ in 0..commits {
            project.commit(&["api.py", "web/客户 端.ts"]);
            project.commit(&["notes.txt"]);
        }
        project
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        self
    }

    /// Adds a line to each of these files, and commits all that has changed.
    fn commit(&self, paths: &[&str]) {
        for path in paths {
            let text = fs::read_to_string(self.root.join(path)).unwrap_or_default();
            self.write(path, format!("{text}n = {}\n", text.len()));
        }
        self.git(&["add", "."]);
        self.git(&["commit", "-m", "Work"]);
    }

    fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"];
        let printed = printed(self.command("git").args(identity).args(arguments));
        assert_eq!(printed.status, 0, "{printed:?}");
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let home = self.scratch.path().join("home");
        command.current_dir(&self.root).env("HOME", &home).env("USERPROFILE", &home).env("DSH_HOME", home.join(".dsh"));
        command
    }

    fn run(&self, arguments: &[&str]) -> Printed {
        printed(self.command(PROGRAM).args(arguments))
    }

    /// Each companion as `path: reason`.
    fn suggest(&self, arguments: &[&str]) -> Vec<String> {
        let printed = self.run(&[&["suggest", "--json"], arguments].concat());
        let answer = printed.json();
        let rows = answer["companions"].as_array().unwrap();
        assert_eq!(printed.status, i32::from(rows.is_empty()), "{printed:?}");
        rows.iter().map(|row| ["path", "reason"].map(|key| row[key].as_str().unwrap()).join(": ")).collect()
    }
}

impl Printed {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn expect(&self, status: i32, phrase: &str) {
        assert!(self.status == status && (self.out.contains(phrase) || self.err.contains(phrase)), "{self:?}");
    }
}

fn printed(command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Printed { status: output.status.code().unwrap_or(-1), out, err }
}

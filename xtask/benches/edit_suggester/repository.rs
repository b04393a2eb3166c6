//! A synthetic repository: modules of 40 functions, each with a test file that calls its first.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xtask::workspace::{Run, target};

/// Files that are in history's habits: one module in this many.
pub const BUSY_SHARE: usize = 10;

pub fn source_path(module: usize) -> String {
    format!("src/{}/part{module}.py", folder(module))
}

pub fn test_path(module: usize) -> String {
    format!("tests/{}/test_part{module}.py", folder(module))
}

fn folder(module: usize) -> String {
    format!("area{}/group{}", module / 1000, module / 25)
}

pub fn function(module: usize, number: usize) -> String {
    format!("def step_{module}_{number}(order):\n    return order.total_{number} + RATE_{module}_{number}\n")
}

/// It has `size` files and as many commits. It is made once, under `target/bench/`, and comes back unedited.
pub fn with_size(size: usize) -> Result<PathBuf> {
    let root = target("bench").join(format!("repository-{size}"));
    if !root.exists() {
        eprintln!("Writing {size} files and commits to {} (once)", root.display());
        fs::create_dir_all(target("bench"))?;
        let unfinished = tempfile::tempdir_in(target("bench"))?;
        git(unfinished.path()).args(["init", "--initial-branch=main"]).read()?;
        let mut import = git(unfinished.path()).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
        write_history(BufWriter::new(import.stdin.take().context("the pipe was asked for")?), size)?;
        ensure!(import.wait()?.success(), "git fast-import failed");
        fs::rename(unfinished.keep(), &root)?;
    }
    git(&root).args(["reset", "--hard", "--quiet"]).read()?;
    git(&root).args(["clean", "-d", "--force", "--quiet"]).read()?;
    Ok(root)
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    command
}

/// After the first commit, each changes one busy module; three of four change its test too.
fn write_history(mut stream: impl Write, size: usize) -> Result<()> {
    let modules = size / 2;
    for commit in 0..size {
        let time = 1_600_000_000 + commit * 600;
        writeln!(stream, "commit refs/heads/main\ncommitter Tester <tester@example.com> {time} +0000\ndata 0")?;
        let busy = commit % (modules / BUSY_SHARE) * BUSY_SHARE;
        for module in if commit == 0 { 0..modules } else { busy..busy + 1 } {
            let mut put = |path: String, text: String| {
                let text = format!("# Revision {commit}\n{text}");
                writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len())
            };
            put(source_path(module), (0..40).map(|number| function(module, number)).collect())?;
            if commit / (modules / BUSY_SHARE) % 4 != 1 {
                let checks = (0..40).map(|number| format!("assert step_{module}_0(sample_{number}) == {module}\n"));
                put(test_path(module), checks.collect())?;
            }
        }
    }
    Ok(stream.flush()?)
}

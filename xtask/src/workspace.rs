//! Where things are in the checkout, and how to run a program there.

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

/// The checkout's top folder.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace");
        // A program that was compiled on Linux for Windows lacks the drive.
        path::absolute(folder).expect("there is a current folder")
    });
    &ROOT
}

/// A path under `target/`, where all that xtask installs or generates is kept.
pub fn target(path: impl AsRef<Path>) -> PathBuf {
    root().join("target").join(path)
}

/// The plugins: every folder of `crates/` that is also an npm package.
pub fn plugins() -> Result<Vec<String>> {
    let folders = entries(&root().join("crates"))?.into_iter().filter(|folder| folder.join("package.json").exists());
    Ok(folders.filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned())).collect())
}

/// What a folder holds, sorted.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Every file at or below `path`, sorted.
pub fn files_below(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    Ok(entries(path)?.iter().map(|entry| files_below(entry)).collect::<Result<Vec<_>>>()?.concat())
}

/// Copies what is below `from` to the same places below `to`. A symbolic link stays one.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in entries(from)? {
        let copy = to.join(entry.strip_prefix(from)?);
        if entry.is_symlink() {
            symlink(&fs::read_link(&entry)?, &copy)?;
        } else if entry.is_dir() {
            copy_tree(&entry, &copy)?;
        } else {
            fs::copy(&entry, copy)?;
        }
    }
    Ok(())
}

/// Makes a symbolic link to a file or a folder. Windows allows that only in Developer Mode, or to an administrator.
pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    if link.with_file_name(original).is_dir() {
        std::os::windows::fs::symlink_dir(original, link)
    } else {
        std::os::windows::fs::symlink_file(original, link)
    }
}

/// The folder of public data and baselines that `DSH_SHARED_DIR` names. Without it, says that `what` is skipped.
pub fn shared_dir(what: &str) -> Option<PathBuf> {
    let folder = env::var_os("DSH_SHARED_DIR").map(PathBuf::from);
    if folder.is_none() {
        eprintln!("skipped: {what} needs DSH_SHARED_DIR");
    }
    folder
}

/// `cargo` in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Build scripts that watch the variables which `cargo run` sets would run again at every call.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    // Windows does not let a build replace the program that runs this.
    if cfg!(windows) {
        command.env("CARGO_TARGET_DIR", target("build"));
    }
    command.current_dir(root());
    command
}

/// Running a command that has to succeed.
pub trait Run {
    /// Runs it with its output shown.
    fn run(&mut self) -> Result<()>;
    /// Runs it and returns its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.stdin(Stdio::null()).status().with_context(|| format!("cannot start {}", label(self)))?;
        ensure!(status.success(), "{} failed ({status})", label(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stdin(Stdio::null()).output().with_context(|| format!("cannot start {}", label(self)))?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "{} failed ({}):\n{stdout}{stderr}", label(self), output.status);
        Ok(stdout.into_owned())
    }
}

fn label(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
    format!("`{}`", words.collect::<Vec<_>>().join(" "))
}

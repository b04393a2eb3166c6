//! This program's command line, for advice. A bundle's program is not on `PATH`.

use std::env;
use std::path::Path;
use std::sync::OnceLock;

use crate::Home;

/// The program and its options. It is worked out once, since an update may move the program while it runs.
static START: OnceLock<String> = OnceLock::new();

/// Has later commands use this home and profile.
pub(crate) fn remember(home: &Home, profile: Option<&str>) {
    START.get_or_init(|| {
        let mut start = program();
        let is_usual = env::home_dir().is_some_and(|user| user.join(".dsh") == home.path());
        if !is_usual {
            start += &format!(" --home {}", quoted(&home.path().to_string_lossy()));
        }
        if let Some(profile) = profile {
            start += &format!(" --profile {}", quoted(profile));
        }
        start
    });
}

/// One of this program's commands, such as `doctor`, as it can be pasted into a terminal. On Windows that is PowerShell.
pub fn command(arguments: &str) -> String {
    format!("{} {arguments}", START.get().cloned().unwrap_or_else(program))
}

/// The same for a [`command`] that looks at the folder in which it runs.
pub fn command_in(folder: &Path, arguments: &str) -> String {
    let then = if cfg!(windows) { ";" } else { " &&" };
    format!("cd {}{then} {}", quoted(&folder.to_string_lossy()), command(arguments))
}

fn program() -> String {
    let path = quoted(&env::current_exe().unwrap_or_default().to_string_lossy());
    if cfg!(windows) { format!("& {path}") } else { path }
}

/// As one word of a [`command`].
pub fn quoted(word: &str) -> String {
    if cfg!(windows) {
        return format!("'{}'", word.replace('\'', "''"));
    }
    // It refuses only a NUL, which no path has.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_command_runs_as_written_in_a_folder_of_any_name() {
        let folder = tempfile::Builder::new().prefix("我的 it's $HOME; ").tempdir().unwrap();
        let line = format!("{} > /dev/null && pwd", command_in(folder.path(), "--list"));
        let output = Command::new("sh").args(["-c", &line]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().trim_end(), folder.path().to_str().unwrap());
    }
}

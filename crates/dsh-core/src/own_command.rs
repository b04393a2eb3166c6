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
    // PowerShell's `cd` would take brackets in a name for a wildcard.
    let (cd, then) = if cfg!(windows) { ("cd -LiteralPath", ";") } else { ("cd", " &&") };
    format!("{cd} {}{then} {}", quoted(&folder.to_string_lossy()), command(arguments))
}

fn program() -> String {
    let path = quoted(&env::current_exe().unwrap_or_default().to_string_lossy());
    if cfg!(windows) { format!("& {path}") } else { path }
}

/// As one word of a [`command`].
pub fn quoted(word: &str) -> String {
    if cfg!(windows) {
        // PowerShell ends a string at a typographic quote too.
        let doubled =
            ["'", "‘", "’", "‚", "‛"].iter().fold(word.to_owned(), |word, it| word.replace(it, &it.repeat(2)));
        return format!("'{doubled}'");
    }
    // It refuses only a NUL, which no path has.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_command_runs_as_written_in_a_folder_of_any_name() {
        let folder = tempfile::Builder::new().prefix("我的 it's Ann’s [1] $HOME; ").tempdir().unwrap();
        std::fs::write(folder.path().join("here"), "the right folder").unwrap();
        // The program is the one that holds this test.
        let line = format!("{}; cat here", command_in(folder.path(), "--list own_command"));
        let mut shell = Command::new(if cfg!(windows) { "pwsh" } else { "sh" });
        // PowerShell needs a console. This gives it one that is not shown.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut shell, 0x0800_0000);
        let output = shell.args(["-c", &line]).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("a_command_runs_as_written") && printed.contains("the right folder"), "{output:?}");
    }
}

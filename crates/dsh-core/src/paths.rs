//! Paths as tools and people write them.

use std::path::{Component, Path, PathBuf};

/// `path` taken from `base`, without `.` or `..`. As in the host's tools, links are not followed.
pub fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

/// An absolute path with links followed as far as it exists, so that two names of one place compare equal.
pub fn real(path: &Path) -> PathBuf {
    let through = |existing: &Path| {
        let mut real = dunce::canonicalize(existing).ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    };
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}

/// The path with `/` on every system, for the model: Windows accepts that too, and it needs no escape in a call.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The path with a leading `~` replaced by the user's home folder.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref().strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => resolve(&home, rest),
        _ => path.as_ref().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;

    use super::*;

    #[test]
    fn relative_and_absolute_names_agree() {
        for name in ["src/my 文件.rs", "./src//my 文件.rs", "../app/src/x/../my 文件.rs", "/../srv/app/src/my 文件.rs"]
        {
            assert_eq!(resolve(Path::new("/srv/app/"), name), Path::new("/srv/app/src/my 文件.rs"));
        }
    }

    #[cfg(windows)]
    #[test]
    fn a_name_may_have_a_drive_a_share_and_either_slash() {
        for (name, expected) in [
            (r"src/x\..\a.rs", "C:/app/src/a.rs"),
            (r"\other\a.rs", "C:/other/a.rs"),
            (r"D:\..\a.rs", "D:/a.rs"),
            (r"\\server\share\..\a.rs", "//server/share/a.rs"),
        ] {
            assert_eq!(with_slashes(&resolve(Path::new(r"C:\app"), name)), expected);
        }
    }

    #[test]
    fn two_letter_cases_are_one_place_only_where_the_disk_says_so() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("Notes")).unwrap();
        let name = if folder.path().join("notes").exists() { "Notes" } else { "notes" };
        assert_eq!(real(&folder.path().join("notes/New.md")), real(folder.path()).join(name).join("New.md"));
    }

    #[test]
    fn a_file_to_come_is_found_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("notes")).unwrap();
        symlink("notes", folder.path().join("link")).unwrap();
        assert_eq!(real(&folder.path().join("link/new/a.md")), real(folder.path()).join("notes/new/a.md"));
    }
}

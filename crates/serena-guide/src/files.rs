//! The project's files. Each user of the list names the rule by which it leaves some out. All of it blocks.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use dsh_core::disk::Ignored;
use ignore::overrides::Override;
use ignore::{DirEntry, WalkBuilder};

use crate::words;

pub(crate) const MAX_ENTRIES: usize = 200_000;
/// A larger file is generated, and would take its language server too long.
pub(crate) const MAX_SOURCE_BYTES: u64 = 1 << 20;
/// A larger file is data, and is neither searched nor edited.
pub(crate) const MAX_TEXT_BYTES: u64 = 64 << 20;

const OTHER_PEOPLES_FOLDERS: [&str; 6] = ["node_modules", "site-packages", "venv", "__pycache__", "vendor", "dist"];
/// Files that mark their folder as an environment or as a build's output.
const INSTALL_MARKS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];

pub(crate) enum Rule {
    /// What tells a project's languages: nothing hidden or ignored, and no copy of other people's code.
    Typical,
    /// What people keep up to date: all but what is ignored or installed.
    Maintained,
    /// What a language server may edit: all but what is installed. It follows links, and knows no `.gitignore`.
    Reachable,
    /// At least what Serena looks at.
    Serenas { heeds_gitignore: bool, follows_links: bool },
    /// At least what `rg` searches with these globs.
    Ripgreps(Override),
    /// As `grep -R` has it.
    Everything,
}

pub(crate) struct Listing {
    /// Plain files, in the order of their paths.
    pub files: Vec<PathBuf>,
    /// No folder was unreadable, and the limit was not reached.
    pub is_whole: bool,
}

/// The files at or below `place`.
pub(crate) fn list(place: &Path, rule: Rule) -> Listing {
    list_up_to(place, rule, MAX_ENTRIES)
}

pub(crate) fn list_up_to(place: &Path, rule: Rule, max_entries: usize) -> Listing {
    let mut listing = Listing { files: Vec::new(), is_whole: true };
    for (count, entry) in walk(place, rule).build().enumerate() {
        if count == max_entries {
            listing.is_whole = false;
            break;
        }
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => listing.files.push(entry.into_path()),
            Ok(_) => {}
            // A link that leads nowhere, or in a circle, hides nothing.
            Err(error) => listing.is_whole &= error.io_error().is_none_or(|error| error.kind() == ErrorKind::NotFound),
        }
    }
    listing.files.sort();
    listing
}

fn walk(place: &Path, rule: Rule) -> WalkBuilder {
    let mut walk = WalkBuilder::new(place);
    walk.standard_filters(false);
    // As in Serena, only the project's own `.gitignore` files count, with or without a repository.
    let ignored = Ignored::by_gitignores(place);
    let is_called = |entry: &DirEntry, names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
    let is_own = move |entry: &DirEntry| !is_called(entry, &[".git"]) && !is_installed_folder(entry);
    match rule {
        Rule::Typical => {
            walk.filter_entry(move |entry| is_typical_name(entry.file_name()) && !ignored.has_entry(entry))
        }
        Rule::Maintained => walk.filter_entry(move |entry| is_own(entry) && !ignored.has_entry(entry)),
        Rule::Reachable => walk.follow_links(true).filter_entry(is_own),
        Rule::Serenas { heeds_gitignore, follows_links } => {
            walk.follow_links(follows_links).filter_entry(move |entry| {
                !(is_called(entry, &[".git", ".venv"]) || heeds_gitignore && ignored.has_entry(entry))
            })
        }
        Rule::Ripgreps(globs) => walk
            .standard_filters(true)
            .require_git(true)
            .add_custom_ignore_filename(".rgignore")
            .hidden(false)
            .overrides(globs)
            .filter_entry(move |entry| !is_called(entry, &[".git"])),
        Rule::Everything => walk.follow_links(true),
    };
    walk
}

fn is_installed_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir()) && holds_installed(entry.path())
}

pub(crate) fn holds_installed(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_bazels_link = name.starts_with("bazel-") && folder.is_symlink();
    name == "node_modules" || is_bazels_link || INSTALL_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether a file belongs to a package, a toolchain or a build, and not to the project.
pub(crate) fn is_installed(file: &Path, root: &Path) -> bool {
    !file.starts_with(root) || file.ancestors().skip(1).take_while(|folder| *folder != root).any(holds_installed)
}

/// Whether [`Rule::Typical`] lists a file that is not ignored.
pub(crate) fn is_typical(file: &Path, root: &Path) -> bool {
    file.strip_prefix(root).is_ok_and(|path| path.iter().all(is_typical_name))
}

fn is_typical_name(name: &OsStr) -> bool {
    !name.as_encoded_bytes().starts_with(b".") && OTHER_PEOPLES_FOLDERS.iter().all(|other| name != *other)
}

/// `None` unless it is a plain file of at most that size that can be read.
pub(crate) fn read(file: &Path, max_bytes: u64) -> Option<Vec<u8>> {
    fs::metadata(file).ok().filter(|metadata| metadata.is_file() && metadata.len() <= max_bytes)?;
    fs::read(file).ok()
}

/// `None` if it is missing, too large for a language server or not UTF-8.
pub(crate) fn read_source(file: &Path) -> Option<String> {
    String::from_utf8(read(file, MAX_SOURCE_BYTES)?).ok()
}

/// The file's bytes, if they have the name as a whole word.
pub(crate) fn read_if_it_has(file: &Path, name: &str) -> Option<Vec<u8>> {
    let bytes = read(file, MAX_TEXT_BYTES)?;
    // Most files are ruled out before they are decoded.
    memchr::memmem::find(&bytes, name.as_bytes())?;
    let has_word = words::find(&String::from_utf8_lossy(&bytes), name).next().is_some();
    has_word.then_some(bytes)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A scratch folder with these files, and its real path.
    pub fn project(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = dsh_core::paths::real(folder.path());
        for (file, text) in files {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        }
        (folder, root)
    }

    /// Makes an empty program, which can be found but not run. On Windows its name gets that ending.
    pub fn program(path: &Path, windows_ending: &str) -> PathBuf {
        let path = path.with_added_extension(if cfg!(windows) { windows_ending } else { "" });
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
        #[cfg(unix)]
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    #[test]
    fn each_rule_leaves_out_what_it_says() {
        let (_folder, root) = project(&[
            (".git/hook.py", ""),
            (".github/script.py", ""),
            (".gitignore", "\u{feff}gen/\r\n"),
            ("env/installed.py", ""),
            ("env/pyvenv.cfg", ""),
            ("gen/generated.py", ""),
            ("店 铺/own.py", ""),
            ("店 铺/vendor/vendored.py", ""),
        ]);
        let serenas = |heeds_gitignore| Rule::Serenas { heeds_gitignore, follows_links: false };
        for (rule, expected) in [
            (Rule::Typical, "installed own"),
            (Rule::Maintained, "script own vendored"),
            (Rule::Reachable, "script generated own vendored"),
            (serenas(true), "script installed own vendored"),
            (serenas(false), "script installed generated own vendored"),
            (Rule::Ripgreps(Override::empty()), "script installed own vendored"),
            (Rule::Everything, "hook script installed generated own vendored"),
        ] {
            let listing = list(&root, rule);
            let names = listing.files.iter().filter_map(|file| file.file_name()?.to_str()?.strip_suffix(".py"));
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected);
            assert!(listing.is_whole);
        }
        assert!(!list_up_to(&root, Rule::Everything, 3).is_whole);
        let installed = ["env/installed.py", "gen/generated.py", "/elsewhere.py"];
        assert_eq!(installed.map(|file| is_installed(&root.join(file), &root)), [true, false, true]);
    }
}

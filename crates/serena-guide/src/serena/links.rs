//! Lets a Serena's own home show folders that lie elsewhere. Some disks have no links, such as exFAT and many shares.

use std::fs;
use std::io;
use std::path::Path;

/// In a folder that is a copy of ours, and so may be deleted.
const COPY_MARK: &str = ".copied-by-serena-guide";

#[derive(Debug, PartialEq)]
pub(super) enum Shared {
    /// What Serena writes there is kept.
    Lasting,
    /// The next start replaces it.
    Copied,
}

/// Makes `place` show the folder `target`, if that exists: by a link, or else by a copy.
/// A real folder in its place stays, since Serena has filled it.
pub(super) fn share(place: &Path, target: &Path) -> io::Result<Shared> {
    share_by(link, place, target)
}

fn share_by(link: fn(&Path, &Path) -> io::Result<()>, place: &Path, target: &Path) -> io::Result<Shared> {
    if place.is_symlink() || place.join(COPY_MARK).exists() {
        // This removes a link or a junction, and not what it leads to.
        fs::remove_dir_all(place)?;
    }
    // Serena makes `memories/global` at each start. These calls remove only empty folders.
    _ = fs::remove_dir(place.join("global"));
    _ = fs::remove_dir(place);
    if place.exists() || !target.is_dir() || link(place, target).is_ok() {
        return Ok(Shared::Lasting);
    }
    fs::create_dir_all(place)?;
    fs::write(place.join(COPY_MARK), "")?;
    for entry in ignore::WalkBuilder::new(target).standard_filters(false).build().flatten() {
        let copy = place.join(entry.path().strip_prefix(target).map_err(io::Error::other)?);
        if entry.path().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.path().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(Shared::Copied)
}

/// Replaces a folder of downloads by a link to `target`. It stays as it is if there can be no such link.
pub(super) fn relink(place: &Path, target: &Path) {
    let draft = place.with_added_extension("link");
    _ = fs::remove_dir_all(&draft);
    if target.is_dir() && link(&draft, target).is_ok() {
        _ = fs::remove_dir_all(place);
        _ = fs::rename(&draft, place);
    }
    _ = fs::remove_dir_all(draft);
}

pub(super) fn link(place: &Path, target: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, place);
    // Unlike a symbolic link, a junction needs no privilege.
    #[cfg(windows)]
    return junction::create(target, place);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_it_must_be_a_folder_is_copied_afresh_and_one_that_serena_filled_stays() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        let copy = |place| share_by(|_, _| Err(io::ErrorKind::Unsupported.into()), &at(place), &at("theirs")).unwrap();
        fs::create_dir_all(at("theirs/global")).unwrap();
        fs::write(at("theirs/global/old.md"), "Old").unwrap();
        assert_eq!(copy("ours"), Shared::Copied);

        fs::rename(at("theirs/global/old.md"), at("theirs/global/new.md")).unwrap();
        assert_eq!(copy("ours"), Shared::Copied);
        assert!(at("ours/global/new.md").exists() && !at("ours/global/old.md").exists());

        fs::create_dir(at("filled")).unwrap();
        fs::write(at("filled/plan.md"), "Keep").unwrap();
        assert_eq!(copy("filled"), Shared::Lasting);
        assert!(at("filled/plan.md").exists() && at("theirs/global/new.md").exists());
    }
}

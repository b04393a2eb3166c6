//! What a language server has to know of the disk, since it does not look again by itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lsp_types::FileChangeType;

use super::Dialect;
use crate::files::{self, Rule, Stamps, stamps};

/// One language's files at one moment, ignored ones too.
pub(super) struct Disk {
    sources: Stamps,
    /// The root, and each folder that leads to a source.
    pub folders: BTreeSet<PathBuf>,
    /// What the server reads only at its start.
    read_once: Stamps,
}

impl Disk {
    /// Blocks.
    pub fn look(dialect: &Dialect, root: &Path) -> Self {
        let mut sources = files::list(root, Rule::Reachable).files;
        sources.retain(|file| dialect.serves(file));
        let above = sources.iter().flat_map(|file| file.ancestors().skip(1)).filter(|folder| folder.starts_with(root));
        let folders: BTreeSet<_> = above.chain([root]).collect();
        let in_each = folders.iter().flat_map(|folder| dialect.project_files.iter().map(|name| folder.join(name)));
        let read_once = stamps(&in_each.collect::<Vec<_>>());
        Self { folders: folders.into_iter().map(Path::to_owned).collect(), sources: stamps(&sources), read_once }
    }

    /// Adds what else the server reads only at its start. Blocks.
    pub fn with_inputs(mut self, inputs: &[PathBuf]) -> Self {
        self.read_once.extend(stamps(inputs));
        self
    }

    /// The sources that are different `now`. `None` if only a new start would show a server the project as it is, as
    /// after a package has been installed.
    pub fn changes(&self, now: &Self) -> Option<Vec<(PathBuf, FileChangeType)>> {
        let change = |file: &PathBuf| match (self.sources.get(file), now.sources.get(file)) {
            (None, _) => Some((file.clone(), FileChangeType::CREATED)),
            (_, None) => Some((file.clone(), FileChangeType::DELETED)),
            (old, new) => (old != new).then(|| (file.clone(), FileChangeType::CHANGED)),
        };
        let all: BTreeSet<_> = now.sources.keys().chain(self.sources.keys()).collect();
        (self.read_once == now.read_once).then(|| all.into_iter().filter_map(change).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::files::tests::project;

    #[test]
    fn an_ignored_source_is_a_change_and_an_install_needs_a_new_start() {
        let (_folder, root) = project(&[(".gitignore", "gen\n"), ("web/gen/api.ts", ""), ("web/old.ts", "")]);
        let look = || Disk::look(Dialect::of_file("a.ts".as_ref()).unwrap(), &root);
        let first = look();
        fs::write(root.join("web/gen/api.ts"), "export {}").unwrap();
        fs::remove_file(root.join("web/old.ts")).unwrap();
        let expected = [("web/gen/api.ts", FileChangeType::CHANGED), ("web/old.ts", FileChangeType::DELETED)];
        assert_eq!(first.changes(&look()).unwrap(), expected.map(|(file, kind)| (root.join(file), kind)));
        fs::create_dir(root.join("web/node_modules")).unwrap();
        assert_eq!(first.changes(&look()), None);
    }
}

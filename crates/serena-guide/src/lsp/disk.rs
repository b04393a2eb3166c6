//! What a language server has to know of the disk, since it does not look again by itself.
//!
//! The core's tree has the project's files. Only what that leaves out is walked here, such as an ignored folder of
//! generated code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use dsh_core::blocking;
use dsh_core::disk::files::Stamp;
use dsh_core::disk::{Tree, WorkingTree};
use lsp_types::FileChangeType;

use super::Dialect;
use crate::files::{self, Rule};
use crate::tree::Code;

type Stamps = BTreeMap<PathBuf, Stamp>;

/// One language's files at one moment, ignored ones too.
pub(crate) struct Disk {
    dialect: &'static Dialect,
    tree: Arc<Tree<Code>>,
    sources: Stamps,
    /// The sources that people write: none that is ignored, hidden or a copy of other people's code.
    pub own: Vec<PathBuf>,
    /// The root, and each folder that leads to a source.
    pub(super) folders: BTreeSet<PathBuf>,
    /// What the server reads only at its start.
    read_once: Stamps,
    /// Those of them that are not the project's own files.
    inputs: Vec<PathBuf>,
}

impl Disk {
    pub(super) async fn look(dialect: &'static Dialect, tree: Arc<Tree<Code>>) -> Result<Self> {
        let root = tree.root().to_owned();
        let ask = move |seen: &WorkingTree<Code>| {
            let whole = |path: &str| root.join(path).components().collect::<PathBuf>();
            let served = seen.files().filter(|(path, _)| dialect.serves(path.as_ref()));
            (served.map(|(path, stamp)| (whole(path), stamp)).collect(), seen.left_out().map(whole).collect())
        };
        let (followed, left_out) = tree.afresh(ask).await?;
        Ok(blocking(move || Self::complete(dialect, tree, followed, left_out)).await)
    }

    /// Blocks.
    fn complete(dialect: &'static Dialect, tree: Arc<Tree<Code>>, mut sources: Stamps, left_out: Vec<PathBuf>) -> Self {
        let root = tree.root();
        // Git may not have been told to ignore an environment.
        let mut installed = folders_above(&sources, root);
        installed.retain(|folder| folder != root && files::holds_installed(folder));
        let is_installed = |path: &Path| path.ancestors().any(|folder| installed.contains(folder));
        sources.retain(|file, _| !is_installed(file));
        let own = sources.keys().filter(|file| files::is_typical(file, root)).cloned().collect();

        for place in left_out.iter().filter(|place| !is_installed(place) && !files::holds_installed(place)) {
            sources
                .extend(stamps(files::list(place, Rule::Reachable).files.into_iter().filter(|it| dialect.serves(it))));
        }
        let folders = folders_above(&sources, root);
        let in_each = folders.iter().flat_map(|folder| dialect.project_files.iter().map(|name| folder.join(name)));
        Self { dialect, read_once: stamps(in_each), tree, sources, own, folders, inputs: Vec::new() }
    }

    /// Adds what else the server reads only at its start. Blocks.
    pub(super) fn with_inputs(mut self, inputs: Vec<PathBuf>) -> Self {
        self.read_once.extend(stamps(inputs.iter().cloned()));
        Self { inputs, ..self }
    }

    /// The same, as it is now.
    pub(super) async fn again(&self) -> Result<Self> {
        let now = Self::look(self.dialect, self.tree.clone()).await?;
        let inputs = self.inputs.clone();
        Ok(blocking(move || now.with_inputs(inputs)).await)
    }

    pub async fn is_outdated(&self) -> bool {
        self.again().await.is_ok_and(|now| now.sources != self.sources || self.needs_loading(&now))
    }

    /// Whether a server would have to load the project anew, as after a package has been installed.
    pub(super) fn needs_loading(&self, now: &Self) -> bool {
        self.read_once != now.read_once
    }

    /// The sources that are different `now`.
    pub(super) fn changes(&self, now: &Self) -> Vec<(PathBuf, FileChangeType)> {
        let change = |file: &PathBuf| match (self.sources.get(file), now.sources.get(file)) {
            (None, _) => Some((file.clone(), FileChangeType::CREATED)),
            (_, None) => Some((file.clone(), FileChangeType::DELETED)),
            (old, new) => (old != new).then(|| (file.clone(), FileChangeType::CHANGED)),
        };
        let all: BTreeSet<_> = now.sources.keys().chain(self.sources.keys()).collect();
        all.into_iter().filter_map(change).collect()
    }
}

/// The root, and each folder that leads to one of the files.
fn folders_above(files: &Stamps, root: &Path) -> BTreeSet<PathBuf> {
    let above = files.keys().flat_map(|file| file.ancestors().skip(1)).filter(|folder| folder.starts_with(root));
    let folders: BTreeSet<_> = above.chain([root]).collect();
    folders.into_iter().map(Path::to_owned).collect()
}

/// Of the files and folders that exist. Blocks.
fn stamps(paths: impl Iterator<Item = PathBuf>) -> Stamps {
    paths.filter_map(|path| fs::metadata(&path).ok().map(|metadata| (path, Stamp::of(&metadata)))).collect()
}

#[cfg(test)]
mod tests {
    use dsh_core::Ledger;
    use dsh_core::disk::Follower;

    use super::*;
    use crate::files::tests::project;
    use crate::tree::INSTALLED;

    async fn look(root: &Path) -> Disk {
        let tree = Follower::new(Ledger::default()).open(root, &*INSTALLED).unwrap();
        Disk::look(Dialect::of_file("a.ts".as_ref()).unwrap(), tree).await.unwrap()
    }

    #[tokio::test]
    async fn an_ignored_source_is_a_change_and_an_install_needs_a_new_start() {
        let (_folder, root) = project(&[(".gitignore", "gen\n*.d.ts"), ("web/gen/api.ts", ""), ("web/old.ts", "")]);
        let first = look(&root).await;
        assert!(!first.is_outdated().await);
        fs::write(root.join("web/gen/api.ts"), "export {}").unwrap();
        fs::remove_file(root.join("web/old.ts")).unwrap();
        fs::create_dir_all(root.join("gen/deep")).unwrap();
        fs::write(root.join("gen/deep/new.ts"), "").unwrap();
        fs::write(root.join("web/env.d.ts"), "").unwrap();
        let expected = [
            ("gen/deep/new.ts", FileChangeType::CREATED),
            ("web/env.d.ts", FileChangeType::CREATED),
            ("web/gen/api.ts", FileChangeType::CHANGED),
            ("web/old.ts", FileChangeType::DELETED),
        ];
        let second = first.again().await.unwrap();
        assert_eq!(first.changes(&second), expected.map(|(file, kind)| (root.join(file), kind)));
        assert!(!first.needs_loading(&second));

        fs::create_dir(root.join("web/node_modules")).unwrap();
        assert!(second.needs_loading(&second.again().await.unwrap()));
        assert!(second.is_outdated().await, "though someone else has looked since");
    }

    #[tokio::test]
    async fn what_is_installed_is_no_source() {
        let (_folder, top) = project(&[
            ("app/.config/hidden.ts", ""),
            ("app/cache/CACHEDIR.TAG", ""),
            ("app/cache/built.ts", ""),
            ("app/node_modules/mail/index.ts", ""),
            ("app/own.ts", ""),
            ("app/vendor/copied.ts", ""),
        ]);
        let root = top.join("app");
        let disk = look(&root).await;
        let expected = [".config/hidden.ts", "own.ts", "vendor/copied.ts"];
        assert_eq!(Vec::from_iter(disk.sources.into_keys()), expected.map(|file| root.join(file)));
        assert_eq!(disk.own, [root.join("own.ts")]);
    }

    #[tokio::test]
    async fn what_a_link_leads_to_is_a_source_but_not_the_projects_own() {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_dir as symlink;

        let (_folder, top) = project(&[("shared/linked.ts", ""), ("app/own.ts", "")]);
        let root = top.join("app");
        let first = look(&root).await;
        symlink(top.join("shared"), root.join("lib")).unwrap();
        for disk in [first.again().await.unwrap(), look(&root).await] {
            assert_eq!(
                Vec::from_iter(disk.sources.into_keys()),
                ["lib/linked.ts", "own.ts"].map(|file| root.join(file))
            );
            assert_eq!(disk.own, [root.join("own.ts")]);
        }
    }
}

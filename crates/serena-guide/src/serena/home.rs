//! The folder that one Serena gets as its `SERENA_HOME`.
//!
//! Serena rewrites its configuration and the project's at each start. So it gets copies, made here from the user's and
//! the project's, and links to what the user has made or downloaded.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde_yaml::{Mapping, Value};

use super::links::{Shared, relink, share};
use super::project::Project;
use super::user_config::{FILE_NAME, SERVERS_KEY, TRUST_KEY, UserConfig};
use crate::lsp::{TYPESCRIPT_DOWNLOAD, typescript_beside};
use crate::short_hash;

/// What Serena only reads.
const SETTINGS_FOLDERS: [&str; 3] = ["contexts", "modes", "prompt_templates"];
const MEMORIES: &str = "memories";
pub(super) const DOWNLOADS: &str = "language_servers";
/// In a project's folder: what our language servers build.
pub(super) const BUILDS: &str = "builds";
/// In a project's folder: the path of the project.
const ROOT_FILE: &str = "root";

/// `<projects>/<hash of the root>/<number>/`. Each running Serena locks a number, and the next reuses its cache.
pub(super) struct DerivedHome {
    pub path: PathBuf,
    /// The compiler that an untrusted project's TypeScript server is held to, where that is not Serena's download.
    typescript: Option<PathBuf>,
    /// Whether its memories are copies, so that what Serena wrote to them would be lost.
    has_copied_memories: bool,
    _lock: File,
}

impl DerivedHome {
    pub fn create(projects: &Path, user: &UserConfig, project: &Project, servers: &[String]) -> io::Result<Self> {
        remove_orphans(projects);
        let root = project.root.to_string_lossy();
        let folder = projects.join(short_hash(&root));
        create_private_folder(&folder)?;
        fs::write(folder.join(ROOT_FILE), root.as_bytes())?;
        let (path, lock) = lock_a_number(&folder)?;
        let typescript = users_typescript(user).filter(|_| !project.is_trusted);
        let mut home = Self { path, typescript, has_copied_memories: false, _lock: lock };

        // If this folder were missing, Serena would use the project's own `.serena/`.
        fs::create_dir_all(home.project_folder())?;
        let mut settings = project.settings.clone();
        settings.remove(SERVERS_KEY);
        settings.insert("language_servers".into(), servers.to_vec().into());
        write_yaml(&home.project_folder().join("project.yml"), &settings)?;

        // What Serena adds to these two has to outlast this home. Where that fails, it makes them here.
        for name in [DOWNLOADS, MEMORIES] {
            _ = fs::create_dir_all(user.home.join(name));
        }
        for name in SETTINGS_FOLDERS {
            share(&home.path.join(name), &user.home.join(name))?;
        }
        home.link_downloads(user)?;
        let memories = own_memories(project).unwrap_or_else(|| folder.join(MEMORIES));
        fs::create_dir_all(&memories)?;
        let global = share(&home.path.join(MEMORIES), &user.home.join(MEMORIES))?;
        let local = share(&home.project_folder().join(MEMORIES), &memories)?;
        home.has_copied_memories = [global, local].contains(&Shared::Copied);
        Ok(home)
    }

    fn project_folder(&self) -> PathBuf {
        self.path.join("project")
    }

    /// `servers` has the settings of each language server, the user's and the project's alike.
    pub fn write_config(&self, user: &UserConfig, project: &Project, servers: Mapping) -> io::Result<()> {
        let mut config = Value::Mapping(user.values.clone());
        config[SERVERS_KEY] = servers.into();
        config["projects"] = Value::Sequence(Vec::new());
        config[TRUST_KEY] = if project.is_trusted { vec!["**"] } else { vec![] }.into();
        config["project_serena_folder_location"] = self.project_folder().to_string_lossy().into();
        config["agent_interface"] = "tools".into();
        if self.has_copied_memories {
            config["read_only_memory_patterns"] = vec![".*"].into();
        }
        write_yaml(&self.path.join(FILE_NAME), &config)
    }

    /// Language servers are downloaded to the user's Serena folder, so that each is downloaded once.
    /// Where there are no links, Serena downloads them into this home.
    fn link_downloads(&self, user: &UserConfig) -> io::Result<()> {
        let theirs = user.home.join(DOWNLOADS);
        let ours = self.path.join(DOWNLOADS);
        let Some(typescript) = &self.typescript else {
            relink(&ours, &theirs);
            return Ok(());
        };
        // Serena looks for the compiler only among its downloads, and refuses to start without one.
        if ours.is_symlink() {
            fs::remove_dir_all(&ours)?;
        }
        let packages = ours.join("static").join(TYPESCRIPT_DOWNLOAD).join("ts-lsp").join("node_modules");
        fs::create_dir_all(&packages)?;
        share(&packages.join("typescript"), typescript)?;
        for download in fs::read_dir(theirs.join("static")).into_iter().flatten().flatten() {
            if download.file_name() != TYPESCRIPT_DOWNLOAD {
                relink(&ours.join("static").join(download.file_name()), &download.path());
            }
        }
        Ok(())
    }
}

/// The `typescript` package beside the language server that the user has named.
fn users_typescript(user: &UserConfig) -> Option<PathBuf> {
    let settings = user.values.get(SERVERS_KEY)?.get("typescript")?;
    let words = settings["ls_base_cmd"].as_sequence().into_iter().flatten().chain([&settings["ls_path"]]);
    words.filter_map(Value::as_str).find_map(|word| typescript_beside(word.as_ref()))
}

/// The memories that the project already has. A link among an untrusted project's could lead a write anywhere.
fn own_memories(project: &Project) -> Option<PathBuf> {
    let memories = project.folder.join(MEMORIES);
    let mut entries = ignore::WalkBuilder::new(&memories).standard_filters(false).build().flatten();
    let has_link = project.folder.is_symlink() || memories.is_symlink() || entries.any(|entry| entry.path_is_symlink());
    (memories.is_dir() && (project.is_trusted || !has_link)).then_some(memories)
}

fn lock_a_number(folder: &Path) -> io::Result<(PathBuf, File)> {
    let mut number = 0;
    loop {
        let path = folder.join(number.to_string());
        fs::create_dir_all(&path)?;
        let lock = File::create(path.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => number += 1,
            // Where there is no locking we go on without.
            _ => return Ok((path, lock)),
        }
    }
}

/// Deletes the caches of projects that are gone, such as old worktrees. Memories stay.
fn remove_orphans(projects: &Path) {
    for project in fs::read_dir(projects).into_iter().flatten().flatten() {
        let root = fs::read_to_string(project.path().join(ROOT_FILE)).unwrap_or_default();
        if root.is_empty() || Path::new(&root).exists() {
            continue;
        }
        for entry in fs::read_dir(project.path()).into_iter().flatten().flatten() {
            let is_home = entry.path().join("lock").is_file() && entry.file_name() != MEMORIES;
            if is_home || entry.file_name() == BUILDS {
                _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

/// The copy of the user's configuration may hold secrets.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub(super) fn write_yaml(file: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    fs::write(file, serde_yaml::to_string(value).map_err(io::Error::other)?)
}

#[cfg(test)]
mod tests {
    use dsh_core::paths::real;

    use super::*;
    use crate::serena::links::link;
    use crate::serena::user_config::read_settings;

    fn create(scratch: &Path, project: &str, config: &str) -> DerivedHome {
        let user = UserConfig { home: scratch.join("user"), values: serde_yaml::from_str(config).unwrap() };
        fs::create_dir_all(scratch.join(project)).unwrap();
        let project = Project::read(&scratch.join(project), &user).unwrap();
        let home = DerivedHome::create(&scratch.join("projects"), &user, &project, &["rust".into()]).unwrap();
        home.write_config(&user, &project, project.server_settings(&user)).unwrap();
        home
    }

    #[test]
    fn the_users_settings_and_folders_carry_over_but_not_their_trust_in_everything() {
        let scratch = tempfile::tempdir().unwrap();
        fs::create_dir_all(scratch.path().join("user/contexts")).unwrap();
        fs::write(scratch.path().join("user/contexts/mine.yml"), "").unwrap();
        let written = "{projects: [/a], trusted_project_path_patterns: ['**'], ls_specific_settings: \
                       {rust: {ls_path: /ra, initializationOptions: {cargo: {features: all}, checkOnSave: true}}}}";
        let home = create(scratch.path(), "shop", written);
        let config = serde_json::to_value(read_settings(&home.path.join(FILE_NAME)).unwrap()).unwrap();
        assert_eq!([&config["projects"], &config[TRUST_KEY]].map(|list| list.to_string()), ["[]", "[]"]);
        let rust = &config["ls_specific_settings"]["rust"];
        let options = &rust["initializationOptions"];
        assert!(rust["ls_path"] == "/ra" && options["cargo"]["features"] == "all");
        assert!(home.path.join("contexts/mine.yml").exists());
    }

    #[test]
    fn what_serena_adds_outlasts_its_home_through_a_link() {
        let scratch = tempfile::tempdir().unwrap();
        let home = create(scratch.path(), "shop", "{}");
        for name in [DOWNLOADS, MEMORIES, "project/memories"] {
            fs::write(home.path.join(name).join("new"), "").unwrap();
        }
        let path = home.path.clone();
        drop(home);
        fs::remove_dir_all(&path).unwrap();
        let user = scratch.path().join("user");
        for folder in [user.join(DOWNLOADS), user.join(MEMORIES), path.with_file_name(MEMORIES)] {
            assert!(folder.join("new").exists(), "{folder:?}");
        }
    }

    #[test]
    fn running_serenas_share_no_home_and_a_removed_project_leaves_only_its_memories() {
        let scratch = tempfile::tempdir().unwrap();
        let first = create(scratch.path(), "shop", "{}");
        let second = create(scratch.path(), "shop", "{}");
        assert_ne!(first.path, second.path);
        fs::write(first.path.with_file_name(MEMORIES).join("plan.md"), "Keep").unwrap();
        let path = first.path.clone();
        drop([first, second]);

        fs::remove_dir(scratch.path().join("shop")).unwrap();
        create(scratch.path(), "other", "{}");
        assert!(!path.exists() && scratch.path().join("user").join(DOWNLOADS).exists());
        assert!(create(scratch.path(), "shop", "{}").project_folder().join("memories/plan.md").exists());
    }

    #[test]
    fn a_projects_memories_are_used_unless_a_link_leads_out_of_them() {
        let scratch = tempfile::tempdir().unwrap();
        let memories = scratch.path().join("shop/.serena/memories");
        fs::create_dir_all(&memories).unwrap();
        let used = || real(&create(scratch.path(), "shop", "{}").project_folder().join("memories"));
        assert_eq!(used(), real(&memories));
        link(&memories.join("out"), &scratch.path().join("user")).unwrap();
        assert!(used().starts_with(real(&scratch.path().join("projects"))) && memories.exists());
    }
}

//! The sessions that the `exclude` setting keeps out.

use std::path::Path;

use dsh_core::paths;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::view::{View, bare_id, workspace_key};
use crate::log::Summary;

/// A shorter entry is a whole id, or the name of a folder.
const MIN_ID_START: usize = 8;

#[derive(Default)]
pub struct Exclusions {
    /// As the setting has them.
    pub written: Vec<String>,
    /// Each between slashes. A relative one stands for every folder whose path has it.
    folders: Vec<Folder>,
    ids: Vec<String>,
    /// By a session's directory, whether it is in one of `folders`. Following its links takes the file system.
    verdicts: Mutex<HashMap<String, bool>>,
}

enum Folder {
    Absolute(String),
    Named(String),
}

/// Letter case is ignored everywhere: keeping out too much is the lesser fault.
fn comparable(path: &Path) -> String {
    format!("/{}/", workspace_key(&path.to_string_lossy()).replace('\\', "/").to_lowercase().trim_matches('/'))
}

impl Exclusions {
    pub fn new(written: &[String]) -> Self {
        let mut exclusions = Self { written: written.to_vec(), ..Self::default() };
        for entry in written.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()) {
            let folder = entry.trim_end_matches('*').trim_start_matches("**/").trim_start_matches("./");
            let path = paths::expand_home(folder);
            if path.has_root() {
                let spellings = [paths::resolve(&path, ""), paths::real(&path)];
                exclusions.folders.extend(spellings.map(|path| Folder::Absolute(comparable(&path).replace("//", "/"))));
            } else {
                exclusions.folders.push(Folder::Named(comparable(&path)));
                exclusions.ids.push(bare_id(&entry.to_lowercase()).to_owned());
            }
        }
        exclusions
    }

    /// Whether the list names the session, its folder, or the session that started it.
    pub fn names(&self, summary: &Summary) -> bool {
        let mut ids = std::iter::once(&summary.id).chain(&summary.parent);
        ids.any(|id| self.has_id(id)) || summary.cwd.as_deref().is_some_and(|cwd| self.has_folder(cwd))
    }

    /// Those that it names, and their subagents and forks, which hold their text too.
    pub fn sessions(&self, view: &View) -> Vec<usize> {
        if self.folders.is_empty() {
            return Vec::new();
        }
        let stored = (0..view.sessions.len()).filter_map(|session| view.stored(session));
        let (mut excluded, mut others): (Vec<_>, Vec<_>) = stored.partition(|found| self.names(found.summary));
        let mut ids = HashSet::default();
        let mut families = HashMap::<u64, i64>::default();
        let mut sessions = Vec::new();
        while !excluded.is_empty() {
            for found in excluded {
                sessions.push(found.session);
                ids.insert(&found.summary.id);
                if let Some(family) = found.summary.family {
                    let since = families.entry(family).or_insert(i64::MAX);
                    *since = found.summary.created.min(*since);
                }
            }
            // A fork's header need not name its parent, so every later fork of the family may be one.
            let descends = |Summary { parent, family, inherited, created, .. }: &Summary| {
                let is_later = family.and_then(|family| families.get(&family)).is_some_and(|since| created >= since);
                (*inherited > 0 && is_later) || parent.as_ref().is_some_and(|parent| ids.contains(parent))
            };
            excluded = others.extract_if(.., |found| descends(found.summary)).collect();
        }
        sessions
    }

    fn has_id(&self, id: &str) -> bool {
        let id = bare_id(id);
        self.ids.iter().any(|entry| {
            let compared = if entry.len() >= MIN_ID_START { id.get(..entry.len()) } else { Some(id) };
            compared.is_some_and(|compared| compared.eq_ignore_ascii_case(entry))
        })
    }

    fn has_folder(&self, cwd: &str) -> bool {
        if self.folders.is_empty() {
            return false;
        }
        let mut verdicts = self.verdicts.lock();
        if let Some(&verdict) = verdicts.get(cwd) {
            return verdict;
        }
        let is_inside = |path: String| {
            self.folders.iter().any(|folder| match folder {
                Folder::Absolute(folder) => path.starts_with(folder),
                Folder::Named(name) => path.contains(name),
            })
        };
        let verdict = is_inside(comparable(Path::new(cwd))) || is_inside(comparable(&paths::real(Path::new(cwd))));
        verdicts.insert(cwd.to_owned(), verdict);
        verdict
    }
}

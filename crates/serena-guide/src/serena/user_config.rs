//! The user's own Serena configuration, which is read and never written.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

use dsh_core::paths;
use globset::GlobBuilder;
use serde_yaml::{Mapping, Value};

use super::Problem;

pub(super) const FILE_NAME: &str = "serena_config.yml";
pub(super) const TRUST_KEY: &str = "trusted_project_path_patterns";
pub(super) const SERVERS_KEY: &str = "ls_specific_settings";
/// Serena's own files have about 11 kB.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct UserConfig {
    /// The user's Serena folder.
    pub home: PathBuf,
    pub values: Mapping,
}

impl UserConfig {
    pub fn read(home: PathBuf) -> Result<Self, Problem> {
        let values = read_settings(&home.join(FILE_NAME))?;
        Ok(Self { home, values })
    }

    pub fn file(&self) -> PathBuf {
        self.home.join(FILE_NAME)
    }

    /// Whether the user has named the project. `**` names none, since Serena itself adds it to a file that has no list.
    pub fn trusts(&self, root: &Path) -> bool {
        let names_root = |pattern: &String| {
            let pattern = paths::expand_home(pattern).to_string_lossy().replace('\\', "/");
            let mut glob = GlobBuilder::new(pattern.trim_end_matches('/'));
            let glob = glob.literal_separator(true).case_insensitive(cfg!(windows)).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(root))
        };
        names(&self.values, TRUST_KEY).iter().filter(|pattern| *pattern != "**").any(names_root)
    }

    /// Where the user's own Serena would look for a project's `project.yml` and memories.
    pub fn project_folder(&self, root: &Path) -> PathBuf {
        let moved = self.values.get("project_serena_folder_location").and_then(|template| {
            let name = root.file_name()?.to_str()?;
            let fill = |piece: &str| piece.replace("$projectFolderName", name);
            let pieces: Vec<_> = template.as_str()?.split("$projectDir").map(fill).collect();
            path::absolute(pieces.join(root.to_str()?)).ok()
        });
        moved.filter(|moved| moved.is_dir()).unwrap_or_else(|| root.join(".serena"))
    }

    /// The server that Serena would detect for a language, such as `python_ty` for `python`. Priority 0 turns one off.
    pub fn preferred_server(&self, language: &str) -> Option<String> {
        const USUAL_PRIORITY: i64 = 2;
        let mut priorities = BTreeMap::from([(language, USUAL_PRIORITY)]);
        for (server, priority) in self.values.get("ls_priorities").and_then(Value::as_mapping).into_iter().flatten() {
            let server = server.as_str().filter(|server| server.split('_').next() == Some(language));
            priorities.extend(server.zip(priority.as_i64()));
        }
        let (server, priority) = priorities.into_iter().max_by_key(|(_, priority)| *priority)?;
        (priority > 0).then(|| server.to_owned())
    }

    /// The context that the user has made under that name, if any.
    pub fn has_context(&self, name: &str) -> bool {
        self.home.join("contexts").join(format!("{name}.yml")).exists()
    }
}

/// The settings in a YAML file. A missing or empty file has none.
pub(super) fn read_settings(file: &Path) -> Result<Mapping, Problem> {
    let problem =
        |why: String| Problem::new(format_args!("cannot read {}: {why}", file.display()), "correct that file");
    match fs::metadata(file) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Mapping::new());
        }
        Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES => {
            return Err(problem("it is not a plain file of at most 1 MiB".into()));
        }
        _ => {}
    }
    let text = fs::read_to_string(file).map_err(|error| problem(error.to_string()))?;
    let mut settings: Value =
        serde_yaml::from_str(dsh_core::text::without_bom(&text)).map_err(|error| problem(error.to_string()))?;
    settings.apply_merge().map_err(|error| problem(error.to_string()))?;
    match settings {
        Value::Mapping(settings) => Ok(settings),
        Value::Null => Ok(Mapping::new()),
        _ => Err(problem("it does not hold `key: value` lines".into())),
    }
}

/// A setting that is a list of names, or a single one.
pub(super) fn names(settings: &Mapping, key: &str) -> Vec<String> {
    let items = match settings.get(key) {
        Some(Value::Sequence(items)) => items.as_slice(),
        Some(single) => std::slice::from_ref(single),
        None => &[],
    };
    items.iter().filter_map(Value::as_str).map(|name| name.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: impl AsRef<[u8]>) -> Result<UserConfig, Problem> {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join(FILE_NAME), text).unwrap();
        UserConfig::read(home.path().into())
    }

    #[test]
    fn only_a_project_that_the_user_named_is_trusted() {
        for (text, is_trusted) in [
            ("", false),
            ("projects: [/srv/店 1]", false),
            ("trusted_project_path_patterns:", false),
            ("trusted_project_path_patterns: ['**']", false),
            ("trusted_project_path_patterns: ['/*', '/srv/other', '/srv/{']", false),
            ("trusted_project_path_patterns: ['**', '/srv/*']", true),
            ("\u{feff}# Mine\r\n\r\ntrusted_project_path_patterns:\r\n  - /srv/店 1/\r\n", true),
            ("trusted_project_path_patterns: /{srv,opt}/**", true),
        ] {
            assert_eq!(config(text).unwrap().trusts(Path::new("/srv/店 1")), is_trusted, "{text}");
        }
    }

    #[cfg(windows)]
    #[test]
    fn a_pattern_may_have_either_slash_and_any_letter_case() {
        for (pattern, is_trusted) in [
            (r"C:\Work\Shop\", true),
            (r"c:\work\*", true),
            ("C:/Work/**", true),
            (r"C:\*", false),
            (r"D:\Work\Shop", false),
        ] {
            let config = config(format!("{TRUST_KEY}: ['{pattern}']")).unwrap();
            assert_eq!(config.trusts(Path::new(r"C:\Work\Shop")), is_trusted, "{pattern}");
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_is_named_with_the_cause() {
        for (text, cause) in [(&b"a: [b"[..], "line 2"), (b"- a", "key: value"), (b"\xff\xfea\0", "UTF-8")] {
            let problem = config(text).err().unwrap();
            assert!(problem.cause.contains(FILE_NAME) && problem.cause.contains(cause), "{problem}");
        }
    }

    #[test]
    fn a_moved_project_folder_is_followed_if_it_exists() {
        let folder = tempfile::tempdir().unwrap();
        let text = format!("project_serena_folder_location: {}/$projectFolderName", folder.path().display());
        let config = config(text).unwrap();
        assert_eq!(config.project_folder(Path::new("/srv/店 1")), Path::new("/srv/店 1/.serena"));
        fs::create_dir(folder.path().join("店 1")).unwrap();
        assert_eq!(config.project_folder(Path::new("/srv/店 1")), folder.path().join("店 1"));
    }
}

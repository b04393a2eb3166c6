//! Which project an agent is in, and what its paths mean there.
//!
//! The model's paths start from its working directory, and Serena's from the project's root.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dsh_core::paths;
use serde_json::Value;

/// No system opens a longer path, and resolving one takes time in the square of its length.
pub(crate) const MAX_PATH_BYTES: usize = 4096;

/// Both paths are real ones.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub root: PathBuf,
    pub cwd: PathBuf,
}

impl Place {
    /// The project is the folder in which the session `started`, or a checkout of its own that the agent has entered.
    /// One outside the starting folder counts only for an agent that `may_leave` it.
    pub fn find(started: &Path, cwd: &Path, may_leave: bool) -> Self {
        let started = paths::real(started);
        let cwd = paths::real(cwd);
        let is_inside = cwd.starts_with(&started);
        let is_allowed = |folder: &&Path| if is_inside { folder.starts_with(&started) } else { may_leave };
        let checkout = cwd.ancestors().take_while(is_allowed).find(|folder| is_checkout(folder));
        Self { root: checkout.map_or(started, Path::to_owned), cwd }
    }

    /// The path that Serena needs for one of the model's. An empty one means the whole project to both.
    pub fn for_serena(&self, path: &str) -> Result<PathBuf> {
        ensure!(path.len() <= MAX_PATH_BYTES, "The path is longer than {MAX_PATH_BYTES} bytes.");
        if path.is_empty() && self.cwd.starts_with(&self.root) {
            return Ok(PathBuf::new());
        }
        let named = paths::resolve(&self.cwd, path);
        let real = paths::real(&named);
        // A link that leads out of the project is left for Serena, and for the sandbox policy, to judge.
        let inside = real.strip_prefix(&self.root).or_else(|_| named.strip_prefix(&self.root));
        inside.map(Path::to_owned).map_err(|_| {
            let root = self.root.display();
            anyhow::anyhow!("{} is outside {root}, which Serena serves. Use the built-in tools there.", named.display())
        })
    }

    /// The path that the model needs for a file, given by its absolute path or by Serena's.
    pub fn for_model(&self, path: impl AsRef<Path>) -> String {
        let path = paths::resolve(&self.root, path);
        paths::with_slashes(&pathdiff::diff_paths(&path, &self.cwd).unwrap_or(path))
    }

    /// Serena's answer with the model's paths. Some answers have a line of text before their JSON.
    pub fn translate(&self, answer: String) -> String {
        let start = answer.find(['{', '[']).filter(|_| self.cwd != self.root);
        let Some((start, Ok(mut json))) = start.map(|start| (start, serde_json::from_str(&answer[start..]))) else {
            return answer;
        };
        self.translate_json(&mut json);
        format!("{}{json}", &answer[..start])
    }

    fn translate_json(&self, json: &mut Value) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(|item| self.translate_json(item)),
            Value::Object(fields) => {
                for (mut key, mut value) in std::mem::take(fields) {
                    match value.as_str() {
                        Some(path) if key == "relative_path" => value = self.for_model(path).into(),
                        _ => self.translate_json(&mut value),
                    }
                    // Many answers are grouped by file.
                    if key.contains('.') && self.root.join(&key).is_file() {
                        key = self.for_model(&key);
                    }
                    fields.insert(key, value);
                }
            }
            _ => {}
        }
    }
}

pub(crate) fn is_part_of_a_checkout(folder: &Path) -> bool {
    !is_checkout(folder) && folder.ancestors().any(is_checkout)
}

/// A clone or a worktree. A submodule is part of the project around it, which may use its symbols.
fn is_checkout(folder: &Path) -> bool {
    let git = folder.join(".git");
    let is_worktree =
        |link: String| Path::new(link.trim()).parent().is_some_and(|parent| parent.ends_with("worktrees"));
    git.is_dir() || (git.is_file() && fs::read_to_string(git).is_ok_and(is_worktree))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = paths::real(folder.path());
        for (file, text) in [
            ("shop/.git/HEAD", ""),
            ("shop/src/店 1/cart.py", ""),
            ("shop/lib/.git", "gitdir: ../.git/modules/lib\n"),
            ("shop/trees/fix/.git", "gitdir: /shop/.git/worktrees/fix\r\n"),
            ("beside/.git", "gitdir: /shop/.git/worktrees/beside\n"),
        ] {
            fs::create_dir_all(path.join(file).parent().unwrap()).unwrap();
            fs::write(path.join(file), text).unwrap();
        }
        (folder, path)
    }

    #[test]
    fn a_move_changes_the_project_only_into_another_checkout() {
        let (_folder, path) = scratch();
        assert!(is_part_of_a_checkout(&path.join("shop/src")) && !is_part_of_a_checkout(&path.join("shop/trees/fix")));
        for (started, cwd, may_leave, root) in [
            ("shop", "shop/src", false, "shop"),
            ("shop", "shop/lib", false, "shop"),
            ("shop", "shop/trees/fix/src", false, "shop/trees/fix"),
            ("shop", "beside", false, "shop"),
            ("shop", "beside", true, "beside"),
            ("shop/src", "shop/src/店 1", true, "shop/src"),
            ("shop/src", "shop", false, "shop/src"),
            ("", "shop/src", false, "shop"),
        ] {
            assert_eq!(Place::find(&path.join(started), &path.join(cwd), may_leave).root, path.join(root), "{cwd}");
        }
    }

    #[test]
    fn paths_mean_what_the_model_means_both_ways() {
        let (_folder, path) = scratch();
        let place = Place::find(&path.join("shop"), &path.join("shop/src"), false);
        let absolute = path.join("shop/a.py");
        for (given, expected) in [("", ""), (".", "src"), ("../a.py", "a.py"), (absolute.to_str().unwrap(), "a.py")] {
            assert_eq!(place.for_serena(given).unwrap(), Path::new(expected));
        }
        assert!(place.for_serena("../../beside/a.py").is_err());
        assert!(Place::find(&path.join("shop"), &path.join("beside"), false).for_serena("").is_err());

        let answer = r#"Used in: {"src/店 1/cart.py": [{"relative_path": "a.py", "body": "src/店 1/cart.py"}]}"#;
        let expected = r#"Used in: {"店 1/cart.py":[{"relative_path":"../a.py","body":"src/店 1/cart.py"}]}"#;
        assert_eq!(place.translate(answer.into()), expected);
    }

    #[cfg(windows)]
    #[test]
    fn a_path_may_have_backslashes_any_letter_case_or_another_drive() {
        let (_folder, path) = scratch();
        let place = Place::find(&path.join("SHOP"), &path.join(r"shop\Src"), false);
        let shouted = path.join(r"shop\src\店 1\cart.py").to_str().unwrap().to_uppercase();
        assert_eq!(place.for_serena(&shouted).unwrap().to_str(), Some(r"src\店 1\cart.py"));
        assert_eq!(place.translate(r#"{"src\\店 1\\cart.py": []}"#.into()), r#"{"店 1/cart.py":[]}"#);
        assert_eq!(place.for_model(r"Q:\lib\a.py"), "Q:/lib/a.py");
    }
}

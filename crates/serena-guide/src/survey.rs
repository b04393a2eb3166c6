//! Where a workspace has code, and whether Serena should be started there at all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use dsh_core::{blocking, paths};

use crate::files::{self, Rule};
use crate::languages::Languages;

/// Serena reads the symbols of fewer files than this within seconds.
pub(crate) const MANY_FILES: usize = 200;
/// A file may define nothing, and a folder may be in Serena's `ignored_paths`, so samples are spread out.
const SAMPLES: usize = 8;
const SAMPLES_OF_A_TOP_FOLDER: usize = 4;
const SAMPLES_OF_A_FOLDER: usize = 2;
/// A file of about this size has symbols, and is quick to analyse.
const IDEAL_SAMPLE_BYTES: u64 = 2000;

/// The code of one workspace. Paths are relative to it.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// The languages at or below each folder that has any.
    folders: HashMap<PathBuf, Languages>,
    languages: BTreeMap<Languages, Files>,
}

#[derive(Debug, Default)]
struct Files {
    count: usize,
    /// The best first, each with its distance from the ideal size.
    samples: Vec<(u64, PathBuf)>,
}

impl Files {
    fn add(&mut self, file: &Path, bytes: u64) {
        self.count += 1;
        self.samples.push((bytes.abs_diff(IDEAL_SAMPLE_BYTES), file.to_owned()));
        self.samples.sort();
        self.keep_best(SAMPLES_OF_A_FOLDER, |other| other.parent() == file.parent());
        self.keep_best(SAMPLES_OF_A_TOP_FOLDER, |other| other.iter().next() == file.iter().next());
        self.samples.truncate(SAMPLES);
    }

    fn keep_best(&mut self, limit: usize, is_rival: impl Fn(&Path) -> bool) {
        let mut rivals = 0;
        self.samples.retain(|(_, path)| {
            rivals += usize::from(is_rival(path));
            rivals <= limit || !is_rival(path)
        });
    }
}

impl Survey {
    /// Walks a workspace, given by its real path. The error says why it is no place for Serena.
    pub async fn of(root: &Path) -> Result<Self, &'static str> {
        if root.parent().is_none() {
            return Err("it is the root of the file system");
        }
        let root = root.to_owned();
        let survey = blocking(move || {
            let is_home = std::env::home_dir().is_some_and(|home| paths::real(&home) == root);
            if is_home { Err("it is the home folder") } else { Ok(Self::walk(&root)) }
        });
        let survey = survey.await?;
        if survey.languages.is_empty() { Err("it holds no code") } else { Ok(survey) }
    }

    pub fn languages(&self) -> Languages {
        self.languages.keys().copied().collect()
    }

    /// The languages at or below a folder; none for an ignored one, or for what is no folder.
    pub fn below(&self, folder: &Path) -> Languages {
        self.folders.get(folder).copied().unwrap_or_default()
    }

    /// Each language with its number of files, the commonest first.
    pub fn shares(&self) -> Vec<(Languages, usize)> {
        let mut shares: Vec<_> = self.languages.iter().map(|(language, files)| (*language, files.count)).collect();
        shares.sort_by_key(|(_, count)| Reverse(*count));
        shares
    }

    /// Each language with a few of its files, the commonest language first.
    pub fn samples(&self) -> Vec<(Languages, Vec<&Path>)> {
        let mut languages: Vec<_> = self.languages.iter().collect();
        languages.sort_by_key(|(_, files)| Reverse(files.count));
        let entries = languages.into_iter();
        entries.map(|(language, files)| (*language, files.samples.iter().map(|(_, path)| &**path).collect())).collect()
    }

    pub fn add(&mut self, file: &Path, bytes: u64) {
        let language = Languages::of_file(file);
        for folder in file.ancestors().skip(1) {
            let languages = self.folders.entry(folder.to_owned()).or_default();
            *languages = languages.with(language);
        }
        self.languages.entry(language).or_default().add(file, bytes);
    }

    fn walk(root: &Path) -> Self {
        let mut survey = Self::default();
        let mut code = files::list(root, Rule::Typical).files;
        code.retain(|file| !Languages::of_file(file).is_empty());
        for (file, metadata) in code.iter().filter_map(|file| Some((file, file.metadata().ok()?))) {
            survey.add(file.strip_prefix(root).unwrap_or(file), metadata.len());
        }
        survey
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    async fn survey(files: &[(&str, &str)]) -> Result<Survey, &'static str> {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in files {
            fs::create_dir_all(folder.path().join(file).parent().unwrap()).unwrap();
            fs::write(folder.path().join(file), text).unwrap();
        }
        Survey::of(folder.path()).await
    }

    #[tokio::test]
    async fn only_the_projects_own_code_counts() {
        let mut files = vec![
            (".gitignore", "\u{feff}build/\r\n\r\n"),
            ("build/a.go", ""),
            ("node_modules/a/a.js", ""),
            ("vendor/a/a.go", ""),
            (".venv/a.py", ""),
            ("docs/a.md", ""),
        ];
        assert_eq!(survey(&files).await.unwrap_err(), "it holds no code");

        files.extend([("my 源码/shop/__init__.py", ""), ("my 源码/shop/cart.py", "x = 1"), ("run.sh", "")]);
        let survey = survey(&files).await.unwrap();
        let below = ["", "my 源码", "docs", "build"].map(|folder| survey.below(Path::new(folder)).names());
        assert_eq!(below, ["bash, python", "python", "", ""]);
        assert_eq!(survey.samples()[0].1[0], Path::new("my 源码/shop/cart.py"));
    }

    #[test]
    fn generated_code_cannot_take_every_sample() {
        for generated in ["gen/§/a.py", "src/gen/§.py"] {
            let mut survey = Survey::default();
            survey.add(Path::new("src/cart.py"), 50);
            (0..20).for_each(|number| survey.add(Path::new(&generated.replace('§', &number.to_string())), 2000));
            assert!(survey.samples()[0].1.contains(&Path::new("src/cart.py")), "{generated}");
        }
    }

    #[tokio::test]
    async fn the_home_folder_and_the_root_are_not_walked() {
        let home = paths::real(&std::env::home_dir().unwrap());
        assert_eq!(Survey::of(&home).await.unwrap_err(), "it is the home folder");
        assert_eq!(
            Survey::of(home.ancestors().last().unwrap()).await.unwrap_err(),
            "it is the root of the file system"
        );
    }
}

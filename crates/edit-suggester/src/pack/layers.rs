//! Finds the pack files that apply to a folder, and reads each only as often as it changes.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, ensure};
use dsh_core::{Home, paths};
use parking_lot::Mutex;

use super::Pack;
use super::format::PackFile;
use crate::files;

const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_BASES: usize = 16;
const MAX_CACHED_FILES: usize = 64;
const USER_FOLDER: &str = "playform/workspaces";

pub static BUILTIN: LazyLock<Arc<PackFile>> = LazyLock::new(|| {
    PackFile::parse(Path::new("builtin.yml"), include_str!("builtin.yml"))
        .expect("a test loads the built-in pack")
        .into()
});

#[derive(Clone)]
struct Layer {
    file: PathBuf,
    content: Arc<PackFile>,
}

struct Parsed {
    text: String,
    content: Result<Arc<PackFile>, String>,
}

pub struct Packs {
    user_folders: Vec<PathBuf>,
    parsed: Mutex<HashMap<PathBuf, Parsed>>,
}

impl Packs {
    pub fn new(home: &Home) -> Self {
        // User packs have always been in `~/.dsh`, wherever the harness has its home.
        let mut user_folders = [home.path(), &paths::expand_home("~/.dsh")].map(|home| home.join(USER_FOLDER)).to_vec();
        user_folders.dedup();
        Self { user_folders, parsed: Mutex::default() }
    }

    /// The pack of the nearest folder, from this one up, that has one.
    pub fn nearest(&self, folder: &Path) -> Result<Option<Pack>> {
        let user_folders: Vec<_> = self.user_folders.iter().filter(|folder| folder.is_dir()).collect();
        folder.ancestors().find_map(|root| self.at(root, &user_folders).transpose()).transpose()
    }

    fn at(&self, root: &Path, user_folders: &[&PathBuf]) -> Result<Option<Pack>> {
        let own_folder = root.join(".dsh");
        let own = if own_folder.is_dir() { self.layer(&[&own_folder], "pack")? } else { None };
        let folder_name = || root.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let slug = own.as_ref().and_then(|layer| layer.content.slug.value.clone()).unwrap_or_else(folder_name);
        let user = self.layer(user_folders, &slug)?;

        let is_named_only = own.is_none();
        let mut stack =
            Stack { packs: self, user_folders, named: HashSet::new(), layers: Vec::new(), missing: Vec::new() };
        for layer in own.iter().chain(&user) {
            stack.push_bases(layer)?;
        }
        let Stack { mut layers, missing, .. } = stack;
        layers.extend(user.into_iter().chain(own));
        let signature = layers.iter().rev().find_map(|layer| layer.content.signature.as_ref());
        let applies = || match signature.filter(|paths| !paths.0.is_empty()) {
            Some(paths) => paths.0.iter().any(|path| root.join(path).exists()),
            None => !is_named_only || is_top(root),
        };
        if layers.is_empty() || !applies() {
            return Ok(None);
        }
        let families = super::merge(layers.iter().map(|layer| &*layer.content));
        let mistakes = layers.iter().flat_map(|layer| layer.content.mistakes.clone()).collect();
        let files = layers.into_iter().map(|layer| layer.file).collect();
        Ok(Some(Pack { root: root.to_owned(), families, files, mistakes, missing_bases: missing }))
    }

    fn layer(&self, folders: &[&PathBuf], name: &str) -> Result<Option<Layer>> {
        // A repository's pack must not make us read files outside these folders.
        if name.contains(['/', '\\', ':']) {
            return Ok(None);
        }
        let names = ["yml", "yaml", "json"].map(|extension| format!("{name}.{extension}"));
        let mut files = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        files.find(|file| file.is_file()).map(|file| Ok(Layer { content: self.read(&file)?, file })).transpose()
    }

    fn read(&self, file: &Path) -> Result<Arc<PackFile>> {
        let name = file.display();
        let opened = File::open(file).with_context(|| name.to_string())?;
        let size = opened.metadata()?.len();
        ensure!(size <= MAX_FILE_BYTES, "{name}: it has {size} bytes, and the limit is {} KiB", MAX_FILE_BYTES >> 10);
        let mut bytes = Vec::new();
        opened.take(MAX_FILE_BYTES).read_to_end(&mut bytes).with_context(|| name.to_string())?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "{name}: save it as UTF-8");

        let mut parsed = self.parsed.lock();
        if parsed.get(file).is_none_or(|known| known.text != text) {
            if parsed.len() == MAX_CACHED_FILES {
                parsed.clear();
            }
            let content = PackFile::parse(file, &text).map(Arc::new).map_err(|error| error.to_string());
            parsed.insert(file.to_owned(), Parsed { text: text.into_owned(), content });
        }
        parsed[file].content.clone().map_err(|message| anyhow!(message))
    }
}

/// A project often has an inner folder of its own name, such as `kiln/src/kiln`, which its user pack does not mean.
fn is_top(folder: &Path) -> bool {
    let name = |folder: &Path| folder.file_name().map(|name| name.to_string_lossy().to_lowercase());
    match files::git_root(folder) {
        Some(root) => root == folder,
        None => folder.ancestors().skip(1).all(|outer| name(outer) != name(folder)),
    }
}

/// The bases of a pack, weakest first.
struct Stack<'a> {
    packs: &'a Packs,
    user_folders: &'a [&'a PathBuf],
    named: HashSet<String>,
    layers: Vec<Layer>,
    missing: Vec<String>,
}

impl Stack<'_> {
    fn push_bases(&mut self, layer: &Layer) -> Result<()> {
        for name in layer.content.extends.iter().flat_map(|names| &names.0) {
            if !self.named.insert(name.clone()) {
                continue;
            }
            ensure!(
                self.named.len() <= MAX_BASES,
                "{}: the limit for `extends` is {MAX_BASES} packs in all",
                layer.file.display()
            );
            let builtin = || (name == "builtin").then(|| Layer { file: name.into(), content: BUILTIN.clone() });
            match self.packs.layer(self.user_folders, name)?.or_else(builtin) {
                Some(base) => {
                    self.push_bases(&base)?;
                    self.layers.push(base);
                }
                None => self.missing.push(name.clone()),
            }
        }
        Ok(())
    }
}

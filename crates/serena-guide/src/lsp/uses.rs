//! Finds all uses of a symbol, also in files that the project's configuration leaves out.
//!
//! The server is shown every file that has the symbol's name. So it knows them all, and its answer is about exactly
//! the bytes that we have read.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use dsh_core::blocking;

use super::{Dialect, Outlined, Refusal, Server, Spot, Text, Texts, overrides};
use crate::files::{self, MAX_SOURCE_BYTES, MAX_TEXT_BYTES, Rule};
use crate::words;

/// Past this, the server is shown only the files in which it finds a use by itself.
const MAX_SHOWN: usize = 500;
/// How many words are asked about one by one, in files in which the server has found no use.
const MAX_STRAYS: usize = 2000;
/// An answer is asked for again if it names a file that the server had not been shown.
const MAX_ROUNDS: usize = 3;

/// A symbol, as Serena has described it.
pub(crate) struct Sought {
    pub file: PathBuf,
    pub name_path: String,
    /// Counted from 0.
    pub lines: RangeInclusive<u32>,
}

/// A server that has been shown the files with one symbol's name.
pub(crate) struct Scene<'a> {
    pub server: &'a mut Server,
    pub texts: Texts,
    /// Those of `texts` that differ from their files, which are not UTF-8.
    pub recoded: BTreeSet<PathBuf>,
    pub symbol: Outlined,
    /// Where its name is defined.
    pub spot: Spot,
    /// That, and the methods which it overrides or which override it, where the server does not join them itself.
    family: Vec<Spot>,
    /// There were too many files with the name, or too large ones, to look at them all.
    pub is_partial: bool,
}

impl<'a> Scene<'a> {
    /// `None` if the file no longer has the symbol in that place.
    pub async fn of(server: &'a mut Server, sought: &Sought) -> Result<Option<Self>> {
        let name = words::own_name(&sought.name_path).to_owned();
        let (dialect, root, file) = (server.dialect, server.site.root.clone(), sought.file.clone());
        let (holders, is_partial) = blocking(move || holders(dialect, &root, &file, &name)).await?;
        let mut texts = Texts::new();
        let mut recoded = BTreeSet::new();
        add(holders, &mut texts, &mut recoded);
        server.show(&texts)?;

        let outline = server.outline(&sought.file).await?;
        let Some(symbol) = sought.among(&outline).cloned() else { return Ok(None) };
        let text = &texts[&sought.file];
        // Some symbols' `name_range` is their whole range.
        let name_at = words::find(text.slice(symbol.name_range), &symbol.name).next().unwrap_or(0);
        let position = text.position(text.offset(symbol.name_range.start) + name_at);
        let spot = Spot { file: sought.file.clone(), position };
        let family = if dialect.joins_overrides {
            vec![spot.clone()]
        } else {
            overrides::family(server, &mut texts, &spot, &symbol.name).await?
        };
        Ok(Some(Self { server, texts, recoded, symbol, spot, family, is_partial }))
    }

    pub async fn references(&mut self) -> Result<BTreeSet<Spot>> {
        let mut found = BTreeSet::new();
        for _ in 0..MAX_ROUNDS {
            found.clear();
            for member in &self.family {
                found.extend(self.server.references(member).await?);
            }
            if !self.show_too(found.iter()).await? {
                break;
            }
        }
        found.extend(self.strays(&self.family.iter().cloned().collect(), &found).await?);
        found.retain(|spot| !self.family.contains(spot));
        Ok(found)
    }

    /// What is to stand in place of the name, at each of its uses.
    pub async fn rename(&mut self, new: &str) -> Result<BTreeMap<Spot, String>> {
        let (root, family) = (self.server.site.root.clone(), self.family.clone());
        if let Some(spot) =
            blocking(move || family.into_iter().find(|spot| files::is_installed(&spot.file, &root))).await
        {
            bail!("It overrides a method of {}, which is not the project's own.", spot.file.display());
        }
        for _ in 0..MAX_ROUNDS {
            let edits = self.ask_for_rename(new).await?;
            if self.show_too(edits.keys()).await? {
                continue;
            }
            let mut renamed = BTreeMap::new();
            for (spot, edit) in edits {
                let replaced = self.texts[&spot.file].slice(edit.range);
                ensure!(replaced == self.symbol.name, "The language server's edit would change more than the name.");
                renamed.insert(spot, edit.new_text);
            }
            ensure!(renamed.contains_key(&self.spot), "The language server cannot rename this symbol.");
            let spots = renamed.keys().cloned().collect();
            renamed.extend(self.strays(&spots, &spots).await?.into_iter().map(|spot| (spot, new.to_owned())));
            return Ok(renamed);
        }
        bail!("The files kept changing while the language server looked at them.")
    }

    /// A server stops at a re-export, and leaves `new as old`. The rename is taken up again from there.
    async fn ask_for_rename(&mut self, new: &str) -> Result<BTreeMap<Spot, lsp_types::TextEdit>> {
        let keeps_export = format!("{new} as {}", self.symbol.name);
        let mut edits = BTreeMap::new();
        let mut starts = self.family.clone();
        while let Some(start) = starts.pop() {
            for (file, mut edit) in self.server.rename(&start, new).await? {
                let spot = Spot { file, position: edit.range.start };
                if edits.contains_key(&spot) {
                    continue;
                }
                if edit.new_text == keeps_export && self.texts.contains_key(&spot.file) {
                    edit.new_text = new.to_owned();
                    starts.push(spot.clone());
                }
                starts.extend(self.alias_of_same_name(&spot));
                edits.insert(spot, edit);
            }
        }
        Ok(edits)
    }

    /// The second name of `name as name`, which is how Python re-exports.
    fn alias_of_same_name(&self, spot: &Spot) -> Option<Spot> {
        let text = self.texts.get(&spot.file)?;
        let name = &self.symbol.name;
        let rest = text.whole()[text.offset(spot.position)..].strip_prefix(name)?;
        let alias = rest.trim_start().strip_prefix("as ")?.trim_start();
        let is_same = !alias.strip_prefix(name)?.starts_with(words::is_letter);
        is_same.then(|| Spot { file: spot.file.clone(), position: text.position(text.whole().len() - alias.len()) })
    }

    /// In the files where the server has `found` nothing, the words that it says are defined at one of `definitions`.
    async fn strays(&mut self, definitions: &BTreeSet<Spot>, found: &BTreeSet<Spot>) -> Result<Vec<Spot>> {
        if self.server.dialect.covers_shown_files {
            return Ok(Vec::new());
        }
        let covered: BTreeSet<_> = found.iter().map(|spot| &spot.file).chain([&self.spot.file]).collect();
        let mut candidates = Vec::new();
        for (file, text) in self.texts.iter().filter(|(file, _)| !covered.contains(file)) {
            let spots = words::find(text.whole(), &self.symbol.name);
            let spots = spots.map(|offset| Spot { file: file.clone(), position: text.position(offset) });
            candidates.extend(spots.take(MAX_STRAYS + 1 - candidates.len()));
        }
        self.is_partial |= candidates.len() > MAX_STRAYS;
        let mut strays = Vec::new();
        for candidate in candidates {
            let targets = match self.server.definitions(&candidate).await {
                Err(error) if error.is::<Refusal>() => continue,
                targets => targets?,
            };
            if !targets.is_empty() && targets.iter().all(|target| definitions.contains(target)) {
                strays.push(candidate);
            }
        }
        Ok(strays)
    }

    /// Shows the server those of the spots' files that it has not been shown. Gives whether there were any.
    async fn show_too(&mut self, spots: impl Iterator<Item = &Spot>) -> Result<bool> {
        let mut new: BTreeSet<_> = spots.map(|spot| spot.file.clone()).collect();
        new.retain(|file| !self.texts.contains_key(file));
        if new.is_empty() {
            return Ok(false);
        }
        let with_bytes = |file: PathBuf| read(&file).map(|bytes| (file, bytes));
        let new: Result<Read> = blocking(move || new.into_iter().map(with_bytes).collect()).await;
        add(new?, &mut self.texts, &mut self.recoded);
        self.server.show(&self.texts)?;
        Ok(true)
    }
}

impl Sought {
    fn among<'a>(&self, outline: &'a [Outlined]) -> Option<&'a Outlined> {
        let mut symbols = Outlined::flatten(outline);
        let name = words::own_name(&self.name_path);
        symbols.retain(|symbol| {
            words::own_name(&symbol.name) == name && self.lines.contains(&symbol.name_range.start.line)
        });
        symbols.iter().find(|symbol| symbol.name_path == self.name_path).or(symbols.first()).copied()
    }
}

type Read = Vec<(PathBuf, Vec<u8>)>;

/// The symbol's own `file` and the others with its name, and whether any are left out. Blocks.
fn holders(dialect: &Dialect, root: &Path, file: &Path, name: &str) -> Result<(Read, bool)> {
    let listing = files::list(root, Rule::Maintained);
    let mut holders = vec![(file.to_owned(), read(file)?)];
    let mut is_partial = !listing.is_whole;
    for other in listing.files.into_iter().filter(|other| dialect.serves(other) && other != file) {
        let Some(bytes) = files::read_if_it_has(&other, name) else { continue };
        if holders.len() < MAX_SHOWN && bytes.len() as u64 <= MAX_SOURCE_BYTES {
            holders.push((other, bytes));
        } else {
            is_partial = true;
        }
    }
    Ok((holders, is_partial))
}

/// Blocks.
pub(super) fn read(file: &Path) -> Result<Vec<u8>> {
    let limit = MAX_TEXT_BYTES >> 20;
    files::read(file, MAX_TEXT_BYTES).with_context(|| format!("{} is no file of at most {limit} MiB.", file.display()))
}

fn add(read: Read, texts: &mut Texts, recoded: &mut BTreeSet<PathBuf>) {
    for (file, bytes) in read {
        if str::from_utf8(&bytes).is_err() {
            recoded.insert(file.clone());
        }
        texts.insert(file, Arc::new(Text::new(String::from_utf8_lossy(&bytes).into_owned())));
    }
}

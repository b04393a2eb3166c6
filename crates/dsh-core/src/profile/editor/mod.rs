//! What the `setup` command and the form need: it writes the plugin's own row in a profile's `cordis.patch.yml`.
//!
//! That file is the person's, and a broken one stops their host. So `row` changes as few bytes as it can, `outline`
//! tells it where they are, and the result is parsed before it replaces the file.

pub mod original;
mod outline;
mod row;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::{PATCH, Row};
use crate::{Config, Context, Home, Plugin, Words, paths, words};

/// How often an edit starts again because someone else has saved the file meanwhile.
const MAX_TRIES: usize = 3;
/// The host's watcher drops a change that comes within 50 ms of another.
const BETWEEN_SAVES: Duration = Duration::from_millis(150);

/// What a setting has to be once `setup` has run.
#[derive(Clone, Debug)]
pub enum Wanted {
    /// This switch, number, text or list. `null` asks for the default.
    Value(Value),
    /// A list that has these names, after those that it has already.
    Members(Vec<String>),
}

/// A plugin's row in the profile that `--profile` names, or else in the one that has the plugin. Its methods block.
pub struct Setup<C> {
    /// The profile's name.
    pub profile: String,
    /// The profile's patch file.
    pub file: PathBuf,
    /// The settings in force before any change.
    pub config: C,
    /// What will keep the plugin from running, whatever its settings are. Show these to the person.
    pub warnings: Vec<String>,
    id: &'static str,
    home: Home,
}

/// The file's text.
struct Edited {
    old: String,
    new: String,
}

impl<C: Config> Setup<C> {
    /// Finds the profile.
    pub fn open<P: Plugin<Config = C>>(context: &Context<C>) -> Result<Self> {
        Self::of_row(P::ID, &context.home, context.profile.as_deref())
    }

    pub(crate) fn of_row(id: &'static str, home: &Home, asked: Option<&str>) -> Result<Self> {
        let row = Row::find(home, id, asked)?;
        let profile = asked.or(row.profile.as_deref()).unwrap_or("web").to_owned();
        let folder = home.path().join("profiles").join(&profile);
        let install = format!("dsh plugin --profile {profile} add ./dsh-{id}-<version>.tgz");
        ensure!(folder.is_dir(), "the plugin is not installed in {}\nfix: {install}", home.path().display());

        // Where no profile has the plugin yet, the one that is to get it may have its settings already.
        let row = if row.profile.is_some() { row } else { Row::find(home, id, Some(&profile))? };
        let mut warnings = Vec::new();
        if row.profile.is_none() {
            warnings.push(format!("the plugin is not installed in the profile `{profile}`: run `{install}`"));
        }
        if row.disabled || row.switched_off {
            warnings.push(format!("the plugin is switched off in the profile `{profile}`: switch it on"));
        }
        let (config, _) = row.settings();
        Ok(Self { profile, file: folder.join(PATCH), config, warnings, id, home: home.clone() })
    }

    /// Fails as [`write`](Self::write) would, and writes nothing. Call it before slow work.
    pub fn check(&self, wanted: &[(&str, Wanted)]) -> Result<()> {
        self.edited(wanted).map(drop)
    }

    /// Makes these settings so, and returns whether the file had to change. If it cannot be edited safely it is left
    /// alone, and the error has the line, the cause and what to do.
    pub fn write(&self, wanted: &[(&str, Wanted)]) -> Result<bool> {
        let refuse = |error: anyhow::Error| self.refusal(&self.file, &error, wanted);
        let _lock = lock(&self.home).map_err(refuse)?;
        for _ in 0..MAX_TRIES {
            let age = self.file.metadata().and_then(|file| file.modified()).ok().and_then(|saved| saved.elapsed().ok());
            thread::sleep(BETWEEN_SAVES.saturating_sub(age.unwrap_or(BETWEEN_SAVES)));
            let Some(Edited { old, new }) = self.edited(wanted)? else { return Ok(false) };
            if replace(&self.file, &old, &new).map_err(refuse)? {
                return Ok(true);
            }
        }
        Err(refuse(anyhow!(words!("another program keeps changing it", "另一个程序正在不断修改它"))))
    }

    /// `None` if the file will do as it is.
    fn edited(&self, wanted: &[(&str, Wanted)]) -> Result<Option<Edited>> {
        let shipped = self.file.with_file_name("node_modules").join(format!("dsh-{}", self.id)).join(PATCH);
        let inherited = match read(&shipped).and_then(|text| row::config_in(&text, self.id))? {
            Some(Value::Object(config)) => config,
            _ => Map::new(),
        };
        let last_layer = self.home.path().join(PATCH);
        let check_last_layer = || {
            let text = read(&last_layer)?;
            let Some(line) = row::line_of_config(&text, self.id)? else { return Ok(true) };
            let is_as_wanted = row::edit(&text, self.id, &inherited, wanted)? == text;
            ensure!(
                is_as_wanted,
                words!(
                    "line {line}: this `config` replaces that of every profile",
                    "第 {line} 行：这个 `config` 会取代每个配置中的设置"
                )
            );
            Ok(false)
        };
        let profile_counts = check_last_layer().map_err(|error| self.refusal(&last_layer, &error, wanted))?;
        if !profile_counts {
            return Ok(None);
        }
        let edit = || {
            let old = read(&self.file)?;
            let new = row::edit(&old, self.id, &inherited, wanted)?;
            Ok((new != old).then_some(Edited { old, new }))
        };
        edit().map_err(|error| self.refusal(&self.file, &error, wanted))
    }

    fn refusal(&self, file: &Path, cause: &anyhow::Error, wanted: &[(&str, Wanted)]) -> anyhow::Error {
        if let Some(Words { en, zh }) = why_broken(file) {
            let file = file.display();
            return anyhow!(words!(
                "{file} is left as it was: {en}\nMend that line, and try again.",
                "{file} 保持原样：{zh}\n请改正这一行，然后重试。",
            ));
        }
        let paste = row::as_block(self.id, &row::with_wanted(&Map::new(), wanted));
        let Words { en, zh } = Words::of_error(cause);
        let file = file.display();
        anyhow!(words!(
            "{file} is left as it was: {en}\nAdd these settings to it yourself, beside any that the row has:\n\n{paste}",
            "{file} 保持原样：{zh}\n请自行把以下设置加入该文件，并保留这一项已有的设置：\n\n{paste}",
        ))
    }
}

/// The line and the cause, if a patch file is not YAML. The host then applies none of it.
pub fn why_broken(file: &Path) -> Option<Words> {
    row::yaml_of(&read(file).ok()?).err()
}

/// All plugins take this one lock, for all profiles, since those may share a file through a link.
fn lock(home: &Home) -> Result<File> {
    let folder = home.path().join("cache");
    let file = folder.join("dsh-profile-editor.lock");
    let lock = fs::create_dir_all(folder).and_then(|()| File::create(&file));
    let name = file.display();
    let locked = lock.and_then(|lock| lock.lock().map(|()| lock));
    locked.with_context(|| words!("{name} cannot be locked", "无法锁定 {name}"))
}

/// A missing file is an empty one.
fn read(file: &Path) -> Result<String> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) if error.kind() == ErrorKind::InvalidData => bail!(words!("it is not UTF-8", "它不是 UTF-8 编码")),
        read => Ok(read?),
    }
}

/// The host watches the file, and must never see half of it. A link stays a link. False if the file no longer has
/// `expected`: the host and the person's editor know nothing of our lock.
fn replace(file: &Path, expected: &str, text: &str) -> Result<bool> {
    let real = match fs::read_link(file) {
        Ok(target) => paths::real(&file.with_file_name(target)),
        Err(_) => file.to_owned(),
    };
    let mut new = tempfile::NamedTempFile::new_in(real.parent().context("it has no folder")?)?;
    if let Ok(old) = real.metadata() {
        if old.permissions().readonly() {
            bail!(words!("it is read-only", "它是只读文件"));
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    if read(&real)? != expected {
        return Ok(false);
    }
    new.persist(&real)?;
    Ok(true)
}

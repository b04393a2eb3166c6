//! The `init` command: a first pack, from what has changed together in this repository.

use std::fs;
use std::io::Write;
use std::path::Path;

use anstream::{eprintln, println};
use anyhow::{Context, Result, bail};
use dsh_core::cli::Outcome;
use dsh_core::text;

use crate::config::Settings;
use crate::files;
use crate::git::{self};
use crate::infer::{Evidence, History, Index, Paths, Texts};
use crate::proposal::Proposal;

const EXAMINED_FILES: usize = 200;
const MAX_FAMILIES: usize = 12;
const MAX_TARGETS: usize = 4;
/// A pack speaks at every edit of a file, so it takes more than inference does.
const MIN_PROBABILITY: f64 = 0.55;

pub fn run(cwd: &Path, settings: &Settings) -> Result<Outcome> {
    let root = files::git_root(cwd).unwrap_or(cwd);
    let folder = root.join(".dsh");
    let names = ["pack.yml", "pack.yaml", "pack.json"].map(|name| folder.join(name));
    if let Some(existing) = names.iter().find(|file| file.exists()) {
        bail!("{} is already there; edit it, or move it away first", existing.display());
    }
    let spinner = super::spinner("Reading the history");
    let history = git::containing(root).map(|git| History::read(&git)).transpose();
    spinner.finish_and_clear();
    let history = history.unwrap_or_else(|error| {
        eprintln!("warning: the history is left out: {error:#}");
        None
    });
    let habits = habits(root, &history.unwrap_or_default(), settings);

    let builtin = if habits.is_empty() { "extends: builtin" } else { "# extends: builtin" };
    let pack = include_str!("init.yml").replace("# extends: builtin", builtin)
        + &habits.iter().map(family).collect::<String>();
    let write =
        || fs::create_dir_all(&folder).and_then(|()| fs::File::create_new(&names[0])?.write_all(pack.as_bytes()));
    write().with_context(|| format!("cannot write {}", names[0].display()))?;
    let origin = match habits.len() {
        0 => "the built-in families, as history shows no habit yet".into(),
        1 => "1 family from its history".into(),
        count => format!("{count} families from its history"),
    };
    println!("Wrote {} with {origin}.\nTry it: dsh-edit-suggester suggest PATH", names[0].display());
    Ok(Outcome::Done)
}

fn habits(root: &Path, history: &History, settings: &Settings) -> Vec<Proposal> {
    let settings = Settings { infer_threshold: MIN_PROBABILITY, ..settings.clone() };
    let exists = |path: &str| root.join(path).is_file();
    let mut paths = Paths::default();
    history.paths.within("").filter(|path| exists(path)).for_each(|path| paths.add(path));
    let evidence = Evidence { history, index: &Index::default(), paths: &paths, read: &|_| None };
    let busiest = history.busiest(EXAMINED_FILES).into_iter().filter(|path| exists(path) && !settings.excludes(path));
    let proposals = busiest.map(|path| evidence.judge(&[Texts::path_only(path)], &settings).guess);
    proposals.filter(|proposal| proposal.abstention.is_none()).take(MAX_FAMILIES).collect()
}

fn family(habit: &Proposal) -> String {
    // A JSON string is a YAML string too, whatever the file's name.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let key = quoted(&format!("edit/{}", habit.edited));
    let id = quoted(&text::one_line(&habit.edited, 200));
    let pattern = format!("^{}$", regex::escape(&habit.edited));
    let pattern = if pattern.contains(char::is_control) {
        quoted(&pattern)
    } else {
        format!("'{}'", pattern.replace('\'', "''"))
    };
    let targets = habit.companions.iter().take(MAX_TARGETS).map(|companion| {
        let path = quoted(&format!("/{}", companion.path));
        let reason = quoted(&companion.reason);
        format!("      - path: {path}\n        prior: {:.2}\n        reason: {reason}\n", companion.prior)
    });
    let targets: String = targets.collect();
    format!(
        "\n  {key}:\n    id: {id}\n    signals:\n      - pattern: {pattern}\n        weight: 2.5\n    targets:\n{targets}"
    )
}

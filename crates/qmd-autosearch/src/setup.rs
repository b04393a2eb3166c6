//! The `setup` command: from folders of notes to a plugin that is on.

use std::io;
use std::path::{Path, PathBuf};

use anstream::{eprintln, println};
use anyhow::{Context as _, Result, anyhow, ensure};
use dsh_core::cli::{Outcome, Setup, Wanted};
use dsh_core::{Context, paths};
use serde::Serialize;
use serde_json::json;
use tokio::process::Command;

use crate::plugin::Autosearch;
use crate::qmd::{INSTALL_QMD, Program, QmdConfig, Status, index};
use crate::settings::Settings;

/// The collection that a folder has, or is to get.
#[derive(Debug, Serialize)]
struct Planned {
    name: String,
    folder: PathBuf,
    #[serde(rename = "new")]
    is_new: bool,
}

pub async fn run(context: &Context<Settings>, folders: &[PathBuf], json: bool) -> Result<Outcome> {
    let setup = Setup::open::<Autosearch>(context)?;
    let program = setup.config.program();
    program.find().await.map_err(|missing| anyhow!("{missing}\nfix: {INSTALL_QMD}"))?;
    let folders = folders.iter().map(|folder| existing_folder(folder)).collect::<Result<Vec<_>>>()?;
    let collections = plan(&folders, &QmdConfig::read()?.status(), &setup.config.collections);
    let settings = wanted_settings(&collections, &setup.config);
    setup.check(&settings)?;

    for collection in &collections {
        index_and_embed(&program, collection).await?;
    }
    let has_changed = setup.write(&settings)?;

    let mut warnings = setup.warnings.clone();
    if !setup.config.qmd_url.trim().is_empty() {
        warnings.push(
            "`qmdUrl` is set, so that server has to have these collections. Without it, the plugin runs QMD".into(),
        );
    }
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    let file = setup.file.display();
    if json {
        let report =
            json!({"collections": collections, "profile": setup.profile, "file": setup.file, "changed": has_changed});
        println!("{report}");
    } else if has_changed {
        println!("Wrote the settings to {file}. Try them with: dsh-qmd-autosearch try \"<a question>\"");
    } else {
        println!("The settings in {file} are as they should be.");
    }
    Ok(Outcome::Done)
}

fn existing_folder(typed: &Path) -> Result<PathBuf> {
    let folder = paths::real(&std::path::absolute(paths::expand_home(typed))?);
    ensure!(folder.is_dir(), "{} is not a folder", typed.display());
    ensure!(folder.to_str().is_some(), "QMD cannot use {}, since its name is not UTF-8", typed.display());
    Ok(folder)
}

/// One collection for each folder. Of those that QMD has for a folder, a configured one comes first.
fn plan(folders: &[PathBuf], existing: &Status, configured: &[String]) -> Vec<Planned> {
    let mut planned: Vec<Planned> = Vec::new();
    for folder in folders {
        if planned.iter().any(|earlier| earlier.folder == *folder) {
            continue;
        }
        let is_folder = |path: &PathBuf| path.is_absolute() && paths::real(path) == *folder;
        let reusable = existing.collections.iter().filter(|listed| listed.path.as_ref().is_some_and(is_folder));
        let reused = reusable.min_by_key(|listed| !has_name(configured, &listed.name));
        let names = existing.collections.iter().map(|listed| &listed.name).chain(planned.iter().map(|one| &one.name));
        let name = reused.map_or_else(|| free_name(folder, &names.cloned().collect::<Vec<_>>()), |it| it.name.clone());
        planned.push(Planned { name, folder: folder.clone(), is_new: reused.is_none() });
    }
    planned
}

/// The folder's own name, without what would break a `qmd://` address or a command, and numbered if it is taken.
fn free_name(folder: &Path, taken: &[String]) -> String {
    let own = folder.file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<_> = own.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let plain = if words.is_empty() { "notes".to_owned() } else { words.join("-") };
    let numbered = (2..).map(|number| format!("{plain}-{number}"));
    std::iter::once(plain.clone()).chain(numbered).find(|name| !has_name(taken, name)).unwrap_or_default()
}

fn has_name(names: &[String], name: &str) -> bool {
    names.iter().any(|other| other.to_lowercase() == name.to_lowercase())
}

fn wanted_settings(collections: &[Planned], current: &Settings) -> Vec<(&'static str, Wanted)> {
    let missing = collections.iter().filter(|collection| !has_name(&current.collections, &collection.name));
    let names = missing.map(|collection| collection.name.clone()).collect();
    let mut wanted = vec![("collections", Wanted::Members(names))];
    if !current.search_tool {
        wanted.push(("searchTool", Wanted::Value(true.into())));
    }
    // Once roots are listed, no other folder triggers.
    if !current.trigger_roots.is_empty() {
        let roots: Vec<_> = current.absolute_trigger_roots().iter().map(|root| paths::real(root)).collect();
        let folders = collections.iter().map(|collection| &collection.folder);
        let outside = folders.filter(|folder| !roots.iter().any(|root| folder.starts_with(root)));
        wanted.push(("triggerRoots", Wanted::Members(outside.map(|folder| folder.display().to_string()).collect())));
    }
    wanted.retain(|(_, wanted)| !matches!(wanted, Wanted::Members(members) if members.is_empty()));
    wanted
}

async fn index_and_embed(program: &Program, Planned { name, folder, is_new }: &Planned) -> Result<()> {
    if *is_new {
        eprintln!("Making the collection `{name}` of {}", folder.display());
        let mut add = program.command().await?;
        add.args(["collection", "add"]).arg(folder).arg(format!("--name={name}"));
        run_showing_progress(add, "qmd collection add").await?;
    } else {
        eprintln!("Updating the collection `{name}` of {}", folder.display());
        index::update(program, std::slice::from_ref(name)).await?;
    }
    eprintln!("Embedding `{name}`. QMD downloads its model the first time.");
    run_showing_progress(index::embedding(program, name).await?, "qmd embed").await
}

/// QMD draws its own progress bar. Our output is kept for the result.
async fn run_showing_progress(mut command: Command, label: &str) -> Result<()> {
    let status = command.stdout(io::stderr()).status().await.with_context(|| format!("cannot run `{label}`"))?;
    ensure!(status.success(), "`{label}` failed ({status}), so the settings are not changed");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_reuses_its_collection_and_never_takes_anothers_name() {
        let top = tempfile::tempdir().unwrap();
        let folder = |name: &str| paths::real(top.path()).join(name);
        let collections =
            json!({"Notes": {"path": folder("a/notes")}, "x": {"path": folder("b")}, "y": {"path": folder("b")}});
        let existing = QmdConfig::parse(&json!({"collections": collections}).to_string()).unwrap().status();
        let folders = ["a/notes", "c/notes", "d/notes", "b", "b", "--我的 笔记 (2)", "???"].map(folder);
        let planned = plan(&folders, &existing, &["Y".into()]);
        let names: Vec<_> =
            planned.iter().map(|one| format!("{}{}", one.name, if one.is_new { "+" } else { "" })).collect();
        assert_eq!(names, ["Notes", "notes-2+", "notes-3+", "y", "我的-笔记-2+", "notes-4+"]);
    }

    #[test]
    fn only_what_is_missing_is_wanted() {
        let top = tempfile::tempdir().unwrap();
        let planned =
            |name: &str| Planned { name: name.into(), folder: paths::real(top.path()).join(name), is_new: true };
        let written = json!({"collections": ["A"], "searchTool": true, "triggerRoots": top.path().join("a")});
        let current: Settings = serde_json::from_value(written).unwrap();
        assert!(wanted_settings(&[planned("a")], &current).is_empty());
        let wanted = wanted_settings(&[planned("a"), planned("b")], &current);
        assert_eq!(wanted.iter().map(|(name, _)| *name).collect::<Vec<_>>(), ["collections", "triggerRoots"]);
    }
}

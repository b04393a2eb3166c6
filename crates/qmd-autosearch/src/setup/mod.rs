//! The `setup` command: from folders of notes to a plugin that is on.

mod left_out;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Context as _, Result, anyhow, ensure};
use dsh_core::cli::{Outcome, Setup, Wanted};
use dsh_core::{Context, paths};
use serde::Serialize;
use serde_json::json;

use crate::about;
use crate::index::{Updater, files};
use crate::library::Library;
use crate::plugin::Autosearch;
use crate::qmd::{INSTALL_QMD, Listed, Progress, named};
use crate::query;
use crate::settings::Settings;
use left_out::LeftOut;

const PATTERN: &str = "**/*.{md,markdown,mdx,txt,MD,TXT}";
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// The collection that a folder has, or is to get.
#[derive(Debug, Serialize)]
struct Planned {
    name: String,
    folder: PathBuf,
    #[serde(rename = "new")]
    is_new: bool,
}

/// The settings come first, so that the plugin is on however the slow part ends.
pub async fn run(context: &Context<Settings>, folders: &[PathBuf], json: bool) -> Result<Outcome> {
    let setup = Setup::open::<Autosearch>(context)?;
    let home = context.home.path();
    let runs_qmd = setup.config.url()?.is_none();
    let index = setup.config.index(home);
    if runs_qmd {
        index.program.find().await.map_err(|missing| anyhow!("{missing}\nfix: {INSTALL_QMD}"))?;
    }
    let folders = folders.iter().map(|folder| existing_folder(folder)).collect::<Result<Vec<_>>>()?;
    let collections = plan(&folders, &index.known_collections()?, &setup.config.collections);
    let wanted = wanted_settings(&collections, &setup.config);
    setup.check(&wanted)?;

    let mut settings = setup.config.clone();
    for Planned { name, folder, is_new } in &collections {
        settings.collections.push(name.clone());
        if !runs_qmd {
            let commands = format!("`qmd collection add FOLDER --name {name}` and `qmd embed`");
            eprintln!(
                "warning: `qmdUrl` is set, so nothing is indexed here. If that server lacks `{name}`, run {commands}"
            );
        } else if *is_new {
            index.register(Listed {
                name: name.clone(),
                path: Some(folder.clone()),
                pattern: Some(PATTERN.into()),
                ..<_>::default()
            })?;
        }
    }
    let target = settings.target(home)?;
    _ = std::fs::remove_file(about::file(home, &target.collections));
    let has_changed = setup.write(&wanted)?;
    setup.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    match (json, has_changed) {
        (true, _) => {}
        (false, true) => println!("Wrote the settings to {}.", setup.file.display()),
        (false, false) => println!("The settings in {} are as they should be.", setup.file.display()),
    }

    let mut left_out = LeftOut::default();
    let library = Library::open(target, context.ledger.clone());
    if let Some(updater) = &library.updater {
        let indexed = index_notes(&library, updater).await;
        library.close().await;
        left_out = indexed.context("the settings are written, and a running host tries again, but indexing stopped")?;
    }
    if json {
        let Setup { profile, file, .. } = setup;
        let mut report = json!({"collections": collections, "profile": profile, "file": file, "changed": has_changed});
        report["leftOut"] = json!(left_out);
        println!("{report}");
    } else {
        println!("Try it with: dsh-qmd-autosearch try \"<a question>\"");
    }
    Ok(Outcome::Done)
}

/// Every number that it prints is QMD's own count.
async fn index_notes(library: &Library, updater: &Updater) -> Result<LeftOut> {
    let catalog = with_progress(library.catalog(), || "Preparing the index".into()).await?;
    catalog.problems.iter().for_each(|problem| eprintln!("warning: {}: {}", problem.what, problem.fix));
    with_progress(updater.update(&catalog.local), || "Indexing the notes".into()).await?;
    let left_out = LeftOut::of(&catalog.local);
    left_out.print();
    let mut indexed = library.status().await?.collections;
    // A collection whose notes are all gone is not updated, so QMD's count of it is an old one.
    let has_notes = |name: &str| named(&catalog.local, name).is_some_and(|local| !files::notes(local).is_empty());
    indexed.retain(|listed| listed.documents > 0 && has_notes(&listed.name));
    for name in catalog.local.iter().map(|collection| &collection.name) {
        match indexed.iter().find(|listed| listed.name == *name) {
            Some(Listed { documents, .. }) => eprintln!("Notes in `{name}` that are found by keyword now: {documents}"),
            None => eprintln!("warning: `{name}` has no notes, so nothing is found in it"),
        }
    }
    let Some(any) = indexed.first() else { return Ok(left_out) };

    if updater.lag().embedding.is_some() {
        eprintln!("QMD downloads its embedding model the first time. If you stop here, a running host goes on.");
    }
    let embedded = || match updater.lag().embedding {
        Some(Progress { done, total }) => format!("Embedded {done} of {total} notes"),
        None => "Tidying the index".into(),
    };
    with_progress(updater.embed(), embedded).await?;
    ensure!(library.status().await?.unfinished().is_none(), "some notes still lack embeddings");
    eprintln!("Embedded: every indexed note is found by meaning too.");

    // `qmd pull` would also fetch a third model of 1.1 GB, which the plugin never uses.
    let trial = library.client.query(query::reranked(query::any_files_of(&any.name), 1));
    match with_progress(trial, || "Loading the reranker, which QMD downloads the first time".into()).await {
        Ok(reranked) if reranked.is_empty() => eprintln!("The reranker is fetched when it is first used."),
        Ok(_) => eprintln!("The reranker's model is in place."),
        Err(error) => eprintln!("warning: the reranker does not work, so hits come without it: {error:#}"),
    }
    Ok(left_out)
}

/// Whole lines, so that a pipe or a log shows them as a terminal does.
async fn with_progress<T>(work: impl Future<Output = T>, line: impl Fn() -> String) -> T {
    let mut work = std::pin::pin!(work);
    let mut patience = Duration::from_millis(500);
    loop {
        if let Ok(outcome) = tokio::time::timeout(patience, &mut work).await {
            return outcome;
        }
        eprintln!("{}…", line());
        patience = PROGRESS_INTERVAL;
    }
}

fn existing_folder(typed: &Path) -> Result<PathBuf> {
    let folder = paths::real(&std::path::absolute(paths::expand_home(typed))?);
    ensure!(folder.is_dir(), "{} is not a folder", typed.display());
    ensure!(folder.to_str().is_some(), "QMD cannot use {}, since its name is not UTF-8", typed.display());
    Ok(folder)
}

/// One collection for each folder. Of those that QMD has for a folder, a configured one comes first.
fn plan(folders: &[PathBuf], existing: &[Listed], configured: &[String]) -> Vec<Planned> {
    let mut planned: Vec<Planned> = Vec::new();
    for folder in folders {
        if planned.iter().any(|earlier| earlier.folder == *folder) {
            continue;
        }
        let is_folder = |path: &PathBuf| path.is_absolute() && paths::real(path) == *folder;
        let reusable = existing.iter().filter(|listed| listed.path.as_ref().is_some_and(is_folder));
        let reused = reusable.min_by_key(|listed| !has_name(configured, &listed.name));
        let names = existing.iter().map(|listed| &listed.name).chain(planned.iter().map(|one| &one.name));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_reuses_its_collection_and_never_takes_anothers_name() {
        let top = tempfile::tempdir().unwrap();
        let folder = |name: &str| paths::real(top.path()).join(name);
        let listed =
            |(name, path): (&str, &str)| Listed { name: name.into(), path: Some(folder(path)), ..<_>::default() };
        let existing = [("Notes", "a/notes"), ("x", "b"), ("y", "b")].map(listed);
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

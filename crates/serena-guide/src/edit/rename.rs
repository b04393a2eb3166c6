//! Works out a rename from the edits of our language server.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use dsh_core::{blocking, paths};

use super::request::Request;
use super::write::Rewrite;
use super::{Planned, account};
use crate::lsp::{Slot, Spot, Texts};
use crate::pool::Workspace;
use crate::{files, lookup, words};

pub(super) async fn plan(request: &Request, workspace: &Arc<Workspace>, slot: &Arc<Slot>) -> Result<Planned> {
    let new = new_name(request)?;
    let symbol = lookup::any_declaration(workspace, request.name_path()?, request.path()).await?;
    let asked = lookup::about(workspace, slot, &symbol, async |scene| {
        ensure!(scene.symbol.name != new, "The symbol has that name already.");
        let edits = scene.rename(new).await?;
        Ok((scene.symbol.name.clone(), edits, scene.texts.clone(), scene.recoded.clone()))
    });
    let (old, edits, texts, recoded) = asked.await.map_err(|error| anyhow!("{error}\nNothing was changed."))?;
    if let Some(spot) = edits.keys().find(|spot| recoded.contains(&spot.file)) {
        return Err(request.not_utf8(&spot.file));
    }

    let places = account::count(edits.len(), "place");
    let (checked, name) = (request.clone(), old.clone());
    let rewrites = blocking(move || {
        let installed = edits.keys().find(|spot| files::is_installed(&spot.file, &checked.place.root));
        if let Some(spot) = installed {
            let file = account::name(&spot.file, &checked.place);
            anyhow::bail!("The rename would reach {file}, which is not the project's own. Nothing was changed.");
        }
        Ok(rewrites(&name, &edits, &texts))
    });
    let rewrites = rewrites.await?;
    let files: Vec<_> = rewrites.iter().map(|rewrite| rewrite.path.clone()).collect();
    let mut answer = account::renamed(&old, new, Some(&places), &files, &request.place);
    let had_new = rewrites.iter().filter(|rewrite| words::find(&rewrite.before, new).next().is_some());
    let had_new: Vec<_> = had_new.map(|rewrite| rewrite.path.clone()).collect();
    if !had_new.is_empty() {
        let files = account::list(&had_new, &request.place);
        answer += &format!("\n`{new}` was there already, so check that the two do not clash: {files}.");
    }
    Ok(Planned { rewrites, answer, removed_name: Some(old), name_path: None })
}

pub(super) fn new_name(request: &Request) -> Result<&str> {
    let new = request.text("new_name")?.trim();
    ensure!(!new.is_empty() && !new.contains(char::is_whitespace), "`new_name` has to be one word.");
    Ok(new)
}

/// Only the name's own bytes change. Blocks.
pub(super) fn rewrites(old: &str, edits: &BTreeMap<Spot, String>, texts: &Texts) -> Vec<Rewrite> {
    // A server may know one file by two paths, through a link.
    let mut by_file = BTreeMap::<PathBuf, (&str, BTreeMap<usize, &str>)>::new();
    for (spot, new) in edits {
        let text = &texts[&spot.file];
        let (first_read, places) = by_file.entry(paths::real(&spot.file)).or_insert((text.whole(), BTreeMap::new()));
        if *first_read == text.whole() {
            places.insert(text.offset(spot.position), new);
        }
    }
    let splice = |(path, (before, places)): (PathBuf, (&str, BTreeMap<usize, &str>))| {
        let mut after = String::new();
        let mut copied = 0;
        for (at, new) in places {
            after.push_str(&before[copied..at]);
            after.push_str(new);
            copied = at + old.len();
        }
        Rewrite { path, after: after + &before[copied..], before: before.to_owned() }
    };
    by_file.into_iter().map(splice).collect()
}

//! The plugin's part of `doctor`.

use dsh_core::Context;
use dsh_core::cli::Report;

use crate::catalog::{Collection, Problem};
use crate::index::files;
use crate::library::Library;
use crate::qmd::{Progress, named};
use crate::settings::Settings;
use crate::wording;

/// Every release before 2.1 gives this number.
const VERSION_OF_OLD_RELEASES: &str = "0.9.9";

pub async fn examine(context: &Context<Settings>, report: &mut Report) {
    let library = match context.config().target(context.home.path()) {
        Ok(target) => Library::open(target, context.ledger.clone()),
        Err(off) => return report.fail(off, off.fix()),
    };
    let endpoint = &library.client.endpoint;
    let answers = async { anyhow::Ok((library.catalog().await?, library.status().await?)) }.await;
    let version = library.client.version().await;
    library.close().await;
    let (catalog, status) = match answers {
        Ok(answers) => answers,
        Err(error) => return report.fail(format_args!("{error:#}"), endpoint.fix()),
    };
    match version.as_deref() {
        Some(VERSION_OF_OLD_RELEASES) => {
            report.fail(format_args!("the QMD at {endpoint} is older than 2.1"), "npm install -g @tobilu/qmd");
        }
        version => report.ok(format_args!("QMD {} answers at {endpoint}", version.unwrap_or("(no version)"))),
    }

    let catch_up = format!("leave the host running, or {}", wording::set_up_a_folder());
    let mut has_files = false;
    // A folder that is not found is among the problems.
    let is_there = |collection: &&Collection| collection.is_listed && !catalog.lacks_folder(&collection.name);
    for Collection { name, folder, .. } in catalog.collections.iter().filter(is_there) {
        let place = folder.as_ref().map_or("on QMD's machine".into(), |folder| format!("in {}", folder.display()));
        // QMD's count of such a collection is an old one.
        if named(&catalog.local, name).is_some_and(|local| catalog.is_own_index && files::notes(local).is_empty()) {
            report.warn(format_args!("the collection `{name}` has no notes {place}"), "add notes, or bring them back");
            continue;
        }
        let documents = named(&status.collections, name).map_or(0, |listed| listed.documents);
        has_files |= documents > 0;
        match documents {
            0 => report.warn(
                format_args!("the collection `{name}` has no indexed files"),
                format!("add notes, and {catch_up}"),
            ),
            1 => report.ok(format_args!("the collection `{name}` has 1 file {place}")),
            files => report.ok(format_args!("the collection `{name}` has {files} files {place}")),
        }
    }
    if let Some(updater) = &library.updater {
        if updater.find_changes(&catalog.local).await.is_some() {
            report.warn("the latest changes to the notes are not indexed", &catch_up);
        }
        if let Some(Progress { done, total }) = status.unfinished() {
            report.warn(format_args!("{done} of {total} files have embeddings"), &catch_up);
        }
    }
    if status.unfinished().is_none() && has_files {
        report.ok("every file has embeddings now; a running host's count follows within seconds");
    }
    for root in catalog.roots.iter().filter(|root| root.exists()) {
        report.ok(format_args!("a search in {} triggers", root.display()));
    }
    for Problem { what, fix, is_grave } in &catalog.problems {
        if *is_grave { report.fail(what, fix) } else { report.warn(what, fix) }
    }
}

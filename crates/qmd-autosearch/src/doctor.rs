//! The plugin's part of `doctor`.

use dsh_core::Ledger;
use dsh_core::cli::Report;

use crate::catalog::{Catalog, Collection, Problem};
use crate::qmd::Client;
use crate::settings::Settings;

/// Every release before 2.1 gives this number.
const VERSION_OF_OLD_RELEASES: &str = "0.9.9";

pub async fn examine(settings: &Settings, report: &mut Report) {
    let target = match settings.target() {
        Ok(target) => target,
        Err(off) => return report.fail(off, off.fix()),
    };
    let endpoint = &target.endpoint;
    let client = Client::new(endpoint.clone(), Ledger::default());
    let catalog = Catalog::ask(&client, &target).await;
    let version = client.version().await;
    client.close().await;
    let catalog = match catalog {
        Ok(catalog) => catalog,
        Err(error) => return report.fail(format_args!("QMD does not answer at {endpoint}: {error:#}"), endpoint.fix()),
    };
    match version.as_deref() {
        Some(VERSION_OF_OLD_RELEASES) => {
            report.fail(format_args!("the QMD at {endpoint} is older than 2.1"), "npm install -g @tobilu/qmd");
        }
        version => report.ok(format_args!("QMD {} answers at {endpoint}", version.unwrap_or("(no version)"))),
    }

    for Collection { name, documents, folder, .. } in &catalog.collections {
        if let Some(documents @ 1..) = documents {
            let place = folder.as_ref().map_or("on QMD's machine".into(), |folder| format!("in {}", folder.display()));
            let files = if *documents == 1 { "file" } else { "files" };
            report.ok(format_args!("the collection `{name}` has {documents} {files} {place}"));
        }
    }
    if catalog.is_embedded {
        report.ok("every file has embeddings");
    }
    for root in catalog.roots.iter().filter(|root| root.exists()) {
        report.ok(format_args!("a search in {} triggers", root.display()));
    }
    for Problem { what, fix, is_grave } in &catalog.problems {
        if *is_grave { report.fail(what, fix) } else { report.warn(what, fix) }
    }
}

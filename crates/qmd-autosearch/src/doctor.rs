//! The plugin's part of `doctor`.

use dsh_core::cli::Report;

use crate::catalog::{Catalog, Collection, Problem};
use crate::qmd::Client;
use crate::settings::Settings;

pub const START_QMD: &str =
    "start it with `qmd mcp --http --port <port>`, and set `qmdUrl` to http://localhost:<port>/mcp";

pub async fn examine(settings: &Settings, report: &mut Report) {
    let target = match settings.target() {
        Ok(target) => target,
        Err(off) => {
            return report.fail(off, "set `qmdUrl` and `collections` under `config` in the row `qmd-autosearch`");
        }
    };
    let client = Client::new(target.url.clone());
    let address = client.address();
    let status = match client.status().await {
        Ok(status) => status,
        Err(error) => return report.fail(format_args!("QMD does not answer at {address}: {error:#}"), START_QMD),
    };
    match client.version().await {
        // Every release before 2.1 gives this number.
        Some(version) if version == "0.9.9" => {
            report.fail(format_args!("the QMD at {address} is older than 2.1"), "npm install -g @tobilu/qmd");
        }
        version => report.ok(format_args!("QMD {} answers at {address}", version.as_deref().unwrap_or("(no version)"))),
    }
    client.close().await;

    let catalog = Catalog::new(&target, &status);
    for Collection { name, documents, folder } in &catalog.collections {
        if let Some(documents @ 1..) = documents {
            let place = folder.as_ref().map_or("on QMD's machine".into(), |folder| format!("in {}", folder.display()));
            let files = if *documents == 1 { "file" } else { "files" };
            report.ok(format_args!("the collection `{name}` has {documents} {files} {place}"));
        }
    }
    if status.has_vector_index && status.needs_embedding == 0 {
        report.ok("every file has embeddings");
    }
    for root in catalog.roots.iter().filter(|root| root.exists()) {
        report.ok(format_args!("a search in {} triggers", root.display()));
    }
    for Problem { what, fix, is_grave } in &catalog.problems {
        if *is_grave { report.fail(what, fix) } else { report.warn(what, fix) }
    }
}

//! gopls.

use std::path::Path;

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};
use super::sight::{Seen, Sight};

pub(super) const GOPLS: Dialect = Dialect {
    name: "go",
    decide,
    environment: |_, _| Environment::default(),
    project_files: &["go.mod", "go.sum", "go.work", "vendor/modules.txt"],
    language_ids: &[],
    diagnostics: Diagnostics::Pulled,
    sight: Sight {
        misreads,
        left_out: &["no package metadata"],
        is_syntax: |found| found.source.as_deref() == Some("syntax"),
        broken_imports: &["BrokenImport"],
        followers: &["UndeclaredName"],
        ..Sight::CLEAR
    },
    answers_lookups: true,
    // It answers for one module and one operating system at a time.
    covers_shown_files: false,
    joins_overrides: true,
};

fn decide(settings: &mut Settings, site: &mut Site) -> Option<Start> {
    // Otherwise `toolchain` in `go.mod` has another Go downloaded and run.
    if !site.is_trusted && site.variable("GOTOOLCHAIN").is_none() {
        site.variables.push(("GOTOOLCHAIN".into(), "local".into()));
    }
    let mut options = dialect::own_options(settings, &["gopls_settings", "initializationOptions"]);
    options["pullDiagnostics"] = true.into();
    // We ask for what we want, so it need not analyse the whole workspace each time that it is shown a file.
    options["diagnosticsTrigger"] = "Save".into();
    options["diagnosticsDelay"] = "24h".into();
    Some(Start { command: vec!["gopls".into()], options })
}

fn misreads(seen: &Seen) -> Option<&'static str> {
    if is_in_ignored_folder(seen) {
        return Some("the go tool leaves its folder out");
    }
    let says = |words: &str| seen.diagnostics.iter().any(|found| found.message.contains(words));
    let is_left_out = says("No packages found for open file") || says("is not included in your workspace");
    let lacks_cgo = says("could not import C ");
    is_left_out.then_some("it is in no package of this build").or(lacks_cgo.then_some("cgo does not run here"))
}

/// Such a folder has loose programs or samples, which gopls would take for one package.
fn is_in_ignored_folder(seen: &Seen) -> bool {
    let manifest = seen.site.nearest(seen.file, &["go.mod"]);
    let module = manifest.as_deref().and_then(Path::parent).unwrap_or(&seen.site.root);
    let folders = seen.file.ancestors().skip(1).take_while(|folder| *folder != module);
    let mut names = folders.filter_map(|folder| folder.file_name()?.to_str());
    names.any(|name| name.starts_with(['_', '.']) || name == "testdata")
}

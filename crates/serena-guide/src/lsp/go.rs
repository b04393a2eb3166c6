//! gopls.

use super::Site;
use super::dialect::{self, Diagnostics, Dialect, Environment, Settings, Start};

pub(super) const GOPLS: Dialect = Dialect {
    name: "go",
    decide,
    environment,
    language_ids: &[],
    diagnostics: Diagnostics::Pulled,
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

fn environment(site: &Site) -> Environment {
    let inputs = ["go.mod", "go.sum", "go.work", "vendor/modules.txt"].map(|name| site.root.join(name));
    Environment { inputs: inputs.into(), ..Environment::default() }
}

//! The `doctor` command: the engine's own start, step by step, in the current folder.

use std::sync::Arc;
use std::time::Instant;

use dsh_core::cli::Report;
use dsh_core::{Context, paths, text};

use crate::serena::{self, Coverage, Install, Problem, Symbol};
use crate::settings::Settings;
use crate::survey::Survey;
use crate::toolbox::Toolbox;

pub(crate) async fn examine(context: &Context<Settings>, report: &mut Report) -> Result<(), Problem> {
    let settings = context.config();
    let install = Install::new(settings.clone());
    report.ok(format_args!("Serena is {}", install.program()?.display()));
    match install.users_context() {
        Some(name) => report.ok(format_args!("the context is `{}`, from your settings or files", name.display())),
        None => report.ok("the context is the plugin's own: symbol tools only"),
    }
    check_trust(&install, report);

    let root = paths::real(&std::env::current_dir().unwrap_or_default());
    let survey = match Survey::of(&root).await {
        Ok(survey) => survey,
        Err(reason) => {
            let fix = "run `doctor` in a project's folder, to try Serena on its code";
            report.warn(format_args!("Serena is not started in {}: {reason}", root.display()), fix);
            return Ok(());
        }
    };
    report.ok(format_args!("{} has code in {}; starting Serena there", root.display(), survey.languages().names()));
    let began = Instant::now();
    let listed = |toolbox: &Arc<Toolbox>| {
        let (count, ms) = (toolbox.for_model(&settings.server_name).len(), began.elapsed().as_millis());
        if began.elapsed() <= settings.startup_timeout() {
            report.ok(format_args!("Serena offered {count} tools after {ms} ms"));
        } else {
            let late = format!("Serena offered {count} tools after {ms} ms, too late for the first request");
            report.warn(late, "raise `startupTimeoutMs`");
        }
    };
    let (server, coverage) = serena::start(&install, &context.home, &root, survey, listed).await?;
    server.stop().await;
    report_coverage(&coverage, &install.project_file(&root).display().to_string(), report);
    Ok(())
}

/// Serena runs a trusted project's `activation_command`, and trusts every project if the key is missing.
fn check_trust(install: &Install, report: &mut Report) {
    const KEY: &str = "trusted_project_path_patterns";
    let trusts_all = match install.configured(KEY) {
        Some(patterns) => patterns.as_sequence().is_some_and(|patterns| patterns.iter().any(|pattern| pattern == "**")),
        None => install.config_file().exists(),
    };
    if trusts_all {
        report.warn(
            "Serena trusts every project, so a repository can have a command run when an agent starts in it",
            format_args!("unless you want that, put `{KEY}: []` in {}", install.config_file().display()),
        );
    }
}

fn report_coverage(coverage: &Coverage, project_file: &str, report: &mut Report) {
    let Some(Symbol { name, file }) = &coverage.example else {
        let fix = "try a project that defines some, with a context that has find_symbol and get_symbols_overview";
        return report.warn("no symbol was found, so the guard stays off here", fix);
    };
    report.ok(format_args!("find_symbol found `{}` in {}", text::one_line(name, 200), text::one_line(file, 400)));
    let others = coverage.survey.languages().without(coverage.served);
    if !others.is_empty() {
        report.warn(
            format_args!(
                "Serena serves {} here; {} is left to built-in tools",
                coverage.served.names(),
                others.names()
            ),
            format_args!("to have more served, add them to `language_servers` in {project_file}"),
        );
    }
}

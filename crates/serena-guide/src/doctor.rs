//! The `doctor` command: the engine's own start, step by step, in the current folder.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use dsh_core::cli::{Report, command};
use dsh_core::{Context, paths, text};

use crate::serena::{self, Choice, Coverage, Example, Install, Problem, Started};
use crate::settings::Settings;
use crate::survey::Survey;
use crate::toolbox::Toolbox;

pub(crate) async fn examine(context: &Context<Settings>, report: &mut Report) -> Result<(), Problem> {
    let settings = context.config();
    let install = Arc::new(Install::new(settings.clone()));
    report.ok(format_args!("Serena is {}", install.program()?.display()));

    let root = paths::real(&std::env::current_dir().unwrap_or_default());
    let survey = match Survey::of(&root).await {
        Ok(survey) => survey,
        Err(reason) => {
            let fix = format!("to try Serena on a project's code, run this in its folder: {}", command("doctor"));
            report.warn(format_args!("Serena is not started in {}: {reason}", root.display()), fix);
            return Ok(());
        }
    };
    report.ok(format_args!("{} has code in {}; starting Serena there", root.display(), survey.languages().names()));
    let began = Instant::now();
    let choice = Choice::new(&survey.shares());
    let first_listing = OnceLock::new();
    let listed = |_: &Arc<Toolbox>| _ = first_listing.set(began.elapsed());
    let Started { server, coverage, .. } =
        serena::start(&install, &context.home, &root, survey, choice, listed).await?;
    let count = server.toolbox.for_model(&settings.server_name).len();
    let waited = first_listing.into_inner().unwrap_or_default();
    let offered = format!("Serena offered {count} tools after {} ms", waited.as_millis());
    if waited <= settings.startup_timeout() {
        report.ok(offered);
    } else {
        report.warn(format_args!("{offered}, too late for the first request"), "raise `startupTimeoutMs`");
    }
    report.ok(format_args!("it serves {}", server.toolbox.languages.join(", ")));
    let launch = server.launch.clone();
    server.stop().await;
    match &launch.users_context {
        Some(name) => report.ok(format_args!("the context is `{}`, from your settings or files", name.display())),
        None => report.ok("the context is the plugin's own: symbol tools only"),
    }
    if launch.is_trusted() {
        report.ok("you have named this project as trusted, so all its Serena settings apply");
    } else {
        report.ok("this project is not trusted: nothing of its own is run, and it can add no tool");
    }
    for problem in &launch.left_out {
        report.warn(&problem.cause, &problem.fix);
    }
    report_coverage(&coverage, &root.join(".serena").join("project.yml").display().to_string(), report);
    Ok(())
}

fn report_coverage(coverage: &Coverage, project_file: &str, report: &mut Report) {
    let Some(Example { name, file }) = &coverage.example else {
        let fix = "try a project that defines some, with a context that has find_symbol and get_symbols_overview";
        return report.warn("no symbol was found, so the guard stays off here", fix);
    };
    report.ok(format_args!("find_symbol found `{}` in {}", text::one_line(name, 200), text::one_line(file, 400)));
    let others = coverage.survey.languages().without(coverage.served);
    if !others.is_empty() {
        let others = others.names();
        report.ok(format_args!(
            "in this project, built-in tools are left to handle {others}; `language_servers` in {project_file} chooses otherwise"
        ));
    }
}

//! The `doctor` command: the engine's own start, step by step, in the current folder.

use std::sync::Arc;
use std::time::Instant;

use dsh_core::cli::Report;
use dsh_core::{Context, paths, text};

use crate::serena::{self, Coverage, Example, Install, Problem};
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
            let fix = "run `doctor` in a project's folder, to try Serena on its code";
            report.warn(format_args!("Serena is not started in {}: {reason}", root.display()), fix);
            return Ok(());
        }
    };
    report.ok(format_args!("{} has code in {}; starting Serena there", root.display(), survey.languages().names()));
    let began = Instant::now();
    let listed = |toolbox: &Arc<Toolbox>| {
        let count = toolbox.for_model(&settings.server_name).len();
        let ms = began.elapsed().as_millis();
        if began.elapsed() <= settings.startup_timeout() {
            report.ok(format_args!("Serena offered {count} tools after {ms} ms"));
        } else {
            let late = format!("Serena offered {count} tools after {ms} ms, too late for the first request");
            report.warn(late, "raise `startupTimeoutMs`");
        }
    };
    let (server, coverage) = serena::start(&install, &context.home, &root, survey, listed).await?;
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
    report_coverage(&coverage, &root.join(".serena/project.yml").display().to_string(), report);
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

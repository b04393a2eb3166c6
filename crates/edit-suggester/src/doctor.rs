//! This plugin's part of the `doctor` command. It examines the repository that it is run in.

use std::path::Path;

use dsh_core::Context;
use dsh_core::cli::{Report, command};

use crate::config::Settings;
use crate::git::{self};
use crate::heuristics::HEURISTICS;
use crate::infer::History;
use crate::pack::Packs;

const FEW_COMMITS: usize = 20;

pub fn doctor(context: &Context<Settings>, report: &mut Report) {
    let settings = context.config();
    if !settings.enabled {
        report.fail("it is switched off", format_args!("run `{}`", command("setup")));
    }
    for name in settings.heuristics.iter().filter(|name| !HEURISTICS.contains(&name.as_str())) {
        report.warn(
            format_args!("the heuristic `{name}` is unknown"),
            format_args!("pick from {}", HEURISTICS.join(", ")),
        );
    }
    match crate::files::current_folder() {
        Ok(cwd) => {
            check_pack(&cwd, context, report);
            if settings.infer {
                check_history(&cwd, report);
            }
        }
        Err(error) => report.fail(format_args!("{error:#}"), "run it in your repository"),
    }
}

fn check_pack(cwd: &Path, context: &Context<Settings>, report: &mut Report) {
    let settings = context.config();
    match Packs::new(&context.home).nearest(cwd) {
        Ok(Some(pack)) => {
            let files: Vec<_> = pack.files.iter().map(|file| file.display().to_string()).collect();
            let ids: Vec<_> = pack.families.iter().map(|family| family.id.as_str()).collect();
            report.ok(format_args!("the pack is {}; its families: {}", files.join(" + "), ids.join(", ")));
            for mistake in &pack.mistakes {
                report.fail(mistake, "mend that field; the rest of the pack applies");
            }
            pack.flaws(&settings).into_iter().for_each(|(flaw, remedy)| report.warn(flaw, remedy));
        }
        Ok(None) if settings.infer => report.ok("no pack applies here, and with `infer` none is needed"),
        Ok(None) => report.warn(
            format_args!("no pack applies to {}, so edits there get no note", cwd.display()),
            format_args!("set `infer: true`, or run `{}`; if there is a pack, check its `signature`", command("init")),
        ),
        Err(error) => report.fail(format_args!("{error:#}"), "mend the pack; until then it is left out"),
    }
}

fn check_history(cwd: &Path, report: &mut Report) {
    let Some(git) = git::containing(cwd) else {
        return report.warn(
            "this is not a git repository, so there are facts, and no guesses from history",
            format_args!("in your repository, run `{}`", command("doctor")),
        );
    };
    match History::read(&git).map(|history| history.len()) {
        Ok(commits) if commits >= FEW_COMMITS => report.ok(format_args!("{commits} commits to learn from")),
        Ok(commits) => report.warn(
            format_args!("commits to learn from: only {commits}"),
            "in a shallow clone, run `git fetch --unshallow`",
        ),
        Err(error) => report
            .warn(format_args!("the history is left out: {error:#}"), "install git, and see that `git log` works here"),
    }
}

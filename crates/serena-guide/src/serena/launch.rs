//! All that is decided and written before a Serena starts in a project.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use dsh_core::{Home, paths};
use serde_yaml::{Mapping, Value};
use tokio::process::Command;

use super::choice::{Choice, MAX_LANGUAGES};
use super::home::{BUILDS, DOWNLOADS, DerivedHome, write_yaml};
use super::project::Project;
use super::user_config::{TRUST_KEY, UserConfig, names};
use super::{Install, Problem, trust};
use crate::files::Rule;
use crate::languages::Languages;
use crate::lsp::{Dialect, Recipe, Site};
use crate::settings::DEFAULT_CONTEXT;
use crate::short_hash;

const LEAN_CONTEXT: &str = include_str!("context.yml");

pub(crate) struct Launch {
    pub(super) project: Project,
    /// By Serena's names for them.
    pub servers: Vec<String>,
    /// Why each language that would have been served is not.
    pub left_out: Vec<Problem>,
    /// The context that the user has named or made, if any.
    pub users_context: Option<PathBuf>,
    /// How those of `servers` run that we can run too,
    pub recipes: Vec<Arc<Recipe>>,
    /// and where. Serena gets the same environment.
    pub site: Arc<Site>,
    home: DerivedHome,
    program: PathBuf,
    has_dashboard: bool,
}

impl Launch {
    /// Blocks.
    pub(super) fn prepare(install: &Install, dsh_home: &Home, root: &Path, choice: &Choice) -> Result<Self, Problem> {
        let program = install.program()?;
        let user = UserConfig::read(install.users_home())?;
        let project = Project::read(root, &user)?;
        let (servers, left_out) = choose_servers(&project, &user, choice);
        if servers.is_empty() {
            let all_off = || Problem::new("every language of this project is turned off", "see `ls_priorities`");
            return Err(left_out.into_iter().next().unwrap_or_else(all_off));
        }

        let projects = projects_folder(dsh_home);
        let unwritable = |error| {
            let cause = format!("cannot write Serena's settings in {}: {error}", projects.display());
            Problem::new(cause, "make that folder writable")
        };
        let home = DerivedHome::create(&projects, &user, &project, &servers).map_err(unwritable)?;
        let mut site = site(install, dsh_home, &project, &home.path);
        let mut server_settings = project.server_settings(&user);
        let recipes = servers.iter().filter_map(|name| decide(name, &mut server_settings, &mut site)).collect();
        home.write_config(&user, &project, server_settings).map_err(unwritable)?;
        write_yaml(&lean_context_file(&home), &lean_context(&user)).map_err(unwritable)?;
        Ok(Self {
            project,
            servers,
            left_out,
            users_context: users_context(&install.settings.context, &user),
            recipes,
            site: Arc::new(site),
            home,
            program,
            has_dashboard: install.settings.dashboard,
        })
    }

    pub fn is_trusted(&self) -> bool {
        self.project.is_trusted
    }

    /// The rule that lists every file in which Serena may find a symbol. `None` if those are not all code.
    pub fn what_serena_reads(&self) -> Option<Rule> {
        let is_for_code = |server: &String| !Languages::of_type(server.split('_').next().unwrap_or(server)).is_empty();
        let heeds_gitignore = self.project.settings.get("ignore_all_files_in_gitignore") != Some(&false.into());
        let rule = Rule::Serenas { heeds_gitignore, follows_links: self.is_trusted() };
        self.servers.iter().all(is_for_code).then_some(rule)
    }

    /// Whether one of Serena's language servers may know a file of this kind.
    pub fn may_serve(&self, file: &Path) -> bool {
        let serves = |server: &String| match server.split('_').next().unwrap_or(server) {
            // These read more than the files of their own name.
            "vue" | "svelte" | "astro" => true,
            name => Languages::of_type(name).is_empty() || Languages::of_type(name) == Languages::of_file(file),
        };
        self.servers.iter().any(serves)
    }

    pub fn logs(&self) -> PathBuf {
        self.home.path.join("logs")
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(self.site.variables.iter().cloned()).env("SERENA_HOME", &self.home.path);
        // Python and launchers such as `uvx` read files in the folder that they start in.
        command.current_dir(&self.home.path);
        command.arg("start-mcp-server").arg("--project").arg(&self.project.root).args(["--log-level", "WARNING"]);
        if !self.has_dashboard {
            for flag in ["--enable-web-dashboard", "--open-web-dashboard", "--enable-gui-log-window"] {
                command.args([flag, "false"]);
            }
        }
        command.arg("--context").arg(self.users_context.clone().unwrap_or_else(|| lean_context_file(&self.home)));
        command
    }
}

/// How our servers run for languages that Serena does not serve in a project, to find errors. Blocks.
pub(crate) fn recipes_without_serena(
    install: &Install,
    dsh_home: &Home,
    root: &Path,
) -> Result<(Vec<Arc<Recipe>>, Arc<Site>), Problem> {
    let user = UserConfig::read(install.users_home())?;
    let project = Project::read(root, &user)?;
    let mut site = site(install, dsh_home, &project, &user.home);
    let mut settings = project.server_settings(&user);
    let wanted = Dialect::all().map(|dialect| dialect.name).filter(|name| user.preferred_server(name).is_some());
    let allowed = wanted.filter(|name| project.is_trusted || trust::may_find_errors(name, root));
    let recipes = allowed.filter_map(|name| decide(name, &mut settings, &mut site)).collect();
    Ok((recipes, site.into()))
}

fn site(install: &Install, dsh_home: &Home, project: &Project, serenas_home: &Path) -> Site {
    // Beside the project's settings, with which it is removed.
    let ours = projects_folder(dsh_home).join(short_hash(&project.root.to_string_lossy()));
    Site {
        root: project.root.clone(),
        is_trusted: project.is_trusted,
        variables: install.environment(),
        downloads: serenas_home.join(DOWNLOADS),
        builds: ours.join(BUILDS),
        scratch: None,
    }
    .with_scratch()
}

fn projects_folder(dsh_home: &Home) -> PathBuf {
    let folder = dsh_home.path().join("serena-guide").join("projects-v1");
    path::absolute(&folder).unwrap_or(folder)
}

/// Decides how a server runs, and leaves that in the settings that Serena will get.
fn decide(name: &str, all_settings: &mut Mapping, site: &mut Site) -> Option<Arc<Recipe>> {
    let mut settings = serde_json::to_value(all_settings.get(name)).ok()?;
    let recipe = Recipe::decide(name, &mut settings, site)?;
    all_settings.insert(name.into(), serde_yaml::to_value(settings).ok()?);
    Some(Arc::new(recipe))
}

/// The language servers to run, and why others are left out.
fn choose_servers(project: &Project, user: &UserConfig, choice: &Choice) -> (Vec<String>, Vec<Problem>) {
    let is_detected = project.language_servers.is_empty();
    let detected = choice.languages.iter().filter_map(|language| user.preferred_server(language));
    let wanted = if is_detected { detected.collect() } else { project.language_servers.clone() };
    let mut servers = Vec::new();
    let mut left_out = Vec::new();
    for wanted in wanted {
        let allowed = if project.is_trusted { Some(&*wanted) } else { trust::safe_server(&wanted, &project.root) };
        let Some(server) = allowed.map(str::to_owned) else {
            left_out.push(needs_trust(&wanted, &project.root, user));
            continue;
        };
        if let Some((_, problem)) = choice.failed.iter().find(|(failed, _)| *failed == server) {
            left_out.push(problem.clone());
        } else if is_detected && servers.len() == MAX_LANGUAGES {
            let fix = format!("list your languages under `language_servers` in {}", project.file().display());
            left_out.push(Problem::new(format_args!("{server} is not served, since {MAX_LANGUAGES} others are"), fix));
        } else if !servers.contains(&server) {
            servers.push(server);
        }
    }
    (servers, left_out)
}

fn needs_trust(server: &str, root: &Path, user: &UserConfig) -> Problem {
    Problem::new(
        format_args!("{server} is not served, since its language server can run the project's code or write into it"),
        format_args!("if you trust the project, add {} to `{TRUST_KEY}` in {}", root.display(), user.file().display()),
    )
}

fn users_context(name: &str, user: &UserConfig) -> Option<PathBuf> {
    if name.eq_ignore_ascii_case(DEFAULT_CONTEXT) {
        return [name, DEFAULT_CONTEXT].into_iter().find(|name| user.has_context(name)).map(PathBuf::from);
    }
    let context = paths::expand_home(name);
    let is_path = context.extension().is_some() || context.components().count() > 1;
    // Serena does not start in the host's folder, from which a relative path is meant.
    Some(if is_path { path::absolute(&context).unwrap_or(context) } else { context })
}

fn lean_context_file(home: &DerivedHome) -> PathBuf {
    home.path.join("dsh.yml")
}

/// A context's fixed tools override the user's configuration, so we apply its choice of tools ourselves.
fn lean_context(user: &UserConfig) -> Value {
    let mut context: Value = serde_yaml::from_str(LEAN_CONTEXT).expect("context.yml is YAML");
    let tools = context["fixed_tools"].as_sequence_mut().expect("context.yml lists tools");
    if names(&user.values, "fixed_tools").is_empty() {
        let excluded = names(&user.values, "excluded_tools");
        tools.extend(names(&user.values, "included_optional_tools").into_iter().map(Value::from));
        tools.retain(|tool| !excluded.iter().any(|name| tool == name));
    } else {
        tools.clear();
    }
    context
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_users_context_comes_before_ours() {
        let home = tempfile::tempdir().unwrap();
        let user = UserConfig::read(home.path().into()).unwrap();
        assert_eq!(users_context("DSH", &user), None);
        assert_eq!(users_context("ide", &user), Some("ide".into()));
        assert!(users_context("mine.yml", &user).unwrap().is_absolute());
        fs::create_dir(home.path().join("contexts")).unwrap();
        fs::write(home.path().join("contexts/dsh.yml"), "").unwrap();
        assert_eq!(users_context("dsh", &user), Some("dsh".into()));
    }

    #[test]
    fn a_language_that_is_left_out_costs_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let priorities = serde_yaml::from_str("ls_priorities: {lua: 0}").unwrap();
        let user = UserConfig { home: PathBuf::new(), values: priorities };
        let languages = ["java", "lua", "go", "python", "php", "typescript", "rust"].map(String::from).into();
        let choice = Choice { languages, failed: vec![("go".into(), Problem::new("go is not served", ""))] };
        let (servers, left_out) = choose_servers(&Project::read(folder.path(), &user).unwrap(), &user, &choice);
        assert_eq!(servers, ["python", "php", "typescript"]);
        let left_out: Vec<_> = left_out.iter().filter_map(|problem| problem.cause.split(' ').next()).collect();
        assert_eq!(left_out, ["java", "go", "rust"]);
    }

    #[test]
    fn the_users_choice_of_tools_holds_in_our_context() {
        let tools = |config: &str| -> Vec<String> {
            let user = UserConfig { home: PathBuf::new(), values: serde_yaml::from_str(config).unwrap() };
            serde_yaml::from_value(lean_context(&user)["fixed_tools"].clone()).unwrap()
        };
        let mut expected = tools("excluded_tools:\nfixed_tools: []");
        assert_eq!(expected.len(), 11);
        expected.retain(|tool| tool != "rename_symbol");
        expected.push("restart_language_server".into());
        assert_eq!(
            tools("excluded_tools: [rename_symbol]\nincluded_optional_tools: [restart_language_server]"),
            expected
        );
        assert_eq!(tools("fixed_tools: [find_symbol]"), [""; 0], "none of ours leaves theirs");
    }
}

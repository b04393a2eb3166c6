//! A throw-away harness home with a profile, a workspace and a scripted model.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Host, Model, Process, Release, Signal, bundle, bundles, processes, wait_until};
use crate::workspace::{Run, copy_tree, root};
use crate::{dist, tools};

/// What the user's environment may hold that would lead a host or a plugin out of the scratch folder.
const FOREIGN_PREFIXES: [&str; 5] = ["DSH_", "DEEPSEEK_", "XDG_", "SERENA_", "UV_"];

/// The addresses that a host would call. All are pointed at the scripted model.
const SERVICE_URLS: [&str; 5] = [
    "DEEPSEEK_BASE_URL",
    "DEEPSEEK_SEARCH_BASE_URL",
    "DEEPSEEK_WEB_API_BASE_URL",
    "DSH_TELEMETRY_OTLP_URL",
    "DSH_PRODUCT_ANALYTICS_OTLP_URL",
];

/// Everything that a host needs. Dropping it ends the processes that were started in it, and deletes its files.
pub struct Rig {
    /// The scripted model.
    pub model: Model,
    pub(super) profile: String,
    release: Release,
    rows: Mutex<BTreeMap<String, Value>>,
    environment: Mutex<Vec<(String, OsString)>>,
    path: PathBuf,
    _folder: TempDir,
}

impl Rig {
    /// A profile with no interface of its own, and these plugins installed from their bundles.
    pub fn new(plugins: &[&str]) -> Result<Self> {
        Self::with_profile("driven", plugins)
    }

    /// The same in a named profile. The host knows `web` and `headless`.
    pub fn with_profile(profile: &str, plugins: &[&str]) -> Result<Self> {
        Self::on(Release::chosen()?, profile, plugins)
    }

    /// The same on one release of the host, whatever `XTASK_HOST` says.
    pub fn on(release: Release, profile: &str, plugins: &[&str]) -> Result<Self> {
        let mut rig = Self::empty(release, profile)?;
        rig.switch_to(release, plugins)?;
        Ok(rig)
    }

    /// Moves to another host, with a new profile that has these plugins. Sessions and settings stay.
    pub fn switch_to(&mut self, release: Release, plugins: &[&str]) -> Result<()> {
        self.release = release;
        let profiles = self.dsh_home().join("profiles");
        fs::remove_dir_all(&profiles)?;
        fs::create_dir(&profiles)?;
        copy_tree(&self.prepared_profile(plugins)?, &self.profile_folder())?;
        for plugin in plugins {
            copy_tree(&bundles::unpacked(plugin)?, &self.package(plugin))?;
        }
        // The wheel of 0.1.5 lacks a file that this row needs.
        let repairs = if release == Release::V0_1_5 { "[{id: session-title-llm, disabled: true}]" } else { "[]" };
        fs::write(self.dsh_home().join("cordis.patch.yml"), repairs)?;
        if self.rows.lock().is_empty() { Ok(()) } else { self.save_rows() }
    }

    /// The host that it runs.
    pub fn release(&self) -> Release {
        self.release
    }

    fn empty(release: Release, profile: &str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("dsh-").tempdir()?;
        let rig = Self {
            model: Model::start()?,
            profile: profile.to_owned(),
            release,
            rows: Mutex::default(),
            environment: Mutex::default(),
            path: dunce::canonicalize(folder.path())?,
            _folder: folder,
        };
        for folder in [rig.user_home(), rig.profile_folder(), rig.workspace()] {
            fs::create_dir_all(folder)?;
        }
        Ok(rig)
    }

    /// A profile into which the host has installed these bundles, without the packages' own files.
    ///
    /// Copying one is far quicker than an install. An install goes by the manifests alone, so it outlasts other changes.
    fn prepared_profile(&self, plugins: &[&str]) -> Result<PathBuf> {
        let name = format!("profile-{}-{}-{}-{}", dist::platform(), self.release, self.profile, plugins.join("+"));
        let mut manifests = String::new();
        for plugin in plugins {
            manifests += &bundle(plugin)?.to_string_lossy();
            manifests += &fs::read_to_string(bundles::unpacked(plugin)?.join("package.json"))?;
        }
        let prepared = tools::prepared(&name, &manifests, |folder| {
            let original = Self::empty(self.release, &self.profile)?;
            original.add(plugins.iter().map(|plugin| bundle(plugin)).collect::<Result<Vec<_>>>()?)?;
            plugins.iter().try_for_each(|plugin| fs::remove_dir_all(original.package(plugin)))?;
            // pnpm's record names the store in this home, and would make it refuse an install in any other.
            _ = fs::remove_file(original.profile_folder().join("node_modules/.modules.yaml"));
            copy_tree(&original.profile_folder(), &folder.join("profile"))
        })?;
        Ok(prepared.join("profile"))
    }

    /// The scratch folder, which holds all the others.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `HOME`.
    pub fn user_home(&self) -> PathBuf {
        self.path.join("home")
    }

    /// `DSH_HOME`.
    pub fn dsh_home(&self) -> PathBuf {
        self.path.join("dsh")
    }

    /// A folder for agents to work in, at first empty.
    pub fn workspace(&self) -> PathBuf {
        self.path.join("workspace")
    }

    /// Where a plugin's package is installed.
    pub fn package(&self, plugin: &str) -> PathBuf {
        self.profile_folder().join("node_modules").join(format!("dsh-{plugin}"))
    }

    /// Writes a file, with its folders. A relative path is taken from the workspace.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let file = self.workspace().join(path);
        fs::create_dir_all(file.parent().context("a file has a folder")?)?;
        fs::write(&file, contents)?;
        Ok(file)
    }

    /// `dsh plugin add` with these files, folders or URLs.
    pub fn add(&self, specs: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
        let specs: Vec<_> = specs.into_iter().collect();
        let action = if specs.is_empty() { "install" } else { "add" };
        self.dsh()?.args(["plugin", "--profile", &self.profile, action]).args(specs).read().map(drop)
    }

    /// Sets a plugin's whole config in the profile's patch file. A running host picks it up within two seconds.
    pub fn configure(&self, plugin: &str, config: Value) -> Result<()> {
        self.patch(plugin, "config", config)
    }

    /// Sets one field of any row, such as `disabled`, in the profile's patch file.
    pub fn patch(&self, row: &str, field: &str, value: Value) -> Result<()> {
        self.rows.lock().entry(row.to_owned()).or_insert_with(|| json!({"id": row}))[field] = value;
        self.save_rows()
    }

    fn save_rows(&self) -> Result<()> {
        let rows = self.rows.lock();
        let patches = serde_json::to_string_pretty(&rows.values().collect::<Vec<_>>())?;
        let unfinished = self.path.join("cordis.patch.yml");
        let save = || -> Result<()> {
            fs::write(&unfinished, &patches)?;
            // Windows may refuse while the file is being read.
            let file = self.profile_folder().join("cordis.patch.yml");
            wait_until("the profile's patches are saved", || fs::rename(&unfinished, &file).is_ok())
        };
        // The host's watcher drops a change that comes within 50 ms of another, so each is whole and is made twice.
        save()?;
        thread::sleep(Duration::from_millis(150));
        save()
    }

    /// Sets a variable for all that is started from now on.
    pub fn env(&self, name: &str, value: impl Into<OsString>) {
        self.environment.lock().push((name.to_owned(), value.into()));
    }

    /// Starts a host on the profile. Several can run at once.
    pub fn boot(&self) -> Result<Host<'_>> {
        Host::boot(self, &[])
    }

    /// The same with more patches, which cannot change while it runs: `{"insert": [...]}` adds a test's own plugin.
    pub fn boot_with(&self, patches: &[Value]) -> Result<Host<'_>> {
        Host::boot(self, patches)
    }

    /// The `dsh` command.
    pub fn dsh(&self) -> Result<Command> {
        let mut command = self.command(self.release.program()?)?;
        if self.release == Release::V0_2_1 {
            let repairs = json!(root().join("xtask/src/harness/wheel-repairs.cjs"));
            command.env("NODE_OPTIONS", format!("--require={repairs}"));
        }
        Ok(command)
    }

    /// An installed plugin's command, through its package's `bin`.
    pub fn cli(&self, plugin: &str) -> Result<Command> {
        self.command(tools::command_in(&self.profile_folder().join("node_modules"), &format!("dsh-{plugin}")))
    }

    /// Any program, in the workspace and with the scratch homes.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if FOREIGN_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        // PowerShell does nothing without a console. This gives it one to inherit, which is not shown.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000);
        command.current_dir(self.workspace()).env("PATH", tools::search_path()?);
        command
            .envs(home_variables(&self.user_home()))
            .env("DSH_HOME", self.dsh_home())
            .env("DSH_TELEMETRY_DISABLED", "1");
        command.env("DEEPSEEK_API_KEY", "scripted").envs(SERVICE_URLS.map(|name| (name, self.model.url())));
        command.envs(std::env::var_os("XTASK_PERMISSION_MODE").map(|mode| ("DSH_PERMISSION_MODE", mode)));
        command.envs(self.environment.lock().clone());
        Ok(command)
    }

    /// Adds a folder to the end of `PATH`, for all that starts from now on.
    pub fn put_on_path(&self, folder: &Path) -> Result<()> {
        let chosen = self.environment.lock().iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        let path = chosen.map_or_else(tools::search_path, Ok)?;
        self.env("PATH", std::env::join_paths(std::env::split_paths(&path).chain([folder.to_owned()]))?);
        Ok(())
    }

    /// Runs git in the workspace, with these space-separated arguments, and returns what it prints.
    pub fn git(&self, arguments: &str) -> Result<String> {
        let identity = ["-c", "user.name=xtask", "-c", "user.email=xtask@localhost"];
        self.command("git")?.args(identity).args(arguments.split(' ')).read()
    }

    /// Makes the workspace a git repository, with all its files committed.
    pub fn commit_all(&self) -> Result<()> {
        ["init -q", "add .", "commit -q --allow-empty -m Work"].iter().try_for_each(|step| self.git(step).map(drop))
    }

    /// A plugin's default ledger; empty if there is none.
    pub fn ledger(&self, plugin: &str) -> String {
        fs::read_to_string(self.dsh_home().join(format!("logs/dsh-{plugin}.log"))).unwrap_or_default()
    }

    /// Waits until the plugin's default ledger holds this text.
    pub fn wait_for_ledger(&self, plugin: &str, text: &str) -> Result<()> {
        wait_until(&format!("the ledger says `{text}`"), || self.ledger(plugin).contains(text))
            .with_context(|| format!("{plugin}'s ledger:\n{}", self.ledger(plugin)))
    }

    /// The hosts, their engines, and all that those have started.
    pub fn processes(&self) -> Vec<Process> {
        processes::living_in(&self.user_home())
    }

    /// A plugin's running engine.
    pub fn engine(&self, plugin: &str) -> Option<Process> {
        self.processes()
            .into_iter()
            .find(|process| process.command.ends_with(&format!("dsh-{plugin}{EXE_SUFFIX} serve")))
    }

    /// Waits until there are no [`processes`](Self::processes).
    pub fn wait_until_nothing_runs(&self) -> Result<()> {
        wait_until("nothing runs", || self.processes().is_empty()).with_context(|| format!("{:#?}", self.processes()))
    }

    /// The profile's folder.
    pub fn profile_folder(&self) -> PathBuf {
        self.dsh_home().join("profiles").join(&self.profile)
    }
}

/// The variables by which programs find a person's own folders.
pub(super) fn home_variables(home: &Path) -> Vec<(&'static str, PathBuf)> {
    let mut variables = vec![("HOME", home.to_owned())];
    if cfg!(windows) {
        variables.push(("USERPROFILE", home.to_owned()));
        variables.push(("APPDATA", home.join(r"AppData\Roaming")));
        variables.push(("LOCALAPPDATA", home.join(r"AppData\Local")));
    }
    variables
}

impl Drop for Rig {
    fn drop(&mut self) {
        for process in self.processes() {
            _ = process.signal(Signal::Kill);
        }
    }
}

//! From the release workflow's steps to a person's working plugins, with a folder and a loopback server for GitHub.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, thread};

use anyhow::{Context, Result, anyhow};
use flate2::read::GzDecoder;
use regex::Regex;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};
use xtask::demo::PLUGINS;
use xtask::harness::{Qmd, Release, Rig, bundle, engine, serena, wait_until};
use xtask::install::{INSTALLER, pack_installer};
use xtask::links::REPOSITORY;
use xtask::release::{self, PLATFORMS, Releases, engine_path, tag_of};
use xtask::workspace::{Run, copy_tree, entries, files_below, root, symlink};
use xtask::{dist, tools};

/// A folder with one for each release, served at the addresses that GitHub gives a release's files.
struct Forge {
    folder: PathBuf,
    server: Arc<Server>,
}

impl Forge {
    fn start(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(folder.join("releases"))?;
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let (serving, top) = (server.clone(), folder.clone());
        thread::spawn(move || {
            for request in serving.incoming_requests() {
                let response = Self::answer(&top, request.url());
                _ = request.respond(response.unwrap_or_else(|| Response::empty(404).boxed()));
            }
        });
        Ok(Self { folder, server })
    }

    fn answer(folder: &Path, url: &str) -> Option<tiny_http::ResponseBox> {
        if let Some(file) = url.strip_prefix("/owner/name/releases/latest/download/") {
            let tag = fs::read_to_string(folder.join("latest")).ok()?;
            let location = Header::from_bytes("Location", format!("/owner/name/releases/download/{tag}/{file}"));
            return Some(Response::empty(302).with_header(location.ok()?).boxed());
        }
        let file = folder.join("releases").join(url.strip_prefix("/owner/name/releases/download/")?);
        Some(Response::from_file(File::open(file).ok()?).boxed())
    }

    fn url(&self) -> String {
        format!("http://{}/owner/name", self.server.server_addr())
    }

    fn release(&self, tag: &str) -> PathBuf {
        self.folder.join("releases").join(tag)
    }

    fn attach(&self, tag: &str, files: &[PathBuf]) -> Result<()> {
        for file in files {
            fs::copy(file, self.release(tag).join(file.file_name().context("a file has a name")?))?;
        }
        Ok(())
    }

    /// The workflow from its `publish` job on. Other systems' engines are files that hold `foreign`.
    fn publish(&self, plugins: &[&str], foreign: &str) -> Result<()> {
        let (engines, out) = (self.folder.join("engines"), self.folder.join("dist"));
        for plugin in plugins {
            for (platform, _) in PLATFORMS {
                let file = engine_path(&engines, plugin, platform);
                fs::create_dir_all(file.parent().context("a file has a folder")?)?;
                if platform == dist::platform() {
                    fs::copy(engine(plugin)?, file)?;
                } else {
                    fs::write(file, foreign)?;
                }
            }
        }
        let names: Vec<_> = plugins.iter().map(|&plugin| plugin.to_owned()).collect();
        release::publish(self, &names, &self.url(), "main", &engines, &out)?;
        release::publish_installer(self, &tag_of(plugins[0])?, &out)
    }
}

impl Releases for Forge {
    fn tags(&self) -> Result<Vec<String>> {
        let folders = entries(&self.folder.join("releases"))?;
        Ok(folders.iter().filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned())).collect())
    }

    fn create(&self, tag: &str, notes: &Path, files: &[PathBuf]) -> Result<()> {
        fs::create_dir(self.release(tag))?;
        fs::copy(notes, self.release(tag).join("notes"))?;
        self.attach(tag, files)
    }

    fn download(&self, tag: &str, file: &str, folder: &Path) -> Result<()> {
        Ok(fs::copy(self.release(tag).join(file), folder.join(file)).map(drop)?)
    }

    fn make_latest(&self, tag: &str, files: &[PathBuf]) -> Result<()> {
        self.attach(tag, files)?;
        Ok(fs::write(self.folder.join("latest"), tag)?)
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn install_commands(page: &str) -> impl Iterator<Item = &str> {
    page.lines().filter(|line| line.starts_with("pnpm ") && line.contains(" dlx ") && line.contains("/releases/"))
}

/// Puts the host on `PATH`, where a person has it.
pub fn give_dsh(rig: &Rig) -> Result<()> {
    rig.put_on_path(rig.release().program()?.parent().context("a program lies in a folder")?)
}

/// Runs a line in a person's shell. Returns its exit status, and all that it printed.
pub fn typed(rig: &Rig, line: &str) -> Result<(Option<i32>, String)> {
    outcome(rig.command("bash")?.args(["-c", line]))
}

fn outcome(command: &mut Command) -> Result<(Option<i32>, String)> {
    let output = command.output()?;
    Ok((output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
}

/// Takes these programs off `PATH`, should this machine have them.
fn hide(rig: &Rig, programs: &[&str]) -> Result<()> {
    let lacks_them =
        |folder: &PathBuf| programs.iter().all(|name| which::which_in(name, Some(folder), folder).is_err());
    let usual = tools::search_path()?;
    rig.env("PATH", env::join_paths(env::split_paths(&usual).filter(lacks_them))?);
    // A global npm package lies beside Node.
    let folder = tempfile::tempdir_in(rig.path())?.keep();
    symlink(&tools::node()?, &folder.join("node"))?;
    rig.put_on_path(&folder)
}

/// A JavaScript plugin as its author publishes it: a bundle that inserts `row`, or else a plain package.
fn original(rig: &Rig, name: &str, row: Option<&str>) -> Result<String> {
    let folder = rig.path().join("originals").join(name);
    let mut package = json!({"name": name, "version": "1.1.2", "type": "module", "main": "index.js"});
    if let Some(row) = row {
        package["dsh"] = json!({"bundle": {"patch": "./cordis.patch.yml"}});
        rig.write(folder.join("cordis.patch.yml"), format!("- insert:\n    - {{id: {row}, name: {name}}}\n"))?;
    }
    rig.write(folder.join("package.json"), package.to_string())?;
    rig.write(folder.join("index.js"), "export function apply() {}")?;
    Ok(format!("file:{}", folder.display()))
}

fn read_json(file: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// The links of a page that lead to nothing in its folder, nor, through `repository`, in the checkout.
fn dead_links(page: &Path, repository: Option<&str>) -> Result<Vec<String>> {
    let code = Regex::new(r"(?s)```.*?```|`[^`\n]*`")?;
    let any_link = Regex::new(r#"(?m)(?:\]\(|^\[[^\]]+\]: +|(?:src|href)=")([^\s)"]+)"#)?;
    let text = fs::read_to_string(page)?;
    let is_alive = |link: &&str| {
        let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
        let file = match repository.and_then(|url| path.strip_prefix(url)) {
            // After `/blob/<tag>/` or `/raw/<tag>/`.
            Some(rest) => root().join(rest.splitn(4, '/').nth(3).unwrap_or("nothing")),
            None if path.starts_with("https://") => return true,
            None if path.is_empty() => page.to_owned(),
            None => page.with_file_name(path),
        };
        let headings = fs::read_to_string(&file).unwrap_or_default();
        let mut headings = headings.lines().filter(|line| line.starts_with('#'));
        file.exists() && (anchor.is_empty() || headings.any(|heading| anchor_of(heading) == anchor))
    };
    let prose = code.replace_all(&text, "");
    let links = any_link.captures_iter(&prose).filter_map(|found| Some(found.get(1)?.as_str()));
    Ok(links.filter(|link| !is_alive(link)).map(|link| format!("{}: {link}", page.display())).collect())
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
}

fn dead_links_in(package: &Path, repository: Option<&str>) -> Result<Vec<String>> {
    let mut pages = files_below(package)?;
    pages.retain(|file| file.extension().is_some_and(|extension| extension == "md"));
    assert!(!pages.is_empty(), "{} has no README", package.display());
    Ok(pages.iter().map(|page| dead_links(page, repository)).collect::<Result<Vec<_>>>()?.concat())
}

fn check_what_was_published(forge: &Forge, plugin: &str, installed: &Path) -> Result<()> {
    let (url, tag) = (forge.url(), tag_of(plugin)?);
    let package = read_json(&installed.join("package.json"))?;
    assert_eq!(package["repository"]["url"], format!("git+{url}.git"));
    assert_eq!(package["keywords"][0], "dsh-plugin");
    assert_eq!(files_below(&installed.join("bin"))?.len(), PLATFORMS.len());
    assert!(fs::read_to_string(installed.join("README.md"))?.contains(&format!("]({url}/blob/{tag}/docs/")));
    assert_eq!(dead_links_in(installed, Some(&url))?, [""; 0]);
    assert_eq!(dead_links(&forge.release(&tag).join("notes"), Some(&url))?, [""; 0]);

    let entry = fs::read_to_string(forge.release(&tag).join(format!("owner__name--crates-{plugin}.yml")))?;
    let field = |name: &str| entry.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    assert_eq!(field("url: "), format!("{url}/tree/main/crates/{plugin}"));
    assert_eq!(field("  en: "), package["description"].to_string());
    assert!(field("icon: ").ends_with(&format!("/owner/name/{tag}/crates/{plugin}/icon.png")), "{entry}");
    assert!(fs::read(installed.join("icon.png"))?.starts_with(b"\x89PNG"));
    let pinned = field("tarball: ").strip_prefix(&format!("{url}/releases/download/")).context(entry.clone())?;
    assert!(pinned.starts_with(&tag) && forge.folder.join("releases").join(pinned).is_file(), "{entry}");
    Ok(())
}

#[test]
fn one_command_leads_from_a_release_to_four_working_plugins_and_updates_them() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "web", &[])?;
    fs::remove_dir_all(rig.dsh_home())?;
    let forge = Forge::start(rig.path().join("forge"))?;
    forge.publish(&PLUGINS, "first")?;
    let notes = fs::read_to_string(forge.release(&tag_of(PLUGINS[0])?).join("notes"))?;
    let command = install_commands(&notes).next().context("a release's notes give the command")?;

    // Someone who has three of the originals, and neither Serena nor QMD.
    rig.add([
        original(&rig, "dsh-super-search", Some("super-search"))?,
        original(&rig, "qmd-autosearch", Some("qmd-autosearch"))?,
        original(&rig, "dsh-serena-guide", None)?,
    ])?;
    let patches = rig.profile_folder().join("cordis.patch.yml");
    let inserted = "- insert:\n    - id: serena-guide\n      name: dsh-serena-guide\n      config:\n";
    fs::write(&patches, format!("{inserted}        guardThreshold: 7 # mine\n"))?;
    copy_tree(&root().join("xtask/sample/notes"), &rig.user_home().join("notes"))?;
    hide(&rig, &["serena", "qmd"])?;
    give_dsh(&rig)?;

    let (status, printed) = typed(&rig, command)?;
    assert_eq!(status, Some(0), "{printed}");
    for said in [
        "super-search is ready",
        "edit-suggester is ready",
        "serena-guide is installed, but does not work yet",
        "serena-agent",
        "qmd-autosearch is installed, but does not work yet",
        "npm install -g @tobilu/qmd",
    ] {
        assert!(printed.contains(said), "no `{said}` in:\n{printed}");
    }
    let written = fs::read_to_string(&patches)?;
    assert!(!written.contains("insert") && written.contains("guardThreshold: 7 # mine"), "{written}");
    assert!(read_json(&rig.profile_folder().join("package.json"))?["dependencies"]["qmd-autosearch"].is_null());
    for plugin in PLUGINS {
        check_what_was_published(&forge, plugin, &rig.package(plugin))?;
    }

    // They change a setting and get the two programs, and one plugin is released anew.
    fs::write(&patches, written.replace("infer: true", "infer: false"))?;
    Qmd::install(&rig, false)?;
    serena::settings(rig.path(), tools::SERENA)?;
    rig.env("SERENA_HOME", rig.path().join("serena-home"));
    rig.env("SERENA_USAGE_REPORTING", "false");
    rig.put_on_path(tools::serena(tools::SERENA)?.parent().context("a program lies in a folder")?)?;
    give_dsh(&rig)?;
    fs::remove_dir_all(forge.release(&tag_of("edit-suggester")?))?;
    forge.publish(&["edit-suggester"], "second")?;

    let (status, printed) = typed(&rig, command)?;
    assert_eq!((status, printed.matches(" is ready\n").count()), (Some(0), 4), "{printed}");
    let engines = files_below(&rig.package("edit-suggester").join("bin"))?;
    assert!(engines.iter().any(|file| fs::read(file).is_ok_and(|bytes| bytes == b"second")), "{printed}");
    assert_eq!(files_below(&rig.profile_folder().join(".bundles"))?.len(), 4);

    let host = rig.boot()?;
    let status = |plugin: &str| host.get(&format!("/api/{plugin}/status"), &[])?.json();
    for plugin in PLUGINS {
        wait_until(&format!("{plugin} works"), || status(plugin).is_ok_and(|it| it["health"]["state"] == "working"))?;
    }
    assert_eq!(status("serena-guide")?["settings"]["guardThreshold"], 7);
    assert_eq!(status("edit-suggester")?["settings"]["infer"], false);
    host.stop()
}

#[test]
fn an_install_that_cannot_be_done_says_why_and_leaves_the_profile_as_it_was() -> Result<()> {
    let rig = Rig::new(&[])?;
    let bundles = ["edit-suggester", "super-search"].map(|plugin| Ok((plugin.to_owned(), bundle(plugin)?)));
    let installer = pack_installer(&bundles.into_iter().collect::<Result<Vec<_>>>()?, "1.0.0", rig.path())?;
    tar::Archive::new(GzDecoder::new(File::open(installer)?)).unpack(rig.path())?;
    let patches = rig.profile_folder().join("cordis.patch.yml");
    let before = "- insert: [{id: edit-suggester, name: old}]\n- insert:\n  - {id: super-search, name: old}\n";
    fs::write(&patches, before)?;
    let refuses = |arguments: &[&str], expected: i32, cause: &str| -> Result<()> {
        let mut installer = rig.command(tools::node()?)?;
        installer.arg(rig.path().join("package/installer.js")).args(["--profile", "driven"]).args(arguments);
        let (status, printed) = outcome(&mut installer)?;
        assert!(status == Some(expected) && printed.contains(cause), "{status:?}\n{printed}");
        assert_eq!(fs::read_to_string(&patches)?, before);
        assert!(!rig.package("super-search").exists() && !rig.package("edit-suggester").exists());
        Ok(())
    };

    hide(&rig, &["dsh", "pnpm"])?;
    refuses(&[], 2, "`dsh` is not on PATH")?;
    give_dsh(&rig)?;
    refuses(&["search"], 2, "no plugin is called search; there are edit-suggester, super-search")?;
    refuses(&["--notes", "."], 2, "none of these plugins takes --notes")?;
    refuses(&["edit-suggester"], 1, "fix: take the row `edit-suggester` out of its `insert`")?;
    refuses(&["super-search"], 2, "`dsh plugin add` failed")?;
    fs::write(rig.path().join("package").join(dist::bundle_name("super-search")?), "cut short")?;
    refuses(&[], 2, "does not match its checksum")
}

#[test]
fn nothing_is_published_with_an_engine_missing_or_of_another_plugin() -> Result<()> {
    for plugin in PLUGINS {
        release::start(plugin, &engine(plugin)?)?;
    }
    let error = release::start("super-search", &engine("edit-suggester")?).unwrap_err();
    assert!(error.to_string().contains("and not dsh-super-search"), "{error}");

    let scratch = tempfile::tempdir()?;
    let forge = Forge::start(scratch.path().to_owned())?;
    let plugins = ["super-search".to_owned()];
    let error = release::publish(&forge, &plugins, &forge.url(), "main", scratch.path(), scratch.path()).unwrap_err();
    assert_eq!(error.to_string(), "super-search has no engine for linux-x64");
    Ok(())
}

#[test]
fn a_bundle_that_knows_no_repository_has_no_dead_link() -> Result<()> {
    let page = tempfile::NamedTempFile::new()?;
    fs::write(&page, "# A b\n[a](#a-b) [b](#b) [c](src/c.md) [d](R/blob/v1/LICENSE) [e](R/blob/v1/e.md)\n[f]: f.md")?;
    assert_eq!(dead_links(page.path(), Some("R"))?.len(), 4);
    for plugin in PLUGINS {
        let engine = engine(plugin)?;
        assert_eq!(dead_links_in(engine.ancestors().nth(3).context("an engine lies in a package")?, None)?, [""; 0]);
    }
    Ok(())
}

#[test]
fn every_page_gives_the_install_command_that_is_tested() -> Result<()> {
    let guide = fs::read_to_string(root().join("docs/install.md"))?;
    let tested = install_commands(&guide).next().context("the guide gives the command")?;
    let (start, _) = tested.split_once(INSTALLER).context("it names the installer")?;
    assert!(start.contains(REPOSITORY), "{start}");
    for page in Command::new("git").args(["ls-files", "*.md"]).current_dir(root()).read()?.lines() {
        for line in install_commands(&fs::read_to_string(root().join(page)).unwrap_or_default()) {
            assert!(line.starts_with(&format!("{start}{INSTALLER}")), "{page}: {line}");
        }
    }
    Ok(())
}

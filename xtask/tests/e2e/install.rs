//! Every way to install, each from outside the checkout and ending with a plugin's main job.

mod upgrade;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use xtask::demo::{PLUGINS, Stage, play};
use xtask::dist::{self, Engines};
use xtask::harness::{Qmd, Release, Reply, Rig, bundle, engine, serena, wait_until};
use xtask::tools;
use xtask::workspace::{Run, cargo, copy_tree, files_below, root, target};

/// The plugin for the forms that build one from source.
const BUILT: &str = "edit-suggester";

fn does_its_job(plugin: &str, rig: &Rig) -> Result<()> {
    let _stage = Stage::set(rig, &[plugin])?;
    let host = rig.boot()?;
    play(plugin, rig, &host)?;
    host.stop()?;
    let version = rig.cli(plugin)?.arg("--version").read()?;
    assert!(version.starts_with(&format!("dsh-{plugin} ")), "{version}");
    rig.wait_until_nothing_runs()
}

/// A repository with one commit of the checkout's files as they are now, so that uncommitted work is tested too.
fn repository(folder: &Path) -> Result<String> {
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    for file in Command::new("git").args(listing).current_dir(root()).read()?.split_terminator('\0') {
        if root().join(file).exists() {
            fs::create_dir_all(folder.join(file).parent().context("a file has a folder")?)?;
            fs::copy(root().join(file), folder.join(file))?;
        }
    }
    for step in [&["init", "--quiet"][..], &["add", "."], &["commit", "--quiet", "--no-gpg-sign", "--message=Source"]] {
        let identity = ["-c", "user.name=xtask", "-c", "user.email=xtask@localhost"];
        Command::new("git").args(identity).args(step).current_dir(folder).read()?;
    }
    Ok(format!("file://{}", folder.display()))
}

/// Builds from a copy of the source keep their dependencies between runs, apart from the checkout's own builds.
fn build_cache() -> PathBuf {
    target("installs")
}

fn link(rig: &Rig, plugin: &str) -> Result<()> {
    // A checkout's folder after `cargo xtask dist`: the bundle's files, and a manifest that has its script.
    let folder = rig.path().join("crates").join(plugin);
    copy_tree(engine(plugin)?.ancestors().nth(3).context("an engine lies in a package")?, &folder)?;
    fs::copy(root().join("crates").join(plugin).join("package.json"), folder.join("package.json"))?;
    rig.add([format!("../crates/{plugin}")])?;
    assert_eq!(rig.package(plugin).canonicalize()?, folder);
    Ok(())
}

/// The rig's own home has no Rust.
fn use_the_real_toolchain(rig: &Rig) -> Result<()> {
    let home = env::home_dir().context("the user has a home")?;
    for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        rig.env(name, env::var_os(name).unwrap_or_else(|| home.join(default).into()));
    }
    Ok(())
}

#[test]
fn each_bundle_works_alone_and_its_removal_leaves_a_working_host() -> Result<()> {
    for plugin in PLUGINS {
        let rig = Rig::new(&[])?;
        let name = dist::bundle_name(plugin)?;
        rig.write(format!("下载 folder/{name}"), fs::read(bundle(plugin)?)?)?;
        rig.add([format!("./下载 folder/{name}")])?;
        does_its_job(plugin, &rig)?;

        let read =
            |file: &str| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(rig.package(plugin).join(file))?)?) };
        let package = read("package.json")?;
        assert!(["scripts", "dependencies", "engines"].iter().all(|key| package[key].is_null()));
        assert!(!package["peerDependencies"].to_string().contains("/dsh"), "a host would check its version");
        assert!(!fs::read_to_string(rig.package(plugin).join("README.md"))?.contains("](../"));
        assert!(rig.package(plugin).join(package["icon"].as_str().context("it has an icon")?).is_file());
        for meta in [read("locale/en.json")?["meta"].take(), read("locale/zh.json")?["meta"].take()] {
            assert!(meta["title"].is_string() && meta["description"].is_string(), "{meta}");
        }

        rig.dsh()?.args(["plugin", "--profile", "driven", "remove", &format!("dsh-{plugin}")]).read()?;
        let host = rig.boot()?;
        let turn = host.turn(&host.agent(&rig.workspace())?, "Hello", [Reply::text("Hello.")])?;
        assert_eq!((turn.answer.as_str(), rig.processes().len()), ("Hello.", 1));
        host.stop()?;
    }
    Ok(())
}

#[test]
fn two_profiles_hold_different_sets() -> Result<()> {
    let rig = Rig::new(&["edit-suggester"])?;
    rig.dsh()?.args(["plugin", "--profile", "headless", "add"]).arg(bundle("super-search")?).read()?;
    does_its_job("edit-suggester", &rig)?;
    let has_search = |rig: &Rig| rig.model.requests().last().map(|request| request.tools().contains(&"super_search"));
    assert_eq!(has_search(&rig), Some(false));

    let search = Reply::call("super_search", serde_json::json!({"query": "three attempts"}));
    rig.model.script("Look it up", [search, Reply::text("Found.")]);
    let ledger = rig.ledger("edit-suggester");
    assert_eq!(rig.dsh()?.args(["--profile", "headless", "Look it up"]).read()?.trim(), "Found.");
    let requests = rig.model.requests();
    assert!(requests.last().context("the model was asked")?.said_by("tool")[0].contains("Give up after three"));
    assert_eq!(rig.ledger("edit-suggester"), ledger);
    Ok(())
}

#[test]
fn a_command_keeps_to_the_profile_that_it_is_run_from() -> Result<()> {
    let rig = Rig::new(&["edit-suggester"])?;
    rig.configure("edit-suggester", serde_json::json!({"enabled": false}))?;
    let patches = rig.profile_folder().join("cordis.patch.yml");
    let before = fs::read_to_string(&patches)?;
    let in_other = ["plugin", "--profile", "headless"];
    rig.dsh()?.args(in_other).arg("add").arg(bundle("edit-suggester")?).read()?;
    rig.dsh()?.args(in_other).args(["exec", "dsh-edit-suggester", "setup"]).read()?;

    assert_eq!(fs::read_to_string(&patches)?, before);
    let other = rig.dsh()?.args(in_other).args(["exec", "dsh-edit-suggester", "doctor"]).read()?;
    assert!(other.contains("installed in the profile `headless`"), "{other}");
    let own = rig.cli("edit-suggester")?.arg("doctor").output()?;
    assert!(own.status.code() == Some(1) && String::from_utf8(own.stdout)?.contains("it is switched off"));
    Ok(())
}

#[test]
fn a_built_folder_installs_as_a_link() -> Result<()> {
    for plugin in PLUGINS {
        let rig = Rig::new(&[])?;
        link(&rig, plugin)?;
        does_its_job(plugin, &rig)?;
    }
    Ok(())
}

#[test]
fn a_linked_folder_has_settings_that_the_page_can_save() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "web", &[])?;
    link(&rig, BUILT)?;
    let host = rig.boot()?;
    let save = "const url = `${input.url}?${new URLSearchParams({ edits: JSON.stringify(input.edits) })}`
        return (await fetch(url, { method: 'POST', headers: { cookie: input.cookie } })).json()";
    let url = format!("{}/api/{BUILT}/settings", host.url()?);
    let edits = serde_json::json!([{"name": "maxCompanions", "over": 7, "entry": "2"}]);
    let saved = host.eval(save, serde_json::json!({"url": url, "cookie": host.cookie()?, "edits": edits}))?;
    assert_eq!(saved["isWritten"], true, "{saved}");
    let status = || host.get(&format!("/api/{BUILT}/status"), &[])?.json();
    wait_until("the setting applies", || status().is_ok_and(|status| status["settings"]["maxCompanions"] == 2))?;
    host.stop()
}

#[test]
#[ignore = "compiles the workspace again: run `cargo xtask test --installs`"]
fn the_readmes_lines_lead_from_a_fresh_home_to_four_working_plugins() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "web", &[])?;
    fs::remove_dir_all(rig.dsh_home())?;
    use_the_real_toolchain(&rig)?;
    copy_tree(&root().join("xtask/sample/notes"), &rig.user_home().join("notes"))?;
    Qmd::install(&rig, false)?;
    serena::settings(rig.path(), tools::SERENA)?;
    rig.env("SERENA_HOME", rig.path().join("serena-home"));
    rig.env("SERENA_USAGE_REPORTING", "false");
    for program in [Release::NEWEST.program()?, tools::serena(tools::SERENA)?] {
        rig.put_on_path(program.parent().context("a program lies in a folder")?)?;
    }

    let readme = fs::read_to_string(root().join("README.md"))?;
    let starting = |start: &'static str| readme.lines().filter(move |line| line.starts_with(start));
    let lines: Vec<_> = starting("cargo xtask install").chain(starting("dsh plugin")).collect();
    assert!(lines.len() >= 2, "{lines:?}");
    for line in lines {
        rig.command("bash")?.args(["-c", line]).current_dir(root()).run()?;
    }

    let host = rig.boot()?;
    for plugin in PLUGINS {
        let status = || host.get(&format!("/api/{plugin}/status"), &[])?.json();
        wait_until(&format!("{plugin} works"), || status().is_ok_and(|it| it["health"]["state"] == "working"))?;
    }
    host.stop()
}

#[test]
#[ignore = "compiles the workspace again: run `cargo xtask test --installs`"]
fn a_git_url_builds_the_plugin_once_that_is_allowed_and_cargo_installs_its_command() -> Result<()> {
    let rig = Rig::new(&[])?;
    let url = repository(&rig.path().join("source"))?;
    use_the_real_toolchain(&rig)?;
    rig.env("CARGO_TARGET_DIR", build_cache());

    let spec = format!("git+{url}#path:/crates/{BUILT}");
    let refusal = format!("{:#}", rig.add([&spec]).err().context("a build ran unasked")?);
    assert!(refusal.contains("ERR_PNPM_GIT_DEP_PREPARE_NOT_ALLOWED"), "{refusal}");
    let commit = Command::new("git").args(["rev-parse", "HEAD"]).current_dir(rig.path().join("source")).read()?;
    let key = format!("dsh-{BUILT}@git+{url}#{}&path:/crates/{BUILT}", commit.trim());
    let workspace = rig.profile_folder().join("pnpm-workspace.yaml");
    fs::write(&workspace, format!("{}\nallowBuilds:\n  '{key}': true\n", fs::read_to_string(&workspace)?))?;
    rig.add([&spec])?;
    does_its_job(BUILT, &rig)?;

    let mut install = cargo();
    install.args(["install", "--locked", "--git", &url, &format!("dsh-{BUILT}"), "--root"]).arg(rig.path());
    install.env("CARGO_TARGET_DIR", build_cache()).current_dir(rig.path()).read()?;
    let suggested =
        rig.command(rig.path().join(format!("bin/dsh-{BUILT}")))?.args(["suggest", "shop/retry.py"]).read()?;
    assert!(suggested.contains("tests/test_retry.py"), "{suggested}");
    Ok(())
}

#[test]
fn the_same_inputs_give_the_same_bundle_with_every_platforms_engine() -> Result<()> {
    for plugin in PLUGINS {
        let scratch = tempfile::tempdir()?;
        let engines = scratch.path().join("engines");
        let out = scratch.path().join("dist");
        copy_tree(engine(plugin)?.ancestors().nth(2).context("an engine lies in `bin`")?, &engines)?;
        let pack = || -> Result<_> { Ok(fs::read(dist::pack(plugin, Engines::Prebuilt(&engines), &out)?)?) };
        let first = pack()?;
        let checksum = format!("{}.sha256", dist::bundle_name(plugin)?);
        Command::new("sha256sum").args(["-c", &checksum]).current_dir(&out).read()?;
        assert!(out.join("INSTALL.md").is_file());

        let other = engines.join(format!("win32-x64/dsh-{plugin}.exe"));
        fs::create_dir(engines.join("win32-x64"))?;
        fs::write(&other, "another platform's engine")?;
        tar::Archive::new(flate2::read::GzDecoder::new(&pack()?[..])).unpack(scratch.path())?;
        assert_eq!(files_below(&scratch.path().join("package/bin"))?.len(), 2);

        fs::remove_file(other)?;
        assert!(pack()? == first, "{plugin} packed differently the second time");
    }
    Ok(())
}

#[test]
#[ignore = "compiles the workspace again: run `cargo xtask test --installs`"]
fn each_crate_builds_from_its_own_package() -> Result<()> {
    let mut package = cargo();
    package.args(["package", "--workspace", "--exclude", "xtask", "--allow-dirty", "--target-dir"]);
    package.arg(build_cache()).read()?;
    for name in PLUGINS.iter().chain(&["core"]) {
        let is_its = |file: &PathBuf| {
            let file = file.file_name().unwrap_or_default().to_string_lossy();
            file.starts_with(&format!("dsh-{name}-")) && file.ends_with(".crate")
        };
        assert!(xtask::workspace::entries(&build_cache().join("package"))?.iter().any(is_its), "{name}");
    }
    Ok(())
}

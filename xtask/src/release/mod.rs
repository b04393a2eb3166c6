//! `release`: the steps of `.github/workflows/release.yml`.

mod engines;
mod github;
mod listing;

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::dist::{self, Engines};
use crate::install;
use crate::links::Origin;
use crate::workspace::{Run, plugins, root};
pub use engines::{PLATFORMS, engine_path, start};
use github::GitHub;

/// The steps, in their order.
#[derive(clap::Subcommand)]
pub enum Step {
    /// Print `plugins=...`: those to release from this commit
    Plan {
        /// The tag that was pushed, if any
        #[arg(long, default_value = "")]
        tag: String,
        /// Otherwise these, separated by spaces or commas [default: all whose version has no release]
        #[arg(long, default_value = "")]
        plugins: String,
    },
    /// Build this system's engines into `engines/`, and start each
    Engines {
        /// As `plan` has printed them
        plugins: String,
    },
    /// Pack every system's engines, and publish a release for each plugin
    Publish {
        /// As `plan` has printed them
        plugins: String,
        /// The repository's address
        #[arg(long, value_name = "URL")]
        repository: String,
        /// Its default branch, to which the community's list links
        #[arg(long)]
        branch: String,
    },
    /// Attach an installer with every plugin's newest bundle to one of those releases, and make that the latest
    Installer {
        /// As `plan` has printed them
        plugins: String,
    },
}

/// Where releases are kept.
pub trait Releases {
    /// The tags of those that are published.
    fn tags(&self) -> Result<Vec<String>>;
    /// Publishes one of the commit that is checked out. It does not become the latest.
    fn create(&self, tag: &str, notes: &Path, files: &[PathBuf]) -> Result<()>;
    /// Copies one of its files into a folder.
    fn download(&self, tag: &str, file: &str, folder: &Path) -> Result<()>;
    /// Adds these files to it, and then makes it the latest.
    fn make_latest(&self, tag: &str, files: &[PathBuf]) -> Result<()>;
}

/// Runs a step against GitHub.
pub fn run(step: Step) -> Result<()> {
    let (engines, out) = (root().join("engines"), root().join("dist"));
    match step {
        Step::Plan { tag, plugins } => {
            println!("plugins={}", plan(&tag, &names(&plugins), &GitHub.tags()?)?.join(" "));
            Ok(())
        }
        Step::Engines { plugins } => engines::build(&names(&plugins), &engines),
        Step::Publish { plugins, repository, branch } => {
            publish(&GitHub, &names(&plugins), &repository, &branch, &engines, &out)
        }
        Step::Installer { plugins } => {
            publish_installer(&GitHub, &tag_of(names(&plugins).first().context("no plugin was named")?)?, &out)
        }
    }
}

fn names(list: &str) -> Vec<String> {
    list.split([' ', ',']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// The tag for the version that a plugin has in the checkout.
pub fn tag_of(plugin: &str) -> Result<String> {
    Ok(format!("{plugin}-v{}", dist::version(plugin)?))
}

fn plan(pushed_tag: &str, named: &[String], published: &[String]) -> Result<Vec<String>> {
    let chosen = choose(pushed_tag, named, published)?;
    let changelog = fs::read_to_string(root().join("CHANGELOG.md"))?;
    let head = commit("HEAD")?;
    for plugin in &chosen {
        check_heading(&changelog, plugin, &dist::version(plugin)?)?;
        let tag = tag_of(plugin)?;
        // A tag that does not exist is made with its release.
        let tagged = commit(&format!("refs/tags/{tag}")).unwrap_or_else(|_| head.clone());
        ensure!(tagged == head, "{tag} names another commit; start the workflow on that tag");
    }
    Ok(chosen)
}

fn choose(pushed_tag: &str, named: &[String], published: &[String]) -> Result<Vec<String>> {
    named.iter().try_for_each(|plugin| dist::check_name(plugin))?;
    let mut asked = Vec::new();
    let mut current = Vec::new();
    for plugin in plugins()? {
        let tag = tag_of(&plugin)?;
        let is_asked =
            if pushed_tag.is_empty() { named.is_empty() || named.contains(&plugin) } else { tag == pushed_tag };
        if is_asked {
            asked.push((plugin, tag.clone()));
        }
        current.push(tag);
    }
    ensure!(!asked.is_empty(), "{pushed_tag} names no plugin's version; this commit has {}", current.join(", "));
    asked.retain(|(_, tag)| !published.contains(tag));
    ensure!(!asked.is_empty(), "all that was asked for is released already; give it a new version");
    Ok(asked.into_iter().map(|(plugin, _)| plugin).collect())
}

fn check_heading(changelog: &str, plugin: &str, version: &str) -> Result<()> {
    let [of_all, its_own] = [format!("## {version}"), format!("## {plugin} {version}")];
    let is_there = changelog.lines().any(|line| line == of_all || line == its_own);
    ensure!(is_there, "CHANGELOG.md has neither `{of_all}` nor `{its_own}`");
    Ok(())
}

fn commit(name: &str) -> Result<String> {
    let mut git = Command::new("git");
    git.args(["rev-parse", "--verify", &format!("{name}^{{commit}}")]).current_dir(root());
    Ok(git.read()?.trim().to_owned())
}

/// Packs all before it publishes any. What a failed run has published already is left as it is.
pub fn publish(
    releases: &impl Releases,
    plugins: &[String],
    repository: &str,
    branch: &str,
    engines: &Path,
    out: &Path,
) -> Result<()> {
    let published = releases.tags()?;
    let mut packed = Vec::new();
    for plugin in plugins {
        let tag = tag_of(plugin)?;
        if published.contains(&tag) {
            continue;
        }
        for (platform, _) in PLATFORMS {
            ensure!(engine_path(engines, plugin, platform).is_file(), "{plugin} has no engine for {platform}");
        }
        let origin = Origin { repository, tag: &tag };
        let folder = out.join(&tag);
        let bundle = dist::pack_from(Some(origin), plugin, Engines::Prebuilt(&engines.join(plugin)), &folder)?;
        let entry = listing::write_entry(plugin, origin, branch, &folder)?;
        packed.push((tag, folder.join("INSTALL.md"), [bundle.with_added_extension("sha256"), bundle, entry]));
    }
    packed.iter().try_for_each(|(tag, notes, files)| releases.create(tag, notes, files))
}

/// The installer holds the very bundles that were published, whichever commits they are of.
pub fn publish_installer(releases: &impl Releases, tag: &str, out: &Path) -> Result<()> {
    let newest = newest_versions(&plugins()?, &releases.tags()?);
    let downloads = tempfile::tempdir()?;
    let mut bundles = Vec::new();
    for (plugin, version) in &newest {
        let name = format!("dsh-{plugin}-{version}.tgz");
        for file in [&name, &format!("{name}.sha256")] {
            releases.download(&format!("{plugin}-v{version}"), file, downloads.path())?;
        }
        bundles.push((plugin.clone(), downloads.path().join(name)));
    }
    let (_, version) = newest.first().context("no plugin has a release")?;
    let installer = install::pack_installer(&bundles, version, out)?;
    releases.make_latest(tag, &[installer.with_added_extension("sha256"), installer])
}

/// Each released plugin with its highest version, the highest first. A version such as `1.0.0-rc.1` does not count.
fn newest_versions(plugins: &[String], tags: &[String]) -> Vec<(String, String)> {
    let numbers = |version: &str| version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>();
    let newest_of = |plugin: &String| {
        let versions = tags.iter().filter_map(|tag| tag.strip_prefix(plugin)?.strip_prefix("-v"));
        let newest = versions.filter(|version| numbers(version).is_some()).max_by_key(|version| numbers(version))?;
        Some((plugin.clone(), newest.to_owned()))
    };
    let mut newest: Vec<_> = plugins.iter().filter_map(newest_of).collect();
    newest.sort_by_key(|(_, version)| Reverse(numbers(version)));
    newest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_releases_its_plugin_and_a_start_by_hand_all_that_are_new() -> Result<()> {
        let tag = tag_of("super-search")?;
        assert_eq!(choose(&tag, &[], &[])?, ["super-search"]);
        assert_eq!(choose("", &[], &[])?, plugins()?);
        assert_eq!(choose("", &names("super-search, serena-guide"), &names(&tag))?, ["serena-guide"]);
        for (pushed, named, cause) in [
            ("super-search-v0.0.9", "", "names no plugin's version"),
            (&tag, "", "released already"),
            ("", "search", "no plugin is called search"),
        ] {
            let error = choose(pushed, &names(named), &names(&tag)).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        Ok(())
    }

    #[test]
    fn a_version_needs_its_heading() {
        let changelog = "## x 0.2.1\n\n## 0.2.0\n";
        let has = |plugin, version| check_heading(changelog, plugin, version).is_ok();
        assert_eq!([has("x", "0.2.1"), has("y", "0.2.0"), has("y", "0.2.1")], [true, true, false]);
    }

    #[test]
    fn the_installer_takes_each_plugins_highest_version() {
        let tags = names("a-v0.2.0 b-v0.9.0 b-v0.10.0 b-v1.0.0-rc.1 a-v0.1.0 dsh-core-v3.0.0");
        let newest = newest_versions(&names("a b c"), &tags);
        assert_eq!(newest, [("b".into(), "0.10.0".into()), ("a".into(), "0.2.0".into())]);
    }
}

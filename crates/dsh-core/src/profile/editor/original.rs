//! Finds what already inserts a plugin's row, as its JavaScript original does. A host may not start with two.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{PATCH, lock, read, replace, row};
use crate::Home;
use crate::text::without_bom;

/// The `bin` of every bundle that is built on this crate.
const OUR_COMMAND: &str = "./lib/cli.js";

/// What has to change in a profile before some bundles can be added to it. Planning it writes nothing.
pub struct Handover {
    /// The packages to remove, each with the spec from which it was installed.
    pub packages: Vec<(String, String)>,
    home: Home,
    profile: PathBuf,
    old_patches: String,
    new_patches: String,
}

impl Handover {
    /// Nothing to change so far, in the profile in that folder.
    pub fn new(home: &Home, profile: &Path) -> Result<Self> {
        let file = profile.join(PATCH);
        let patches = read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self {
            packages: Vec::new(),
            home: home.clone(),
            profile: profile.to_owned(),
            old_patches: patches.clone(),
            new_patches: patches,
        })
    }

    /// Plans to free the row, or says what the person has to do and plans nothing.
    pub fn free(&mut self, id: &str) -> Result<()> {
        let by_hand = format!("fix: take the row `{id}` out of its `insert`, so that it starts with `- id: {id}`");
        let shared = self.home.path().join(PATCH);
        let rows = read(&shared).and_then(|text| row::inserted_rows(&text));
        let rows = rows.with_context(|| format!("cannot read {}", shared.display()))?;
        if let Some((_, line)) = rows.iter().find(|(row, _)| row == id) {
            bail!("{}, line {line}, inserts its row into every profile\n{by_hand}", shared.display());
        }

        let file = self.profile.join(PATCH);
        row::inserted_rows(&self.old_patches).with_context(|| format!("cannot read {}", file.display()))?;
        let patches = match row::without_insert(&self.new_patches, id) {
            Ok(patches) => patches,
            Err(cause) => bail!("{} inserts its row, and cannot be edited safely: {cause}\n{by_hand}", file.display()),
        };
        let packages = self.original_packages(id)?;
        self.packages.extend(packages);
        self.new_patches = patches;
        Ok(())
    }

    /// Saves the profile's patch file, and returns its path if it had to change.
    pub fn save(&self) -> Result<Option<PathBuf>> {
        self.swap(&self.old_patches, &self.new_patches)
    }

    /// Takes back [`save`](Self::save).
    pub fn undo(&self) -> Result<Option<PathBuf>> {
        self.swap(&self.new_patches, &self.old_patches)
    }

    fn swap(&self, from: &str, to: &str) -> Result<Option<PathBuf>> {
        if from == to {
            return Ok(None);
        }
        let file = self.profile.join(PATCH);
        let _lock = lock(&self.home)?;
        let is_replaced = replace(&file, from, to).with_context(|| format!("cannot save {}", file.display()))?;
        ensure!(is_replaced, "another program has changed {} meanwhile", file.display());
        Ok(Some(file))
    }

    /// One with our name has to go too: the host lists a package as a bundle only if it is new to the profile.
    fn original_packages(&self, id: &str) -> Result<Vec<(String, String)>> {
        let mut found = Vec::new();
        for (name, spec) in package_json(&self.profile)["dependencies"].as_object().into_iter().flatten() {
            let folder = self.profile.join("node_modules").join(name);
            let is_original = if *name == format!("dsh-{id}") {
                let manifest = package_json(&folder);
                manifest.is_object() && manifest["bin"][name] != OUR_COMMAND
            } else {
                let rows = rows_of(&folder);
                let has_others = rows.contains(id) && rows.len() > 1;
                ensure!(!has_others, "the package {name} has a row `{id}` among others\nfix: remove that package");
                rows.contains(id)
            };
            if is_original {
                found.push((name.clone(), spec.as_str().unwrap_or_default().to_owned()));
            }
        }
        Ok(found)
    }
}

/// The rows that an installed package inserts. What cannot be read inserts none in the host either.
fn rows_of(package: &Path) -> BTreeSet<String> {
    let manifest = package_json(package);
    let named = &manifest["dsh"]["bundle"]["patch"];
    let files = named.as_array().into_iter().flatten().chain([named]).filter_map(Value::as_str);
    let rows = files.filter_map(|file| row::inserted_rows(&read(&package.join(file)).ok()?).ok());
    rows.flatten().map(|(id, _)| id).collect()
}

fn package_json(folder: &Path) -> Value {
    let text = fs::read_to_string(folder.join("package.json")).unwrap_or_default();
    serde_json::from_str(without_bom(&text)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_insert_becomes_a_patch_and_keeps_every_comment() {
        for (before, after) in [
            ("# Mine.\n[]\n", "# Mine.\n[]\n"),
            ("- insert:\n    - id: y\n- id: x\n", "- insert:\n    - id: y\n- id: x\n"),
            (
                "- insert:\n    - id: x\n      name: dsh-x\n      config:\n        a: !!js b # 密\n- id: y\n",
                "- id: x\n  name: dsh-x\n  config:\n    a: !!js b # 密\n- id: y\n",
            ),
            ("- insert: # a\n  # b\n  - {id: x, name: '@old/x'}", "# a\n  # b\n- {id: x, name: \"dsh-x\"}"),
            (
                "\u{feff}- insert:\r\n  - id: x\r\n    name: x\r\n  - id: y # c\r\n- id: z\r\n",
                "\u{feff}- insert:\r\n  - id: y # c\r\n- id: x\r\n  name: \"dsh-x\"\r\n- id: z\r\n",
            ),
            ("  - insert:\n    - id: y\n    - id: x\n", "  - insert:\n    - id: y\n  - id: x\n"),
        ] {
            assert_eq!(row::without_insert(before, "x").unwrap(), after);
        }
    }

    fn home_with(files: &[(&str, &str)]) -> (tempfile::TempDir, Handover) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let handover = Handover::new(&Home::at(folder.path()), &folder.path().join("web")).unwrap();
        (folder, handover)
    }

    #[test]
    fn what_cannot_be_edited_safely_is_left_to_the_person() {
        for (file, text, cause) in [
            ("cordis.patch.yml", "# All.\n- insert:\n  - id: x\n", "line 3, inserts its row into every profile"),
            ("web/cordis.patch.yml", "- insert: [{id: x}]\n", "line 1: the `insert` is in brackets"),
            ("web/cordis.patch.yml", "- id: group\n  insert:\n  - id: x\n", "line 3: an edit here would change more"),
            ("web/cordis.patch.yml", "- [", "not valid YAML"),
        ] {
            let (_home, mut handover) = home_with(&[(file, text)]);
            let error = format!("{:#}", handover.free("x").unwrap_err());
            assert!(error.contains(cause), "{error}");
            assert_eq!(handover.save().unwrap(), None);
        }
    }

    #[test]
    fn a_package_goes_if_it_has_our_name_or_only_our_row_and_is_not_ours() {
        let manifest =
            json!({"dependencies": {"@old/x": "^1.0.0", "dsh-x": "1", "pack": "2", "dsh-w": "3"}}).to_string();
        let bundle = r#"{"dsh": {"bundle": {"patch": "./rows.yml"}}}"#;
        let (_home, mut handover) = home_with(&[
            ("web/package.json", &manifest),
            ("web/node_modules/@old/x/package.json", bundle),
            ("web/node_modules/@old/x/rows.yml", "- insert: [{id: x}]"),
            ("web/node_modules/dsh-x/package.json", r#"{"bin": {"dsh-x": "./lib/cli.js"}}"#),
            ("web/node_modules/dsh-w/package.json", "{}"),
            ("web/node_modules/pack/package.json", r#"{"dsh": {"bundle": {"patch": ["a.yml"]}}}"#),
            ("web/node_modules/pack/a.yml", "- insert: [{id: y}, {id: z}]"),
        ]);
        handover.free("x").unwrap();
        assert!(handover.free("y").unwrap_err().to_string().starts_with("the package pack has a row `y`"));
        handover.free("w").unwrap();
        assert_eq!(handover.packages, [("@old/x".into(), "^1.0.0".into()), ("dsh-w".into(), "3".into())]);
    }
}

use std::fs;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, json};

use super::*;

fn wanted() -> [(&'static str, Wanted); 2] {
    [("names", Wanted::Members(vec!["笔记".into()])), ("isOn", Wanted::Value(json!(true)))]
}

fn edit(text: &str) -> Result<String> {
    row::edit(text, "x", &Map::new(), &wanted())
}

const ROW: &str = "- id: x\n  config:\n    names: [\"笔记\"]\n    isOn: true\n";

/// Each text before and after. `@` stands for [`ROW`].
const EDITS: &[(&str, &str)] = &[
    ("", "@"),
    ("# 注释", "# 注释\n@"),
    ("# Yours.\n[]\n", "# Yours.\n@"),
    ("---\n[ ] # none\n", "---\n # none\n@"),
    ("[\n# - id: old\n]\n", "\n# - id: old\n\n@"),
    ("- id: y # 汉\n  config: !!js process.env.Y\n\n# end", "- id: y # 汉\n  config: !!js process.env.Y\n\n# end\n@"),
    ("- {id: x, name: other, config: {}}\n", "- {id: x, name: other, config: {}}\n@"),
    ("  - id: y\n", "  - id: y\n  - id: x\n    config:\n      names: [\"笔记\"]\n      isOn: true\n"),
    ("[{\"id\": \"y\"}\n]", "[{\"id\": \"y\"}, {\"id\":\"x\",\"config\":{\"names\":[\"笔记\"], \"isOn\": true}}\n]"),
    ("- id: x\n- id: y\n", "@- id: y\n"),
    ("- {id: x}\n", "- {id: x, \"config\": {\"names\":[\"笔记\"], \"isOn\": true}}\n"),
    ("- id: x\n  config:\n- id: y\n", "@- id: y\n"),
    ("- id: x\n  config: {} # c\n", "- id: x\n  config: {\"names\": [\"笔记\"], \"isOn\": true} # c\n"),
    ("- id: x\n  config: ~\n", "- id: x\n  config: {\"names\":[\"笔记\"], \"isOn\": true}\n"),
    (
        "- config:\n     key: !!js env.KEY # 密\n     names:\n     - a # first\n     # - b\n     is_on: 'no'  # why\n  id: x\n",
        "- config:\n     key: !!js env.KEY # 密\n     names:\n     - a # first\n     - \"笔记\"\n     # - b\n     is_on: true  # why\n  id: x\n",
    ),
    (
        "- id: x\n  config:\n    names: ['a' , ] # c\n    isOn:   # later\n",
        "- id: x\n  config:\n    names: ['a', \"笔记\" , ] # c\n    isOn: true   # later\n",
    ),
    (
        "- id: x\n  config:\n    names: 2024\n    text: |\n      a\n\n# next\n- id: y",
        "- id: x\n  config:\n    names: [2024, \"笔记\"]\n    text: |\n      a\n    isOn: true\n\n# next\n- id: y",
    ),
    (
        "- {id: x, config: {a: 1}}\n- id: x\n  config:\n    b:\n- {id: x, disabled: false}\n",
        "- {id: x, config: {a: 1}}\n- id: x\n  config:\n    b:\n    names: [\"笔记\"]\n    isOn: true\n- {id: x, disabled: false}\n",
    ),
    (
        "- insert:\n    - id: x\n      name: ./x.js\n",
        "- insert:\n    - id: x\n      name: ./x.js\n      config:\n        names: [\"笔记\"]\n        isOn: true\n",
    ),
    (
        "- id: x\n  config:\n    isOn: 'it''s' # it's\n    names: [\n      \"a\\\"\" # \"b\"\n    ]\n",
        "- id: x\n  config:\n    isOn: true # it's\n    names: [\n      \"a\\\"\", \"笔记\" # \"b\"\n    ]\n",
    ),
    ("- id: y\n  text: >-\n    a", "- id: y\n  text: >-\n    a\n@"),
    ("- {id: x, config: {names: 笔记, isOn: true}}", "- {id: x, config: {names: 笔记, isOn: true}}"),
];

#[test]
fn only_the_wanted_settings_change_however_the_file_was_saved() {
    for (before, after) in EDITS {
        let after = after.replace('@', ROW);
        assert_eq!(edit(before).unwrap_or_else(|error| panic!("{before:?}: {error:#}")), after, "{before:?}");
        assert_eq!(edit(&after).unwrap(), after, "a second run");
        if before.contains('\n') {
            let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(edit(&from_windows(before)).unwrap(), from_windows(&after), "{before:?}");
        }
    }
}

#[test]
fn what_cannot_be_edited_safely_is_refused_with_its_line() {
    for (text, cause) in [
        ("- id: y\n- id: [x\n", "line 3"),
        ("- id: x\n  id: x\n", "duplicate"),
        ("\nid: x\n", "line 2: it is not a list"),
        ("- id: x\n  config: !!js load()\n", "line 2: `config` comes from a tag"),
        ("- id: x\n  config:\n    names: !!js env.NAMES\n", "line 3: `names` comes from a tag"),
        ("- {id: y, config: &shared {a: 1}}\n- {id: x, config: *shared}\n", "line 2: `config` comes from"),
        ("- {id: y, config: &shared {a: 1}}\n- {id: x, config: {<<: *shared}}\n", "line 2: `config` comes from"),
        ("- {id: x, config: &shared {a: 1}}\n- {id: y, config: *shared}\n", "line 1: an edit here would change more"),
        ("- id: x\n  config:\n    names: {a: 1}\n", "line 3: `names` holds something else"),
        ("- id: x\n  config: on\n", "line 1: `config` is not made of"),
    ] {
        let error = format!("{:#}", edit(text).unwrap_err());
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn a_value_is_replaced_under_each_of_its_spellings_and_a_list_keeps_the_comments_of_what_stays() {
    let listed = "names: # all\n    - a # one\n    - b # two\n    # - old\n    - c # three";
    for (before, value, after) in [
        ("Names: 1 # a\n    na_mes: 2", json!(3), "Names: 3 # a\n    na_mes: 3"),
        ("names: 1 # a", Value::Null, "names: null # a"),
        ("other: 1", Value::Null, "other: 1"),
        ("names: [a, 'b#'] # c", json!(["b"]), "names: [\"b\"] # c"),
        (listed, json!(["b", "d"]), "names: # all\n    - b # two\n    # - old\n    - \"d\""),
        (listed, json!(["a", "b"]), "names: # all\n    - a # one\n    - b # two\n    # - old"),
        (listed, json!(["c", "a"]), "names: # all\n    # - old\n    - c # three\n    - a # one"),
        ("names: [a, 'b, c', 2024]", json!(["b, c", "d", 2024]), "names: ['b, c', \"d\", 2024]"),
        (listed, json!([]), "names: [] # all\n    # - old"),
    ] {
        for line_break in ["\n", "\r\n"] {
            let file =
                |lines| format!("- id: x\n  config:\n    {lines}\n\n# Next\n- id: y\n").replace('\n', line_break);
            let edited = row::edit(&file(before), "x", &Map::new(), &[("names", Wanted::Value(value.clone()))]);
            assert_eq!(edited.unwrap(), file(after));
        }
    }
    let commented = "- id: x\n  config:\n    names: [a, # one\n      b]\n";
    let refusal = row::edit(commented, "x", &Map::new(), &[("names", Wanted::Value(json!(["b"])))]).unwrap_err();
    assert_eq!(Words::of_error(&refusal).zh, "第 3 行：`names` 里的注释会丢失");
}

#[test]
fn plugins_that_write_at_once_all_keep_their_settings() {
    const IDS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let (home, setup) = installed();
    std::thread::scope(|scope| {
        for id in IDS {
            let setup = Setup::<Sample>::of_row(id, &Home::at(home.path()), Some("work")).unwrap();
            scope.spawn(move || setup.write(&wanted()).unwrap());
        }
    });
    assert_eq!(fs::read_to_string(&setup.file).unwrap().matches("isOn: true").count(), IDS.len());
}

#[test]
fn a_file_that_someone_has_saved_meanwhile_is_not_replaced() {
    let (_home, setup) = installed();
    fs::write(&setup.file, "# theirs\n").unwrap();
    assert!(!replace(&setup.file, "[]\n", ROW).unwrap());
    assert_eq!(fs::read_to_string(&setup.file).unwrap(), "# theirs\n");
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Sample {
    limit: u32,
}

impl Config for Sample {}

/// A home whose profile `work` has the plugin, which ships a `limit`.
fn installed() -> (tempfile::TempDir, Setup<Sample>) {
    let home = tempfile::tempdir().unwrap();
    let package = home.path().join("profiles/work/node_modules/dsh-x");
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join(PATCH), "- insert:\n    - {id: x, name: dsh-x, config: {limit: 3}}\n").unwrap();
    let setup = Setup::of_row("x", &Home::at(home.path()), None).unwrap();
    (home, setup)
}

#[test]
fn what_the_package_ships_stays_in_force_and_a_second_run_writes_nothing() {
    let (_home, setup) = installed();
    assert!(setup.profile == "work" && setup.config.limit == 3 && setup.warnings.is_empty());
    assert!(setup.write(&wanted()).unwrap());
    assert_eq!(fs::read_to_string(&setup.file).unwrap(), ROW.replace("config:\n", "config:\n    limit: 3\n"));
    assert!(!setup.write(&wanted()).unwrap());
}

#[test]
fn a_config_in_the_homes_own_patch_is_named_with_the_text_to_paste() {
    let (home, setup) = installed();
    fs::write(home.path().join(PATCH), "- id: x\n  config: {limit: 1}\n").unwrap();
    let error = setup.write(&wanted()).unwrap_err().to_string();
    assert!(error.contains("line 2: this `config` replaces") && error.ends_with(ROW.trim_end()), "{error}");
    assert!(!setup.file.exists());
}

#[test]
fn a_broken_file_is_to_be_mended_and_not_added_to() {
    let (_home, setup) = installed();
    fs::write(&setup.file, "- id: x\n  config: !!js load()\n").unwrap();
    assert_eq!(why_broken(&setup.file), None);
    fs::write(&setup.file, "- id: x\n\tconfig: {}\n").unwrap();
    let error = setup.write(&wanted()).unwrap_err().to_string();
    assert!(
        error.contains("line 2: it is not valid YAML") && error.ends_with("Mend that line, and try again."),
        "{error}"
    );
}

#[test]
fn a_link_stays_a_link() {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    let (home, setup) = installed();
    let real = home.path().join("dotfiles.yml");
    fs::write(&real, "[]\n").unwrap();
    symlink(Path::new("..").join("..").join("dotfiles.yml"), &setup.file).unwrap();
    setup.write(&wanted()).unwrap();
    assert!(setup.file.is_symlink() && fs::read_to_string(&real).unwrap().contains("isOn: true"));
}

#[cfg(unix)]
#[test]
fn the_file_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;

    let (_home, setup) = installed();
    fs::write(&setup.file, "[]\n").unwrap();
    fs::set_permissions(&setup.file, fs::Permissions::from_mode(0o640)).unwrap();
    assert!(setup.write(&wanted()).unwrap());
    assert_eq!(setup.file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

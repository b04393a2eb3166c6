//! The table of language servers that we can run, with a row for each language.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::sight::Sight;
use super::{Site, clangd, go, python, rust, typescript};
use crate::languages::Languages;

const TABLE: [&Dialect; 5] =
    [&python::PYRIGHT, &typescript::TYPESCRIPT, &go::GOPLS, &rust::RUST_ANALYZER, &clangd::CLANGD];

/// One language's entry under `ls_specific_settings`, in Serena's configuration.
pub(super) type Settings = Map<String, Value>;

pub(crate) struct Dialect {
    /// Serena's name for the server.
    pub name: &'static str,
    /// Works out how to run it. It may add to the person's settings, or to the site, so that Serena does the same.
    pub(super) decide: fn(&mut Settings, &mut Site) -> Option<Start>,
    /// Looks at the project, and the folders that lead to its code, at each start. Blocks.
    pub(super) environment: fn(&Site, &BTreeSet<PathBuf>) -> Environment,
    /// Files and folders that it reads only at its start, in any of those folders.
    pub(super) project_files: &'static [&'static str],
    /// Its name for the language of each file ending, where that is not `name`.
    pub(super) language_ids: &'static [(&'static str, &'static str)],
    pub(super) diagnostics: Diagnostics,
    pub sight: Sight,
    /// Whether it answers for references and renames in Serena's place. If not, it only finds errors.
    pub(super) answers_lookups: bool,
    /// Whether its references and renames cover every file that it is shown, also one that the project's configuration
    /// leaves out.
    pub(super) covers_shown_files: bool,
    /// Whether they treat a method and those that it overrides as one.
    pub(super) joins_overrides: bool,
}

pub(super) struct Start {
    pub command: Vec<String>,
    /// Its `initializationOptions`.
    pub options: Value,
}

#[derive(Default)]
pub(super) struct Environment {
    /// For `workspace/configuration`: by section, for each folder that is a project of its own.
    pub settings: BTreeMap<PathBuf, Value>,
    /// What else the server reads only at its start.
    pub inputs: Vec<PathBuf>,
}

/// How a server is asked for a text's errors, so that it also says when there are none.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Diagnostics {
    Pulled,
    FromRustAnalyzer,
    /// It publishes them for each version of a file that it is given.
    Pushed,
    FromTsserver,
}

/// How one language server runs in a project.
pub(crate) struct Recipe {
    pub(super) dialect: &'static Dialect,
    pub(super) start: Start,
}

impl Recipe {
    /// `None` if the server of that name is not one of ours. Afterwards `settings` and `site` are what Serena has to
    /// get, to run the same. Blocks.
    pub fn decide(name: &str, settings: &mut Value, site: &mut Site) -> Option<Self> {
        let dialect = TABLE.into_iter().find(|dialect| dialect.name == name)?;
        let mut own = settings.as_object().cloned().unwrap_or_default();
        let start = (dialect.decide)(&mut own, site)?;
        *settings = own.into();
        Some(Self { dialect, start })
    }
}

impl Dialect {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TABLE.into_iter()
    }

    pub fn of_file(file: &Path) -> Option<&'static Self> {
        TABLE.into_iter().find(|dialect| dialect.serves(file))
    }

    pub fn serves(&self, file: &Path) -> bool {
        Languages::of_file(file) == Languages::of_type(self.name)
    }

    pub(super) fn language_id(&self, file: &Path) -> &'static str {
        let has = |ending: &str| file.extension().is_some_and(|its| its.eq_ignore_ascii_case(ending));
        self.language_ids.iter().find(|(ending, _)| has(ending)).map_or(self.name, |(_, id)| id)
    }
}

/// The program that the person has named, with the words that belong to it.
pub(super) fn own_program(settings: &Settings) -> Option<Vec<String>> {
    let path = || Some(vec![settings.get("ls_path")?.as_str()?.to_owned()]);
    words(settings, "ls_base_cmd").filter(|words| !words.is_empty()).or_else(path)
}

pub(super) fn with_arguments(program: Vec<String>, settings: &Settings) -> Vec<String> {
    let arguments = words(settings, "ls_args").unwrap_or_else(|| vec!["--stdio".into()]);
    [program, arguments, words(settings, "ls_extra_args").unwrap_or_default()].concat()
}

/// The options under these keys of the settings. A later key's win.
pub(super) fn own_options(settings: &Settings, keys: &[&str]) -> Value {
    let tables = keys.iter().filter_map(|key| settings.get(*key)?.as_object().cloned());
    Value::Object(tables.flatten().collect())
}

/// Sets each value of `changes`, and keeps what else the tables of `options` hold.
pub(super) fn overrule(options: &mut Value, changes: Value) {
    match (options, changes) {
        (Value::Object(options), Value::Object(changes)) => {
            for (key, change) in changes {
                overrule(options.entry(key).or_insert(Value::Null), change);
            }
        }
        (option, change) => *option = change,
    }
}

fn words(settings: &Settings, key: &str) -> Option<Vec<String>> {
    Vec::deserialize(settings.get(key)?).ok()
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;
    use crate::files::tests::{program, project};

    /// An untrusted project, with `programs` as all of `PATH`.
    pub fn site(root: &Path, programs: &Path) -> Site {
        let variables = vec![("PATH".into(), programs.into())];
        Site {
            root: root.into(),
            is_trusted: false,
            variables,
            downloads: "/downloads".into(),
            builds: "/builds".into(),
            scratch: None,
        }
    }

    #[test]
    fn serena_and_we_run_the_same_command() {
        let (_folder, root) = project(&[]);
        let uvx = program(&root.join("uvx"), "exe");
        let decide = |name: &str, mut settings: Value| {
            let recipe = Recipe::decide(name, &mut settings, &mut site(&root, &root));
            (recipe.map(|recipe| recipe.start.command.join(" ")).unwrap_or_default(), settings)
        };
        let (command, given) = decide("python", json!({"pyright_version": "1.1.400"}));
        assert_eq!(command, format!("{} -p 3.13 --from pyright==1.1.400 pyright-langserver --stdio", uvx.display()));
        assert_eq!(decide("python", given).0, command, "Serena reads the same from what it is given");

        let own = json!({"ls_base_cmd": ["node", "my pyright"], "ls_path": "unused", "ls_extra_args": ["-v"]});
        assert_eq!(decide("python", own).0, "node my pyright --stdio -v");
        let (command, given) = decide("typescript", json!({"typescript_version": "5.8.2"}));
        let download = "/downloads/static/TypeScriptLanguageServer/ts-lsp-5.8.2-5.1.3";
        assert!(Path::new(&command).starts_with(download), "{command}");
        assert_eq!(given["typescript_language_server_version"], "5.1.3");
        let (_, given) = decide("rust", json!({"initializationOptions": {"checkOnSave": true}}));
        let options = &given["initializationOptions"];
        assert!(options["cargo"]["buildScripts"]["enable"] == false && options["checkOnSave"] == false, "{given}");
        let (mut trusted, mut given) = (Site { is_trusted: true, ..site(&root, &root) }, Value::Null);
        Recipe::decide("rust", &mut given, &mut trusted).unwrap();
        assert_eq!(
            given["initializationOptions"],
            json!({"cargo": {"extraArgs": ["--locked"], "extraEnv": {"CARGO_TARGET_DIR": "/builds"}}})
        );
        assert_eq!(decide("python_jedi", Value::Null), (String::new(), Value::Null));
    }

    #[test]
    fn the_persons_options_apply_but_an_untrusted_project_chooses_no_compiler() {
        let mut site = site(Path::new("/shop"), Path::new("/bin"));
        let mut options =
            |name, mut settings: Value| Recipe::decide(name, &mut settings, &mut site).unwrap().start.options;
        let go = options("go", json!({"gopls_settings": {"buildFlags": ["-tags=integration"]}}));
        assert!(go["buildFlags"][0] == "-tags=integration" && go["pullDiagnostics"] == true);
        let typescript = options("typescript", json!({"initializationOptions": {"tsserver": 1, "locale": "zh"}}));
        assert!(
            typescript["locale"] == "zh" && typescript["tsserver"]["path"].as_str().unwrap().starts_with("/downloads")
        );
        let rust = options("rust", json!({"initializationOptions": {"procMacro": {"enable": true}, "cfg": 1}}));
        assert!(rust["procMacro"]["enable"] == false && rust["cargo"]["buildScripts"]["enable"] == false);
        assert!(rust["cfg"] == 1 && rust["checkOnSave"] == false);
        assert_eq!(site.variable("GOTOOLCHAIN").unwrap(), "local");
    }

    #[test]
    fn the_persons_typescript_server_gets_the_compiler_beside_it_or_does_not_run() {
        let (_folder, tools) = project(&[("with/node_modules/typescript/lib/tsserver.js", "")]);
        let compiler = |folder: &str| {
            let mut settings = json!({"ls_path": tools.join(folder).join("node_modules/.bin/server")});
            let recipe = Recipe::decide("typescript", &mut settings, &mut site(Path::new("/shop"), &tools))?;
            Some(recipe.start.options["tsserver"]["path"].clone())
        };
        assert_eq!(compiler("with"), Some(json!(dsh_core::paths::resolve(&tools, "with/node_modules/typescript/lib"))));
        assert_eq!(compiler("without"), None);
    }
}

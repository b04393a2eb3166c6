//! `find_symbol`. In a large folder Serena is asked only about the few files that have the name in them.
//!
//! It would read the symbols of every file, which takes minutes the first time in a project of a thousand.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use dsh_core::blocking;
use serde_json::{Value, json};

use super::form::{self, Limits};
use crate::files::{self, MAX_TEXT_BYTES, Rule};
use crate::languages::Languages;
use crate::pool::Workspace;
use crate::serena::WHOLE_ANSWER_CHARS;
use crate::toolbox::FIND_SYMBOL;
use crate::{survey, words};

/// Each file is a call of its own, which costs as much as reading several. So at most one file in this many is asked about,
const SPARSENESS: usize = 5;
/// and at most this many.
const MAX_CALLS: usize = 200;
const MAX_LISTED: usize = 50;
/// How Serena refuses a file that it would have passed over in the folder.
const IGNORED: &str = "while the path is ignored";

pub(super) async fn find(workspace: &Arc<Workspace>, arguments: &Value) -> Result<String> {
    let answer = as_outlined(workspace, arguments).await?;
    if answer == "[]" { go_method(workspace, arguments).await } else { Ok(answer) }
}

/// Go's methods stand beside their type in an outline, but the guide has the model write `Type/method`.
async fn go_method(workspace: &Arc<Workspace>, arguments: &Value) -> Result<String> {
    let pattern = arguments["name_path_pattern"].as_str().unwrap_or_default();
    let parts: Vec<_> = words::split(pattern).collect();
    let has_go = workspace.launch().await?.servers.iter().any(|server| server == "go");
    let (&[receiver, method], true) = (&parts[..], has_go) else { return Ok("[]".into()) };
    let mut question = arguments.clone();
    question["name_path_pattern"] = json!(method);
    question["include_body"] = json!(true);
    question["max_matches"] = json!(-1);
    question["max_answer_chars"] = json!(WHOLE_ANSWER_CHARS);
    let mut symbols: Vec<Value> = serde_json::from_str(&as_outlined(workspace, &question).await?)?;
    symbols.retain_mut(|symbol| {
        let written = symbol["body"].as_str().and_then(|body| body.strip_prefix("func (")?.split([')', '[']).next());
        let is_its = written.and_then(|written| words::split(written).last()) == Some(receiver);
        if arguments["include_body"] != true {
            symbol.as_object_mut().map(|fields| fields.shift_remove("body"));
        }
        is_its
    });
    within_limits(&symbols, arguments)
}

async fn as_outlined(workspace: &Arc<Workspace>, arguments: &Value) -> Result<String> {
    // Serena's own entries for files and folders cannot be had file by file. So they come only if they are asked for.
    let wants_files = arguments["include_kinds"].as_array().into_iter().flatten().any(|kind| kind == 1 || kind == 4);
    let name = Name::in_call(arguments).filter(|_| !wants_files);
    let Some(name) = name else { return workspace.ask(FIND_SYMBOL, arguments.clone()).await };
    let folder = PathBuf::from(arguments["relative_path"].as_str().unwrap_or_default());
    let question = |place: &Path| {
        let mut question = arguments.clone();
        question["relative_path"] = json!(place.to_string_lossy());
        question["max_matches"] = json!(-1);
        question["max_answer_chars"] = json!(WHOLE_ANSWER_CHARS);
        question
    };

    let rule = workspace.launch().await?.what_serena_reads();
    let (root, place) = (workspace.root.clone(), folder.clone());
    let holders = blocking(move || name.holders(&root, &place, rule?)).await;
    let mut answers = Vec::new();
    for file in holders.iter().flatten() {
        match workspace.ask(FIND_SYMBOL, question(file)).await {
            Err(error) if error.to_string().contains(IGNORED) => {}
            answer => answers.push(answer?),
        }
    }
    if holders.is_none() {
        answers.push(workspace.ask(FIND_SYMBOL, question(&folder)).await?);
    }

    let mut symbols = Vec::new();
    for answer in answers {
        let Ok(found) = serde_json::from_str::<Vec<Value>>(&answer) else { return Ok(answer) };
        symbols.extend(found);
    }
    let is_in_a_file = |symbol: &Value| !Languages::of_file(file_of(symbol)).is_empty();
    symbols.retain(|symbol| symbol["kind"] != "File" && (symbol["kind"] != "Package" || is_in_a_file(symbol)));
    symbols.sort_by(|one, other| file_of(one).cmp(file_of(other)));
    within_limits(&form::with_whole_bodies(workspace, symbols).await, arguments)
}

fn file_of(symbol: &Value) -> &Path {
    Path::new(symbol["relative_path"].as_str().unwrap_or_default())
}

/// What a file has to hold to define a symbol that is looked for.
struct Name {
    text: String,
    may_be_part: bool,
}

impl Name {
    fn in_call(arguments: &Value) -> Option<Self> {
        let text = words::own_name(arguments["name_path_pattern"].as_str()?);
        // Language servers make up other names, such as `<unknown>` or `describe() callback`.
        let is_word = !text.is_empty() && text.chars().all(words::is_letter);
        is_word.then(|| Self { text: text.to_owned(), may_be_part: arguments["substring_matching"] == true })
    }

    /// By their paths from the root. `None` if the folder is small, or too many hold the name. Blocks.
    fn holders(&self, root: &Path, folder: &Path, rule: Rule) -> Option<Vec<PathBuf>> {
        let folder = root.join(folder);
        if !folder.is_dir() {
            return None;
        }
        let mut listing = files::list(root, rule);
        listing.files.retain(|file| file.starts_with(&folder) && !Languages::of_file(file).is_empty());
        if !listing.is_whole || listing.files.len() < survey::MANY_FILES {
            return None;
        }
        let limit = (listing.files.len() / SPARSENESS).min(MAX_CALLS);
        let holders = listing.files.iter().filter(|file| self.may_be_in(file));
        let holders: Vec<_> =
            holders.filter_map(|file| Some(file.strip_prefix(root).ok()?.into())).take(limit + 1).collect();
        (holders.len() <= limit).then_some(holders)
    }

    fn may_be_in(&self, file: &Path) -> bool {
        let text = files::read(file, MAX_TEXT_BYTES).and_then(|bytes| String::from_utf8(bytes).ok());
        // Another encoding may hide the name from us, but not from Serena.
        let Some(text) = text.filter(|text| !text.contains('\0')) else { return true };
        if self.may_be_part { text.contains(&self.text) } else { words::find(&text, &self.text).next().is_some() }
    }
}

/// The answer, or only where the symbols are if it is more than the call allows.
fn within_limits(symbols: &[Value], arguments: &Value) -> Result<String> {
    let place = |symbol: &Value| json!({"name_path": symbol["name_path"], "relative_path": symbol["relative_path"]});
    let places = || Value::from_iter(symbols.iter().take(MAX_LISTED).map(place));
    let count = symbols.len() as u64;
    let max_matches = arguments["max_matches"].as_u64().filter(|limit| *limit > 0);
    ensure!(
        max_matches.is_none_or(|limit| count <= limit),
        "{count} symbols match, which is more than `max_matches`:\n{}",
        places()
    );
    let too_long = || format!("The {count} matches are too long to show. Ask for one of them:\n{}", places());
    Ok(form::parse::<Limits>(arguments)?.fit(&json!(symbols), too_long))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_rare_name_in_a_large_folder_is_looked_up_file_by_file() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        let write = |file: &str, text: &[u8]| {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        };
        (0..survey::MANY_FILES).for_each(|number| write(&format!("many/{number}.py"), b"def common(): subtotal"));
        for file in [".github/scripts/cart.py", "店 铺/vendor/cart.py"] {
            write(file, b"\r\ndef total(): subtotal_due");
        }
        write("other/utf16.py", b"\xff\xfet\0");
        let holders = |arguments: Value, folder: &str| {
            Name::in_call(&arguments)?.holders(
                root,
                folder.as_ref(),
                Rule::Serenas { heeds_gitignore: true, follows_links: false },
            )
        };
        let named = |name: &str| json!({"name_path_pattern": name});
        let cart =
            Some([".github/scripts/cart.py", "other/utf16.py", "店 铺/vendor/cart.py"].map(PathBuf::from).into());

        assert_eq!(holders(named("/Cart/total[0]"), ""), cart);
        assert_eq!(holders(named("total"), "many"), Some(Vec::new()));
        assert_eq!(holders(json!({"name_path_pattern": "l_du", "substring_matching": true}), ""), cart);
        for (name, folder) in [("common", ""), ("total", "店 铺"), ("total", "many/1.py"), ("<unknown>", "")] {
            assert_eq!(holders(named(name), folder), None, "{name} in {folder}");
        }
    }

    #[test]
    fn the_calls_limits_hold_for_the_joined_answer() {
        let symbols = ["a.py", "b.py"].map(|file| json!({"name_path": "f", "relative_path": file, "body": "pass"}));
        let answer = |arguments| within_limits(&symbols, &arguments);
        assert_eq!(answer(json!({"max_matches": -1})).unwrap(), json!(symbols).to_string());
        assert!(answer(json!({"max_matches": 1})).unwrap_err().to_string().contains("b.py"));
        let shortened = answer(json!({"max_answer_chars": 20})).unwrap();
        assert!(shortened.contains("b.py") && !shortened.contains("pass"), "{shortened}");
    }
}

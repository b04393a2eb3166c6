//! `find_declaration`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use dsh_core::blocking;
use fancy_regex::Regex;
use lsp_types::{Position, SymbolKind};
use serde::Deserialize;
use serde_json::json;

use super::form;
use crate::lsp::{Outlined, Slot, Spot, Text, Texts};
use crate::pool::Workspace;
use crate::{files, words};

#[derive(Deserialize)]
pub(super) struct Arguments {
    relative_path: PathBuf,
    regex: String,
    containing_symbol_name_path: Option<String>,
    #[serde(default)]
    include_body: bool,
    #[serde(default)]
    include_info: bool,
}

pub(super) async fn find(workspace: &Arc<Workspace>, slot: &Arc<Slot>, arguments: Arguments) -> Result<String> {
    let file = workspace.root.join(&arguments.relative_path);
    let text = read_unified(workspace, &file).await?;
    let mut within = 0..text.whole().len();
    if let Some(name_path) = arguments.containing_symbol_name_path.as_ref().filter(|name| !name.is_empty()) {
        let lines = super::symbol_meant(workspace, name_path, &arguments.relative_path).await?.body_location;
        let start_of = |line: usize| text.offset(Position::new(line as u32, 0));
        within = start_of(lines.start_line)..start_of(lines.end_line + 1);
    }
    let (searched, pattern) = (text.clone(), arguments.regex.clone());
    let offset = blocking(move || only_match(searched.whole(), within, &pattern)).await?;
    let used = Spot { file: file.clone(), position: text.position(offset) };

    workspace
        .in_time(async {
            let mut server = slot.lease().await?;
            let mut texts = Texts::from([(file, text)]);
            server.show(&texts)?;
            let targets = server.definitions(&used).await?;
            let root = workspace.root.clone();
            let own_first = move || targets.into_iter().min_by_key(|target| files::is_installed(&target.file, &root));
            let line = used.position.line;
            let target = blocking(own_first).await;
            let target = target.with_context(|| format!("No declaration was found for the match on line {line}."))?;

            let text = read_unified(workspace, &target.file).await?;
            texts.insert(target.file.clone(), text.clone());
            server.show(&texts)?;
            let outline = server.outline(&target.file).await?;
            let symbol = Outlined::defined_at(&outline, target.position).cloned();
            let symbol = symbol.unwrap_or_else(|| unlisted(&target, &text));
            let mut answer = json!({
                "name_path": symbol.name_path,
                "kind": symbol.kind_name(),
                "relative_path": form::path(workspace, &target.file),
                "body_location": form::lines(&symbol),
            });
            if arguments.include_body {
                answer["body"] = text.slice(symbol.range).into();
            } else if arguments.include_info
                && let Some(info) = server.hover(&used).await?
            {
                answer["info"] = info.into();
            }
            Ok(form::with_whole_bodies(workspace, vec![answer]).await[0].to_string())
        })
        .await
}

/// As Serena reads it, so that a pattern means the same and a body can be compared with its own.
async fn read_unified(workspace: &Workspace, file: &Path) -> Result<Arc<Text>> {
    let text = form::read(workspace, file).await?;
    Ok(Arc::new(Text::new(words::unify(text.without_bom()))))
}

/// What an outline leaves out: a module, or the line of a parameter or a local variable.
fn unlisted(target: &Spot, text: &Text) -> Outlined {
    let file = form::file_as_symbol(&target.file, text);
    if target.position == Position::default() {
        return file;
    }
    let name = words::split(&text.whole()[text.offset(target.position)..]).next().unwrap_or_default().to_owned();
    let line = target.position.line;
    let range = lsp_types::Range::new(Position::new(line, 0), Position::new(line, u32::MAX));
    Outlined { name_path: name.clone(), name, kind: SymbolKind::VARIABLE, range, ..file }
}

/// With the flags that Serena gives a pattern.
pub(crate) fn python_regex(pattern: &str) -> Result<Regex> {
    Regex::new(&format!("(?ms){pattern}")).map_err(|error| anyhow!("`regex` is no regular expression: {error}"))
}

/// Where the pattern's one group begins.
fn only_match(text: &str, within: Range<usize>, pattern: &str) -> Result<usize> {
    let pattern = python_regex(pattern)?;
    let groups = pattern.captures_len() - 1;
    ensure!(groups == 1, "`regex` needs exactly one group, around the symbol, and has {groups}.");
    let matches = pattern.captures_iter(&text[within.clone()]).take(2).collect::<Result<Vec<_>, _>>()?;
    match &matches[..] {
        [] => bail!("`regex` matches nothing in the file."),
        [only] => Ok(within.start + only.get(1).context("The group of `regex` is no part of its match.")?.start()),
        _ => bail!("`regex` matches more than once. Give it more context, or name a containing symbol."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_read_as_python_reads_it() {
        let text = "pay({ a })\ncart.pay()\n";
        let at = |pattern| only_match(text, 0..text.len(), pattern).ok();
        assert_eq!([r"^(pay)\({", r"(?<=\.)(pay)", r"a }\).(cart)"].map(at), [Some(0), Some(16), Some(11)]);
        assert_eq!(["(pay)", "pay", "(none)", "(", "(a)(b)"].map(at), [None; 5]);
        assert_eq!(only_match(text, 11..text.len(), "(pay)").unwrap(), 16);
    }
}

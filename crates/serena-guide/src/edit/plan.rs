//! Works out, before an edit, what it may reach and what it should give.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use dsh_core::paths;

use super::intent::{Intent, NOT_UTF8};
use super::line_ends::{self, unify};
use super::rename::{Rename, advance, wide_characters_before};
use super::snapshot::{Saved, Snapshot, read_if_present};
use super::statement::{Statement, line_offset};
use super::{Request, reach};
use crate::serena::Symbol;
use crate::{policy, words};

/// What a tool that writes does.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Rename,
    Replace,
    Delete,
    Insert,
    /// Replaces a file, or lines by their numbers.
    Overwrite,
    ReplaceInFiles,
    Other,
}

impl Kind {
    pub fn of(tool: &str) -> Self {
        match tool {
            "rename_symbol" => Self::Rename,
            "replace_symbol_body" => Self::Replace,
            "safe_delete_symbol" => Self::Delete,
            "insert_before_symbol" | "insert_after_symbol" => Self::Insert,
            "create_text_file" | "replace_lines" | "delete_lines" => Self::Overwrite,
            "replace_in_files" => Self::ReplaceInFiles,
            _ => Self::Other,
        }
    }

    pub fn is_by_symbol(self) -> bool {
        matches!(self, Self::Rename | Self::Replace | Self::Delete | Self::Insert)
    }
}

/// The file that a call names, as it was when its symbol was looked up.
#[derive(Clone)]
pub(super) struct Target {
    /// Its real path.
    pub path: PathBuf,
    pub text: String,
}

impl Target {
    /// `None` if the call names no file that exists. Blocks.
    pub fn read(request: &Request) -> Result<Option<Self>> {
        let path = paths::real(&request.place.root.join(request.path()));
        if !path.is_file() {
            return Ok(None);
        }
        let Some(bytes) = read_if_present(&path)? else { return Ok(None) };
        let text = String::from_utf8(bytes).map_err(|_| {
            anyhow!("{} {NOT_UTF8}. Nothing was changed. Use `edit` for it.", request.place.for_model(&path))
        })?;
        Ok(Some(Self { path, text }))
    }
}

pub(super) struct Plan {
    pub snapshot: Snapshot,
    /// The target's new bytes, where Serena need not be asked: it would go by a range that may be wrong.
    pub replacement: Option<Vec<u8>>,
}

impl Plan {
    /// Blocks.
    pub fn make(request: &Request, target: Option<&Target>, symbol: Option<&Symbol>) -> Result<Self> {
        let kind = Kind::of(&request.tool);
        let root = &request.place.root;
        let named = target.map(|target| Saved { path: target.path.clone(), bytes: target.text.clone().into() });
        let snapshot = match (kind, target, symbol) {
            (Kind::Rename, ..) => {
                let name_path = symbol.map_or(request.name_path(), |symbol| &symbol.name_path);
                let rename = Rename { old: words::own_name(name_path).into(), new: request.text("new_name").into() };
                ensure!(!rename.old.is_empty() && !rename.new.is_empty(), "Give `name_path` and `new_name`.");
                let mut files = reach::of_rename(root, &rename.old)?;
                let is_missing = |named: &Saved| files.iter().all(|saved| saved.path != named.path);
                let missing = named.filter(is_missing);
                files.extend(missing);
                Snapshot { intent: Intent::Rename(rename), files }
            }
            (Kind::ReplaceInFiles, ..) => {
                let needle = (request.text("mode") == "literal").then(|| request.text("needle"));
                Snapshot { intent: Intent::Open, files: reach::of_replacement(&root.join(request.path()), needle)? }
            }
            (_, Some(target), Some(symbol)) => {
                let intent = at_symbol(kind, request, &unify(&target.text), symbol)?;
                Snapshot { intent, files: named.into_iter().collect() }
            }
            _ => Snapshot { intent: Intent::Open, files: named.into_iter().collect() },
        };
        if let Some(policy) = &request.policy {
            policy::check_files(policy, root, snapshot.files.iter().map(|saved| Path::new(&saved.path)))?;
        }
        let replacement = match (&snapshot.intent, target) {
            (Intent::AtSymbol { result: Some(result), .. }, Some(target)) if kind == Kind::Replace => {
                Some(line_ends::restore(&target.text, result).into_bytes())
            }
            _ => None,
        };
        Ok(Self { snapshot, replacement })
    }
}

fn at_symbol(kind: Kind, request: &Request, text: &str, symbol: &Symbol) -> Result<Intent> {
    let statement = Statement::find(text, symbol);
    let result = match (kind, &statement, request.arguments["body"].as_str()) {
        (Kind::Replace, Some(statement), Some(body)) => Some(statement.replaced(&unify(body))),
        (Kind::Delete, Some(statement), _) => Some(statement.deleted()),
        _ => None,
    };
    let result = result.transpose().map_err(|why| anyhow!("{why} Nothing was changed. Use `edit` for it."))?;

    let start = line_offset(text, symbol.body_location.start_line);
    let mut end = line_offset(text, symbol.body_location.end_line + 1);
    if let Some(statement) = &statement {
        // Serena deletes one character too many for each emoji in the last line.
        end = end.max(advance(text, statement.end(), wide_characters_before(text, statement.end())));
    }
    // A statement can go on below its symbol's last line.
    let kept = result.as_ref().map_or(usize::MAX, |result| common_ending(text, result));
    let below = &text[end.max(text.len().saturating_sub(kept))..];
    Ok(Intent::AtSymbol { above: text[..start].into(), below: below.into(), result })
}

/// In bytes.
fn common_ending(one: &str, other: &str) -> usize {
    let pairs = one.chars().rev().zip(other.chars().rev());
    pairs.take_while(|(one, other)| one == other).map(|(character, _)| character.len_utf8()).sum()
}

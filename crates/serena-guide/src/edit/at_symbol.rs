//! Works out a replacement, an insertion or a deletion. Serena says where the symbol is.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::line_ends;
use super::request::{Kind, Request, Source};
use super::statement::Statement;
use super::write::Rewrite;
use super::{Planned, account};
use crate::lookup::{self, Uses};
use crate::pool::Workspace;
use crate::serena::Symbol;
use crate::words::{self, unify};

pub(super) async fn plan(request: &Request, workspace: &Arc<Workspace>) -> Result<Planned> {
    let kind = request.kind();
    let body = if kind == Kind::Delete { "" } else { request.text("body")? };
    let name = account::name(request.path(), &request.place);
    let target = request.read_needed_target().await?;
    let symbol = lookup::symbol_meant(workspace, request.name_path()?, request.path()).await?;
    request.check_seen(&target.path, Some(&symbol)).await?;
    let is_insertion = matches!(kind, Kind::InsertBefore | Kind::InsertAfter);
    let is_outdented = Statement::find(&unify(&target.text), &symbol).is_some_and(|it| it.is_indented_more_than(body));
    let Some(rewrite) = rewrite(kind, target, &symbol, body) else { return Err(request.changed_since_seen()) };
    let rewrite = rewrite.map_err(|why| anyhow!("{why} Nothing was changed. Use `edit` for it."))?;
    if kind == Kind::Delete {
        check_unused(request, workspace, &symbol).await?;
    }

    let name_path = &symbol.name_path;
    let headline = match kind {
        _ if rewrite.before == rewrite.after => format!("`{name_path}` in {name} is like that already."),
        Kind::Replace => format!("Replaced `{name_path}` in {name}:"),
        Kind::Delete => format!("Deleted `{name_path}` from {name}:"),
        Kind::InsertBefore => format!("Inserted before `{name_path}` in {name}:"),
        _ => format!("Inserted after `{name_path}` in {name}:"),
    };
    let mut answer = format!("{headline}\n{}", account::diff(&rewrite)).trim_end().to_owned();
    if is_insertion && is_outdented {
        answer += &format!(
            "\nThe new code is indented less than `{name_path}`. Check that it is in the block that you mean."
        );
    }
    Ok(Planned {
        answer,
        rewrites: vec![rewrite],
        removed_name: (kind == Kind::Delete).then(|| words::own_name(name_path).to_owned()),
        name_path: Some(symbol.name_path),
    })
}

/// `None` if the text does not have the symbol where Serena has found it.
pub(super) fn rewrite(kind: Kind, target: Source, symbol: &Symbol, body: &str) -> Option<Result<Rewrite>> {
    let text = unify(&target.text);
    let statement = Statement::find(&text, symbol)?;
    let body = unify(body);
    let edited = match kind {
        Kind::Replace => statement.replaced(&body),
        Kind::InsertBefore => Ok(statement.with_before(&body)),
        Kind::InsertAfter => statement.with_after(&body),
        _ => statement.deleted(),
    };
    Some(edited.map(|edited| {
        let after = line_ends::restore(&target.text, &line_ends::keep_final_newline(&text, &edited));
        Rewrite { path: target.path, before: target.text, after }
    }))
}

async fn check_unused(request: &Request, workspace: &Arc<Workspace>, symbol: &Symbol) -> Result<()> {
    let Uses { mut places, shares_its_statement } = lookup::uses(workspace, symbol).await?;
    ensure!(!shares_its_statement, "Its statement declares other names too. Nothing was changed. Use `edit` for it.");
    // A function that only calls itself is unused.
    places.retain(|(file, line)| !symbol.holds(file, *line));
    places.dedup();
    if !places.is_empty() {
        let place = |(file, line): (PathBuf, usize)| format!("{}:{}", account::name(&file, &request.place), line + 1);
        let places = account::brief(places.into_iter().map(place).collect());
        bail!("Cannot delete, the symbol {} is referenced in: {places}. Nothing was changed.", symbol.name_path);
    }
    Ok(())
}

//! Works out a replacement, an insertion or a deletion. Serena says where the symbol is.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::line_ends;
use super::request::{Kind, Request, Source};
use super::statement::Statement;
use super::write::Rewrite;
use super::{Planned, account};
use crate::lookup;
use crate::pool::Workspace;
use crate::serena::Symbol;
use crate::words::{self, unify};

pub(super) async fn plan(request: &Request, workspace: &Arc<Workspace>) -> Result<Planned> {
    let kind = request.kind();
    let body = if kind == Kind::Delete { "" } else { request.text("body")? };
    let name = account::name(request.path(), &request.place);
    let target = request.read_target().await?.with_context(|| format!("`relative_path` names no file: {name}"))?;
    let symbol = lookup::symbol_meant(workspace, request.name_path()?, request.path()).await?;
    request.check_seen(&target.path, Some(&symbol)).await?;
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
    Ok(Planned {
        answer: format!("{headline}\n{}", account::diff(&rewrite)).trim_end().to_owned(),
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
    let mut lines = BTreeMap::<String, Vec<usize>>::new();
    for (file, line) in lookup::uses(workspace, symbol).await? {
        // A function that only calls itself is unused.
        if !symbol.holds(&file, line) {
            lines.entry(request.place.for_model(file)).or_default().push(line);
        }
    }
    if !lines.is_empty() {
        let lines = serde_json::to_string(&lines)?;
        bail!("Cannot delete, the symbol {} is referenced in: {lines}\nNothing was changed.", symbol.name_path);
    }
    Ok(())
}

//! `get_diagnostics_for_file`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use lsp_types::DiagnosticSeverity;
use serde::Deserialize;
use serde_json::{Value, json};

use super::form::{self, Limits};
use crate::lsp::{Outlined, Slot, Texts};
use crate::pool::Workspace;

#[derive(Deserialize)]
pub(super) struct Arguments {
    relative_path: PathBuf,
    #[serde(default)]
    start_line: u32,
    /// A negative one means the last.
    end_line: Option<i64>,
    min_severity: Option<DiagnosticSeverity>,
    #[serde(flatten)]
    limits: Limits,
}

pub(super) async fn of_file(workspace: &Arc<Workspace>, slot: &Arc<Slot>, arguments: Arguments) -> Result<String> {
    let file = workspace.root.join(&arguments.relative_path);
    let texts = Texts::from([(file.clone(), form::read(workspace, &file).await?)]);
    let asked = workspace.in_time(async {
        let mut server = slot.lease().await?;
        server.show(&texts)?;
        Ok((server.diagnostics(&file).await?, server.outline(&file).await?))
    });
    let (diagnostics, outline) = asked.await?;

    let last_line = arguments.end_line.and_then(|line| u32::try_from(line).ok()).unwrap_or(u32::MAX);
    let mildest = arguments.min_severity.unwrap_or(DiagnosticSeverity::HINT);
    let mut answer = json!({});
    let mut count = 0;
    for found in diagnostics {
        let severity = found.severity.unwrap_or(DiagnosticSeverity::ERROR);
        let is_in_range = found.range.end.line >= arguments.start_line && found.range.start.line <= last_line;
        if !is_in_range || severity > mildest {
            continue;
        }
        let mut entry =
            json!({"message": found.message, "range": found.range, "code": found.code, "source": found.source});
        entry.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        let owner = Outlined::around(&outline, found.range.start).map_or("<file>", |symbol| &symbol.name_path);
        match &mut answer[form::path(workspace, &file)][format!("{severity:?}")][owner] {
            Value::Array(entries) => entries.push(entry),
            none => *none = json!([entry]),
        }
        count += 1;
    }
    Ok(arguments.limits.fit(&answer, || format!("The {count} diagnostics are too long to show. Ask for fewer lines.")))
}

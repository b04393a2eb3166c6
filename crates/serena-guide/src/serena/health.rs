//! Finds out what Serena can do in a workspace, by asking it.
//!
//! It lists its tools even when its language server is broken.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Answer, Link};
use crate::languages::Languages;
use crate::survey::Survey;
use crate::toolbox::{FIND_SYMBOL, OVERVIEW, Toolbox};

/// A workspace's code, and how much of it Serena has shown that it serves.
#[derive(Debug)]
pub(crate) struct Coverage {
    pub survey: Arc<Survey>,
    /// The languages in which a lookup found a symbol.
    pub served: Languages,
    /// The first such symbol.
    pub example: Option<Example>,
}

#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub name: String,
    pub file: String,
}

impl Coverage {
    /// Fails, with Serena's first complaint, if it could analyse no file at all.
    pub async fn probe(link: &Link, toolbox: &Toolbox, survey: Arc<Survey>) -> Result<Self, String> {
        let mut served = Languages::NONE;
        let mut example = None;
        let mut complaint = None;
        let mut analysed = false;
        let can_look_up = toolbox.has(OVERVIEW) && toolbox.has(FIND_SYMBOL);
        for (language, files) in survey.samples().into_iter().filter(|_| can_look_up) {
            for file in files {
                match look_up(link, file).await {
                    Ok(None) => analysed = true,
                    Ok(Some(symbol)) => {
                        served = served.with(language);
                        analysed = true;
                        example.get_or_insert(symbol);
                        break;
                    }
                    Err(error) => _ = complaint.get_or_insert(error),
                }
            }
        }
        match complaint {
            Some(complaint) if !analysed => Err(complaint),
            _ => Ok(Self { survey, served, example }),
        }
    }
}

/// Has Serena name a symbol of the file, and then find it by that name.
async fn look_up(link: &Link, file: &Path) -> Result<Option<Example>, String> {
    let file = file.to_string_lossy().into_owned();
    let overview = ask(link, OVERVIEW, json!({"relative_path": file, "depth": 0})).await?;
    let names = overview.as_object().into_iter().flat_map(|kinds| kinds.values()).filter_map(Value::as_array);
    let Some(name) = names.flatten().find_map(Value::as_str) else { return Ok(None) };
    let found = ask(link, FIND_SYMBOL, json!({"name_path_pattern": name, "relative_path": file})).await?;
    Ok(found[0]["name_path"].as_str().map(|name| Example { name: name.to_owned(), file }))
}

async fn ask(link: &Link, tool: &str, arguments: Value) -> Result<Value, String> {
    match link.call(tool, arguments).await {
        // What is not JSON is a notice, such as that the answer is too long.
        Answer::Done(text) => Ok(serde_json::from_str(&text).unwrap_or_default()),
        Answer::Failed(error) => Err(error),
        Answer::Lost => Err("Serena ended during the lookup".into()),
    }
}

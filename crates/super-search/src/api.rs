//! The service and the routes. As in the original, an argument that makes no sense is ignored, not refused.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use dsh_core::text::clip;
use dsh_core::{RouteReply, RouteRequest};
use serde_json::{Map, Value};

use crate::answers::{Ignored, Preview, Progress, Recent, Results, Workspaces};
use crate::log::Role;
use crate::query::{Query, clues};
use crate::refresher::{MAX_WAIT, Refresher};
use crate::search::browse::{DEFAULT_NEIGHBOURS, MAX_NEIGHBOURS, Window};
use crate::search::passage::Wanted;
use crate::search::period::{Moment, Period};
use crate::search::scope::Scope;
use crate::search::{DEFAULT_RADIUS, MAX_RADIUS, Request, Snapshot};
use crate::settings::{DEFAULT_RESULTS, MAX_RESULTS};

const SEARCH: &str = "/api/super-search";
const WORKSPACES: &str = "/api/super-search/workspaces";
const RECENT: &str = "/api/super-search/recent";
const MESSAGES: &str = "/api/super-search/messages";
pub const ROUTES: [&str; 4] = [SEARCH, WORKSPACES, RECENT, MESSAGES];

/// `ctx.superSearch.search(arguments)`.
pub async fn search(refresher: &Arc<Refresher>, arguments: Value) -> Result<Results> {
    let arguments = Arguments(arguments);
    let (request, ignored) = arguments.request(refresher.context.config().page_size());
    if request.query.text.is_empty() {
        return Ok(Results {
            ignored,
            index: Progress { complete: true, ..Progress::default() },
            ..Results::default()
        });
    }
    let results = page(refresher, &arguments, move |snapshot| snapshot.search(&request)).await?;
    Ok(Results { ignored, ..results })
}

pub async fn route(refresher: &Arc<Refresher>, request: &RouteRequest) -> Result<RouteReply> {
    let arguments = Arguments::of_route(&request.query);
    match request.path.as_str() {
        WORKSPACES => {
            let list = |snapshot: &Snapshot| Workspaces {
                workspaces: snapshot.workspaces(&Scope::default()),
                index: snapshot.progress.clone(),
            };
            RouteReply::json(200, &refresher.answer(arguments.wait(), None, list).await?)
        }
        RECENT => {
            let (request, ignored) = arguments.request(refresher.context.config().page_size());
            let recent = page(refresher, &arguments, move |snapshot| snapshot.recent(&request)).await?;
            RouteReply::json(200, &Recent { ignored, ..recent })
        }
        MESSAGES => RouteReply::json(200, &messages(refresher, &arguments).await?),
        _ => RouteReply::json(200, &search(refresher, arguments.0).await?),
    }
}

/// Answers from the snapshot that the caller names, and keeps it for the next page.
async fn page<T: Send + 'static>(
    refresher: &Arc<Refresher>,
    arguments: &Arguments,
    question: impl Fn(&Snapshot) -> T + Send + Sync + 'static,
) -> Result<T> {
    let keeping = refresher.clone();
    let ask = move |snapshot: &Snapshot| {
        keeping.paged.lock().keep(snapshot);
        question(snapshot)
    };
    refresher.answer(arguments.wait(), arguments.text("snapshot").as_deref(), ask).await
}

async fn messages(refresher: &Arc<Refresher>, arguments: &Arguments) -> Result<Preview> {
    let neighbours = |name| arguments.count(name).unwrap_or(DEFAULT_NEIGHBOURS).min(MAX_NEIGHBOURS);
    let window = Window {
        session_id: arguments.text("sessionId").unwrap_or_default(),
        message_id: arguments.text("messageId"),
        seq: arguments.count("seq").map(|seq| seq as u64),
        role: arguments.text("role").and_then(|role| Role::from_str(&role, true).ok()),
        before: neighbours("before"),
        after: neighbours("after"),
        with_actions: arguments.flag("actions").unwrap_or(false),
    };
    let query = Query::parse(&arguments.text("query").unwrap_or_default());
    let mut clues = clues::of(&query);
    let mended = arguments.text("mended").unwrap_or_default();
    for (typed, used) in mended.split(',').filter_map(|pair| pair.split_once(':')).filter(|(_, used)| !used.is_empty())
    {
        clues.iter_mut().filter(|clue| clue.word() == Some(typed)).for_each(|clue| clue.mend(used));
    }
    refresher
        .answer(arguments.wait(), None, move |snapshot| snapshot.preview(&window, Wanted::new(&query, &clues), false))
        .await
}

/// The service's argument. A route's parameters are turned into one.
struct Arguments(Value);

impl Arguments {
    fn of_route(parameters: &[(String, String)]) -> Self {
        let mut arguments = Map::new();
        // In reverse, so that the first value of a name stands.
        for (name, value) in parameters.iter().rev() {
            match name.as_str() {
                "q" => arguments.insert("query".into(), value.as_str().into()),
                "radius" => arguments.insert("snippetRadius".into(), value.as_str().into()),
                // As in the original, whatever follows the digits is dropped.
                "limit" => {
                    let digits = value.trim().split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
                    arguments.insert("limit".into(), digits.parse::<f64>().ok().filter(|&limit| limit > 0.0).into())
                }
                _ => arguments.insert(name.clone(), value.as_str().into()),
            };
        }
        Self(arguments.into())
    }

    /// What is asked for, and the filters that could not be read.
    fn request(&self, page_size: usize) -> (Request, Vec<Ignored>) {
        let mut ignored = Vec::new();
        let scope = Scope {
            workspaces: self.text("workspace").or_else(|| self.text("cwd")).into_iter().collect(),
            session_id: self.text("sessionId"),
            roles: self.roles(&mut ignored),
            period: Period::between(self.moment("after", &mut ignored), self.moment("before", &mut ignored)),
            subagents: self.flag("subagents").unwrap_or(false),
            asking: None,
        };
        let limit = match self.0["limit"] {
            Value::Null => page_size,
            _ => self.count("limit").filter(|&limit| limit > 0).unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS),
        };
        let request = Request {
            scope,
            limit,
            offset: self.count("offset").unwrap_or(0),
            radius: self.count("snippetRadius").unwrap_or(DEFAULT_RADIUS).min(MAX_RADIUS),
            near: self.flag("near").unwrap_or(false),
            mend: self.flag("mend").unwrap_or(true),
            grouped: self.flag("grouped").unwrap_or(false),
            counts: self.flag("counts").unwrap_or(false),
            within: self.text("within"),
            with_text: self.flag("text").unwrap_or(true),
            ..Request::new(self.0["query"].as_str().unwrap_or_default())
        };
        (request, ignored)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.0[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn count(&self, name: &str) -> Option<usize> {
        let number = self.0[name].as_f64().or_else(|| self.0[name].as_str()?.parse().ok());
        number.filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as usize)
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.0[name].as_bool().or_else(|| self.0[name].as_str()?.parse().ok()).or_else(|| Some(self.count(name)? > 0))
    }

    fn wait(&self) -> Duration {
        self.count("wait").map_or(MAX_WAIT, |wait| Duration::from_millis(wait as u64).min(MAX_WAIT))
    }

    fn roles(&self, ignored: &mut Vec<Ignored>) -> Vec<Role> {
        let given = match &self.0["role"] {
            Value::Array(names) => names.iter().map(written).collect::<Vec<_>>().join(","),
            other => written(other),
        };
        let mut roles = Vec::new();
        let mut unknown = Vec::new();
        for name in given.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match Role::from_str(name, true) {
                Ok(role) => roles.push(role),
                Err(_) => unknown.push(name),
            }
        }
        if !unknown.is_empty() {
            let reason = format!("a role is one of {}", Role::NAMES.join(", "));
            ignored.push(Ignored { argument: "role", value: clip(&unknown.join(","), 100).into_owned(), reason });
        }
        roles
    }

    fn moment(&self, argument: &'static str, ignored: &mut Vec<Ignored>) -> Option<Moment> {
        if let Some(time) = self.0[argument].as_f64() {
            return Some(Moment::at(time as i64));
        }
        let given = Some(written(&self.0[argument])).filter(|text| !text.trim().is_empty())?;
        match Moment::parse(&given) {
            Ok(moment) => Some(moment),
            Err(error) => {
                ignored.push(Ignored { argument, value: clip(&given, 100).into_owned(), reason: error.to_string() });
                None
            }
        }
    }
}

/// The value as a caller would have typed it.
fn written(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_filter_that_cannot_be_read_is_named() {
        let arguments = json!({"role": "User, asistant", "after": "2026-13-01", "before": true});
        let (request, ignored) = Arguments(arguments).request(50);
        let named: Vec<_> = ignored.iter().map(|ignored| (ignored.argument, ignored.value.as_str())).collect();
        assert_eq!(named, [("role", "asistant"), ("after", "2026-13-01"), ("before", "true")]);
        assert_eq!(request.scope.roles, [Role::User]);

        let (request, ignored) = Arguments(json!({"role": ["file", "error"], "after": 5, "before": ""})).request(50);
        assert_eq!((request.scope.roles, ignored.len()), (vec![Role::File, Role::Error], 0));
    }
}

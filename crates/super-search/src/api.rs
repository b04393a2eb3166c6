//! The service and the routes. As in the original, an argument that makes no sense is ignored, not refused.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use dsh_core::text::clip;
use dsh_core::{RouteReply, RouteRequest};
use serde_json::{Map, Value};

use crate::answers::{Ignored, Preview, Progress, Recent, Results, Workspaces};
use crate::index::view::id_start;
use crate::log::Role;
use crate::project;
use crate::query::Query;
use crate::query::period::Moment;
use crate::query::terms::Spelling;
use crate::refresher::{MAX_WAIT, Refresher};
use crate::search::browse::{DEFAULT_NEIGHBOURS, MAX_NEIGHBOURS, Window};
use crate::search::ranking::MAX_ALSO;
use crate::search::reading::Reader;
use crate::search::scope::Scope;
use crate::search::{DEFAULT_RADIUS, MAX_RADIUS, Question, Request, Snapshot};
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
    if request.question.query.is_empty() {
        return Ok(Results {
            ignored,
            index: Progress { complete: true, ..Progress::default() },
            ..Results::default()
        });
    }
    let keeping = refresher.clone();
    let is_later_page = arguments.text("snapshot").is_some();
    let search = move |snapshot: &Snapshot| {
        let request = with_full_names(snapshot, &request);
        let kept = keeping.paged.lock().ranking(snapshot, &request.question).filter(|_| is_later_page);
        if let Some(ranking) = kept {
            return snapshot.page(&ranking, &request);
        }
        let (ranking, results) = snapshot.rank_and_page(&request);
        keeping.paged.lock().keep_ranking(snapshot, &request.question, ranking);
        results
    };
    let results = page(refresher, &arguments, search).await?;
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
            let recent =
                page(refresher, &arguments, move |snapshot| snapshot.recent(&with_full_names(snapshot, &request)))
                    .await?;
            RouteReply::json(200, &Recent { ignored, ..recent })
        }
        MESSAGES => RouteReply::json(200, &messages(refresher, &arguments).await?),
        _ => RouteReply::json(200, &search(refresher, arguments.0).await?),
    }
}

/// A workspace may be given by its name, and a session by the start of its id.
fn with_full_names(snapshot: &Snapshot, request: &Request) -> Request {
    let mut request = request.clone();
    let Scope { workspaces, session_id, .. } = &mut request.question.scope;
    if let Some(name) = workspaces.first().filter(|name| !matches!(name.as_str(), "all" | "none")) {
        workspaces.extend(project::named(snapshot, name));
    }
    // A shorter one may be a whole id that is gone.
    if let Some(id) = session_id.as_mut().filter(|id| id_start(id).is_some()) {
        *id = project::full_id(&snapshot.view, id).unwrap_or_else(|_| id.clone());
    }
    request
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
    let typed = Query::parse(&arguments.text("query").unwrap_or_default());
    let is_literal = arguments.flag("literal").unwrap_or(false);
    let mended = arguments.text("mended").unwrap_or_default();
    let preview = move |snapshot: &Snapshot| {
        let scope = Scope::default();
        let reader = Reader::new(snapshot, &scope);
        let mut terms = reader.query(&typed.text, reader.meaning(&typed, is_literal).syntax).terms;
        for (typed, used) in
            mended.split(',').filter_map(|pair| pair.split_once(':')).filter(|(_, used)| !used.is_empty())
        {
            let mistyped =
                terms.iter_mut().filter(|term| term.spellings.iter().any(|spelling| spelling.pattern.text == typed));
            mistyped.for_each(|term| term.spellings.push(Spelling::near(used)));
        }
        snapshot.preview(&window, &terms, false)
    };
    refresher.answer(arguments.wait(), None, preview).await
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
                "also" => {
                    let all = parameters.iter().filter(|(other, _)| other == name).map(|(_, value)| value.as_str());
                    arguments.insert("also".into(), all.collect())
                }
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
            subagents: self.flag("subagents").unwrap_or(false),
            ..Scope::default()
        };
        let question = Question {
            also: self.wordings(&mut ignored),
            scope,
            near: self.flag("near").unwrap_or(false),
            mend: self.flag("mend").unwrap_or(true),
            literal: self.flag("literal").unwrap_or(false),
            grouped: self.flag("grouped").unwrap_or(false),
            ..Question::new(self.0["query"].as_str().unwrap_or_default())
        };
        let question = question.between(self.moment("after", &mut ignored), self.moment("before", &mut ignored));
        let limit = match self.0["limit"] {
            Value::Null => page_size,
            _ => self.count("limit").filter(|&limit| limit > 0).unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS),
        };
        let request = Request {
            limit,
            offset: self.count("offset").unwrap_or(0),
            radius: self.count("snippetRadius").unwrap_or(DEFAULT_RADIUS).min(MAX_RADIUS),
            counts: self.flag("counts").unwrap_or(false),
            within: self.text("within"),
            with_text: self.flag("text").unwrap_or(true),
            ..question.into()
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

    fn wordings(&self, ignored: &mut Vec<Ignored>) -> Vec<String> {
        let given = self.0["also"].as_array().map_or(std::slice::from_ref(&self.0["also"]), Vec::as_slice);
        let mut wordings = given.iter().filter_map(Value::as_str).filter(|wording| !wording.trim().is_empty());
        let used = wordings.by_ref().take(MAX_ALSO).map(str::to_owned).collect();
        if let Some(surplus) = wordings.next() {
            let reason = format!("at most {MAX_ALSO} other wordings are used");
            ignored.push(Ignored { argument: "also", value: clip(surplus, 100).into_owned(), reason });
        }
        used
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
        assert_eq!(request.question.scope.roles, [Role::User]);

        let (request, ignored) = Arguments(json!({"role": ["file", "error"], "after": 5, "before": ""})).request(50);
        assert_eq!((request.question.scope.roles, ignored.len()), (vec![Role::File, Role::Error], 0));
    }
}

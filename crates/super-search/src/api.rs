//! The service and the routes. As in the original, an argument that makes no sense is ignored, not refused.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use dsh_core::{RouteReply, RouteRequest};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::keeper::{Keeper, MAX_WAIT};
use crate::log::Role;
use crate::query::Query;
use crate::search::browse::{DEFAULT_NEIGHBOURS, MAX_NEIGHBOURS, Window};
use crate::search::scope::{self, Scope, parse_time};
use crate::search::{DEFAULT_RADIUS, Library, MAX_RADIUS, Progress, Request, Results};
use crate::settings::{DEFAULT_RESULTS, MAX_RESULTS};

const SEARCH: &str = "/api/super-search";
const WORKSPACES: &str = "/api/super-search/workspaces";
const RECENT: &str = "/api/super-search/recent";
const MESSAGES: &str = "/api/super-search/messages";
pub const ROUTES: [&str; 4] = [SEARCH, WORKSPACES, RECENT, MESSAGES];

/// The service's argument. A route's parameters are turned into one.
struct Arguments(Value);

/// `ctx.superSearch.search(arguments)`.
pub async fn search(keeper: &Arc<Keeper>, arguments: Value) -> Result<Results> {
    let arguments = Arguments(arguments);
    let request = Request {
        scope: arguments.scope(),
        offset: arguments.count("offset").unwrap_or(0),
        limit: arguments.limit(keeper),
        radius: arguments.count("snippetRadius").unwrap_or(DEFAULT_RADIUS).min(MAX_RADIUS),
        with_text: arguments.flag("text").unwrap_or(true),
        ..Request::new(arguments.0["query"].as_str().unwrap_or_default())
    };
    if request.query.text.is_empty() {
        return Ok(Results { index: Progress { complete: true, ..Progress::default() }, ..Results::default() });
    }
    answer(keeper, arguments.wait(), move |library| library.search(&request)).await
}

pub async fn route(keeper: &Arc<Keeper>, request: &RouteRequest) -> Result<RouteReply> {
    let arguments = Arguments::of_route(request);
    let (scope, wait) = (arguments.scope(), arguments.wait());
    match request.path.as_str() {
        WORKSPACES => {
            let list = |library: &Library| json!({"workspaces": scope::workspaces(&library.view, &Scope::default()), "index": library.progress});
            reply(answer(keeper, wait, list).await)
        }
        RECENT => {
            let (offset, limit) = (arguments.count("offset").unwrap_or(0), arguments.limit(keeper));
            reply(answer(keeper, wait, move |library| library.recent(&scope, offset, limit)).await)
        }
        MESSAGES => {
            let neighbours = |name| arguments.count(name).unwrap_or(DEFAULT_NEIGHBOURS).min(MAX_NEIGHBOURS);
            let window = Window {
                session_id: scope.session_id.unwrap_or_default(),
                message_id: arguments.text("messageId"),
                seq: arguments.count("seq").map(|seq| seq as u64),
                before: neighbours("before"),
                after: neighbours("after"),
            };
            let query = Query::parse(&arguments.text("query").unwrap_or_default());
            reply(answer(keeper, wait, move |library| library.preview(&window, &query, false)).await)
        }
        _ => reply(search(keeper, arguments.0).await),
    }
}

/// Puts a question to the library, off the threads that serve the host.
pub async fn answer<T: Send + 'static>(
    keeper: &Arc<Keeper>,
    wait: Duration,
    question: impl FnOnce(&Library) -> T + Send + 'static,
) -> Result<T> {
    let library = keeper.library(wait).await?;
    Ok(tokio::task::spawn_blocking(move || question(&library)).await?)
}

fn reply(body: Result<impl Serialize>) -> Result<RouteReply> {
    RouteReply::json(200, &body?)
}

impl Arguments {
    fn of_route(request: &RouteRequest) -> Self {
        let mut arguments = Map::new();
        // In reverse, so that the first value of a name stands.
        for (name, value) in request.query.iter().rev() {
            match name.as_str() {
                "q" => _ = arguments.insert("query".into(), value.as_str().into()),
                "radius" => _ = arguments.insert("snippetRadius".into(), value.as_str().into()),
                "limit" => {
                    let digits = value.trim_start().trim_start_matches('+').split(|c: char| !c.is_ascii_digit()).next();
                    let limit = digits.and_then(|digits| digits.parse::<f64>().ok()).filter(|&limit| limit > 0.0);
                    arguments.insert("limit".into(), limit.into());
                }
                _ => _ = arguments.insert(name.clone(), value.as_str().into()),
            }
        }
        Self(arguments.into())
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

    fn time(&self, name: &str) -> Option<i64> {
        self.0[name].as_f64().map(|time| time as i64).or_else(|| parse_time(self.0[name].as_str()?).ok())
    }

    fn limit(&self, keeper: &Keeper) -> usize {
        if self.0["limit"].is_null() {
            return keeper.context.config().page_size();
        }
        self.count("limit").filter(|&limit| limit > 0).unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS)
    }

    fn wait(&self) -> Duration {
        self.count("wait").map_or(MAX_WAIT, |wait| Duration::from_millis(wait as u64).min(MAX_WAIT))
    }

    fn scope(&self) -> Scope {
        let roles = self.text("role").unwrap_or_default();
        Scope {
            workspace: self.text("workspace").or_else(|| self.text("cwd")),
            session_id: self.text("sessionId"),
            roles: roles.split(',').filter_map(|role| Role::from_str(role.trim(), true).ok()).collect(),
            after: self.time("after"),
            before: self.time("before"),
            subagents: self.flag("subagents").unwrap_or(false),
            asking: None,
        }
    }
}

//! Answers what people ask: the routes, and the slash command.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::admission::admits;
use super::reporter::Reporter;
use super::save::save;
use crate::wire::{LANGUAGE, RequestOrigin, SAVE, STATUS, route_of};
use crate::words::Language;
use crate::{Plugin, RouteReply, RouteRequest};

/// With an `origin`, the host has no login.
pub async fn route<P: Plugin>(
    plugin: Arc<P>,
    reporter: Arc<Reporter<P>>,
    request: RouteRequest,
    origin: Option<RequestOrigin>,
) -> Result<RouteReply> {
    let is = |name| request.path == route_of(P::ID, name);
    if origin.is_some_and(|origin| is(SAVE) || !admits(&origin)) {
        return Ok(RouteReply { status: 403, content_type: "text/plain; charset=utf-8", body: "forbidden".into() });
    }
    if is(STATUS) {
        return RouteReply::json(200, &reporter.status_on_request().await);
    }
    if is(SAVE) {
        return match serde_json::from_str(request.parameter("edits").unwrap_or_default()) {
            Ok(edits) => RouteReply::json(200, &save(&reporter, edits).await),
            Err(error) => RouteReply::json(400, &json!({"error": format!("`edits` cannot be read: {error}")})),
        };
    }
    if is(LANGUAGE) {
        let is_chinese = request.parameter("language") == Some("zh");
        *reporter.language.lock() = if is_chinese { Language::Chinese } else { Language::English };
        return RouteReply::json(200, &json!({}));
    }
    plugin.serve_route(&request).await.or_else(|error| RouteReply::json(500, &json!({"error": format!("{error:#}")})))
}

pub async fn command<P: Plugin>(plugin: Arc<P>, reporter: Arc<Reporter<P>>, input: String) -> Result<String> {
    let language = *reporter.language.lock();
    if P::COMMAND_HINT.is_none() || input.trim().is_empty() {
        return Ok(reporter.status_on_request().await.text(language));
    }
    Ok(plugin.run_command(input.trim()).await?.say(language).to_owned())
}

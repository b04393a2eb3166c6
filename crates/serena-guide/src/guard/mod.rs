//! Answers a search for a symbol with Serena's answer, once an agent keeps looking up code without it.
//!
//! A denial has to leave the model better off than its own call would have. So only a search is ever denied, never a
//! read, which `edit` needs; and only if Serena's answer has every line that the search would find, and the body too.

mod answer;
mod lookup;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use dsh_core::{ToolCall, blocking};

use crate::place::Place;
use crate::pool::Workspace;
use crate::settings::Settings;
use crate::{calls, guide};
use answer::Answer;
use lookup::Lookup;
pub(crate) use lookup::WATCHED_TOOLS;

/// One agent's run of lookups.
#[derive(Default)]
pub(crate) struct Guard {
    count: u32,
    denied: Option<Instant>,
}

impl Guard {
    pub fn saw_serena_call(&mut self) {
        self.count = 0;
    }

    /// Counts a lookup of served code, and says whether it may be denied.
    fn count(&mut self, settings: &Settings, now: Instant) -> bool {
        if self.denied.is_some_and(|denied| now < denied + Duration::from_millis(settings.guard_cooldown_ms)) {
            return false;
        }
        self.count = self.count.saturating_add(1);
        self.count >= settings.guard_threshold
    }

    fn saw_denial(&mut self, now: Instant) {
        *self = Self { count: 0, denied: Some(now) };
    }
}

/// The reason to deny a built-in tool's call, if there is one.
pub(crate) async fn judge(
    call: &ToolCall,
    workspace: &Arc<Workspace>,
    place: &Place,
    settings: &Settings,
) -> Option<String> {
    let coverage = workspace.coverage()?;
    let lookup = {
        let call = call.clone();
        let root = place.root.clone();
        blocking(move || lookup::in_call(&call, &root, &coverage)).await?
    };
    let guard = call.agent.state::<Guard>();
    let may_deny = guard.lock().count(settings, Instant::now());
    let Lookup::Symbol(search) = lookup else { return None };
    // A model that was never given the guide has broken no rule.
    if !may_deny || !call.agent.prompt_holds(guide::TITLE).await.ok()? {
        return None;
    }
    let wait = Duration::from_millis(settings.guard_wait_ms);
    let answer = tokio::time::timeout(wait, Answer::to(search, &call.agent, workspace)).await.ok()??;
    let reason = answer.write(place, &settings.server_name)?;
    calls::record_shown(call, workspace, answer.definitions).await;
    guard.lock().saw_denial(Instant::now());
    Some(reason)
}

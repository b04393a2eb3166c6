//! Denies a run of built-in searches and reads of code that Serena serves.

mod lookup;
mod reason;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::{Duration, Instant};

use dsh_core::ToolCall;

use crate::serena::Coverage;
use crate::settings::Settings;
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

    /// The reason to deny a built-in tool's call in the workspace `root`, if there is one.
    pub fn judge(
        &mut self,
        call: &ToolCall,
        root: &Path,
        coverage: &Coverage,
        settings: &Settings,
        now: Instant,
    ) -> Option<String> {
        if self.denied.is_some_and(|denied| now < denied + Duration::from_millis(settings.guard_cooldown_ms)) {
            return None;
        }
        let (example, lookup) = (coverage.example.as_ref()?, lookup::in_call(call, root, coverage)?);
        self.count += 1;
        if self.count < settings.guard_threshold {
            return None;
        }
        *self = Self { count: 0, denied: Some(now) };
        Some(reason::write(&lookup, example, settings))
    }
}

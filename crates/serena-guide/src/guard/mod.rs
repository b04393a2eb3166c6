//! Denies a run of built-in searches and reads of code that Serena serves.

pub(crate) mod lookup;
mod reason;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use crate::serena::Coverage;
use crate::settings::Settings;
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

    /// The reason to deny a built-in tool's lookup, if there is one.
    pub fn judge(&mut self, lookup: &Lookup, coverage: &Coverage, settings: &Settings, now: Instant) -> Option<String> {
        if self.denied.is_some_and(|denied| now < denied + Duration::from_millis(settings.guard_cooldown_ms)) {
            return None;
        }
        let example = coverage.example.as_ref()?;
        self.count += 1;
        if self.count < settings.guard_threshold {
            return None;
        }
        *self = Self { count: 0, denied: Some(now) };
        Some(reason::write(lookup, example, settings))
    }
}

//! The dates and times that narrow a search.

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

/// A moment, as `after` or `before` names it.
#[derive(Clone, Copy)]
pub struct Moment {
    /// In epoch milliseconds.
    time: i64,
    /// The day, if it was given with no time of day.
    day: Option<Date>,
}

impl Moment {
    pub fn at(time: i64) -> Self {
        Self { time, day: None }
    }

    /// Epoch milliseconds, `today`, `yesterday`, or an ISO date or time. Without an offset it is local time.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        Self::read(text)
            .with_context(|| format!("{:?} is not a date such as 2026-01-31", dsh_core::text::clip(text, 40)))
    }

    fn read(text: &str) -> Option<Self> {
        let today = || Timestamp::now().to_zoned_datetime(TimeZone::system()).date();
        if let Ok(number) = text.parse::<i64>() {
            // `20260131` is a date, and `202601311` a mistyped one rather than a moment in January 1970.
            if number == 0 || text.len() > 10 {
                return Some(Self::at(number));
            }
        }
        match text.to_ascii_lowercase().as_str() {
            "today" => Self::start_of(today()),
            "yesterday" => Self::start_of(today().yesterday().ok()?),
            _ if text.len() <= "2026-01-31".len() => Self::start_of(text.parse().ok()?),
            _ => text
                .parse::<Timestamp>()
                .ok()
                .map(|time| time.as_millisecond())
                .or_else(|| local(text.parse().ok()?))
                .map(Self::at),
        }
    }

    fn start_of(day: Date) -> Option<Self> {
        Some(Self { time: local(day.at(0, 0, 0, 0))?, day: Some(day) })
    }
}

fn local(time: DateTime) -> Option<i64> {
    Some(time.to_zoned_datetime(TimeZone::system()).ok()?.timestamp().as_millisecond())
}

/// From `after` on and up to, but without, `before`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Period {
    after: Option<i64>,
    before: Option<i64>,
}

impl Period {
    /// The same date for both means that day.
    pub fn between(after: Option<Moment>, before: Option<Moment>) -> Self {
        let one_day =
            before.and_then(|before| before.day).filter(|&day| after.is_some_and(|after| after.day == Some(day)));
        let end = one_day.and_then(|day| Moment::start_of(day.tomorrow().ok()?)).or(before);
        Self { after: after.map(|after| after.time), before: end.map(|end| end.time) }
    }

    pub fn contains(self, time: i64) -> bool {
        self.after.is_none_or(|after| time >= after) && self.before.is_none_or(|before| time < before)
    }
}

//! The checks that `doctor` and `setup` show.

use std::fmt::Display;

use anstream::println;
use anstyle::AnsiColor;
use serde::Serialize;

/// What `doctor` finds. Each check is shown as it is made.
#[derive(Default)]
pub struct Report {
    shown: bool,
    pub(crate) checks: Vec<Check>,
}

#[derive(Serialize)]
pub(crate) struct Check {
    #[serde(rename = "status")]
    verdict: Verdict,
    message: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Warn,
    Fail,
}

impl Report {
    pub(crate) fn new(shown: bool) -> Self {
        Self { shown, checks: Vec::new() }
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.checks.iter().all(|check| check.verdict != Verdict::Fail)
    }

    /// Something is as it should be.
    pub fn ok(&mut self, message: impl Display) {
        self.add(Check { verdict: Verdict::Ok, message: message.to_string(), fix: None });
    }

    /// The plugin works, but less well than it could.
    pub fn warn(&mut self, message: impl Display, fix: impl Display) {
        self.add(Check { verdict: Verdict::Warn, message: message.to_string(), fix: Some(fix.to_string()) });
    }

    /// The plugin cannot do its job. `doctor` exits with 1.
    pub fn fail(&mut self, message: impl Display, fix: impl Display) {
        self.add(Check { verdict: Verdict::Fail, message: message.to_string(), fix: Some(fix.to_string()) });
    }

    fn add(&mut self, check: Check) {
        if self.shown {
            let (label, colour) = match check.verdict {
                Verdict::Ok => ("ok  ", AnsiColor::Green),
                Verdict::Warn => ("warn", AnsiColor::Yellow),
                Verdict::Fail => ("FAIL", AnsiColor::Red),
            };
            let style = colour.on_default().bold();
            let indent = |text: &str| text.replace('\n', "\n      ");
            println!("{style}{label}{style:#}  {}", indent(&check.message));
            if let Some(fix) = &check.fix {
                println!("      fix: {}", indent(fix));
            }
        }
        self.checks.push(check);
    }
}

//! Keeps what language servers have said apart from the rest of Serena's log, which follows it with pages of tracebacks.

use std::sync::Arc;

use dsh_core::child::LastLines;
use parking_lot::Mutex;

/// The thread that logs what a language server writes to its own stderr.
const RELAY: &str = "[LSP-stderr-reader";

#[derive(Clone, Default)]
pub(super) struct Relayed(Arc<Mutex<LastLines>>);

impl Relayed {
    /// Takes a line that a language server wrote. Gives back one of Serena's own.
    pub fn sort<'a>(&self, line: &'a str) -> Option<&'a str> {
        let Some((_, said)) = line.split_once(RELAY).and_then(|(_, rest)| rest.split_once(" - ")) else {
            return Some(line);
        };
        if !said.contains("reader thread") {
            self.0.lock().push(said.trim());
        }
        None
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_language_server_said_is_kept_apart() {
        let relayed = Relayed::default();
        for said in ["error: no Python - 3.13", "Language server stderr reader thread terminated unexpectedly"] {
            assert_eq!(relayed.sort(&format!("ERROR 20:12 [LSP-stderr-reader:python] ls:read:654 - {said}\r\n")), None);
        }
        assert_eq!(relayed.sort("Traceback"), Some("Traceback"));
        assert_eq!(relayed.lines(), ["error: no Python - 3.13"]);
    }
}

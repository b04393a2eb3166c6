//! Drains Serena's stderr, since it hangs once that pipe is full, and keeps the lines that can explain a failure.

use std::collections::VecDeque;
use std::sync::Arc;

use dsh_core::text;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

const KEPT_LINES: usize = 5;
const LINE_CHARS: usize = 300;
/// The rest of a longer line is thrown away.
const LINE_BYTES: u64 = 4096;
/// The thread that logs what a language server writes to its own stderr.
const RELAY: &str = "[LSP-stderr-reader";

#[derive(Default)]
pub(super) struct Tail {
    pub serena: VecDeque<String>,
    /// Kept apart, since Serena follows them with pages of tracebacks.
    pub language_server: VecDeque<String>,
}

impl Tail {
    fn add(&mut self, line: &str) {
        let relayed = line.split_once(RELAY).and_then(|(_, rest)| rest.split_once(" - "));
        let (lines, line) = match relayed {
            Some((_, said)) if said.contains("reader thread") => return,
            Some((_, said)) => (&mut self.language_server, said.trim()),
            None => (&mut self.serena, line),
        };
        if is_telling(line) {
            lines.push_back(text::one_line(line, LINE_CHARS));
            lines.drain(..lines.len().saturating_sub(KEPT_LINES));
        }
    }
}

/// Not a frame of a traceback, which is indented, nor a dump of a request.
pub(super) fn is_telling(line: &str) -> bool {
    line.starts_with(|c: char| !c.is_whitespace() && c != '{')
}

pub(super) async fn drain(pipe: impl AsyncRead + Unpin, tail: Arc<Mutex<Tail>>) {
    let (mut pipe, mut piece, mut starts_line) = (BufReader::new(pipe), Vec::new(), true);
    while let Ok(1..) = (&mut pipe).take(LINE_BYTES).read_until(b'\n', &mut piece).await {
        if starts_line {
            tail.lock().add(&String::from_utf8_lossy(&piece));
        }
        starts_line = piece.ends_with(b"\n");
        piece.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn what_a_language_server_said_outlasts_the_tracebacks() {
        let relayed = |said: &str| format!("ERROR 20:12 [LSP-stderr-reader:python] ls:read:654 - {said}\r\n");
        let log = [
            relayed("error: no Python - 3.13"),
            relayed("Language server stderr reader thread terminated unexpectedly"),
            "Traceback\n  frame\n".repeat(1000),
            format!("{{{}\n{}", "x".repeat(100_000), "汉".repeat(100_000)),
        ];
        let tail = Arc::default();
        drain(log.concat().as_bytes(), Arc::clone(&tail)).await;
        let Tail { serena, language_server } = &*tail.lock();
        assert_eq!(*language_server, ["error: no Python - 3.13"]);
        assert_eq!((serena.len(), &*serena[3], serena[4].chars().count()), (KEPT_LINES, "Traceback", LINE_CHARS));
    }
}

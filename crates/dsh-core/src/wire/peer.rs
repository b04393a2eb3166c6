//! The engine's end of the pipe: framing, and matching answers to questions.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::{MAX_MESSAGE_BYTES, ToAdapter, ToEngine};

const HOST_DEADLINE: Duration = Duration::from_secs(60);

type Answer = Result<Option<Box<RawValue>>, String>;

pub struct Peer {
    output: Mutex<Box<dyn Write + Send>>,
    last_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

/// A request, with its id, or a notification.
pub struct Incoming {
    pub id: Option<u64>,
    pub message: Result<ToEngine>,
}

/// Read first and alone, so that a request whose parameters are refused still gets its answer.
#[derive(Deserialize)]
struct Envelope {
    id: Option<u64>,
    method: Option<String>,
    result: Option<Box<RawValue>>,
    error: Option<Failure>,
}

#[derive(Deserialize, Serialize)]
struct Failure {
    code: i32,
    message: String,
}

#[derive(Serialize)]
struct Outgoing<T> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Reply<T> {
    Result(T),
    Error(Failure),
}

impl Peer {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        Self { output: Mutex::new(Box::new(output)), last_id: 0.into(), waiting: <_>::default() }
    }

    /// Reads up to the next request or notification, delivering answers on the way. `None` when the input ends.
    pub fn receive(&self, input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
        let refused = |error| Ok(Some(Incoming { id: None, message: Err(error) }));
        loop {
            let mut line = Vec::new();
            input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if line.last() != Some(&b'\n') {
                if line.len() <= MAX_MESSAGE_BYTES {
                    return Ok(None);
                }
                input.skip_until(b'\n')?;
                return refused(too_long());
            }
            match serde_json::from_slice(&line) {
                Err(error) => return refused(error.into()),
                Ok(Envelope { id, method: Some(method), .. }) => {
                    let message = serde_json::from_slice(&line).with_context(|| format!("cannot read `{method}`"));
                    return Ok(Some(Incoming { id, message }));
                }
                Ok(Envelope { id, result, error, .. }) => {
                    if let Some(asker) = id.and_then(|id| self.waiting.lock().remove(&id)) {
                        _ = asker.send(error.map_or(Ok(result), |failure| Err(failure.message)));
                    }
                }
            }
        }
    }

    pub fn notify(&self, message: &ToAdapter) {
        _ = self.send(None, message);
    }

    pub async fn request<T: DeserializeOwned>(&self, question: &ToAdapter) -> Result<T> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        let (asker, answer) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, asker| !asker.is_closed());
            waiting.insert(id, asker);
        }
        self.send(Some(id), question)?;
        let answer = tokio::time::timeout(HOST_DEADLINE, answer).await.context("the host did not answer")??;
        let result = answer.map_err(|message| anyhow!(message))?;
        Ok(serde_json::from_str(result.as_deref().map_or("null", RawValue::get))?)
    }

    pub fn reply(&self, id: u64, outcome: Result<impl Serialize>) {
        if let Err(error) = outcome.and_then(|result| self.send(Some(id), Reply::Result(result))) {
            let message = crate::text::clip(&format!("{error:#}"), MAX_MESSAGE_BYTES / 8).into_owned();
            _ = self.send(Some(id), Reply::<()>::Error(Failure { code: -32000, message }));
        }
    }

    fn send(&self, id: Option<u64>, body: impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(&Outgoing { jsonrpc: "2.0", id, body })?;
        if line.len() > MAX_MESSAGE_BYTES {
            return Err(too_long());
        }
        line.push(b'\n');
        let mut output = self.output.lock();
        output.write_all(&line)?;
        Ok(output.flush()?)
    }
}

fn too_long() -> anyhow::Error {
    anyhow!("the message is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_line_costs_only_itself() {
        let deep = format!(
            r#"{{"id":1,"method":"configure","params":{{"config":{}{}}}}}"#,
            "[".repeat(9999),
            "]".repeat(9999)
        );
        let rest = format!("\ngarbage\n{deep}\n{{\"id\":2,\"method\":\"ping\"}}\n{{\"torn");
        let mut input = io::BufReader::new(io::repeat(b'x').take(50 << 20).chain(rest.as_bytes()));
        let peer = Peer::new(io::sink());
        let received: Vec<_> = std::iter::from_fn(|| peer.receive(&mut input).unwrap())
            .map(|incoming| (incoming.id, incoming.message.err().map(|error| error.to_string())))
            .collect();
        let refused = |id, reason: &str| (id, Some(reason.to_owned()));
        let expected = [
            refused(None, "the message is over the limit of 16 MiB"),
            refused(None, "expected value at line 1 column 1"),
            refused(Some(1), "cannot read `configure`"),
            (Some(2), None),
        ];
        assert_eq!(received, expected);
    }
}

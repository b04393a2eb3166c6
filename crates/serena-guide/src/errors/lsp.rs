//! A client of the Language Server Protocol that asks one thing at a time.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Enough for a server to load a large project.
const ANSWER_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Client {
    input: ChildStdin,
    /// The server's answers and requests. Its notifications are dropped.
    messages: mpsc::UnboundedReceiver<Value>,
    /// By section, for `workspace/configuration`.
    settings: Value,
    last_id: u64,
    _reading: AbortOnDropHandle<Option<()>>,
}

impl Client {
    pub fn new(output: ChildStdout, input: ChildStdin, settings: Value) -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        let reading = AbortOnDropHandle::new(tokio::spawn(read_messages(output, sender)));
        Self { input, messages, settings, last_id: 0, _reading: reading }
    }

    pub async fn tell(&mut self, method: &str, params: Value) -> Result<()> {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).await
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})).await?;
        let mut answer = timeout(ANSWER_LIMIT, self.answer()).await.context("it did not answer")??;
        if let Some(error) = answer["error"]["message"].as_str() {
            bail!("it refused {method}: {error}");
        }
        Ok(answer["result"].take())
    }

    async fn answer(&mut self) -> Result<Value> {
        loop {
            let message = self.messages.recv().await.context("it has ended")?;
            let result = match message["method"].as_str() {
                None if message["id"] == self.last_id => return Ok(message),
                None => continue,
                Some("workspace/configuration") => {
                    let items = message["params"]["items"].as_array().into_iter().flatten();
                    items.map(|item| self.settings[item["section"].as_str().unwrap_or_default()].clone()).collect()
                }
                Some(_) => Value::Null,
            };
            self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": result})).await?;
        }
    }

    async fn send(&mut self, message: Value) -> Result<()> {
        let body = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        let written = timeout(ANSWER_LIMIT, self.input.write_all(framed.as_bytes())).await;
        written.context("it does not read its input")?.context("it has ended")
    }
}

async fn read_messages(output: ChildStdout, sender: mpsc::UnboundedSender<Value>) -> Option<()> {
    let mut output = BufReader::new(output);
    let mut length = 0;
    loop {
        let mut header = String::new();
        if (&mut output).take(1024).read_line(&mut header).await.ok()? == 0 {
            return None;
        }
        if let Some(value) = header.strip_prefix("Content-Length:") {
            length = value.trim().parse().ok().filter(|length| *length <= MAX_MESSAGE_BYTES)?;
        } else if header.trim().is_empty() {
            let mut body = vec![0; length];
            output.read_exact(&mut body).await.ok()?;
            let message: Value = serde_json::from_slice(&body).ok()?;
            if message.get("id").is_some() {
                sender.send(message).ok()?;
            }
        }
    }
}

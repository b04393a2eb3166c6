//! A running host, driven through the plugin in `driver.ts`.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{PATIENCE, Release, Reply, Rig, Turn, wait_until};
use crate::workspace::root;

/// Tells the driver's lines from the host's own output.
const MARK: &str = "driver: ";

/// Who waits for which answer; `None` once the host has ended.
type Waiting = Arc<Mutex<Option<HashMap<u64, mpsc::Sender<Value>>>>>;

/// A host process. Its methods may be called from several threads at once. Dropping it kills it.
pub struct Host<'a> {
    rig: &'a Rig,
    process: Child,
    input: Mutex<ChildStdin>,
    last_id: AtomicU64,
    waiting: Waiting,
    stderr: NamedTempFile,
    web: Option<Web>,
}

/// How to reach the web profile.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Web {
    url: String,
    login_url: String,
    /// Empty on a host without a login.
    cookie: String,
}

/// The answer to a web request.
#[derive(Debug)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The body.
    pub body: String,
}

impl Response {
    /// The body as JSON.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.body).with_context(|| format!("{self:?}"))
    }
}

impl<'a> Host<'a> {
    pub(super) fn boot(rig: &'a Rig, patches: &[Value]) -> Result<Self> {
        let is_web = rig.profile == "web";
        let driver = json!({"insert": [{"id": "driver", "name": root().join("xtask/src/harness/driver.ts")}]});
        // On the oldest host this row fails to start outside the web profile, and takes the host with it.
        let no_reload = (!is_web && rig.release() == Release::Rc8).then(|| json!({"id": "hmr", "disabled": true}));
        let overlay = tempfile::Builder::new().suffix(".yml").disable_cleanup(true).tempfile_in(rig.path())?;
        serde_json::to_writer(&overlay, &patches.iter().cloned().chain([driver]).chain(no_reload).collect::<Vec<_>>())?;

        let stderr = NamedTempFile::new_in(rig.path())?;
        let mut command = rig.dsh()?;
        command.args(["--profile", &rig.profile, "--patch"]).arg(overlay.path());
        command.args(if is_web { &["--no-open", "--port", "0"][..] } else { &[] });
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen()?).spawn()?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).context("the pipes were asked for")?;
        let waiting = Waiting::new(Mutex::new(Some(HashMap::new())));
        let shared = waiting.clone();
        thread::spawn(move || deliver_answers(output, &shared));

        let mut host = Self { rig, process, input: input.into(), last_id: 0.into(), waiting, stderr, web: None };
        host.web = serde_json::from_value(host.ask("ready", Value::Null)?)?;
        Ok(host)
    }

    /// Creates an agent that works in `cwd`, and returns its id, which is also its session's.
    pub fn agent(&self, cwd: &Path) -> Result<String> {
        let id = match self.web {
            Some(_) => self.session("create", json!({"cwd": cwd}))?["sessionId"].take(),
            None => self.ask("create", json!(cwd))?,
        };
        Ok(serde_json::from_value(id)?)
    }

    /// Brings a stored session's agent back, which fails if the host finds its log invalid.
    pub fn resume(&self, agent: &str) -> Result<()> {
        self.ask("resume", json!(agent)).map(drop)
    }

    /// Disposes of an agent that [`agent`](Self::agent) or [`resume`](Self::resume) made, outside the web profile.
    pub fn dispose(&self, agent: &str) -> Result<()> {
        self.ask("dispose", json!(agent)).map(drop)
    }

    /// Types a prompt, lets the model give these replies, and waits until the turn has ended and is on disk.
    pub fn turn(&self, agent: &str, prompt: &str, replies: impl IntoIterator<Item = Reply>) -> Result<Turn> {
        self.turn_from(json!({"kind": "user"}), agent, prompt, replies)
    }

    /// As [`turn`](Self::turn), for a prompt with another `source` than the composer's.
    pub fn turn_from(
        &self,
        source: Value,
        agent: &str,
        prompt: &str,
        replies: impl IntoIterator<Item = Reply>,
    ) -> Result<Turn> {
        self.rig.model.script(prompt, replies);
        let started = Instant::now();
        let events = self.ask("turn", json!({"agent": agent, "prompt": prompt, "source": source}))?;
        let events: Vec<Value> = serde_json::from_value(events)?;
        let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind).map_or(&Value::Null, |e| &e["data"]);
        let end = last("turn/end")["reason"]["kind"].as_str().context("the turn did not end")?.to_owned();
        let blocks = last("assistant/message")["message"]["content"].as_array().into_iter().flatten();
        let answer =
            blocks.filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect();
        Ok(Turn { end, answer, requests: self.rig.model.requests_since(started, agent), events })
    }

    /// Presses "stop" on the agent's turn, from another thread than the one in [`turn`](Self::turn).
    pub fn cancel(&self, agent: &str) -> Result<()> {
        self.ask("cancel", json!(agent)).map(drop)
    }

    /// Runs a tool for an agent without the model, through every hook. Returns `{isError, text, notes, ms}`.
    pub fn call(&self, agent: &str, tool: &str, arguments: Value) -> Result<Value> {
        self.ask("call", json!({"agent": agent, "tool": tool, "arguments": arguments}))
    }

    /// Runs the body of an async JavaScript function of `ctx`, `input` and `driver`, as another plugin would.
    /// Reach services through `ctx.get(name)`, and the operations in `driver.ts` through `driver`.
    pub fn eval(&self, body: &str, input: Value) -> Result<Value> {
        self.ask("eval", json!({"body": body, "input": input}))
    }

    /// The web profile's address, without a trailing slash.
    pub fn url(&self) -> Result<&str> {
        Ok(&self.web()?.url)
    }

    /// The address at which a browser logs in.
    pub fn login_url(&self) -> Result<&str> {
        Ok(&self.web()?.login_url)
    }

    /// The `Cookie` header of someone who has logged in.
    pub fn cookie(&self) -> Result<&str> {
        Ok(&self.web()?.cookie)
    }

    /// Gets a path, with its encoded query, from this host, logged in. `headers` may replace `Host` and `Cookie`.
    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Result<Response> {
        let headers = [&[("Cookie", self.cookie()?)], headers].concat();
        let mut answer = self.ask("get", json!({"url": format!("{}{path}", self.url()?), "headers": headers}))?;
        Ok(Response {
            status: serde_json::from_value(answer[0].take())?,
            body: serde_json::from_value(answer[1].take())?,
        })
    }

    /// Does to a session what the web interface can, such as `fork` or `rename`, and returns the host's answer.
    pub fn session(&self, method: &str, request: Value) -> Result<Value> {
        self.ask("session", json!({"method": method, "request": request}))
    }

    /// Archives a session, in the web profile.
    pub fn archive(&self, session: &str) -> Result<()> {
        self.ask("archive", json!(session)).map(drop)
    }

    /// Runs a slash command, such as `/compact`, and returns the host's answer.
    pub fn command(&self, agent: &str, line: &str) -> Result<Value> {
        self.ask("command", json!({"agent": agent, "line": line}))
    }

    /// The host's process id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Lets the host exit in good order, and fails unless it does. Dropping it sends SIGKILL instead.
    pub fn stop(mut self) -> Result<()> {
        self.ask("exit", Value::Null)?;
        wait_until("the host has exited", || !matches!(self.process.try_wait(), Ok(None)))?;
        let status = self.process.wait()?;
        ensure!(status.success(), "the host failed ({status}):\n{}", self.errors());
        Ok(())
    }

    fn web(&self) -> Result<&Web> {
        self.web.as_ref().context("only the web profile has an address")
    }

    fn ask(&self, operation: &str, input: Value) -> Result<Value> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = mpsc::channel();
        _ = self.waiting.lock().as_mut().map(move |waiting| waiting.insert(id, sender));
        // A host that has ended is reported below, with its reason.
        _ = self.input.lock().write_all(format!("{}\n", json!([id, operation, input])).as_bytes());
        match answer.recv_timeout(2 * PATIENCE) {
            Ok(mut answer) if answer["error"].is_null() => Ok(answer["result"].take()),
            Ok(answer) => bail!("`{operation}` failed in the host: {}", answer["error"].as_str().unwrap_or_default()),
            Err(cause) => bail!("the host did not answer `{operation}` ({cause}):\n{}", self.errors()),
        }
    }

    fn errors(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap_or_default()
    }
}

impl Drop for Host<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn deliver_answers(output: ChildStdout, waiting: &Waiting) {
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        let Some(Ok(answer)) = line.strip_prefix(MARK).map(serde_json::from_str::<Value>) else { continue };
        let asker = answer["id"].as_u64().and_then(|id| waiting.lock().as_mut()?.remove(&id));
        _ = asker.map(|asker| asker.send(answer));
    }
    *waiting.lock() = None;
}

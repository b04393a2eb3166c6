//! The scripted language model: a chat-completions server on a loopback port.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::Request;

const UNSCRIPTED: &str = "This model only follows a script, and has no line for that.";

/// What the model says in one step.
#[derive(Clone)]
pub struct Reply(Arc<dyn Fn(&Request) -> Value + Send + Sync>);

impl Reply {
    /// An answer, which ends the turn.
    pub fn text(text: &str) -> Self {
        Self::delta(json!({"content": text}))
    }

    /// One tool call.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::calls([(tool, arguments)])
    }

    /// Several tool calls in one step.
    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::raw_calls(calls.into_iter().map(|(tool, arguments)| (tool, arguments.to_string())))
    }

    /// Tool calls whose arguments need not be JSON.
    pub fn raw_calls<'a>(calls: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let call = |(index, (name, arguments))| json!({"index": index, "type": "function", "function": {"name": name, "arguments": arguments}});
        Self::delta(json!({"tool_calls": calls.into_iter().enumerate().map(call).collect::<Vec<_>>()}))
    }

    /// Decided when the request arrives, which is also the way to act in the middle of a turn.
    pub fn with(decide: impl Fn(&Request) -> Self + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |request| decide(request).0(request)))
    }

    /// The same, after the model has taken its time.
    pub fn after(self, delay: Duration) -> Self {
        Self::with(move |_| {
            thread::sleep(delay);
            self.clone()
        })
    }

    /// The same, with reasoning before it.
    pub fn reasoning(self, thoughts: &str) -> Self {
        let thoughts = json!(thoughts);
        Self(Arc::new(move |request| {
            let mut delta = self.0(request);
            delta["reasoning_content"] = thoughts.clone();
            delta
        }))
    }

    fn delta(delta: Value) -> Self {
        Self(Arc::new(move |_| delta.clone()))
    }
}

/// Chooses a script by the latest prompt that has one, and a reply by how often it has spoken since.
pub struct Model {
    server: Arc<Server>,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    scripts: Mutex<HashMap<String, Vec<Reply>>>,
    requests: Mutex<Vec<Request>>,
    calls: AtomicU64,
}

impl Model {
    pub(super) fn start() -> Result<Self> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let state = Arc::<State>::default();
        let (listener, shared) = (server.clone(), state.clone());
        thread::spawn(move || {
            for request in listener.incoming_requests() {
                let state = shared.clone();
                thread::spawn(move || state.serve(request));
            }
        });
        Ok(Self { server, state })
    }

    /// What to say after exactly this prompt, a person's or a subagent's.
    pub fn script(&self, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
        self.state.scripts.lock().insert(prompt.to_owned(), replies.into_iter().collect());
    }

    /// Every agent's requests so far, without those for titles.
    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().clone()
    }

    pub(super) fn requests_since(&self, since: Instant, session: &str) -> Vec<Request> {
        let requests = self.state.requests.lock();
        requests.iter().filter(|request| request.at >= since && request.session == session).cloned().collect()
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    fn serve(&self, mut http: tiny_http::Request) -> Result<()> {
        let session = http.headers().iter().find(|header| header.field.equiv("x-deepseek-harness-session-id"));
        let (session, at) = (session.map(|header| header.value.to_string()).unwrap_or_default(), Instant::now());
        let request =
            Request { session, at, body: serde_json::from_reader(std::io::BufReader::new(http.as_reader()))? };
        let mut delta = self.reply(&request).0(&request);
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut);
        let finish = if calls.is_some() { "tool_calls" } else { "stop" };
        for call in calls.into_iter().flatten() {
            call["id"] = json!(format!("call_{}", self.calls.fetch_add(1, Ordering::Relaxed)));
        }
        let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
        let stream = Header::from_bytes("content-type", "text/event-stream").expect("the header is valid");
        Ok(http.respond(Response::from_string(format!("data: {chunk}\n\ndata: [DONE]\n\n")).with_header(stream))?)
    }

    fn reply(&self, request: &Request) -> Reply {
        // The host asks for a title beside the first step, without tools.
        if request.tools().is_empty() {
            return Reply::text("A scripted conversation");
        }
        self.requests.lock().push(request.clone());
        let (scripts, mut spoken) = (self.scripts.lock(), 0);
        for message in request.messages().iter().rev() {
            spoken += usize::from(message["role"] == "assistant");
            let prompt = message["content"].as_str().filter(|_| message["role"] == "user");
            if let Some(script) = prompt.and_then(|prompt| scripts.get(prompt)) {
                return script.get(spoken).cloned().unwrap_or_else(|| Reply::text(UNSCRIPTED));
            }
        }
        Reply::text(UNSCRIPTED)
    }
}

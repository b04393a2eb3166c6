//! The scripted language model: a server on a loopback port.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;
use tiny_http::{Header, Response, Server};

use super::Request;
use super::protocol::{self, Answer, Call, Protocol};

const UNSCRIPTED: &str = "This model only follows a script, and has no line for that.";
/// How the host's last message starts when it asks for a summary.
const COMPACTION_REQUEST: &str = "You are now acting as a compaction engine";
const SUMMARY: &str = "The work so far.";

/// What the model says in one step.
#[derive(Clone)]
pub struct Reply(Arc<dyn Fn(&Request) -> Answer + Send + Sync>);

impl Reply {
    /// An answer, which ends the turn.
    pub fn text(text: &str) -> Self {
        Self::fixed(Answer { text: text.to_owned(), ..Answer::default() })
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
        let call = |(tool, arguments): (&str, String)| Call { id: String::new(), tool: tool.to_owned(), arguments };
        Self::fixed(Answer { calls: calls.into_iter().map(call).collect(), ..Answer::default() })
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

    /// The same calls, after these words.
    pub fn saying(self, text: &str) -> Self {
        let text = text.to_owned();
        Self(Arc::new(move |request| Answer { text: text.clone(), ..(self.0)(request) }))
    }

    /// The same, with reasoning before it.
    pub fn reasoning(self, thoughts: &str) -> Self {
        let thoughts = thoughts.to_owned();
        Self(Arc::new(move |request| Answer { reasoning: thoughts.clone(), ..self.0(request) }))
    }

    fn fixed(answer: Answer) -> Self {
        Self(Arc::new(move |_| answer.clone()))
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
    after_compaction: Mutex<VecDeque<Reply>>,
    requests: Mutex<Vec<Request>>,
    calls: AtomicU64,
}

impl Model {
    pub(super) fn start() -> Result<Self> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let state = Arc::<State>::default();
        let listener = server.clone();
        let shared = state.clone();
        thread::spawn(move || {
            for request in listener.incoming_requests() {
                let state = shared.clone();
                thread::spawn(move || state.serve(request).inspect_err(|error| eprintln!("scripted model: {error:#}")));
            }
        });
        Ok(Self { server, state })
    }

    /// What to say after exactly this prompt, a person's or a subagent's.
    pub fn script(&self, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
        self.state.scripts.lock().insert(prompt.to_owned(), replies.into_iter().collect());
    }

    /// What to say after a compaction that has taken the prompt away, and left a summary in its place.
    pub fn script_after_compaction(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.after_compaction.lock().extend(replies);
    }

    /// Every agent's requests so far, without those for titles and summaries.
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
        // Telemetry and web searches are pointed here too, so that they stay on this machine.
        let Some(protocol) = Protocol::of_url(http.url()) else { return Ok(http.respond(Response::empty(404))?) };
        let at = Instant::now();
        let header = http.headers().iter().find(|header| header.field.equiv("x-deepseek-harness-session-id"));
        let session = header.map(|header| header.value.to_string()).unwrap_or_default();
        let body: Value = serde_json::from_str(&well_formed(&std::io::read_to_string(http.as_reader())?))?;
        let request = Request { session, at, definitions: protocol.tools(&body)?, said: protocol::said(&body)? };

        let mut answer = self.reply(&request).0(&request);
        for call in &mut answer.calls {
            call.id = format!("call_{}", self.calls.fetch_add(1, Ordering::Relaxed));
        }
        let stream = Header::from_bytes("content-type", "text/event-stream").expect("the header is valid");
        Ok(http.respond(Response::from_string(protocol.stream(&answer)).with_header(stream))?)
    }

    fn reply(&self, request: &Request) -> Reply {
        // The host asks for a title beside the first step, without tools.
        if request.tools().is_empty() {
            return Reply::text("A scripted conversation");
        }
        if request.said.last().is_some_and(|last| last.text.starts_with(COMPACTION_REQUEST)) {
            return Reply::text(SUMMARY);
        }
        self.requests.lock().push(request.clone());
        let scripts = self.scripts.lock();
        let mut spoken = 0;
        for said in request.said.iter().rev() {
            spoken += usize::from(said.role == "assistant");
            // The host keeps some of the latest steps after its summary, so here the steps cannot be counted.
            if said.text == SUMMARY {
                return self.after_compaction.lock().pop_front().unwrap_or_else(|| Reply::text(UNSCRIPTED));
            }
            if let Some(script) = scripts.get(&said.text).filter(|_| said.role == "user") {
                return script.get(spoken).cloned().unwrap_or_else(|| Reply::text(UNSCRIPTED));
            }
        }
        Reply::text(UNSCRIPTED)
    }
}

/// JavaScript escapes half of a surrogate pair, and never a whole one. Rust's strings cannot hold a half.
fn well_formed(json: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\\\\)|\\ud[89a-f]..").expect("it is valid"));
    ESCAPES.replace_all(json, "$1")
}

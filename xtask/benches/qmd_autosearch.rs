//! Whether qmd-autosearch's note arrives in time and names the right file, and what other calls pay for it.
//! `docs/benchmarks/qmd-autosearch.md` has the method.

use std::cmp::Reverse;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Host, Qmd, Reply, Rig, Turn};
use xtask::workspace::{copy_tree, shared_dir};

const ID: &str = "qmd-autosearch";
const STEP: Duration = Duration::from_secs(1);
const OTHER_CALLS: usize = 300;
/// Times both tool waterfalls from outside, so that the search's own process is not counted.
const TIME_HOOKS: &str = "
    let spent = 0
    const timed = async (...given) => {
        const started = performance.now()
        const decision = await given.at(-1)()
        spent += performance.now() - started
        return decision
    }
    const stops = ['tools/pre-execute', 'tools/post-execute'].map(event => ctx.on(event, timed, { prepend: true }))
    const samples = []
    for (let round = 0; round < input.rounds; round++) {
        spent = 0
        const result = await driver.call(input)
        if (result.isError) throw new Error(result.text)
        samples.push(spent)
    }
    stops.forEach(stop => stop())
    return samples";

#[derive(Deserialize)]
struct Question {
    query: String,
    expected_doc: String,
}

/// How often a list of files had the right one, and how often first.
#[derive(Default)]
struct Tally {
    lists: usize,
    listed: usize,
    first: usize,
}

impl Tally {
    fn add(&mut self, question: &Question, files: &[String]) {
        let rank = files.iter().position(|file| file.contains(&question.expected_doc));
        self.lists += 1;
        self.listed += usize::from(rank.is_some());
        self.first += usize::from(rank == Some(0));
    }
}

fn main() -> Result<()> {
    let Some(shared) = shared_dir("the qmd-autosearch benchmark") else { return Ok(()) };
    let data = shared.join("data/knowledge-base");
    let questions = fs::read_to_string(data.join("questions.jsonl"))?;
    let questions = questions.lines().map(serde_json::from_str).collect::<Result<Vec<Question>, _>>()?;
    let rig = Rig::new(&[ID])?;
    let folder = rig.workspace().join("kb");
    copy_tree(&data.join("docs"), &folder)?;
    rig.write("src/main.rs", "fn main() {}\n")?;
    let mut qmd = Qmd::start(rig.path(), &[("kb", &folder)])?;

    // Without settings the plugin has no hooks.
    let host = rig.boot()?;
    let (bare_hooks, bare_steps) = (hook_times(&rig, &host)?, step_times(&rig, &host)?);
    host.stop()?;

    rig.configure(ID, json!({"qmdUrl": qmd.url(), "collections": ["kb"]}))?;
    let host = rig.boot()?;
    let hooks = hook_times(&rig, &host)?;
    let (mut noted, mut direct, mut in_time, mut extra_calls, mut steps) =
        <(Tally, Tally, Vec<_>, usize, Vec<_>)>::default();
    for search in [grep_longest_word, grep_two_words, glob_everything] {
        for question in &questions {
            let replies = [search(&question.query).after(STEP), Reply::text("Done").after(STEP)];
            let turn = host.turn(&host.agent(&rig.workspace())?, &question.query, replies)?;
            let files = listed(&turn.requests[1].newly_said_by("user").join("\n"));
            noted.add(question, &files);
            in_time.push(!files.is_empty());
            extra_calls += turn.requests.len() - 2;
            steps.push(between_requests(&turn, STEP));
        }
    }
    for question in &questions {
        direct.add(question, &ask_directly(&qmd, &question.query)?);
    }
    qmd.stop()?;
    let steps_while_down = step_times(&rig, &host)?;
    host.stop()?;

    let share = |part: usize, whole: usize| format!("{part} of {whole} ({:.0}%)", 100.0 * part as f64 / whole as f64);
    let row = |what: &str, ours: String, baseline: String| println!("| {what} | {ours} | {baseline} |");
    println!("| qmd-autosearch | With the plugin | Baseline |\n|---|---|---|");
    let notes = in_time.iter().filter(|&&noted| noted).count();
    row("Note in the very next request", share(notes, in_time.len()), String::new());
    row("The same for the first question, with QMD cold", if in_time[0] { "yes" } else { "no" }.into(), String::new());
    row("Right file listed", share(noted.listed, noted.lists), share(direct.listed, direct.lists) + ", direct query");
    row("Right file first", share(noted.first, noted.lists), share(direct.first, direct.lists) + ", direct query");
    row("Extra model calls", extra_calls.to_string(), String::new());
    row("Hooks of a call that does not trigger", spread(hooks), spread(bare_hooks) + ", plugin off");
    row("From a search to the next request", spread(steps), spread(bare_steps.clone()) + ", plugin off");
    row("The same with QMD down", spread(steps_while_down), spread(bare_steps) + ", plugin off");
    Ok(())
}

/// What the scripted model searches for follows from the question alone, never from its answer.
fn grep_longest(question: &str, count: usize) -> Reply {
    let mut words: Vec<_> = question.split(|c: char| !c.is_alphanumeric()).collect();
    words.sort_by_key(|word| Reverse(word.len()));
    Reply::call("grep", json!({"pattern": words[..count].join("|"), "path": "kb"}))
}

fn grep_longest_word(question: &str) -> Reply {
    grep_longest(question, 1)
}

fn grep_two_words(question: &str) -> Reply {
    grep_longest(question, 2)
}

fn glob_everything(_question: &str) -> Reply {
    Reply::call("glob", json!({"pattern": "**/*.md", "path": "kb"}))
}

fn listed(note: &str) -> Vec<String> {
    let rows = note.lines().filter_map(|line| line.split_once(". ").filter(|(rank, _)| rank.parse::<u8>().is_ok()));
    rows.map(|(_, path)| path.to_owned()).collect()
}

/// The question as keywords and as a vector search, reranked, with the plugin's default limit and lowest score.
fn ask_directly(qmd: &Qmd, question: &str) -> Result<Vec<String>> {
    let searches = ["lex", "vec"].map(|kind| json!({"type": kind, "query": question}));
    let arguments = json!({"searches": searches, "collections": ["kb"], "limit": 5, "minScore": 0.25});
    let params = json!({"name": "query", "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let (mut connection, mut response) = (TcpStream::connect(qmd.address())?, String::new());
    let headers = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
    write!(
        connection,
        "POST /mcp HTTP/1.0\r\nHost: localhost\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    connection.read_to_string(&mut response)?;
    let answer: Value = serde_json::from_str(&response[response.find('{').with_context(|| response.clone())?..])?;
    let results = answer["result"]["structuredContent"]["results"].as_array().with_context(|| response.clone())?;
    Ok(results.iter().map(|result| result["file"].to_string()).collect())
}

/// For a grep of the whole workspace that matches outside the collection: the most work for a call that does not trigger.
fn hook_times(rig: &Rig, host: &Host) -> Result<Vec<f64>> {
    let agent = host.agent(&rig.workspace())?;
    let input = json!({"rounds": OTHER_CALLS, "agent": agent, "tool": "grep", "arguments": {"pattern": "fn main"}});
    Ok(serde_json::from_value(host.eval(TIME_HOOKS, input)?)?)
}

fn step_times(rig: &Rig, host: &Host) -> Result<Vec<f64>> {
    let prompt = "where is the runway mentioned?";
    let replies = [grep_longest_word(prompt), Reply::text("Done")];
    let time =
        |_| Ok(between_requests(&host.turn(&host.agent(&rig.workspace())?, prompt, replies.clone())?, Duration::ZERO));
    (0..20).map(time).collect()
}

/// Milliseconds from the model's first reply to its next request.
fn between_requests(turn: &Turn, thinking: Duration) -> f64 {
    (turn.requests[1].at - turn.requests[0].at - thinking).as_secs_f64() * 1000.0
}

fn spread(mut milliseconds: Vec<f64>) -> String {
    milliseconds.sort_by(f64::total_cmp);
    let [median, high] = [50, 95].map(|percent| milliseconds[(milliseconds.len() - 1) * percent / 100]);
    let digits = if median < 10.0 { 2 } else { 0 };
    format!("{median:.digits$} ms median, {high:.digits$} ms p95")
}

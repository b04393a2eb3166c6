//! Which of QMD's files a note keeps, beside a note that lists them all.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::Rig;

use super::{GREPPED_WORDS, ID, Question, longest_words};

/// Model-labelled: no document answers them. Half are from a programmer's day. No rule was chosen on these.
const UNRELATED: [&str; 14] = [
    "why does my sourdough collapse in the oven",
    "which vaccines does a puppy need",
    "how tall is the Eiffel Tower",
    "teach me the opening moves of chess",
    "what caused the fall of the Roman empire",
    "recommend a novel for a long flight",
    "how often should I water an orchid",
    "the sidebar overlaps the footer on small screens",
    "undo my last git commit but keep the changes",
    "this regex should also match a trailing slash",
    "the linker complains about an undefined symbol",
    "sort the table by the second column",
    "add a dark theme to the settings dialog",
    "why does the script hang when stdin is closed",
];

/// Model-labelled. A line has a question, what a model might grep for, and the notes that answer it. The rules were
/// chosen on the odd lines.
const VAULT_QUESTIONS: &str = include_str!("vault_questions.tsv");

struct Search<'a> {
    question: &'a str,
    /// Empty for a `glob`, and for `qmd_search`.
    pattern: String,
    /// Parts of the names of the right files.
    answers: Vec<String>,
}

#[derive(Default)]
struct Tally {
    right_listed: usize,
    right_first: usize,
    wrong_files: usize,
}

impl Tally {
    fn add(&mut self, files: &[String], search: &Search) {
        let is_right = |file: &&String| search.answers.iter().any(|answer| file.contains(answer));
        let right = files.iter().filter(is_right).count();
        self.right_listed += right.min(1);
        self.right_first += files.iter().take(1).filter(is_right).count();
        self.wrong_files += files.len() - right;
    }
}

struct Bench<'a> {
    rig: &'a Rig,
    qmd: SocketAddr,
    collection: &'a str,
}

pub fn on_six_documents(rig: &Rig, qmd: SocketAddr, questions: &[Question]) -> Result<()> {
    let searches = |question, answers: Vec<String>| {
        let search =
            |count| Search { question, pattern: longest_words(question, count).join("|"), answers: answers.clone() };
        GREPPED_WORDS.map(search)
    };
    let bench = Bench::start(rig, qmd, "kb")?;
    let related = questions.iter().flat_map(|it| searches(&it.query, vec![it.expected_doc.clone()]));
    bench.row("Six documents", related, false)?;
    bench.row("Unrelated questions", UNRELATED.into_iter().flat_map(|question| searches(question, Vec::new())), false)
}

pub fn on_a_vault(rig: &Rig, qmd: SocketAddr) -> Result<()> {
    let searches = |first_line: usize, greps: bool| {
        VAULT_QUESTIONS.lines().skip(first_line).step_by(2).map(move |line| {
            let fields: Vec<_> = line.split('\t').collect();
            let answers = fields[2].split('|').map(|name| format!("/{name}.md")).collect();
            Search { question: fields[0], pattern: if greps { fields[1].into() } else { String::new() }, answers }
        })
    };
    let bench = Bench::start(rig, qmd, "vault")?;
    for (half, first_line) in [("tuning", 0), ("held out", 1)] {
        bench.row(&format!("Vault, {half}, with a pattern"), searches(first_line, true), false)?;
        bench.row(&format!("Vault, {half}, the question alone"), searches(first_line, false), false)?;
    }
    bench.row("Vault, held out, both ways, ours reranked", searches(1, true).chain(searches(1, false)), true)
}

impl<'a> Bench<'a> {
    fn start(rig: &'a Rig, qmd: SocketAddr, collection: &'a str) -> Result<Self> {
        rig.configure(ID, json!({"qmdUrl": format!("http://{qmd}/mcp"), "collections": [collection]}))?;
        println!(
            "\n| Ours, and QMD alone | Searches | Right file listed | Right file first | Wrong files |\n|---|---|---|---|---|"
        );
        Ok(Self { rig, qmd, collection })
    }

    fn row<'s>(&self, what: &str, searches: impl Iterator<Item = Search<'s>>, reranks: bool) -> Result<()> {
        let searches: Vec<_> = searches.collect();
        let mut ours = Tally::default();
        let mut alone = Tally::default();
        for search in &searches {
            ours.add(&noted(self.rig, search, reranks)?, search);
            alone.add(&ranked(self.qmd, self.collection, search)?, search);
        }
        let both = |count: fn(&Tally) -> usize| format!("{}, {}", count(&ours), count(&alone));
        let cells = [both(|it| it.right_listed), both(|it| it.right_first), both(|it| it.wrong_files)];
        println!("| {what} | {} | {} |", searches.len(), cells.join(" | "));
        Ok(())
    }
}

fn noted(rig: &Rig, Search { question, pattern, .. }: &Search, reranks: bool) -> Result<Vec<String>> {
    let pattern = (!pattern.is_empty()).then(|| format!("--pattern={pattern}"));
    let output =
        rig.cli(ID)?.args(["try", "--json", question]).args(pattern).args(reranks.then_some("--rerank")).output()?;
    let answer: Value = serde_json::from_slice(&output.stdout).with_context(|| format!("{output:?}"))?;
    Ok(answer["hits"].as_array().context("no hits")?.iter().map(|hit| hit["path"].to_string()).collect())
}

/// The pattern's alternatives and the question in one call, with the plugin's default limit and lowest score.
fn ranked(qmd: SocketAddr, collection: &str, Search { question, pattern, .. }: &Search) -> Result<Vec<String>> {
    let alternatives = pattern.split_terminator('|').map(|words| words.replace(|c: char| !c.is_alphanumeric(), " "));
    let keywords = alternatives.map(|words| json!({"type": "lex", "query": words}));
    let searches: Vec<_> = keywords.chain([json!({"type": "vec", "query": question})]).collect();
    let arguments =
        json!({"searches": searches, "collections": [collection], "limit": 5, "minScore": 0.25, "rerank": false});
    let params = json!({"name": "query", "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let mut connection = TcpStream::connect(qmd)?;
    let headers = "Host: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream";
    write!(connection, "POST /mcp HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    let mut response = String::new();
    connection.read_to_string(&mut response)?;
    let answer: Value = serde_json::from_str(&response[response.find('{').with_context(|| response.clone())?..])?;
    let results = answer["result"]["structuredContent"]["results"].as_array().with_context(|| response.clone())?;
    Ok(results.iter().map(|result| result["file"].to_string()).collect())
}

//! Which of QMD's files a note keeps, beside a note that lists them all.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::{Qmd, Rig};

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

#[derive(Default)]
struct Tally {
    right_listed: usize,
    right_first: usize,
    wrong_files: usize,
    silences: usize,
    unrelated_files: usize,
}

impl Tally {
    fn add(&mut self, files: &[String], expected: Option<&str>) {
        let Some(expected) = expected else {
            self.silences += usize::from(files.is_empty());
            self.unrelated_files += files.len();
            return;
        };
        let right = files.iter().filter(|file| file.contains(expected)).count();
        self.right_listed += right;
        self.right_first += usize::from(is_first(files, expected));
        self.wrong_files += files.len() - right;
    }
}

pub fn measure(rig: &Rig, qmd: &Qmd, questions: &[Question]) -> Result<()> {
    let related = questions.iter().map(|question| (question.query.as_str(), Some(question.expected_doc.as_str())));
    let mut ours = Tally::default();
    let mut all = Tally::default();
    let mut firsts_lost = 0;
    for (question, expected) in related.chain(UNRELATED.map(|question| (question, None))) {
        for words in GREPPED_WORDS.map(|count| longest_words(question, count)) {
            let noted = noted(rig, question, &words)?;
            let ranked = ranked(qmd, question, &words)?;
            ours.add(&noted, expected);
            all.add(&ranked, expected);
            firsts_lost += usize::from(expected.is_some_and(|it| is_first(&ranked, it) && !is_first(&noted, it)));
        }
    }
    let related = questions.len() * GREPPED_WORDS.len();
    let unrelated = UNRELATED.len() * GREPPED_WORDS.len();
    println!("\n| What a note lists | qmd-autosearch | Every file that QMD ranks |\n|---|---|---|");
    let row = |what: &str, count: fn(&Tally) -> usize| println!("| {what} | {} | {} |", count(&ours), count(&all));
    row(&format!("Right file listed, of {related} searches"), |tally| tally.right_listed);
    row("Right file first", |tally| tally.right_first);
    println!("| Right first files lost | {firsts_lost} | |");
    row("Wrong files listed", |tally| tally.wrong_files);
    row(&format!("No note, of {unrelated} unrelated searches"), |tally| tally.silences);
    row("Files listed for those", |tally| tally.unrelated_files);
    Ok(())
}

fn is_first(files: &[String], expected: &str) -> bool {
    files.first().is_some_and(|file| file.contains(expected))
}

fn noted(rig: &Rig, question: &str, words: &[&str]) -> Result<Vec<String>> {
    let pattern = (!words.is_empty()).then(|| format!("--pattern={}", words.join("|")));
    let output = rig.cli(ID)?.args(["try", "--json", question]).args(pattern).output()?;
    let answer: Value = serde_json::from_slice(&output.stdout).with_context(|| format!("{output:?}"))?;
    Ok(answer["hits"].as_array().context("no hits")?.iter().map(|hit| hit["path"].to_string()).collect())
}

/// The same searches, with the plugin's default limit and lowest score.
fn ranked(qmd: &Qmd, question: &str, words: &[&str]) -> Result<Vec<String>> {
    let keywords = words.iter().map(|word| json!({"type": "lex", "query": word.to_lowercase()}));
    let searches: Vec<_> = keywords.chain([json!({"type": "vec", "query": question})]).collect();
    let arguments = json!({"searches": searches, "collections": ["kb"], "limit": 5, "minScore": 0.25, "rerank": false});
    let params = json!({"name": "query", "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let mut connection = TcpStream::connect(qmd.address())?;
    let headers = "Host: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream";
    write!(connection, "POST /mcp HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    let mut response = String::new();
    connection.read_to_string(&mut response)?;
    let answer: Value = serde_json::from_str(&response[response.find('{').with_context(|| response.clone())?..])?;
    let results = answer["result"]["structuredContent"]["results"].as_array().with_context(|| response.clone())?;
    Ok(results.iter().map(|result| result["file"].to_string()).collect())
}

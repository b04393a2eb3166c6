//! What the model's tools show of secrets and hide of code, beside gitleaks' patterns in the same run.
//!
//! `DSH_MASKING_DIR` holds the clones `CredSweeper` and `gitleaks`, and a folder `front-end` of further clones. The rules
//! are tuned on the lines with an even CRC-32, so the odd half is reported apart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use regex::{Regex, bytes};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use xtask::harness::{Host, Rig};
use xtask::tools;
use xtask::workspace::files_below;

const MASK: &str = "[masked]";
const HALVES: [&str; 2] = ["even", "odd"];
const KEYS: usize = 1000;
/// In characters. A longer line of code is generated, and a longer finding is a whole file.
const MAX_CODE_LINE: usize = 300;
const MAX_FINDING: usize = 2000;
const ENDINGS: [&str; 9] = ["py", "js", "jsx", "ts", "tsx", "vue", "css", "html", "md"];

fn main() -> Result<()> {
    let Some(data) = env::var_os("DSH_MASKING_DIR").map(PathBuf::from) else {
        eprintln!("skipped: the masking benchmark needs DSH_MASKING_DIR");
        return Ok(());
    };
    let rig = Rig::new(&["super-search"])?;
    let host = rig.boot()?;
    let tool = Tool { agent: host.agent(&rig.workspace())?, host: &host, logs: rig.dsh_home().join("sessions") };
    let baseline = Baseline::read(&data.join("gitleaks/config/gitleaks.toml"))?;
    println!("\n| Error | Sample | Half | Lines | gitleaks' patterns | super-search | Target |");
    println!("|---|---|---|--:|--:|--:|--:|");
    secrets(&data.join("CredSweeper"), &tool, &baseline)?;
    keys(&tool, &baseline)?;

    let serena = tools::serena(tools::SERENA)?.ancestors().nth(2).context("it is in an environment")?.join("lib");
    let telling = "(?i)passw|secret|token|credential";
    code("Python, with a telling word", &lines_below(&serena, &format!("{telling}|api_key"))?, &tool, &baseline)?;
    let front_end = lines_below(&data.join("front-end"), &format!("{telling}|key"))?;
    code("Front end, with a telling word or `key`", &front_end, &tool, &baseline)?;
    let any: Vec<_> = lines_below(&data.join("front-end"), ".")?.into_iter().step_by(20).collect();
    code("Front end, every twentieth line", &any, &tool, &baseline)?;
    host.stop()
}

/// Each line is a history of its own: the sample repeats its values, and one line must not give away another's.
fn secrets(clone: &Path, tool: &Tool, baseline: &Baseline) -> Result<()> {
    let findings = findings(clone)?;
    for (parity, half) in HALVES.into_iter().enumerate() {
        let findings: Vec<_> = findings.iter().filter(|(line, _)| parity_of(line) == parity).collect();
        let mut missed = [0, 0];
        for (line, secret) in &findings {
            let characters: Vec<_> = secret.chars().collect();
            let length = characters.len().min(6);
            let ends = [&characters[..length], &characters[characters.len() - length..]].map(String::from_iter);
            let shown = [baseline.masked(line), tool.shown(&[line])?.concat()];
            for (missed, shown) in missed.iter_mut().zip(shown) {
                *missed += usize::from(ends.iter().any(|end| shown.contains(end)));
            }
        }
        row(["A secret's first or last six characters show", "CredSweeper", half], findings.len(), missed, "< 10%");
    }
    Ok(())
}

/// Each distinct line of the one-line findings, with its secret. UUIDs are left out, since they are ids.
fn findings(clone: &Path) -> Result<BTreeSet<(String, String)>> {
    let mut findings = BTreeSet::new();
    for file in ["tests/data/output.json", "tests/data/doc.json"].map(|file| clone.join(file)) {
        let bytes = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        for finding in serde_json::from_slice::<Vec<Value>>(&bytes)?.iter().filter(|finding| finding["rule"] != "UUID")
        {
            if let Some([only]) = finding["line_data_list"].as_array().map(Vec::as_slice) {
                let text = |field: &str| only[field].as_str().map(str::to_owned).context("a finding has text");
                findings.insert((text("line")?, text("value")?));
            }
        }
    }
    findings.retain(|(line, _)| line.chars().count() <= MAX_FINDING);
    Ok(findings)
}

fn keys(tool: &Tool, baseline: &Baseline) -> Result<()> {
    let random = || (0u64..).map(|number| Sha256::digest(number.to_le_bytes()));
    let standard = || random().map(|bytes| BASE64_STANDARD.encode(bytes));
    let samples: [(&str, Vec<_>); 3] = [
        ("Base64 with `+` or `/`", standard().filter(|key| key.contains(['+', '/'])).take(KEYS).collect()),
        ("Base64 with neither", standard().filter(|key| !key.contains(['+', '/'])).take(KEYS).collect()),
        ("Base64 for URLs", random().map(|bytes| BASE64_URL_SAFE_NO_PAD.encode(bytes)).take(KEYS).collect()),
    ];
    for (sample, keys) in samples {
        let lines: Vec<_> = keys.iter().map(|key| format!("try {key} next")).collect();
        let shown = [lines.iter().map(|line| baseline.masked(line)).collect(), tool.shown(&lines)?];
        let missed = shown.map(|lines| lines.iter().filter(|line| **line != format!("try {MASK} next")).count());
        row(["Any of 32 random bytes shows, with no name", sample, ""], KEYS, missed, "0");
    }
    Ok(())
}

/// A half is one history, so a word that is masked by mistake in one line counts in every other too.
fn code(sample: &str, lines: &[String], tool: &Tool, baseline: &Baseline) -> Result<()> {
    ensure!(!lines.is_empty(), "no lines for `{sample}`");
    for (parity, half) in HALVES.into_iter().enumerate() {
        let lines: Vec<_> = lines.iter().filter(|line| parity_of(line) == parity).collect();
        let shown = [lines.iter().map(|line| baseline.masked(line)).collect(), tool.shown(&lines)?];
        let masked = shown.map(|lines| lines.iter().filter(|line| line.contains(MASK)).count());
        row(["Something is masked in code or docs", sample, half], lines.len(), masked, "1%");
    }
    Ok(())
}

/// The distinct lines of source that match the pattern.
fn lines_below(folder: &Path, pattern: &str) -> Result<Vec<String>> {
    let pattern = Regex::new(pattern)?;
    let mut lines = BTreeSet::new();
    for file in files_below(folder)? {
        if file.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known)) {
            let text = fs::read_to_string(file).unwrap_or_default();
            let wanted = text.lines().map(str::trim).filter(|line| pattern.is_match(line));
            lines.extend(wanted.filter(|line| line.chars().count() <= MAX_CODE_LINE).map(str::to_owned));
        }
    }
    Ok(lines.into_iter().collect())
}

fn parity_of(line: &str) -> usize {
    let mut crc = flate2::Crc::new();
    crc.update(line.as_bytes());
    crc.sum() as usize % 2
}

fn row(labels: [&str; 3], lines: usize, wrong: [usize; 2], target: &str) {
    let wrong = wrong.map(|wrong| format!("{wrong} ({:.1}%)", 100.0 * wrong as f64 / lines as f64));
    println!("| {} | {lines} | {} | {target} |", labels.join(" | "), wrong.join(" | "));
}

/// `super_search_read`, in the real host.
struct Tool<'a> {
    host: &'a Host<'a>,
    agent: String,
    logs: PathBuf,
}

impl Tool<'_> {
    /// Makes these messages the whole history, and gives each as the model reads it.
    fn shown(&self, messages: &[impl AsRef<str>]) -> Result<Vec<String>> {
        let mut log = format!("{}\n", json!({"type": "session", "version": 0, "id": "sample", "createdAt": 0}));
        for (seq, text) in messages.iter().enumerate() {
            let content = [json!({"type": "text", "text": text.as_ref()})];
            let data = json!({"id": format!("m{seq}"), "source": {"kind": "user"}, "content": content});
            log += &format!("{}\n", json!({"type": "user/message", "seq": seq, "time": 0, "data": data}));
        }
        let folder = self.logs.join("--sample--/sample");
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("session.jsonl"), log)?;
        // An answer may otherwise come from the history before, if reading this one takes a while.
        while self.host.call(&self.agent, "super_search", json!({}))?["text"].to_string().contains("is not finished") {}

        let mut shown = Vec::new();
        while shown.len() < messages.len() {
            let arguments = json!({"sessionId": "sample", "seq": shown.len(), "before": 0, "after": 50});
            let result = self.host.call(&self.agent, "super_search_read", arguments)?;
            let text = result["text"].as_str().unwrap_or_default();
            let expected = format!("Messages {} to ", shown.len() + 1);
            ensure!(text.starts_with(&expected) && text.contains(&format!(" of {} in", messages.len())), "{result}");
            let quoted = |block: &str| block.lines().filter_map(|line| line.strip_prefix("> ")).collect::<String>();
            shown.extend(text.split("\n\n").filter(|block| block.starts_with("[User]")).map(quoted));
        }
        Ok(shown)
    }
}

/// The patterns of gitleaks' default rules, without their keywords, entropy limits and allowlists. It so finds at least as
/// much as gitleaks does, and masks more code.
struct Baseline(Vec<bytes::Regex>);

impl Baseline {
    fn read(file: &Path) -> Result<Self> {
        let rules = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let patterns = rules.lines().filter_map(|line| line.strip_prefix("regex = '''")?.strip_suffix("'''"));
        let compile = |pattern: &str| bytes::RegexBuilder::new(pattern).unicode(false).build();
        Ok(Self(patterns.map(compile).collect::<Result<_, _>>()?))
    }

    fn masked(&self, line: &str) -> String {
        let mut masked = line.as_bytes().to_vec();
        for rule in self.0.iter().filter(|rule| rule.is_match(line.as_bytes())) {
            masked = rule.replace_all(&masked, MASK.as_bytes()).into_owned();
        }
        String::from_utf8_lossy(&masked).into_owned()
    }
}

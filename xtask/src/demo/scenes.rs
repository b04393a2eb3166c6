//! Each plugin's main job, as a scripted conversation in the sample shop. A scene fails unless the plugin does it.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::harness::{Host, Reply, Rig, Turn, wait_until};

/// A conversation, and what a plugin added to it.
pub struct Scene {
    /// The agent that had it.
    pub agent: String,
    /// Who spoke or acted, and the text.
    pub lines: Vec<(Voice, String)>,
}

/// Where a line of a [`Scene`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    /// A typed prompt.
    Person,
    /// A scripted reply.
    Model,
    /// What the plugin showed the model.
    Plugin,
}

/// Plays a plugin's scene with a new agent, on a rig with a [`Stage`](super::Stage).
pub fn play(plugin: &str, rig: &Rig, host: &Host) -> Result<Scene> {
    let mut scene = Scene { agent: host.agent(&rig.workspace())?, lines: Vec::new() };
    match plugin {
        "super-search" => recall(&mut scene, rig, host),
        "serena-guide" => find_symbol(&mut scene, host),
        "edit-suggester" => edit(&mut scene, rig, host),
        "qmd-autosearch" => search_notes(&mut scene, host),
        _ => bail!("{plugin} has no scene"),
    }
    .with_context(|| format!("{plugin} did not do its job. Its ledger:\n{}", rig.ledger(plugin)))?;
    Ok(scene)
}

/// Both coding plugins at a change by the shell: each break is told, and nothing is said once it is mended. It turns
/// on edit-suggester's inference.
pub fn play_a_break(rig: &Rig, host: &Host) -> Result<Scene> {
    let starts = || rig.ledger("edit-suggester").matches("activated").count();
    let earlier = starts();
    rig.configure("edit-suggester", json!({"enabled": true, "infer": true, "inferWaitMs": 900}))?;
    wait_until("inference is on", || starts() > earlier)?;
    let mut scene = Scene { agent: host.agent(&rig.workspace())?, lines: Vec::new() };
    let steps = [
        (replace_by_shell("random.uniform", "uniform", "shop/retry.py"), "\"uniform\" is not defined"),
        (replace_by_shell("import random", "from random import uniform", "shop/retry.py"), ""),
        (replace_by_shell("RetryPolicy", "Backoff", "shop/*.py tests/*.py"), "README.md:3"),
        (replace_by_shell("RetryPolicy", "Backoff", "README.md"), ""),
    ];
    let calls = steps.clone().map(|(call, _)| call);
    let turn = scene.turn(host, "Import only `uniform`, and rename `RetryPolicy` to `Backoff`.", &calls)?;
    let notes = [turn.notes("serena-guide"), turn.notes("edit-suggester")].concat();
    let spoken = scene.lines.split_off(1);
    for ((call, (_, expected)), request) in spoken.into_iter().zip(steps).zip(&turn.requests[1..]) {
        scene.lines.push(call);
        // A guess names no line.
        let is_finding = |said: &&str| notes.contains(said) && said.contains(char::is_numeric);
        let note = request.newly_said_by("user").into_iter().find(is_finding);
        match expected {
            "" => ensure!(note.is_none(), "all is mended, and yet the model was told: {note:?}"),
            _ => scene.shown(note, expected).with_context(|| format!("{:#?}", turn.results()))?,
        }
    }
    Ok(scene)
}

/// A call of this system's shell tool that replaces a text in the files that these space-separated patterns match.
fn replace_by_shell(old: &str, new: &str, files: &str) -> (&'static str, serde_json::Value) {
    let (tool, command) = if cfg!(windows) {
        let files = files.replace(' ', ",");
        let replaced = format!("(Get-Content -Raw $_) -creplace '{old}','{new}'");
        ("pwsh", format!("Get-Item {files} | ForEach-Object {{ Set-Content -Path $_ -Value ({replaced}) -NoNewline }}"))
    } else if cfg!(target_os = "macos") {
        ("bash", format!("sed -i '' 's/{old}/{new}/' {files}"))
    } else {
        ("bash", format!("sed -i 's/{old}/{new}/' {files}"))
    };
    (tool, json!({"command": command, "description": "Edit"}))
}

fn recall(scene: &mut Scene, rig: &Rig, host: &Host) -> Result<()> {
    let question = "How should we space out retries?";
    let answer = "Use full jitter, so that clients spread out.";
    host.turn(&host.agent(&rig.workspace())?, question, [Reply::text(answer)])?;
    scene.lines.push((Voice::Person, format!("(in an earlier session) {question}")));
    scene.lines.push((Voice::Model, answer.into()));
    let turn =
        scene.turn(host, "What did we decide about retries?", &[("super_search", json!({"query": "jitter"}))])?;
    scene.shown(turn.results().first().copied(), "clients spread out")
}

fn find_symbol(scene: &mut Scene, host: &Host) -> Result<()> {
    let grep = |pattern| ("grep", json!({"pattern": pattern, "path": "shop"}));
    let turn =
        scene.turn(host, "Where is the retry delay computed?", &[grep("delay"), grep("sleep"), grep("RetryPolicy")])?;
    let first = turn.requests.first().context("the model was not asked")?;
    let tools: Vec<_> = first.tools().into_iter().filter(|tool| tool.starts_with("mcp__serena__")).collect();
    ensure!(first.system().contains("mcp__serena__find_symbol") && !tools.is_empty(), "the first request lacks Serena");
    let offered = format!("(the first request had the guide, and these tools) {}", tools.join(", "));
    scene.lines.insert(1, (Voice::Plugin, offered));
    scene.shown(turn.results().get(2).copied(), "mcp__serena__")?;
    let lookup = json!({"name_path_pattern": "RetryPolicy/delay", "include_body": true});
    let turn = scene.turn(host, "Go on.", &[("mcp__serena__find_symbol", lookup)])?;
    scene.shown(turn.results().first().copied(), "random.uniform")
}

fn edit(scene: &mut Scene, rig: &Rig, host: &Host) -> Result<()> {
    let file = "shop/retry.py";
    let before = std::fs::read(rig.workspace().join(file))?;
    let change = json!({"file_path": file, "old_string": "MAX_ATTEMPTS = 5", "new_string": "MAX_ATTEMPTS = 3"});
    let turn =
        scene.turn(host, "Give up after three attempts.", &[("read", json!({"file_path": file})), ("edit", change)])?;
    // The scene can be played again.
    rig.write(file, before)?;
    scene.shown(only_note(&turn, "edit-suggester")?, "tests/test_retry.py")
}

fn search_notes(scene: &mut Scene, host: &Host) -> Result<()> {
    let grep = ("grep", json!({"pattern": "refund", "path": "notes"}));
    let turn = scene.turn(host, "How long until a customer gets their money back?", &[grep])?;
    scene.shown(only_note(&turn, "qmd-autosearch")?, "returns.md")
}

/// The plugin's one note, which the model's last request has to hold.
fn only_note<'a>(turn: &'a Turn, plugin: &str) -> Result<Option<&'a str>> {
    let notes = turn.notes(plugin);
    ensure!(notes.len() <= 1, "there is more than one note: {notes:#?}");
    Ok(notes.into_iter().find(|note| turn.requests.last().is_some_and(|last| last.said_by("user").contains(note))))
}

impl Scene {
    /// A turn in which the model makes these calls, one a step, and then answers.
    fn turn(&mut self, host: &Host, prompt: &str, calls: &[(&str, serde_json::Value)]) -> Result<Turn> {
        self.lines.push((Voice::Person, prompt.into()));
        self.lines.extend(calls.iter().map(|(tool, arguments)| (Voice::Model, format!("{tool} {arguments}"))));
        let replies = calls.iter().map(|(tool, arguments)| Reply::call(tool, arguments.clone()));
        let turn = host.turn(&self.agent, prompt, replies.chain([Reply::text("Done.")]))?;
        let as_scripted = turn.end == "completed" && turn.answer == "Done." && turn.requests.len() == calls.len() + 1;
        ensure!(as_scripted, "the turn did not go as scripted: {:#?}", turn.events);
        Ok(turn)
    }

    fn shown(&mut self, text: Option<&str>, expected: &str) -> Result<()> {
        let text = text.with_context(|| format!("the model was shown nothing about `{expected}`"))?;
        ensure!(text.contains(expected), "the model was not shown `{expected}`, but:\n{text}");
        self.lines.push((Voice::Plugin, text.into()));
        Ok(())
    }
}

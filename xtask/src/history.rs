//! Synthetic harness homes full of session logs, for the search benchmarks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::tools;
use crate::workspace::{Run, entries, root, symlink, target};

/// The id of a session of 5,000 messages.
pub const LONG_SESSION: &str = "session-long";

/// A harness home with that many sessions, made once under `target/bench/`.
///
/// It also has some forks, and [`LONG_SESSION`].
///
/// Session `n` holds `needle<n>x` in a question, and `decoy<n>x` only where a search must not look.
pub fn home(sessions: usize) -> Result<PathBuf> {
    let name = format!("history-{sessions}");
    let home = target("bench").join(&name);
    let unfinished = home.with_extension("part");
    let _lock = tools::lock(&name)?;
    if !home.exists() {
        eprintln!("Writing {sessions} sessions to {} (once)", home.display());
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        // The host's packages have READMEs in English and Chinese, which lend their sentences.
        let prose = tools::pnpm_packages("host-rc8")?;
        let mut write = Command::new(tools::python_packages("history", &["zstandard"])?.join("python"));
        write.arg(root().join("xtask/tools/history/write_history.py")).args([&prose, &unfinished, &projects()]);
        write.arg(sessions.to_string()).run()?;
        fs::rename(&unfinished, &home)?;
    }
    Ok(home)
}

/// Session `n` of every history ran in the folder `project<n % 40>` of this one.
pub fn projects() -> PathBuf {
    target("bench").join("projects")
}

/// Gives another home a history's sessions. The host writes its own beside the links, so the history stays as it is.
pub fn link(history: &Path, home: &Path) -> Result<()> {
    fs::create_dir(home.join("sessions"))?;
    for workspace in entries(&history.join("sessions"))? {
        symlink(&workspace, &home.join("sessions").join(workspace.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

/// A conversation, as the public sets of questions have it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Chat {
    /// In epoch milliseconds.
    pub time: i64,
    /// Each with its role: `user` or `assistant`.
    pub messages: Vec<(String, String)>,
}

/// Writes a log for each chat, as if it had run in `cwd`. A message's `seq` is its index, and chat `n` is [`chat_id`].
pub fn write_chats(chats: &[Chat], home: &Path, cwd: &Path) -> Result<()> {
    let workspace = format!("--{}--", cwd.to_string_lossy().trim_start_matches('/').replace('/', "-"));
    for (number, Chat { time, messages }) in chats.iter().enumerate() {
        let id = chat_id(number);
        let mut rows = vec![
            json!({"type": "session", "version": 0, "id": id, "createdAt": time, "cwd": cwd, "delegationDepth": 0}),
        ];
        for (seq, (role, text)) in (0..).zip(messages) {
            let source = json!({"kind": if role == "user" { "user" } else { "model" }});
            let data =
                json!({"id": format!("{number}-{seq}"), "source": source, "content": [{"type": "text", "text": text}]});
            rows.push(json!({"type": format!("{role}/message"), "seq": seq, "time": time + 1000 * seq, "data": data}));
        }
        // The host takes a title from the first question.
        let title = messages.first().map(|(_, text)| text.chars().take(40).collect::<String>());
        rows.push(json!({"type": "session/title", "seq": messages.len(), "time": time, "data": {"title": title}}));
        let folder = home.join("sessions").join(&workspace).join(id);
        fs::create_dir_all(&folder)?;
        let frames = rows.iter().map(|row| zstd::encode_all(format!("{row}\n").as_bytes(), 1));
        fs::write(folder.join("session.jsonl.zstd"), frames.collect::<Result<Vec<_>, _>>()?.concat())?;
    }
    Ok(())
}

/// As long as the host's ids are.
pub fn chat_id(number: usize) -> String {
    format!("session-{number:08x}-0000-4000-8000-000000000000")
}

//! Writes session logs as the host does.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// 2026-01-01T00:00:00Z.
pub const START: i64 = 1_767_225_600_000;

/// A compressed log that is being written: one frame for each append.
pub struct Log {
    pub file: PathBuf,
    pub seq: u64,
    pub time: i64,
    id: String,
}

impl Log {
    /// `header` replaces fields of an ordinary header.
    pub fn create(home: &Path, id: &str, header: Value) -> Self {
        let mut fields = json!({"type": "session", "version": 0, "id": id, "createdAt": START, "cwd": "/work/app"});
        header.as_object().into_iter().flatten().for_each(|(name, value)| fields[name] = value.clone());
        let generation = if fields["version"] == 0 { String::new() } else { format!(".v{}", fields["version"]) };
        let file = home.join(format!("sessions/--work--/{id}/session{generation}.jsonl.zstd"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, frame(format!("{fields}\n").as_bytes())).unwrap();
        Self { file, seq: 0, time: fields["createdAt"].as_i64().unwrap(), id: id.to_owned() }
    }

    pub fn user(&mut self, text: &str) -> &mut Self {
        self.event("user/message", self.message("user", text))
    }

    pub fn assistant(&mut self, text: &str) -> &mut Self {
        self.event("assistant/message", json!({"turn": 1, "step": 3, "message": self.message("model", text)}))
    }

    pub fn title(&mut self, title: &str) -> &mut Self {
        self.event("session/title", json!({"title": title}))
    }

    /// A tool call and its result, as format 4 has them.
    pub fn call(&mut self, tool: &str, arguments: Value, output: &str, is_error: bool) -> &mut Self {
        let id = format!("call-{}", self.seq);
        self.event(
            "tool/call",
            json!({"turn": 1, "step": 2, "callId": id, "name": tool, "arguments": arguments.to_string()}),
        );
        let content = [json!({"type": "text", "text": output})];
        let message = json!({"source": {"kind": "tool", "callId": id}, "content": content, "isError": is_error});
        self.event("tool/result", json!({"turn": 1, "step": 2, "message": message}))
    }

    pub fn message(&self, source: &str, text: &str) -> Value {
        json!({"id": format!("{}-{}", self.id, self.seq), "source": {"kind": source}, "content": [{"type": "text", "text": text}]})
    }

    pub fn event(&mut self, kind: &str, data: Value) -> &mut Self {
        let row = json!({"type": kind, "seq": self.seq, "time": self.time, "data": data});
        self.seq += 1;
        self.time += 1000;
        self.bytes(&frame(format!("{row}\n").as_bytes()))
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        File::options().append(true).open(&self.file).unwrap().write_all(bytes).unwrap();
        self
    }
}

pub fn frame(bytes: &[u8]) -> Vec<u8> {
    let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
    compressor.include_checksum(true).unwrap();
    compressor.compress(bytes).unwrap()
}

/// Every file of the index in this home.
pub fn index_files(home: &Path) -> Vec<PathBuf> {
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    children(home.join("cache/super-search/v3")).flat_map(children).collect()
}

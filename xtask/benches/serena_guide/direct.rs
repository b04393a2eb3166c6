//! Serena without the plugin, as the baseline.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::Rig;
use xtask::tools::{self, SERENA};

/// The context that the JavaScript plugin has its users write.
const ORIGINAL_CONTEXT: &str =
    "prompt: ''\nexcluded_tools: [create_text_file, read_file, execute_shell_command, find_file, list_dir]\n";

/// A Serena of one's own, with the original's context, spoken to with nothing in between.
pub struct Direct {
    process: Child,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Direct {
    pub fn start(rig: &Rig, settings: &Value) -> Result<Self> {
        let mut command = rig.command(tools::serena(SERENA)?)?;
        for (name, value) in settings["env"].as_object().context("no env")? {
            command.env(name, value.as_str().unwrap_or_default());
        }
        command.args(["start-mcp-server", "--agent-interface", "tools", "--log-level", "WARNING", "--project"]);
        command.arg(rig.workspace()).arg("--context").arg(rig.write(rig.path().join("dsh.yml"), ORIGINAL_CONTEXT)?);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut direct =
            Self { output: BufReader::new(process.stdout.take().context("no pipe")?), process, requests: 0 };
        let client = json!({"name": "benchmark", "version": "1"});
        direct.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}))?;
        direct.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        direct.ask("tools/list", json!({}))?;
        Ok(direct)
    }

    /// A tool's result.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}))?;
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        Ok(serde_json::from_str::<Value>(&line).context("Serena ended")?["result"].take())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.process.stdin.as_mut().context("no pipe")?.write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.process.wait();
    }
}

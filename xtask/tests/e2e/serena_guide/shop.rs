//! A small Python project in a rig, and a way to watch and hold up the Serena that serves it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::{Host, Process, Reply, Request, Rig, Turn, serena, wait_until};
use xtask::tools::SERENA;

pub const PLUGIN: &str = "serena-guide";
pub const CART: &str = "class Cart:\n    def total(self):\n        return 41\n";
pub const FIND: &str = "mcp__serena__find_symbol";
pub const REPLACE: &str = "mcp__serena__replace_symbol_body";
pub const RENAME: &str = "mcp__serena__rename_symbol";
pub const INSERT_AFTER: &str = "mcp__serena__insert_after_symbol";
pub const DELETE: &str = "mcp__serena__safe_delete_symbol";
pub const REFERENCES: &str = "mcp__serena__find_referencing_symbols";
pub const DIAGNOSTICS: &str = "mcp__serena__get_diagnostics_for_file";
const GUIDE_TITLE: &str = "# Working on code with Serena";

pub struct Shop {
    pub rig: Rig,
    settings: Value,
}

impl Shop {
    pub fn new() -> Result<Self> {
        Self::with(Rig::new(&[PLUGIN])?, SERENA)
    }

    /// Serena runs behind a launcher, which waits while it is [held](Self::hold) and keeps what Serena is sent.
    pub fn with(rig: Rig, version: &str) -> Result<Self> {
        let mut settings = serena::settings(rig.path(), version)?;
        // The plugin has to turn the report off itself. Should it fail to, this keeps Serena from sending it.
        settings["env"].as_object_mut().context("no env")?.remove("SERENA_USAGE_REPORTING");
        settings["env"]["CI"] = json!("true");
        let script = r#"#!/usr/bin/env bash
            echo "$*" >> "$0.starts"
            env > "$0.environment"
            while [ -e "$0.hold" ]; do sleep 0.1; done
            exec "$REAL_SERENA" "$@" < <(tee -a "$0.sent")"#;
        let launcher = write_script(&rig, "launcher", script)?;
        settings["env"]["REAL_SERENA"] = std::mem::replace(&mut settings["command"], json!(launcher));
        rig.write("shop/cart.py", CART)?;
        let shop = Self { rig, settings };
        shop.configure(json!({}))?;
        Ok(shop)
    }

    /// The working settings, with these changes.
    pub fn configure(&self, changes: Value) -> Result<()> {
        let mut settings = self.settings.clone();
        for (name, value) in changes.as_object().context("settings are an object")? {
            match value.as_object() {
                Some(variables) => settings[name].as_object_mut().context("no env")?.extend(variables.clone()),
                None => settings[name] = value.clone(),
            }
        }
        self.rig.configure(PLUGIN, settings)
    }

    pub fn serena_config(&self) -> PathBuf {
        self.rig.path().join("serena-home/serena_config.yml")
    }

    /// Changes the user's own Serena configuration.
    pub fn edit_serena_config(&self, edit: impl FnOnce(&mut Value)) -> Result<()> {
        let mut config = serde_json::from_slice(&fs::read(self.serena_config())?)?;
        edit(&mut config);
        Ok(fs::write(self.serena_config(), config.to_string())?)
    }

    /// Another project beside the workspace.
    pub fn project(&self, name: &str) -> Result<PathBuf> {
        self.rig.write(self.rig.path().join(name).join("shop/cart.py"), CART)?;
        Ok(self.rig.path().join(name))
    }

    /// What the launcher has kept: `starts`, `environment` or `sent`.
    pub fn launcher(&self, record: &str) -> String {
        fs::read_to_string(self.rig.path().join(format!("launcher.{record}"))).unwrap_or_default()
    }

    /// Makes Serena's starts take until this is called with `false`.
    pub fn hold(&self, is_held: bool) -> Result<()> {
        let file = self.rig.path().join("launcher.hold");
        Ok(if is_held { fs::write(file, "") } else { fs::remove_file(file) }?)
    }

    pub fn serenas(&self) -> Vec<Process> {
        self.rig.processes().into_iter().filter(|process| process.command.contains("bin/serena start-mcp")).collect()
    }

    pub fn serena(&self) -> Result<Process> {
        self.serenas().pop().context("no Serena runs")
    }

    /// Serena's Pyright and the plugin's own, the older first.
    pub fn pyrights(&self) -> Vec<Process> {
        let mut found = self.rig.processes();
        found.retain(|process| process.command.contains("node ") && process.command.contains("langserver"));
        found.sort_by_key(|process| process.pid);
        found
    }

    /// Waits until there is no launcher, Serena or language server.
    pub fn wait_until_serena_is_gone(&self) -> Result<()> {
        let is_serenas =
            |process: &Process| ["start-mcp", "pyright", "launcher"].iter().any(|w| process.command.contains(w));
        wait_until("Serena is gone", || !self.rig.processes().iter().any(is_serenas))
            .with_context(|| format!("{:#?}", self.rig.processes()))
    }

    pub fn wait_for_ledger(&self, text: &str, times: usize) -> Result<()> {
        wait_until(&format!("the ledger says `{text}`"), || self.rig.ledger(PLUGIN).matches(text).count() >= times)
            .with_context(|| self.rig.ledger(PLUGIN))
    }

    pub fn cart(&self) -> Result<String> {
        self.file("shop/cart.py")
    }

    pub fn file(&self, path: &str) -> Result<String> {
        Ok(fs::read_to_string(self.rig.workspace().join(path))?)
    }
}

pub fn write_script(rig: &Rig, name: &str, script: &str) -> Result<PathBuf> {
    let file = rig.write(rig.path().join(name), script)?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755))?;
    Ok(file)
}

pub fn find_total() -> Value {
    json!({"name_path_pattern": "Cart/total", "include_body": true})
}

pub fn replace_total(value: u32) -> Value {
    let body = format!("def total(self):\n        return {value}");
    json!({"name_path": "Cart/total", "relative_path": "shop/cart.py", "body": body})
}

pub fn with_body(name: &str, file: &str, body: &str) -> Value {
    json!({"name_path": name, "relative_path": file, "body": body})
}

/// The arguments of a reference search, or of a deletion.
pub fn symbol(name: &str, file: &str) -> Value {
    json!({"name_path": name, "name_path_pattern": name, "relative_path": file})
}

/// What a tool answers, outside any turn.
pub fn answer(host: &Host, agent: &str, tool: &str, arguments: Value) -> Result<String> {
    Ok(host.call(agent, tool, arguments)?["text"].as_str().context("the answer has no text")?.to_owned())
}

pub fn rename(name: &str, file: &str, new_name: &str) -> Value {
    json!({"name_path": name, "relative_path": file, "new_name": new_name})
}

pub fn read(file: &str) -> (&'static str, Value) {
    ("read", json!({"file_path": file}))
}

pub fn edit(file: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({"file_path": file, "old_string": old, "new_string": new}))
}

pub fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command, "description": "Work"}))
}

/// What the plugins have said after each step of a turn, without the host's wrapping.
pub fn notes_by_step(turn: &Turn) -> Vec<String> {
    let notes = [turn.notes(PLUGIN), turn.notes("edit-suggester")].concat();
    let said = |request: &Request| {
        let ours = request.newly_said_by("user").into_iter().filter(|text| notes.contains(text));
        ours.flat_map(str::lines).filter(|line| !line.starts_with('<')).collect::<Vec<_>>().join("\n")
    };
    turn.requests.iter().skip(1).map(said).collect()
}

/// A turn of one call a step, which has to complete.
pub fn play<'a>(host: &Host, agent: &str, calls: impl IntoIterator<Item = (&'a str, Value)>) -> Result<Turn> {
    let replies: Vec<_> = calls.into_iter().map(|(tool, arguments)| Reply::call(tool, arguments)).collect();
    let turn = host.turn(agent, &format!("Go on, {agent}"), replies.into_iter().chain([Reply::text("Done")]))?;
    assert_eq!((turn.end.as_str(), turn.answer.as_str()), ("completed", "Done"), "{:#?}", turn.events);
    Ok(turn)
}

/// A turn in which `find_symbol` has to show the method with this value.
pub fn finds_total(host: &Host, agent: &str, value: u32) -> Result<Turn> {
    let turn = play(host, agent, [(FIND, find_total())])?;
    assert!(turn.results()[0].contains(&format!("return {value}")), "{:?}", turn.results());
    Ok(turn)
}

pub fn serena_tools(request: &Request) -> Vec<&str> {
    request.tools().into_iter().filter(|name| name.starts_with("mcp__")).collect()
}

pub fn guide(request: &Request) -> Option<String> {
    let system = request.system();
    let (_, rest) = system.split_once(GUIDE_TITLE)?;
    Some(format!("{GUIDE_TITLE}{}", rest.split_inclusive("call Serena instead.").next()?))
}

/// Whether the agent's next request has Serena. Tools and guide have to agree.
pub fn is_offered(host: &Host, agent: &str) -> Result<bool> {
    let request = &play(host, agent, [])?.requests[0];
    assert_eq!(guide(request).is_some(), !serena_tools(request).is_empty());
    Ok(guide(request).is_some())
}

/// Which of the turn's calls the guard denied.
pub fn denials(turn: &Turn) -> Vec<bool> {
    turn.results().iter().map(|result| result.contains("Serena answered this search instead")).collect()
}

pub fn greps(count: usize) -> Vec<(&'static str, Value)> {
    vec![("grep", json!({"pattern": "total"})); count]
}

//! edit-suggester in the real host.

mod inference;
mod learning;
mod notes;
mod tools;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, Turn, wait_until};

const ID: &str = "edit-suggester";
const PACK: &str = r"
families:
  edit/Schema:
    threshold: 0.85
    signals: [{ pattern: '(^|/)migrations/[^/]+\.sql$', weight: 2.5 }]
    targets:
      - { path: docs/tables.md, reason: the column list }
      - { path: src/schema.py, prior: 1, reason: the table definitions }
      - { path: README.md }
  edit/Module:
    signals: [{ pattern: '^src/(?!schema)(.+)\.py$', weight: 2.5 }]
    targets: [{ path: tests/test_$1.py, reason: the tests of $1 }]
  edit/Weak:
    signals: [{ pattern: '\.ini$' }]
    targets: [{ path: README.md, reason: the settings }]
";
const CART: &str = "def cart_total():\n    return 41\n";

/// A home with these plugins, ours enabled, and a workspace with [`PACK`] and the files that it names.
fn rig_with_pack(plugins: &[&str]) -> Result<Rig> {
    let rig = Rig::new(plugins)?;
    rig.configure(ID, json!({"enabled": true}))?;
    rig.write(".dsh/pack.yml", PACK)?;
    rig.write("src/cart.py", CART)?;
    for file in ["docs/tables.md", "src/schema.py", "README.md", "tests/test_cart.py"] {
        rig.write(file, "\n")?;
    }
    Ok(rig)
}

/// Changes the settings of a running host, and waits until they apply.
fn reconfigure(rig: &Rig, settings: Value) -> Result<()> {
    let activations = || rig.ledger(ID).matches("activated (").count();
    let before = activations();
    rig.configure(ID, settings)?;
    wait_until("the settings apply", || activations() > before)
}

type Call = (&'static str, Value);

/// The host lets a file be overwritten only after it was read, and a read is not judged.
fn write(path: &str) -> Vec<Call> {
    vec![("read", json!({"file_path": path})), ("write", json!({"file_path": path, "content": "changed\n"}))]
}

fn edit(path: &str, old: &str, new: &str) -> Vec<Call> {
    let change = json!({"file_path": path, "old_string": old, "new_string": new});
    vec![("read", json!({"file_path": path})), ("edit", change)]
}

/// A turn, and the plugin's ledger lines from it, without time and prefix.
struct Played {
    turn: Turn,
    ledger: Vec<String>,
}

/// A turn of one call a step, which has to complete with no further request.
fn play(rig: &Rig, host: &Host, agent: &str, calls: &[Vec<Call>]) -> Result<Played> {
    let calls = calls.concat();
    let start = rig.ledger(ID).len();
    let replies = calls.iter().map(|(tool, arguments)| Reply::call(tool, arguments.clone()));
    let turn = host.turn(agent, &format!("Go on from {start}"), replies.chain([Reply::text("Done")]))?;
    let outcome = (turn.end.as_str(), turn.answer.as_str(), turn.requests.len());
    ensure!(outcome == ("completed", "Done", calls.len() + 1), "{outcome:?}");
    let line = |line: &str| Some(line.split_once("hook-dsh-edit-suggester: ")?.1.to_owned());
    Ok(Played { turn, ledger: rig.ledger(ID)[start..].lines().filter_map(line).collect() })
}

impl Played {
    /// The notes that reached the model.
    fn notes(&self) -> Vec<&str> {
        let said = self.turn.requests.iter().flat_map(|request| request.newly_said_by("user"));
        said.filter_map(|text| Some(&text[text.find("[edit-suggester]")?..])).collect()
    }

    /// The paths in those notes.
    fn named(&self) -> Vec<&str> {
        let rows = self.notes().into_iter().flat_map(str::lines);
        rows.filter_map(|row| row.strip_prefix("- ")?.split([' ', ':']).next()).collect()
    }

    /// The ledger lines that start with one of these words.
    fn lines(&self, words: &[&str]) -> Vec<&str> {
        self.ledger.iter().map(String::as_str).filter(|line| words.iter().any(|word| line.starts_with(word))).collect()
    }
}

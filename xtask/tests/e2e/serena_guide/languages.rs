//! New errors in each language, and none where a project is only laid out in an ordinary way.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Rig, serena};

use super::shop::*;

/// Each command of one turn in an untrusted project with these files, and what was said after it.
fn transcript(files: &[(&str, &str)], commands: &[&str]) -> Result<String> {
    let rig = Rig::new(&[PLUGIN])?;
    let mut settings = serena::settings_with_every_language(rig.path())?;
    settings["errorWaitMs"] = json!(120_000);
    rig.configure(PLUGIN, settings)?;
    for (file, text) in files {
        rig.write(file, text)?;
    }
    rig.commit_all()?;
    let host = rig.boot()?;
    let turn = play(&host, &host.agent(&rig.workspace())?, commands.iter().copied().map(bash))?;
    assert!(!rig.ledger(PLUGIN).contains("cannot check"), "{}", rig.ledger(PLUGIN));
    host.stop()?;
    let steps = commands.iter().zip(notes_by_step(&turn)).map(|(command, note)| format!("$ {command}\n{note}\n"));
    // It shows that nothing was built, and no lock file written.
    Ok(steps.collect::<String>() + "$ git status\n" + &rig.git("status --short")?)
}

#[test]
fn rust() -> Result<()> {
    let files = [
        ("Cargo.toml", "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        ("Cargo.lock", "version = 4\n\n[[package]]\nname = \"shop\"\nversion = \"0.1.0\"\n"),
        ("build.rs", "fn main() {\n    std::fs::write(\"ran\", std::env::var(\"OUT_DIR\").unwrap()).unwrap();\n}\n"),
        ("src/lib.rs", "mod cart;\nmod stock;\npub fn bill() -> u32 {\n    cart::Cart.total()\n}\n"),
        ("src/stock.rs", "use std::collections::HashMap;\n\npub type Stock = HashMap<u32, u32>;\n"),
        ("src/cart.rs", "pub struct Cart;\n\nimpl Cart {\n    pub fn total(&self) -> u32 {\n        1\n    }\n}\n"),
    ];
    let commands = [
        "sed -i s/total/amount/ src/cart.rs",
        "sed -i 's/amount(&self/total(\\&self, _rate: u32/' src/cart.rs",
        "sed -i 's/total()/total(1)/' src/lib.rs",
        r#"echo 'include!(concat!(env!("OUT_DIR"), "/made.rs")); pub fn made() -> u32 { MADE }' >> src/cart.rs"#,
        "echo 'fn loose() { slip }' > src/loose.rs",
        "echo '#[cfg(windows)] fn only_there() -> windows::Handle { todo!() }' >> src/stock.rs",
        "echo '#[derive(Clone)] struct Lot; impl Drop for Lot { fn drop(&mut self) { self.clone(); } }' >> src/stock.rs",
        "sed -i '/^use/d' src/stock.rs",
        r#"git checkout -q . && printf '[features]\ndefault = ["tax"]\ntax = []\n' >> Cargo.toml
echo '#[cfg(feature = "tax")] fn tax() { slip }' >> src/lib.rs; rm build.rs"#,
    ];
    insta::assert_snapshot!(transcript(&files, &commands)?);
    Ok(())
}

#[test]
fn c() -> Result<()> {
    let files = [
        ("cart.h", "int total(int count);\n"),
        ("cart.c", "#include \"cart.h\"\n\nint total(int count) {\n  return count;\n}\n"),
        ("bill.c", "#include \"cart.h\"\n\nint bill(void) {\n  return total(2);\n}\n"),
        ("board.c", "#include <vendor_sdk.h>\n"),
    ];
    let commands = [
        "sed -i 's/int count/int count, int rate/' cart.h cart.c",
        "sed -i 's/(2)/(2, 1)/' bill.c",
        "echo 'sdk_pin led;' >> board.c",
    ];
    insta::assert_snapshot!(transcript(&files, &commands)?);
    Ok(())
}

#[test]
fn go() -> Result<()> {
    let files = [
        ("go.mod", "module shop\n\ngo 1.22\n"),
        ("cart.go", "package shop\n\nfunc Total() int { return 1 }\n"),
        ("bill.go", "package shop\n\nvar Bill = Total()\n"),
        ("slow_test.go", "//go:build integration\n\npackage shop\n\nvar slow = Total()\n"),
    ];
    let unparsed = "sed -i 's/int {/int { x := ;/' cart.go";
    insta::assert_snapshot!(transcript(&files, &["sed -i s/Total/Amount/ cart.go", unparsed, "rm cart.go"])?);
    Ok(())
}

#[test]
fn python_in_a_monorepo() -> Result<()> {
    let files = [
        (".gitignore", ".venv\ngen\n"),
        ("api/.venv/pyvenv.cfg", "version = 3.11.2\n"),
        ("api/.venv/lib/python3.11/site-packages/web.py", "def serve(): pass\n"),
        ("api/gen/orders.py", "def list_orders(): pass\n"),
        ("api/app.py", "import os\n\nos.getcwd()\nos.getpid()\n"),
    ];
    let commands = [
        "echo 'import web; web.serve()' >> api/app.py",
        "echo 'from gen import orders; orders.list_orders()' >> api/app.py",
        "echo 'def cancel(): pass' >> api/gen/orders.py; echo 'orders.cancel()' >> api/app.py",
        "echo 'import mail' >> api/app.py",
        "touch api/.venv/lib/python3.11/site-packages/mail.py",
        "sed -i 's/import os/import oss/' api/app.py",
        "sed -i 's/import oss/import os/; s/web.serve/web.sevre/' api/app.py",
    ];
    insta::assert_snapshot!(transcript(&files, &commands)?);
    Ok(())
}

#[test]
fn typescript_and_flow() -> Result<()> {
    let files = [
        (".gitignore", "node_modules\ngen\n"),
        ("tsconfig.json", r#"{"compilerOptions": {"strict": true, "module": "nodenext"}}"#),
        ("gen/orders.ts", "export const list = 1\n"),
        ("tax.ts", "export const rate = 1\n"),
        ("app.ts", "import * as orders from './gen/orders'\nimport { rate } from './tax'\n"),
        ("old.js", "// @flow\n"),
    ];
    let commands = [
        "echo 'orders.list + rate' >> app.ts",
        "echo 'export const cancel = 2' >> gen/orders.ts; echo 'orders.cancel' >> app.ts",
        "mkdir -p node_modules/mail; echo 'export const send = 1' > node_modules/mail/index.d.ts",
        r#"echo "import { send } from 'mail'" >> app.ts"#,
        "echo 'function typed(count: number) {}' >> old.js",
        "mv tax.ts levy.ts",
        "mv levy.ts tax.ts",
        "sed -i s/rate/share/ tax.ts",
    ];
    insta::assert_snapshot!(transcript(&files, &commands)?);
    Ok(())
}

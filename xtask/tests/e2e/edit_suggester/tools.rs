//! The tools other than `write` and `edit`.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::harness::serena;
use xtask::tools::SERENA;

use super::{ID, play, rig_with_pack};

/// The pinned host has neither tool, so these take the same arguments and do nothing.
const OTHER_TOOLS: &str = "
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    for (const name of ['apply_patch', 'raw-write'])
        ctx.get('tools').register({ name, description: name, parameters: { type: 'object' }, output, execute: async () => 'ok' })";

#[test]
fn every_editing_tool_is_judged_and_a_view_is_not() -> Result<()> {
    let rig = rig_with_pack(&[ID])?;
    let editor = json!({"insert": [{"id": "editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}]});
    let host = rig.boot_with(&[editor])?;
    host.eval(OTHER_TOOLS, Value::Null)?;
    let agent = host.agent(&rig.workspace().join("src"))?;
    let path = rig.workspace().join("src/cart.py");
    let patch = "*** Begin Patch\n*** Add File: ../migrations/1.sql\n+*** Update File: ../docs/tables.md\n\
        *** Update File: schema.py\n@@\n-a\n+b\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch";
    let replace = json!({"command": "str_replace", "path": path, "old_str": "41", "new_str": "42"});
    for (tool, arguments, named) in [
        ("str_replace_editor", json!({"command": "view", "path": path}), ""),
        ("str_replace_editor", replace.clone(), "tests/test_cart.py"),
        ("str_replace_editor", replace, ""),
        ("raw-write", json!({"file_path": "./cart.py", "content": ""}), "tests/test_cart.py"),
        ("apply_patch", json!({"input": patch}), "docs/tables.md tests/test_cart.py"),
    ] {
        let played = play(&rig, &host, &agent, &[vec![(tool, arguments.clone())]])?;
        assert_eq!(played.named().join(" "), named, "{tool} {arguments}: {:?}", played.turn.results());
        assert!(played.notes().len() <= 1);
    }
    host.stop()
}

#[test]
fn serenas_edits_are_judged_by_what_they_changed() -> Result<()> {
    let rig = rig_with_pack(&[ID, "serena-guide"])?;
    rig.configure("serena-guide", serena::settings(rig.path(), SERENA)?)?;
    let config_file = rig.path().join("serena-home/serena_config.yml");
    let mut config: Value = serde_json::from_slice(&std::fs::read(&config_file)?)?;
    config["included_optional_tools"] = json!(["replace_in_files"]);
    rig.write(config_file, config.to_string())?;
    rig.write("tests/test_cart.py", "from src.cart import cart_total\n\nassert cart_total()\n")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    host.call(&agent, "read", json!({"file_path": "src/cart.py"}))?;
    let body =
        |name| json!({"name_path": name, "relative_path": "src/cart.py", "body": "def cart_total():\n    return 42"});
    let everywhere = json!({"needle": "42", "repl": "43", "mode": "literal"});
    let rename = json!({"name_path": "cart_total", "relative_path": "src/cart.py", "new_name": "cart_sum"});
    for (tool, arguments, line) in [
        ("mcp__serena__replace_symbol_body", body("missing"), ""),
        ("mcp__serena__replace_symbol_body", body("cart_total"), "suggest Module 0.87 1 companions src/cart.py"),
        ("mcp__serena__replace_in_files", everywhere, "suggest Module 0.87 1 companions src/cart.py"),
        // It renames the use in the tests too.
        ("mcp__serena__rename_symbol", rename, "abstained already-touched Module 0.87"),
    ] {
        let played = play(&rig, &host, &agent, &[vec![(tool, arguments)]])?;
        assert_eq!(played.lines(&["suggest", "abstained"]).concat(), line, "{tool}: {:?}", played.turn.results());
    }
    host.stop()
}

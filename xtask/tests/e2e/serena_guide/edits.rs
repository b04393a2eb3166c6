//! Serena's edits are as safe as the host's `edit`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Reply, Rig};
use xtask::tools::SERENA;

use super::shop::*;

#[test]
fn an_edit_needs_what_the_hosts_edit_needs_and_counts_as_one() -> Result<()> {
    let shop = Shop::with(Rig::with_profile("web", &[PLUGIN])?, SERENA)?;
    let rig = &shop.rig;
    rig.write("shop/cart.py", format!("{CART}\n\ndef other():\n    pass\n"))?;
    rig.write("shop/AGENTS.md", "Prices are in cents.")?;
    rig.write("billing/AGENTS.md", "Never round.")?;
    rig.write("billing/bill.py", "from shop.cart import Cart\n\nCart().total()\n")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;

    let turn = play(&host, &agent, [(REPLACE, replace_total(42)), (FIND, find_total())])?;
    assert!(turn.results()[0].contains("Read what you would replace in shop/cart.py first"), "{:?}", turn.results());
    let has_rules: Vec<_> = turn.requests.iter().map(|request| request.mentions("Prices are in cents.")).collect();
    assert_eq!(has_rules, [false, false, true]);

    let theirs = shop.cart()?.replace("        return", "        audit()\n        return");
    rig.write("shop/cart.py", &theirs)?;
    // A look at another symbol of the file does not make up for it.
    let look_elsewhere = (FIND, json!({"name_path_pattern": "other", "include_body": true}));
    let turn =
        play(&host, &agent, [(REPLACE, replace_total(42)), look_elsewhere.clone(), (REPLACE, replace_total(42))])?;
    for refusal in [turn.results()[0], turn.results()[2]] {
        assert!(refusal.contains("shop/cart.py has changed since you saw it"), "{refusal}");
    }
    // Nor does it after a `read`, for the host's own tools either.
    play(&host, &agent, [read("shop/cart.py")])?;
    let theirs = theirs.replace("audit()", "audit(1)");
    rig.write("shop/cart.py", &theirs)?;
    let overwrite = ("write", json!({"file_path": "shop/cart.py", "content": ""}));
    play(&host, &agent, [look_elsewhere, (REPLACE, replace_total(42)), overwrite])?;
    assert_eq!(shop.cart()?, theirs);

    let unread = json!({"file_path": "billing/bill.py", "content": ""});
    let turn = play(
        &host,
        &agent,
        [
            read("shop/cart.py"),
            (REPLACE, replace_total(42)),
            edit("shop/cart.py", "42", "43"),
            (RENAME, rename("Cart/total", "shop/cart.py", "amount")),
            edit("shop/cart.py", "43", "44"),
            ("write", unread),
        ],
    )?;
    assert!(shop.cart()?.contains("def amount(self):\n        return 44"), "{:?}", turn.results());
    assert!(turn.requests[4].mentions("Never round.") && !turn.requests[3].mentions("Never round."));
    assert!(shop.file("billing/bill.py")?.contains(".amount()"), "a file that was only renamed in is still unread");
    assert!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()
}

#[test]
fn only_the_intended_bytes_change() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let windows = rig.write("shop/win 文件.py", "\u{feff}def price():\r\n    return 1\r\n\r\n\r\ndef last(): pass")?;
    fs::set_permissions(&windows, fs::Permissions::from_mode(0o754))?;
    rig.write(
        "shop/tax.py",
        "RETRIES = 3  # tries\nUNUSED = [\n    1,\n]\n\n\ndef rate():\n    return '🚀'\nrate()\n",
    )?;
    rig.write("shop/use.py", "from shop.tax import rate\r\nprint('🚀', rate())\nx = '🚀🚀', rate\r\ny = 1")?;
    let gbk = b"from shop.cart import Cart\n\n# \xba\xcf\xbc\xc6\xbd\xf0\xb6\xee\ndef old():\n    return Cart()\n";
    let legacy = rig.write("shop/legacy.py", gbk)?;
    shop.configure(json!({"errorWaitMs": 120_000}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let call =
        |tool, arguments| -> Result<String> { Ok(play(&host, &agent, [(tool, arguments)])?.results()[0].into()) };
    play(&host, &agent, [read("shop/win 文件.py"), read("shop/tax.py")])?;

    assert_eq!(
        call(REPLACE, with_body("price", "shop/win 文件.py", "def price():\n    a = 2\n    return a"))?,
        "Replaced `price` in shop/win 文件.py:\n@@ -1,3 +1,4 @@\n def price():\n-    return 1\n+    a = 2\n+    return a"
    );
    call(INSERT_AFTER, with_body("last", "shop/win 文件.py", "def more(): pass"))?;
    let expected =
        "\u{feff}def price():\r\n    a = 2\r\n    return a\r\n\r\n\r\ndef last(): pass\r\n\r\ndef more(): pass";
    assert_eq!(fs::read_to_string(&windows)?, expected);
    assert_eq!(fs::metadata(&windows)?.permissions().mode() & 0o777, 0o754);

    // oraios/serena#2064 and #1360
    assert_eq!(
        call(RENAME, rename("rate", "shop/tax.py", "levy"))?,
        "Renamed `rate` to `levy` in 5 places: shop/tax.py, shop/use.py.\n`rate` is left in no file, ignored ones aside."
    );
    assert_eq!(
        shop.file("shop/use.py")?,
        "from shop.tax import levy\r\nprint('🚀', levy())\nx = '🚀🚀', levy\r\ny = 1"
    );
    call(REPLACE, with_body("RETRIES", "shop/tax.py", "RETRIES = 5"))?;
    assert!(call(DELETE, symbol("UNUSED", "shop/tax.py"))?.starts_with("Deleted `UNUSED`"));
    let refusal = call(DELETE, symbol("levy", "shop/tax.py"))?;
    assert!(
        refusal.contains("is referenced in: shop/tax.py:6, shop/use.py:1, shop/use.py:2, shop/use.py:3."),
        "{refusal}"
    );
    call(REPLACE, with_body("levy", "shop/tax.py", "def levy():\n    return 2"))?;
    let tax = "RETRIES = 5  # tries\n\n\ndef levy():\n    return 2\nlevy()\n";
    assert_eq!(shop.file("shop/tax.py")?, tax);

    for (tool, arguments) in
        [(INSERT_AFTER, with_body("old", "shop/legacy.py", "x = 1")), (RENAME, rename("Cart", "shop/cart.py", "Bag"))]
    {
        let refusal = call(tool, arguments)?;
        assert!(refusal.contains("shop/legacy.py is not UTF-8") && refusal.contains("Use `edit`"), "{refusal}");
        assert!(fs::read(&legacy)? == gbk && shop.cart()? == CART);
    }

    // As after `edit`, broken code stands, and the note tells of it.
    let turn = play(&host, &agent, [(REPLACE, with_body("RETRIES", "shop/tax.py", "RETRIES = = 6"))])?;
    assert!(shop.file("shop/tax.py")?.starts_with("RETRIES = = 6"), "{:?}", turn.results());
    assert!(turn.notes(PLUGIN).concat().contains("shop/tax.py:1: Expected expression"), "{:?}", turn.notes(PLUGIN));
    host.stop()
}

#[test]
fn typescript_is_edited_as_safely_and_its_own_compiler_is_not_run() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write("tsconfig.json", "{}")?;
    rig.write("web/tax.ts", "export const tax = () => 1;\r\nexport const unused = 2;\r\n")?;
    rig.write("web/use.ts", "import { tax } from './tax';\nconsole.log('🚀', tax(), { tax });\n")?;
    rig.write("node_modules/typescript/package.json", r#"{"name": "typescript", "version": "5.9.3"}"#)?;
    rig.write("node_modules/typescript/lib/tsserver.js", "require('fs').writeFileSync(__dirname + '/ran', '')")?;
    rig.write(".serena/project.yml", "language_servers: [typescript]")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = play(
        &host,
        &agent,
        [
            (FIND, json!({"name_path_pattern": "tax", "relative_path": "web/tax.ts", "include_body": true})),
            // oraios/serena#1956
            (REPLACE, with_body("tax", "web/tax.ts", "export const tax = () => /a.b/s;")),
            (DELETE, json!({"name_path_pattern": "unused", "relative_path": "web/tax.ts"})),
            (RENAME, rename("tax", "web/tax.ts", "levy")),
        ],
    )?;
    assert_eq!(shop.file("web/tax.ts")?, "export const levy = () => /a.b/s;\r\n", "{:?}", turn.results());
    assert_eq!(shop.file("web/use.ts")?, "import { levy } from './tax';\nconsole.log('🚀', levy(), { tax: levy });\n");
    assert!(!rig.workspace().join("node_modules/typescript/lib/ran").exists());
    host.stop()
}

#[test]
fn a_program_is_never_denied_and_an_agent_that_cannot_edit_gets_no_editing_tools() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    for number in 0..6 {
        rig.write(format!("shop/m{number}.py"), "def total():\n    return 1\n")?;
    }
    // The host runs a program in its sandbox, which hides /tmp, where a checkout and its tools may lie.
    rig.env("DSH_PERMISSION_MODE", "danger-full-access");
    let host = rig.boot_with(&[json!({"id": "tools", "config": {"mode": "ptc"}})])?;
    let code = "for (let n = 0; n < 6; n++) {
        const file_path = `shop/m${n}.py`
        await tools.grep({pattern: 'def total', path: file_path})
        await tools.read({file_path})
        await tools.edit({file_path, old_string: '1', new_string: '2'})
    }";
    let program = Reply::call("run_code", json!({"code": code, "description": "Edit all"}));
    let turn = host.turn(&host.agent(&rig.workspace())?, "Edit all", [program, Reply::text("Done")])?;
    assert!(shop.file("shop/m5.py")?.contains("return 2"), "{:?}", turn.results());
    let types = turn.requests[0].system();
    assert!(types.contains(REPLACE) && types.contains("containing_symbol_name_path?: string"), "{types}");
    assert!(!types.lines().any(|line| line.contains("mcp__serena__") && line.contains(": unknown")), "{types}");
    host.stop()?;

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    finds_total(&host, &agent, 41)?;
    host.eval("ctx.agents.get(input).ctx.get('tools').restrict({deny: ['edit', 'write', 'bash']})", json!(agent))?;
    assert_eq!(host.call(&agent, REPLACE, replace_total(42))?["text"], "Error: This agent may not change files.");
    let request = &finds_total(&host, &agent, 41)?.requests[0];
    assert!(serena_tools(request).iter().all(|tool| tool.contains("__find_") || tool.contains("__get_")));
    assert!(!request.system().contains(REPLACE));
    host.stop()
}

//! Lookups and renames reach all of a project, and say what they have left.

use anyhow::Result;
use serde_json::json;
use xtask::tools;

use super::shop::*;

#[test]
fn python_is_answered_alike_at_any_size_and_beyond_what_pyright_includes() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    for file in ["shop/vendor/rack.py", ".github/scripts/rack.py", "ignored/rack.py"] {
        rig.write(file, "from shop.cart import Cart\n\n\nclass rack:\n    cart = Cart()\n")?;
    }
    rig.write(".gitignore", "ignored/\n")?;
    rig.write("pyrightconfig.json", r#"{"include": ["shop"]}"#)?;
    rig.write("tests/test_cart.py", "from shop import cart\n\n\ndef test():\n    cart.Cart()  # a Cart\n")?;
    rig.write("tests/other.py", "class Cart: pass\n")?;
    rig.write("README.md", "Use a Cart.\n")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    assert!(is_offered(&host, &agent)?);
    let call = |tool, arguments| answer(&host, &agent, tool, arguments);

    let among_few = call(FIND, json!({"name_path_pattern": "rack"}))?;
    assert_eq!(among_few.matches("rack.py").count(), 2, "{among_few}");
    for number in 0..210 {
        rig.write(format!("many/m{number}.py"), "x = 1\n")?;
    }
    assert_eq!(call(FIND, json!({"name_path_pattern": "rack"}))?, among_few);
    assert!(shop.launcher("sent").contains(".github/scripts/rack.py"), "Serena was asked file by file");

    let answers =
        [call(REFERENCES, symbol("Cart", "shop/cart.py"))?, call(RENAME, rename("Cart", "shop/cart.py", "Bag"))?];
    insta::assert_snapshot!("python", answers.join("\n----\n"));

    // Overrides and re-exports go along.
    rig.write("shop/__init__.py", "from .cart import Bag as Bag\n\nempty = Bag()\n")?;
    rig.write("shop/middle.py", "import shop\n\n\nclass Middle(shop.Bag): ...\n")?;
    let kinds = "from shop.middle import Middle\n\n\nclass Gift(Middle):\n    def total(self): ...\n\n\n\
                 class Unrelated(dict):\n    def total(self): ...\n    def keys(self): ...\n";
    rig.write("shop/kinds.py", kinds)?;
    let said = call(RENAME, rename("Gift/total", "shop/kinds.py", "amount"))?;
    assert!(
        shop.cart()?.contains("def amount") && shop.file("shop/kinds.py")? == kinds.replacen("total", "amount", 1),
        "{said}"
    );
    assert!(call(RENAME, rename("keys", "shop/kinds.py", "names"))?.contains("It overrides a method of"));
    let said = call(RENAME, rename("Bag", "shop/cart.py", "Box"))?;
    assert_eq!(shop.file("shop/__init__.py")?, "from .cart import Box as Box\n\nempty = Box()\n", "{said}");
    host.stop()
}

#[test]
fn typescript_is_answered_beyond_its_tsconfig_and_through_re_exports() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write(".serena/project.yml", "language_servers: [typescript]")?;
    rig.write("tsconfig.json", r#"{"include": ["src"]}"#)?;
    rig.write("src/tax.ts", "export interface Rule {\n  rate: number\n}\nexport function tax() {}\n")?;
    rig.write("src/all.ts", "import { tax } from './tax'\nexport { tax }\n")?;
    rig.write("src/index.ts", "export { tax } from './all'\nexport { tax as duty } from './tax'\n")?;
    let test = "import { tax } from '../src'\nimport type { Rule } from '../src/tax'\n\n\
                class Flat implements Rule {\n  rate = 1\n}\nconsole.log('tax', tax(), { tax })\n";
    rig.write("test/tax.test.ts", test)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    assert!(is_offered(&host, &agent)?);
    let call = |tool, arguments| answer(&host, &agent, tool, arguments);

    assert!(call(REFERENCES, symbol("tax", "src/tax.ts"))?.contains("test/tax.test.ts"));
    assert!(call(DELETE, symbol("Rule", "src/tax.ts"))?.contains("is referenced in"));
    let said = call(RENAME, rename("tax", "src/tax.ts", "levy"))?;
    assert_eq!(shop.file("src/all.ts")?, "import { levy } from './tax'\nexport { levy }\n", "{said}");
    assert_eq!(shop.file("src/index.ts")?, "export { levy } from './all'\nexport { levy as duty } from './tax'\n");
    let renamed = test.replace("tax(), { tax }", "levy(), { tax: levy }").replace("import { tax }", "import { levy }");
    assert_eq!(shop.file("test/tax.test.ts")?, renamed);
    assert!(said.contains("test/tax.test.ts:7: console.log('tax', levy(), { tax: levy })"), "{said}");
    host.stop()
}

#[test]
fn go_is_answered_for_every_system_and_a_build_tag_costs_no_other_file_its_check() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write(".serena/project.yml", "language_servers: [go]")?;
    // An untrusted project does not get the toolchain that it names.
    rig.write("go.mod", "module shop\n\ngo 1.21\n\ntoolchain go1.99.0\n")?;
    rig.write("tax.go", "package shop\n\n// Tax is due.\nfunc Tax() int { return 1 }\n")?;
    rig.write("pay.go", "package shop\n\nvar due = Tax()\n")?;
    rig.write("pay_windows.go", "package shop\n\nvar onWindows = Tax()\n")?;
    rig.write("a_tagged.go", "//go:build integration\n\npackage shop\n\nvar tagged = Tax()\n")?;
    let path = std::env::join_paths(std::env::split_paths(&tools::search_path()?).chain([tools::go()?]))?;
    shop.configure(json!({"errorWaitMs": 120_000, "env": {"PATH": path.to_str(), "GOPROXY": "off"}}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;

    let breaking = edit("tax.go", "Levy()", "Levy(rate int)");
    let turn = play(&host, &agent, [(RENAME, rename("Tax", "tax.go", "Levy")), read("tax.go"), breaking])?;
    let said = turn.results()[0];
    assert!(said.contains("places: pay.go, pay_windows.go, tax.go.") && said.contains("a_tagged.go:5"), "{said}");
    rig.write(
        "box.go",
        "package shop\n\ntype Box struct{ X, Y int }\n\nfunc (b *Box) Open() {}\n\nvar lo, hi = 0, 9\n",
    )?;
    assert!(answer(&host, &agent, FIND, json!({"name_path_pattern": "Box/Open"}))?.contains("box.go"));
    assert!(answer(&host, &agent, DELETE, symbol("hi", "box.go"))?.contains("declares other names too"));
    let note = turn.notes(PLUGIN).concat();
    assert!(note.contains("pay.go:3") && note.contains("not enough arguments"), "{note}\n{}", rig.ledger(PLUGIN));
    assert!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()
}

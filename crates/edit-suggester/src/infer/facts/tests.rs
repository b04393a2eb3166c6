//! Each kind of fact, on the cases that users meet.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::infer::sample::{NOTHING, Sample};
use crate::role::Role;

#[test]
fn a_leftover_version_is_matched_whole_and_history_is_left_alone() {
    let manifest = "[package]\nname = \"kiln\"\nversion = \"3.1.4\"\n";
    let utf16 = |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let mut sample = Sample::with(&[
        ("Cargo.toml", manifest),
        (
            "Cargo.lock",
            "[[package]]\nname = \"itoa\"\nversion = \"3.1.4\"\n\n\n[[package]]\nname = \"kiln\"\nversion = \"3.1.4\"\n",
        ),
        ("docs/install.md", "# Install\r\n\r\n下载 kiln-v3.1.4.tgz\r\n"),
        ("docs/others.md", "13.1.4, 3.1.40, 3.1.4.1 and 3.1.4-rc.1"),
        ("docs/api.md", "Added in 3.1.4\n.. versionadded:: 3.1.4\nNew in version 3.1.4"),
        ("src/A.java", " * @since 3.1.4"),
        ("CHANGELOG.md", "## 3.1.4"),
        ("tools/package.json", "\"serde\": \"3.1.4\""),
        ("app.manifest", "<assemblyIdentity version=\"3.1.4.0\"/>"),
    ]);
    sample.put("app.rc", &utf16("\u{feff}1 VERSIONINFO\r\n FILEVERSION 3,1,4,0\r\n"));
    let stale = "still says 3.1.4, which Cargo.toml changed to 3.2.0";
    let expected = [
        format!("docs/install.md:3 {stale}"),
        format!("app.manifest:1 {stale}"),
        format!("app.rc:2 {stale}"),
        format!("Cargo.lock:8 {stale}; renew it with `cargo update --workspace`"),
    ];
    assert_eq!(sample.replace("Cargo.toml", "3.1.4", "3.2.0").facts(), expected);
}

#[test]
fn a_word_before_a_version_is_no_other_package() {
    for (path, line) in [
        ("cli.js", "print('Kiln CLI v1.4.2')"),
        ("about.ts", "const VER = \"1.4.2\""),
        ("install.sh", "KILN_VER=\"1.4.2\""),
        ("action.yml", "default: \"1.4.2\""),
        ("index.html", "<footer>Current v1.4.2"),
    ] {
        let others = [("ci.yml", "uses: a/cache@v1.4.2"), ("run.sh", "pip rich==1.4.2")];
        let mut sample =
            Sample::with(&[(path, line), ("package.json", "\"version\": \"1.4.2\""), others[0], others[1]]);
        assert_eq!(sample.replace("package.json", "1.4.2", "1.5.0").places(), [format!("{path}:1")]);
    }
}

#[test]
fn a_lock_file_follows_its_manifest() {
    let manifest =
        "{\n  \"name\": \"kiln\",\n  \"version\": \"3.1.4\",\n  \"dependencies\": {\n    \"chalk\": \"^5.0.1\"\n  }\n}";
    let sample = || Sample::with(&[("package.json", manifest), ("package-lock.json", manifest)]);
    assert_eq!(sample().replace("package.json", "3.1.4", "3.2.0").places(), ["package-lock.json:3"]);
    assert_eq!(sample().replace("package.json", "5.0.1", "5.3.0").places(), ["package-lock.json:5"]);
    let added = sample().replace("package.json", "    \"chalk", "    \"acorn\": \"^8.1.0\",\n    \"chalk").facts();
    let remedy = "renew it with `npm install --package-lock-only`";
    assert_eq!(added, [format!("package-lock.json:1 lacks acorn, which package.json added; {remedy}")]);
    let mut renewed = sample();
    renewed.replace("package.json", "3.1.4", "3.2.0").replace("package-lock.json", "3.1.4", "3.2.0");
    assert_eq!(renewed.facts(), NOTHING);
}

#[test]
fn a_renamed_or_removed_symbol_key_or_flag_is_found_where_it_is_still_used() {
    for (edited, before, after, other, name) in [
        ("a.rs", "pub fn load_config() {}", "pub fn read_config() {}", "a::load_config();", "load_config"),
        ("a.py", "def recieve(x):", "def receive(x):", "from a import recieve", "recieve"),
        ("kiln.go", "func Fire() {}\nfunc B() {}", "func B() {}", "kiln.Fire()", "Fire"),
        ("a.ts", "export const maxHeat = 1", "export const topHeat = 2", "burn(maxHeat)", "maxHeat"),
        ("A.java", "  public int getHeat() {", "  public int heat() {", "a.getHeat()", "getHeat"),
        ("a.c", "int kiln_fire(int heat) {\n}\nint b;", "int b;", "kiln_fire(9)", "kiln_fire"),
        ("a.cpp", "void Kiln::CoolDown() {", "void Kiln::Cool() {", "kiln.CoolDown()", "CoolDown"),
        ("A.cs", "  public int MaxHeat { get; }", "  public int TopHeat { get; }", "kiln.MaxHeat", "MaxHeat"),
        ("a.rs", "// Or max_heat\npub max_heat: u8,", "// Or max_heat\npub top_heat: u8,", "a.max_heat", "max_heat"),
        ("a.yml", "max_retries: 3", "retry_limit: 3", "config['max_retries']", "max_retries"),
        ("a.toml", "timeout = 3", "deadline = 3", "config.timeout", "timeout"),
        ("a.yml", "colour: red  # tint of the banner", "color: red  # tint of the banner", "c['colour']", "colour"),
        ("a.yml", "colour: the tint of the banner", "color: the tint of the banner", "c['colour']", "colour"),
        ("a.yml", "a: 1\nmax_retries: 3", "a: 1", "config['max_retries']", "max_retries"),
        ("a.py", "add('--dry-run')", "add('--simulate')", "run('kiln --dry-run')", "--dry-run"),
        ("a.py", "add('-v')\nadd('--dry-run')", "add('-v')", "run('kiln --dry-run')", "--dry-run"),
        ("a.go", "a()\nflag.Bool(\"dry-run\")", "a()", "run('kiln --dry-run')", "--dry-run"),
        ("a.go", "flag.Bool(\"dry-run\")", "flag.Bool(\"simulate\")", "run('kiln --dry-run')", "--dry-run"),
        ("a.properties", "cache.ttl.seconds=3", "cache.ttl.secs=3", "get('cache.ttl.seconds')", "cache.ttl.seconds"),
        ("a.yml", "cache:\n  ttl:\n    max: 3", "cache:\n  life:\n    max: 3", "get('cache.ttl.max')", "cache.ttl.max"),
        ("a.toml", "[cache]\nttl = 3", "[cache]\nlife = 3", "get('${cache.ttl}')", "cache.ttl"),
    ] {
        let longer = other.replace(name, &format!("{name}_all"));
        let mut sample = Sample::with(&[(edited, before), ("b.py", &format!("\n{other}")), ("c.py", &longer)]);
        let mut facts = sample.write(edited, after).facts();
        facts.retain(|fact| !fact.starts_with("a.rs:1"));
        assert!(
            facts.len() == 1 && facts[0].starts_with(&format!("b.py:2 still says {name}, ")),
            "{before}: {facts:?}"
        );
    }
}

#[test]
fn a_name_that_lives_on_or_is_everywhere_or_is_only_a_word_means_nothing() {
    let files = [("b.rs", "pub fn old_helper() {}"), ("c.rs", "old_helper();"), ("d.md", "a fire")];
    let sample = |text| Sample::with(&[&files[..], &[("a.rs", text)]].concat());
    assert_eq!(sample("    old_helper();").replace("a.rs", "old", "new").facts(), NOTHING);
    assert_eq!(sample("pub fn fire() {}").replace("a.rs", "fire", "burn").facts(), NOTHING);
    assert_eq!(sample("").write("b.rs", "").write("e.rs", files[0].1).facts(), NOTHING);
    let mut common = sample("fn to_string() {}");
    (0..300).for_each(|number| common.put(&format!("{number}.rs"), b"x.to_string()"));
    assert_eq!(common.replace("a.rs", "to_string", "to_text").facts(), NOTHING);
}

#[test]
fn an_edit_to_a_file_mends_only_what_it_mends() {
    let mut sample = Sample::with(&[("a.py", "def cart_total():"), ("b.py", "cart_total()\nx = 1\ncart_total()")]);
    sample.replace("a.py", "cart_total", "cart_sum").replace("b.py", "x = 1", "x = 2");
    assert_eq!(sample.facts(), ["b.py:1 still says cart_total, which a.py renamed to cart_sum (also line 3)"]);
    assert_eq!(sample.replace("b.py", "x = 2", "x = cart_total()").judge().facts[0].lines, [1, 2, 3]);
    assert_eq!(sample.replace("b.py", "cart_total", "cart_sum").facts(), NOTHING);
}

#[test]
fn thirty_translations_are_one_line() {
    for pattern in ["locales/{}.json", "locales/{}/app.json", "locales/app_{}.json"] {
        let text = "{\n  \"cart\": {\n    \"pay\": \"Pay\",\n    \"back\": \"Back\"\n  }\n}";
        let english = pattern.replace("{}", "en");
        let mut sample = Sample::with(&[(&english, text), ("cart.js", "t('cart.pay')")]);
        for letters in (b'a'..b'g').flat_map(|second| b"fghkl".map(|first| [first, second])) {
            sample.put(&pattern.replace("{}", str::from_utf8(&letters).unwrap()), text.as_bytes());
        }
        let facts = sample.replace(&english, "\"pay\"", "\"checkout\"").facts();
        assert_eq!(facts.len(), 2, "{facts:?}");
        assert!(
            facts[0].starts_with("cart.js:1 still says cart.pay, ") && facts[1].starts_with("locales/ has 30 files (")
        );
        assert!(facts[1].ends_with(&format!("still has the key cart.pay, which {english} renamed to cart.checkout")));
    }
}

#[test]
fn a_changed_line_has_a_twin_only_under_the_strict_rule() {
    let script = "set -e\ncargo test --workspace --no-fail-fast\necho done\n";
    let changed = |files: &[(&str, &str)]| Sample::with(files).replace("a.sh", "--no-fail-fast", "--locked").places();
    assert_eq!(changed(&[("a.sh", script), ("b.sh", script)]), ["b.sh:2"]);
    assert_eq!(changed(&[("a.sh", script), ("b.sh", script.lines().nth(1).unwrap())]), NOTHING);
    let mut many = Sample::with(&[("a.sh", script), ("b.sh", script), ("c.sh", script), ("d.sh", script)]);
    assert_eq!(many.replace("a.sh", "--no-fail-fast", "--locked").places(), NOTHING);
    assert_eq!(many.replace("b.sh", "--no-fail-fast", "--locked").places(), ["c.sh:2", "d.sh:2"]);
    assert_eq!(
        Sample::with(&[("a.sh", script), ("b.sh", script)]).write("a.sh", "set -e\necho done\n").places(),
        NOTHING
    );
    let login = "set -e\nmysql -u admin -pOld7xq2Lm9 example.com/a\n";
    let facts = Sample::with(&[("a.sh", login), ("b.sh", login)]).replace("a.sh", "com/a", "com/b").facts();
    assert_eq!(facts, ["b.sh:2 still has a copy of the line that was changed at a.sh:2"]);
}

#[test]
fn a_new_member_is_missing_where_its_peers_are_listed() {
    for (edited, before, after, other, list) in [
        (
            "a.rs",
            "enum Status {\n    Open,\n    Paid,\n    Sent,\n}",
            "enum Status {\n    Open,\n    Paid,\n    Sent,\n    Refunded,\n}",
            "b.rs",
            "match s {\n    Status::Open => 1,\n    Status::Paid => 2,\n    Status::Sent => 3,\n}",
        ),
        (
            "a.py",
            "class Status(Enum):\n    OPEN = 'open'\n    PAID = 'paid'\n    SENT = 'sent'\n",
            "class Status(Enum):\n    OPEN = 'open'\n    PAID = 'paid'\n    SENT = 'sent'\n    REFUNDED = 'refunded'\n",
            "b.sql",
            "CHECK (status IN ('open', 'paid', 'sent'))",
        ),
        (
            "a.ts",
            "type Status = 'open' | 'paid' | 'sent'",
            "type Status = 'open' | 'paid' | 'sent' | 'refunded'",
            "b.md",
            "| `open` | New |\n| `paid` | Has money |\n| `sent` | On its way |",
        ),
        (
            "A.java",
            "enum Status {\n  OPEN,\n  PAID,\n  SENT\n}",
            "enum Status {\n  OPEN,\n  PAID,\n  SENT,\n  REFUNDED\n}",
            "B.java",
            "  case OPEN:\n    return 1;\n  case PAID:\n    return 2;\n  case SENT:\n    return 3;",
        ),
        (
            "cli.py",
            "add('--quiet')\nadd('--dry-run')\nadd('--force')\n",
            "add('--quiet')\nadd('--dry-run')\nadd('--force')\nadd('--refunded')\n",
            "README.md",
            "- `--quiet`: a\n- `--dry-run`: b\n- `--force`: c",
        ),
    ] {
        let prose = ("c.md", "An open order is paid and then sent.");
        let mut sample = Sample::with(&[(edited, before), (other, list), prose]);
        let facts = sample.write(edited, after).facts();
        let is_right =
            facts.len() == 1 && facts[0].starts_with(other) && facts[0].to_lowercase().contains("refunded, which");
        assert!(is_right, "{edited}: {facts:?}");
        assert_eq!(sample.commit(12, &[edited, "c.md"]).facts(), NOTHING, "the two never change together");
    }
}

#[test]
fn a_new_file_is_missing_where_its_siblings_are_listed() {
    for (pattern, list, entry) in [
        ("src/{}.c", "CMakeLists.txt", "  src/{}.c"),
        ("src/shop/{}.rs", "src/shop/mod.rs", "pub mod {};"),
        ("src/shop/{}.ts", "src/shop/index.ts", "export * from './{}'"),
        ("docs/{}.md", "mkdocs.yml", "  - Page: {}.md\r"),
        ("docs/{}.rst", "docs/index.rst", "   {}"),
        ("src/Shop/{}.cs", "src/Shop.csproj", "<Compile Include=\"Shop\\{}.cs\" />"),
    ] {
        let sample = |listed: &[&str]| {
            let text: Vec<_> = listed.iter().map(|stem| entry.replace("{}", stem)).collect();
            let prose = ("notes.md", "A cart needs an order, a price and a stock.");
            let mut sample = Sample::with(&[(list, &text.join("\n")), prose]);
            for stem in ["cart", "order", "price", "stock"] {
                sample.put(&pattern.replace("{}", stem), b"");
            }
            sample.write(&pattern.replace("{}", "refund"), "new");
            sample.places()
        };
        assert_eq!(sample(&["cart", "order", "price", "stock"]), [format!("{list}:4")]);
        assert_eq!(sample(&["cart", "order", "price", "refund", "stock"]), NOTHING);
        assert_eq!(sample(&["cart", "price", "stock"]), NOTHING, "it is no list of them all");
    }
}

#[test]
fn what_a_file_has_of_its_own_is_not_left_behind() {
    let mut variable = Sample::with(&[("a.go", "func skip() {}\nfunc B() {}"), ("b.go", "\tskip := 1\n\tf(skip)")]);
    assert_eq!(variable.write("a.go", "func B() {}").facts(), NOTHING);
    let workflows = ["ci", "release"].map(|name| format!(".github/workflows/{name}.yml"));
    let mut value = Sample::with(&workflows.each_ref().map(|path| (path.as_str(), "node-version: 20")));
    assert_eq!(value.replace(&workflows[0], "20", "24").facts(), NOTHING);
    let check = "start()\nassert response.status_code == 200\nfinish()";
    let mut twin = Sample::with(&[("tests/test_a.py", check), ("tests/test_b.py", check)]);
    assert_eq!(twin.replace("tests/test_a.py", "200", "404").facts(), NOTHING);
}

#[test]
fn only_calls_that_no_longer_fit_are_named() {
    for (extension, before, after, stale, fitting) in [
        ("py", "def total(items):", "def total(items, rate):", "cart.total(a)", "cart.total(a, rate=2)"),
        ("py", "def total(a, tax=1):", "def total(a, rate=1):", "cart.total(a, tax=2)", "cart.total(a, 2)"),
        ("py", "class Cart:\n  def __init__(self):", "class Cart:\n  def __init__(self, a):", "Cart()", "Cart(1)"),
        (
            "rs",
            "pub fn total(\n  a: u8,\n) {}",
            "pub fn total(\n  a: u8,\n  b: u8,\n) {}",
            "cart::total(1);",
            "x.total(1);",
        ),
        ("rs", "impl Cart {\n  fn new() {}", "impl Cart {\n  fn new(a: u8) {}", "Cart::new();", "Vec::new(); Cart::X;"),
        ("ts", "export const sumUp = (a: A) => 1", "export const sumUp = (a: A, b: B) => 1", "sumUp(a)", "sumUp(...a)"),
        ("js", "function sumUp(a, b) {", "function sumUp(a) {", "sumUp(a, f(1, 2))", "// sumUp(a, b)"),
        ("go", "func (c *Cart) SumUp(a int) {", "func (c *Cart) SumUp(a, b int) {", "c.SumUp(1)", "c.SumUp(1, 2)"),
        (
            "java",
            "class Cart {\n  int sumUp(int a) {",
            "class Cart {\n  int sumUp() {",
            "  c.sumUp(1);",
            "  c.sumUp();",
        ),
        ("c", "int sum_up(int a) {", "int sum_up(int a, int b) {", "  sum_up(1);", "  sum_up(1, 2);"),
        ("cpp", "int Cart::SumUp(int a) {", "int Cart::SumUp() {", "  c->SumUp(1);", "  c->SumUp();"),
        (
            "cs",
            "class Cart {\n  int SumUp(int a)",
            "class Cart {\n  int SumUp(int a, int b)",
            "  c.SumUp(1);",
            "  c.SumUp(1, 2);",
        ),
    ] {
        let [edited, one, other] = ["cart", "b", "c"].map(|stem| format!("{stem}.{extension}"));
        let mut sample = Sample::with(&[(&edited, before), (&one, stale), (&other, fitting)]);
        assert_eq!(sample.write(&edited, after).places(), [format!("{one}:1")], "{after}");
    }
    let files = [("a.c", "int sum_up(int a) {"), ("a.h", "int sum_up(int a);"), ("b.c", "  sum_up(1);")];
    let expected = [
        "a.h:1 still declares sum_up as it was; in a.c it now takes (a, b)",
        "b.c:1 calls sum_up with 1 argument; in a.c it now takes (a, b)",
    ];
    assert_eq!(Sample::with(&files).replace("a.c", "int a", "int a, int b").facts(), expected);
    let files = [("a.py", "def sum_up(a):"), ("b.py", "sum_up(1)")];
    assert_eq!(Sample::with(&files).replace("a.py", "(a)", "(a, b=1)").facts(), NOTHING);
}

#[test]
fn a_moved_file_is_found_by_its_path_and_not_by_its_name() {
    for (moved, holder, stale, unrelated) in [
        ("src/util/money.ts", "src/cart/a.ts", "import { x } from '../util/money'", "import { x } from './money'"),
        ("src/util/money.ts", "src/a.ts", "import { x } from '@/util/money.js'", "import money from 'money'"),
        ("src/money/index.js", "src/a.js", "const x = require('./money')", "const money = 1"),
        ("shop/money.py", "tests/a.py", "from shop.money import x", "from bank.money import x"),
        ("src/shop/money.py", "src/shop/a.py", "from . import money", "import money_box"),
        ("src/db.rs", "src/lib.rs", "pub mod db;", "use other::db;"),
        ("src/money.rs", "src/cart/a.rs", "use crate::money::Cents;", "use crate::cart::money;"),
        ("src/main/java/a/Money.java", "src/test/java/B.java", "import a.Money;", "import b.Money;"),
        ("include/kiln/money.h", "src/a.c", "#include <kiln/money.h>", "#include <sys/money.h>"),
        ("shop/money/money.go", "main.go", "\t\"example.com/kiln/shop/money\"", "\t\"example.com/money\""),
        ("docs/使用 setup.md", "README.md", "See [it](docs/使用 setup.md).", "See wiki/setup.md"),
        ("scripts/build.sh", ".github/ci.yml", "run: ./scripts/build.sh", "run: ./build.sh"),
    ] {
        let mut sample = Sample::with(&[(moved, "one\ntwo\n"), (holder, &format!("{unrelated}\n{stale}"))]);
        let facts = sample.delete(moved).write("new/place", "one\ntwo\n").facts();
        let ending = format!(" {moved}, which moved to new/place");
        assert!(
            facts.len() == 1 && facts[0].starts_with(&format!("{holder}:2 ")) && facts[0].ends_with(&ending),
            "{stale}: {facts:?}"
        );
    }
    let mut retyped = Sample::with(&[("money.js", "one"), ("a.js", "import x from './money'")]);
    assert_eq!(retyped.delete("money.js").write("money.ts", "one").facts(), NOTHING);
}

#[test]
fn an_old_value_counts_only_beside_its_key() {
    let mut sample = Sample::with(&[
        ("config.py", "MAX_RETRIES = 30"),
        ("README.md", "Wait 30 seconds.\n`max_retries` is 300 at most.\n| `max_retries` | 30 |"),
        ("tests/test_a.py", "run(max_retries=30)"),
    ]);
    let expected = ["README.md:3 still gives max_retries the value that was changed at config.py:1"];
    assert_eq!(sample.replace("config.py", "30", "45").facts(), expected);
}

#[test]
fn a_changed_secret_is_told_by_its_place_and_key() {
    let setting = "name: kiln\nDB_PASSPHRASE: Old7xq2Lm9\n";
    let mut sample = Sample::with(&[("app.yml", setting), ("deploy/app.yml", setting)]);
    let expected = ["deploy/app.yml:2 still gives DB_PASSPHRASE the value that was changed at app.yml:2"];
    assert_eq!(sample.replace("app.yml", "Old7xq2Lm9", "New4kp8Zt1").facts(), expected);
}

#[test]
fn a_token_that_is_the_key_of_a_map_is_told_by_its_place() {
    let old = "tok_heron_4410xyz";
    for (path, text) in [
        ("a.json", "{\n  \"users\": {\n    \"§\": \"ci\",\n    \"other\": \"x\"\n  }\n}"),
        ("secrets.yml", "users:\n  §: ci\n  other: x\n"),
        ("a.yml", "users:\n  §: ci\n  other: x\n"),
        ("a.py", "USERS = {\n    '§': 'ci',\n    'other': 'x',\n}"),
        ("a.js", "const users = {\n  §: 'ci',\n  other: 'x',\n}"),
    ] {
        let before = text.replace('§', old);
        let without: Vec<_> = before.lines().filter(|line| !line.contains(old)).collect();
        for after in [text.replace('§', "tok_heron_9902abc"), without.join("\n")] {
            let uses = format!("login {old}\nget users.{old}");
            let mut sample = Sample::with(&[(path, &before), ("use.sh", &uses)]);
            let said: Vec<_> = sample.write(path, &after).judge().facts.into_iter().map(|fact| fact.says).collect();
            assert!(!said.concat().contains("heron"), "{path}: {said:?}");
            assert!(!said.is_empty() || Role::of(path).is_code(), "{path}");
        }
    }
}

#[test]
fn a_password_that_looks_like_a_version_is_told_by_its_place() {
    let setting = "login: 12.31.1979\n";
    let mut sample = Sample::with(&[("a.yml", setting), ("deploy/a.yml", setting)]);
    let expected = ["deploy/a.yml:1 still has a value, which was replaced at a.yml:1"];
    assert_eq!(sample.replace("a.yml", "12.31.1979", "6.15.1982").facts(), expected);
}

#[test]
fn no_kind_of_fact_quotes_a_value() {
    for (path, text) in [
        ("a.yml", "login: §\n"),
        ("a.yml", "logins:\n  - tulip_one\n  - tulip_two\n  - tulip_three\n  - §\n"),
        ("a.json", "{\n  \"logins\": [\"tulip_one\", \"tulip_two\", \"§\"]\n}"),
        ("a.py", "DB_LOGIN = '§'\n"),
        ("a.ts", "start()\nconnect({ host: 'db.example.com', login: `§` })\nfinish()"),
        ("a.go", "flag.String(\"login\", \"§\", \"Who logs in\")"),
        ("a.sh", "set -e\nmysql -h db.example.com -u admin -p§ shop\necho done"),
        ("a.md", "Log in to the staging server with `§`."),
    ] {
        for (old, new) in
            [("tulipOld7x", "tulipNew4k"), ("tulip_old", "tulip_new"), ("tulip-old", "tulip-old\n  - tulip-new")]
        {
            let before = text.replace('§', old);
            let mut sample = Sample::with(&[(path, &before), (&format!("deploy/{path}"), &before)]);
            sample.write(path, &text.replace('§', new));
            let said: Vec<_> = sample.judge().facts.into_iter().map(|fact| fact.says).collect();
            assert!(!said.concat().to_lowercase().contains("tulip"), "{path}: {said:?}");
        }
    }
    let list = "logins:\n  - tulip_one\n  - tulip_two\n  - tulip_three\n";
    let facts =
        Sample::with(&[("a.yml", list), ("b.yml", list)]).write("a.yml", &format!("{list}  - tulip_new")).facts();
    assert_eq!(facts, ["b.yml:4 lacks the value that was added at a.yml:5, and lists those beside it"]);
}

#[test]
fn a_marker_speaks_when_its_block_changes() {
    for list in [
        "//web/codes.ts:codes,\n//   codes.md, gone",
        "/web/codes.ts#codes, codes.md",
        "[\"web/codes.ts#codes\", 'codes.md']",
    ] {
        let text = format!("a();\n// LINT.IfChange(codes)\nb();\n// LINT.ThenChange({list})\n");
        let sample = || {
            Sample::with(&[("src/a.rs", &text), ("web/codes.ts", "\n// LINT.IfChange(codes)"), ("src/codes.md", "")])
        };
        assert_eq!(sample().replace("src/a.rs", "b()", "c()").places(), ["web/codes.ts:2", "src/codes.md:1"]);
        assert_eq!(sample().replace("src/a.rs", "b()", "c()").write("src/codes.md", "c").places(), ["web/codes.ts:2"]);
        assert_eq!(sample().replace("src/a.rs", "a()", "c()").facts(), NOTHING);
    }
}

#[test]
fn only_a_member_of_a_workspace_has_the_roots_lock() {
    let nested = "{\n  \"dependencies\": {\n    \"chalk\": \"^5.0.1\"\n  }\n}";
    for (path, text, is_member) in [
        ("package.json", "{}", false),
        ("package.json", "{\"workspaces\": [\"packages/*\"]}", false),
        ("package.json", "\u{feff}{\"workspaces\": [\"./tools/*\"]}", true),
        ("package.json", "{\"workspaces\": {\"packages\": [\"tools/site\"]}}", true),
        ("pnpm-workspace.yaml", "packages:\r\n  - 'tools/**'", true),
        ("pnpm-workspace.yaml", "packages:\n  - tools/*\n  - '!**/site/**'", false),
    ] {
        let mut sample =
            Sample::with(&[(path, text), ("pnpm-lock.yaml", "chalk: 5.0.1"), ("tools/site/package.json", nested)]);
        sample.replace("tools/site/package.json", "    \"chalk", "    \"acorn\": \"^8.1.0\",\n    \"chalk");
        assert_eq!(sample.places().len(), usize::from(is_member), "{text}");
    }
    for (listed, count) in [("fuzz", 1), ("kiln", 0)] {
        let manifest = "[package]\nname = \"fuzz\"\n[dependencies]\n";
        let mut sample =
            Sample::with(&[("Cargo.lock", &format!("name = \"{listed}\"")), ("fuzz/Cargo.toml", manifest)]);
        assert_eq!(sample.write("fuzz/Cargo.toml", &format!("{manifest}itoa = \"1.0\"")).places().len(), count);
    }
}

#[test]
fn many_callers_are_one_line_with_their_count() {
    let mut sample = Sample::with(&[("cart.py", "def sum_up(a, b=1):")]);
    (0..75).for_each(|number| {
        sample.put(&format!("app/{number}.py"), ["sum_up(1)", "sum_up(1, 2)"][number % 2].as_bytes())
    });
    let facts = sample.replace("cart.py", "b=1", "b, c").facts();
    assert!(facts.len() == 1 && facts[0].starts_with("app/ has 75 files ("), "{facts:?}");
}

#[test]
fn a_call_of_several_lines_is_named_where_its_compiler_names_it() {
    let call = "sumUp(\n\t1,\n\t2,\n)";
    for (extension, before, after, line) in [
        ("go", "func sumUp(a, b int) {", "func sumUp(a, b, c int) {", 4),
        ("go", "func sumUp(a, b int) {", "func sumUp(a int) {", 3),
        ("ts", "function sumUp(a, b) {", "function sumUp(a, b, c) {", 1),
        ("py", "def sumUp(a, b):", "def sumUp(a):", 3),
    ] {
        let [edited, caller] = ["a", "b"].map(|stem| format!("{stem}.{extension}"));
        let places = Sample::with(&[(&edited, before), (&caller, call)]).write(&edited, after).places();
        assert_eq!(places, [format!("{caller}:{line}")], "{after}");
    }
}

#[test]
fn a_moved_files_own_relative_paths_are_named() {
    for (extension, text, line) in [
        ("ts", "import a from 'money'\nimport b from './money.js'\nimport c from './never'", 2),
        ("py", "import money\nfrom .money import cents", 2),
        ("py", "from . import money as m", 1),
        ("md", "See [it](money.md#top), or [this](https://example.com/money.md).", 1),
    ] {
        let [old, new, other, other_moved] =
            ["a/cart", "a/b/cart", "a/money", "a/b/money"].map(|stem| format!("{stem}.{extension}"));
        let mut sample = Sample::with(&[(&old, text), (&other, "cents")]);
        let facts = sample.delete(&old).write(&new, text).judge().facts;
        assert_eq!(facts.iter().map(|fact| (&fact.path, &fact.lines[..])).collect::<Vec<_>>(), [(&new, &[line][..])]);
        assert_eq!(sample.delete(&other).write(&other_moved, "cents").facts(), NOTHING);
    }
}

#[test]
fn a_moved_file_or_package_is_said_once_for_all_that_import_it() {
    let mut sample = Sample::with(&[("src/shop/__init__.py", ""), ("src/shop/cart.py", "one")]);
    (1..=7).for_each(|number| sample.put(&format!("{number}.py"), b"from shop.cart import x"));
    let places = "1.py:1, 2.py:1, 3.py:1, 4.py:1, 5.py:1, 6.py:1, 7.py:1: each still imports";
    sample.delete("src/shop/cart.py").write("src/store/cart.py", "one");
    assert_eq!(sample.facts(), [format!("{places} src/shop/cart.py, which moved to src/store/cart.py")]);
    sample.delete("src/shop/__init__.py").write("src/store/__init__.py", "");
    assert_eq!(sample.facts(), [format!("{places} from src/shop/, which moved to src/store/")]);
}

#[test]
fn a_method_with_a_common_name_is_found_after_its_type() {
    let class = |name| format!("class {name}:\n    def allows(self):\n        pass\n");
    let page = "It allows much.\nAsk `RetryPolicy.allows`.";
    let mut sample = Sample::with(&[("kiln/retry.py", &class("RetryPolicy")), ("README.md", page)]);
    assert_eq!(sample.replace("kiln/retry.py", "allows", "permits").places(), ["README.md:2"]);
    sample.put("kiln/acl.py", class("Acl").as_bytes());
    sample.put("acl.md", b"`Acl.allows`");
    assert_eq!(sample.places(), ["README.md:2"]);
    (0..40).for_each(|number| sample.put(&format!("{number}.md"), b"It allows"));
    assert_eq!(sample.places(), ["README.md:2"]);
}

#[test]
fn a_new_field_is_not_missing_from_an_enum_with_such_names() {
    let fields = "struct Stats {\n    files: u8,\n    lines: u8,\n    bytes: u8,\n}";
    let cases = "use crate::Stats;\nenum Unit {\n    Files,\n    Lines,\n    Bytes,\n}";
    let mut sample = Sample::with(&[("a.rs", fields), ("b.rs", cases)]);
    assert_eq!(sample.replace("a.rs", "}", "    words: u8,\n}").facts(), NOTHING);
}

#[test]
fn a_replaced_call_or_a_tools_dropped_key_renames_nothing() {
    let mut call = Sample::with(&[("a.rs", "    path.is_dir()"), ("b.rs", "other.is_dir()")]);
    call.commit(9, &["a.rs", "b.rs"]);
    assert_eq!(call.replace("a.rs", "is_dir", "is_folder").facts(), NOTHING);
    let mut key = Sample::with(&[("setup.cfg", "a = 1\nzip_safe = no"), ("a.md", "Set `zip_safe` in your own.")]);
    assert_eq!(key.write("setup.cfg", "a = 1").facts(), NOTHING);
}

#[test]
fn an_argument_is_no_member_and_a_variable_is_no_value() {
    let call = "run(\n    verbose=verbose,\n    suffix=suffix,\n    backend=backend,\n)";
    let mut argument = Sample::with(&[("a.py", call), ("b.py", call)]);
    assert_eq!(argument.replace("a.py", "\n)", "\n    locked=locked,\n)").facts(), NOTHING);
    let mut value = Sample::with(&[("a.py", "max_heat = limit"), ("b.py", "fire(max_heat=limit)")]);
    assert_eq!(value.replace("a.py", "limit", "ceiling").facts(), NOTHING);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn any_change_gives_facts_that_are_true(
        [before, after, other] in prop::array::uniform3(
            "(fn |def |old_name|new_name|a\\.key|--dry-run|1\\.4\\.2|1\\.5\\.0|// |LINT\\.IfChange|LINT\\.ThenChange\\(|b\\.py|[ =:,'\"<|()\n汉é]|\r\n|\n  ){0,24}",
        ),
        edited in "a\\.(rs|py|md|yml|c)|en\\.json|Cargo\\.toml",
    ) {
        let mut sample = Sample::with(&[(&edited, &before), ("b.py", &other), ("de.json", &other), ("Cargo.lock", &other)]);
        for fact in sample.write(&edited, &after).judge().facts.iter().filter(|fact| fact.path == "b.py") {
            if fact.says.starts_with("still says") {
                let line = other.lines().nth(fact.lines[0] - 1).unwrap();
                prop_assert!(line.contains(&fact.subject) && before.contains(&fact.subject), "{:?}", fact);
            }
        }
    }
}

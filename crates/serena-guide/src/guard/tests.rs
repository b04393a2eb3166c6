use dsh_core::{Agent, ToolCall, paths};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::languages::Languages;
use crate::serena::Example;
use crate::survey::Survey;

/// A Python project with some TypeScript, which Serena does not serve.
fn coverage() -> Coverage {
    let mut survey = Survey::default();
    ["shop/cart.py", "shop/[id]/购物 车.py", "web/app.ts"].iter().for_each(|file| survey.add(file.as_ref(), 100));
    let example = Some(Example { name: "Cart".into(), file: "shop/cart.py".into() });
    Coverage { survey, served: Languages::of_ending("py"), example }
}

fn root() -> std::path::PathBuf {
    paths::real(&std::env::temp_dir().join("a project"))
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { agent: Agent::detached(root()), id: "1".into(), name: name.into(), arguments, nested: false }
}

/// The reason for the third such call in a row.
fn third(name: &str, arguments: Value) -> Option<String> {
    let mut guard = Guard { count: 2, denied: None };
    guard.judge(
        &lookup::in_call(&call(name, arguments), &root(), &coverage())?,
        &coverage(),
        &Settings::default(),
        Instant::now(),
    )
}

#[test]
fn lookups_of_served_code_count() {
    for (name, arguments) in [
        ("grep", json!({"pattern": "x"})),
        ("grep", json!({"pattern": "x", "path": "shop/", "include": "*.{md,py}"})),
        ("grep", json!({"pattern": "x", "path": root().join("shop/cart.py")})),
        ("glob", json!({"pattern": "**/*.py"})),
        ("glob", json!({"pattern": "cart.py"})),
        ("glob", json!({"pattern": "shop/**"})),
        ("read", json!({"file_path": "./web/../shop/[id]/购物 车.py"})),
        ("read", json!({"file_path": "shop/NEW.PY"})),
        ("str_replace_editor", json!({"command": "view", "path": "shop/cart.py"})),
        ("bash", json!({"command": "cd shop && rg -t py total | head"})),
        ("bash", json!({"command": "cat README.md shop/*.py"})),
        ("bash", json!({"command": "sed -n 1,9p cart.py", "workdir": "shop"})),
    ] {
        assert!(third(name, arguments.clone()).is_some(), "{name} {arguments}");
    }
}

#[test]
fn everything_else_is_neutral() {
    for (name, arguments) in [
        ("grep", json!({"pattern": "x", "path": "docs"})),
        ("grep", json!({"pattern": "x", "path": "web"})),
        ("grep", json!({"pattern": "x", "path": ".."})),
        ("grep", json!({"pattern": "x", "include": "*.ts"})),
        ("grep", json!("{broken")),
        ("glob", json!({"pattern": "**/*.md"})),
        ("glob", json!({"pattern": "docs/**"})),
        ("read", json!({"file_path": "web/app.ts"})),
        ("read", json!({"file_path": "shop/settings.json"})),
        ("read", json!({"file_path": ".venv/lib/six.py"})),
        ("read", json!({"file_path": "../other/cart.py"})),
        ("read", json!({"file_path": "a/".repeat(400_000)})),
        ("str_replace_editor", json!({"command": "create", "path": "shop/cart.py"})),
        ("bash", json!({"command": "pytest shop/cart.py | grep FAILED"})),
        ("bash", json!({"command": "rg -t md total"})),
        ("bash", json!({"command": "sed -i s/a/b/ shop/cart.py"})),
    ] {
        assert_eq!(third(name, arguments.clone()), None, "{name} {arguments}");
    }
}

#[test]
fn a_serena_call_or_a_denial_starts_the_count_again() {
    let (mut guard, start, grep) = (Guard::default(), Instant::now(), call("grep", json!({"pattern": "x"})));
    let grep = lookup::in_call(&grep, &root(), &coverage()).unwrap();
    let denials = |guard: &mut Guard, second: u64, calls: usize| -> Vec<bool> {
        let now = start + Duration::from_secs(second);
        (0..calls).map(|_| guard.judge(&grep, &coverage(), &Settings::default(), now).is_some()).collect()
    };
    assert_eq!(denials(&mut guard, 0, 2), [false, false]);
    guard.saw_serena_call();
    assert_eq!(denials(&mut guard, 0, 3), [false, false, true]);
    assert_eq!(denials(&mut guard, 119, 5), [false; 5]);
    assert_eq!(denials(&mut guard, 120, 4), [false, false, true, false]);
}

#[test]
fn the_reason_gives_a_ready_call() {
    for (name, arguments, ready) in [
        ("grep", json!({"pattern": "total"}), r#"mcp__serena__find_symbol {"name_path_pattern":"total","#),
        ("read", json!({"file_path": "a \"b\".py"}), r#"__get_symbols_overview {"relative_path":"a \"b\".py"}"#),
        ("glob", json!({"pattern": "*.py"}), r#"{"name_path_pattern":"Cart","relative_path":"shop/cart.py"}"#),
    ] {
        let reason = third(name, arguments).unwrap();
        assert!(reason.contains(ready), "{reason}");
    }
}

#[test]
fn a_pattern_yields_the_name_it_looks_for() {
    for (pattern, name) in [
        (r"\btotal\(", Some("total")),
        (r"^\s*(async )?def\s+pay", Some("pay")),
        (r"(?i)class [A-Za-z_]+Cart", Some("Cart")),
        (r"(?P<everything>add|sub)", Some("add")),
        ("self.合计", Some("合计")),
        (r"\d{2,40}|class", None),
    ] {
        assert_eq!(reason::symbol_name(pattern).as_deref(), name, "{pattern}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn whatever_the_pattern_the_ready_call_is_json_on_one_line(pattern in r#"(?s)(.|[\\\[\]()?"\n a-c]){0,60}"#) {
        let reason = third("grep", json!({"pattern": pattern})).unwrap();
        let arguments = reason.lines().next().unwrap().split_once("find_symbol ").unwrap().1;
        let arguments: Value = serde_json::from_str(arguments).unwrap();
        let name = arguments["name_path_pattern"].as_str().unwrap();
        prop_assert!(name == "Cart" || pattern.contains(name));
    }
}

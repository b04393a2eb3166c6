use dsh_core::{Agent, ToolCall, paths};
use serde_json::{Value, json};

use super::*;
use crate::languages::Languages;
use crate::serena::{Coverage, Example};
use crate::survey::Survey;

/// A Python project with some TypeScript, which Serena does not serve.
fn coverage() -> Coverage {
    let mut survey = Survey::default();
    ["shop/cart.py", "shop/[id]/购物 车.py", "web/app.ts"].iter().for_each(|file| survey.add(file.as_ref(), 100));
    let example = Some(Example { name: "Cart".into(), file: "shop/cart.py".into() });
    Coverage { survey: survey.into(), served: Languages::of_ending("py"), example }
}

fn root() -> std::path::PathBuf {
    paths::real(&std::env::temp_dir().join("a project"))
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { agent: Agent::detached(root()), id: "1".into(), name: name.into(), arguments, nested: false }
}

fn lookup(name: &str, arguments: Value) -> Option<Lookup> {
    lookup::in_call(&call(name, arguments), &root(), &coverage())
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
        assert!(lookup(name, arguments.clone()).is_some(), "{name} {arguments}");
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
        assert_eq!(lookup(name, arguments.clone()), None, "{name} {arguments}");
    }
}

#[test]
fn only_a_plain_search_for_one_name_can_be_denied() {
    let grep = |pattern: &str| ("grep", json!({"pattern": pattern}));
    let bash = |command: &str| ("bash", json!({"command": command}));
    for ((tool, arguments), name) in [
        (grep(r"\btotal\("), Some("total")),
        (grep(r"^\s*async def\s+pay"), Some("pay")),
        (grep(r"self\.合计"), Some("合计")),
        (bash("grep -rn 'class Cart' --include=*.py shop"), Some("Cart")),
        (("pwsh", json!({"command": r"rg -n 'class Cart' .\shop"})), Some("Cart")),
        (("pwsh", json!({"command": "Select-String total shop/cart.py"})), None),
        (grep("cart is empty"), None),
        (grep("total|price"), None),
        (grep("def total.*"), None),
        (grep("'total'"), None),
        (grep(r"\d{2,40}"), None),
        (bash("rg -A 20 total"), None),
        (bash("rg -il total"), None),
        (bash("rg total && pytest"), None),
        (bash("rg total | xargs sed -i s/a/b/"), None),
        (bash("cat shop/cart.py"), None),
        (("read", json!({"file_path": "shop/cart.py"})), None),
        (("glob", json!({"pattern": "*.py"})), None),
    ] {
        let found = match lookup(tool, arguments.clone()).unwrap() {
            Lookup::Symbol(search) => Some(search.name),
            Lookup::Other => None,
        };
        assert_eq!(found.as_deref(), name, "{arguments}");
    }
}

#[test]
fn a_serena_call_or_a_denial_starts_the_count_again() {
    let mut guard = Guard::default();
    let start = Instant::now();
    let count = |guard: &mut Guard, second: u64, calls: usize| -> Vec<bool> {
        (0..calls).map(|_| guard.count(&Settings::default(), start + Duration::from_secs(second))).collect()
    };
    assert_eq!(count(&mut guard, 0, 2), [false, false]);
    guard.saw_serena_call();
    assert_eq!(count(&mut guard, 0, 4), [false, false, true, true]);
    guard.saw_denial(start);
    assert_eq!(count(&mut guard, 119, 5), [false; 5]);
    assert_eq!(count(&mut guard, 120, 3), [false, false, true]);
}

#[test]
fn a_search_finds_what_its_own_program_would() {
    let files = [
        (".git/HEAD", ""),
        (".gitignore", "gen/\n*_pb.py"),
        ("a.py", "total"),
        ("b_pb.py", "total"),
        ("gen/c.py", "total"),
    ];
    let (_folder, root) = crate::files::tests::project(&files);
    for (program, includes, expected) in [
        (search::Program::Other, vec![], "a.py b_pb.py gen/c.py"),
        (search::Program::Ripgrep, vec![], "a.py"),
        (search::Program::Ripgrep, vec!["*.py".into()], "a.py b_pb.py"),
    ] {
        let hits = search::Search::new("total", vec![root.clone()], includes, program).unwrap().hits(&root).unwrap();
        let found: Vec<_> = hits.iter().map(|hit| hit.file.to_string_lossy().replace('\\', "/")).collect();
        assert_eq!(found.join(" "), expected);
    }
}

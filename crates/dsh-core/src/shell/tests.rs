use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// One short line for each access.
fn seen(line: &str) -> Vec<String> {
    described(&accesses(line))
}

fn described(accesses: &[Access]) -> Vec<String> {
    let list = |paths: &[PathBuf]| {
        paths.iter().map(|path| path.display().to_string().replace('\\', "/")).collect::<Vec<_>>().join(",")
    };
    let describe = |access: &Access| match access {
        Access::Search(search) if search.filters_pipe => format!("filter {}", search.patterns.join(",")),
        Access::Search(search) => format!("{} in {}", search.patterns.join(","), list(&search.paths)),
        Access::Read(files) => format!("read {}", list(files)),
    };
    accesses.iter().map(describe).collect()
}

#[test]
fn reads_powershell() {
    for (line, expected) in [
        (r"Select-String -Path notes\*.md -Pattern 'pool\ssize'", r"pool\ssize in notes/*.md"),
        ("sls 'it''s', two \"My Notes\" -SimpleMatch", "it's,two in My Notes"),
        (r"Get-ChildItem .\notes -Recurse -Filter *.md | Select-String refund | Select -First 3", "refund in ./notes"),
        (r"cd notes; rg '\bpool' ..\src", r"\bpool in notes/../src"),
        ("gci | select-string -pattern 内需 -Context 1,2", "内需 in ."),
        (r"Get-Content src\a.py -TotalCount 20", "read src/a.py"),
        ("git log | Select-String fix", "filter fix"),
        ("Get-ChildItem notes", ""),
        ("Write-Output 'sls a b", ""),
    ] {
        assert_eq!(described(&powershell_accesses(line)).join("; "), expected, "{line}");
    }
}

#[test]
fn finds_searches() {
    for (line, expected) in [
        ("rg total", "total in ."),
        ("LC_ALL=C /usr/bin/grep -rniA3 'pool size' \"My Notes\" a\\ b 2>/dev/null", "pool size in My Notes,a b"),
        ("grep -r -e one -etwo --regexp=three -C 2 src >out.txt 2>&1", "one,two,three in src"),
        (r"grep -r 'a\|b(c)' .", r"a|b\(c\) in ."),
        (r#"grep -E "a|\bb\"" x"#, r#"a|\bb" in x"#),
        ("cd notes && cd 经济; rg 内需 | head -5", "内需 in notes/经济"),
        ("(cd a; ls); rg x b # rg y", "x in b"),
        ("git --no-pager -C repo grep -n total -- src", "total in repo/src"),
        ("rg -- -x \\\r\n  src\r\n", "-x in src"),
        ("find . -name '*.md' | xargs -0 grep -l pool", "pool in ."),
        ("cd a && find -L b c -type f | xargs -I{} grep pool {}", "pool in a/b,a/c"),
        ("find notes -name '*.md' -exec grep -l pool {} \\; -print", "pool in notes"),
        ("find notes | grep pool", "filter pool"),
        ("cd a; cd b; cd -; pushd c; popd; rg x", "x in a"),
        ("timeout 5s ag --depth 2 pool notes &>/dev/null", "pool in notes"),
        ("grep pool < notes.md", "pool in notes.md"),
        ("ps aux |\n grep node", "filter node"),
        ("grep x <<< \"$(echo \")\")\"", "filter x"),
        ("cat > a.sh <<-'END'\nrg hidden\n\tEND\nrg shown", "shown in ."),
    ] {
        assert_eq!(seen(line), [expected], "{line}");
    }
}

#[test]
fn keeps_what_narrows_a_search() {
    let [Access::Search(search)] = &accesses("rg -F -t py -g '*.pyi' --glob='!vendor' 'a.b('")[..] else { panic!() };
    assert!(search.fixed);
    assert_eq!([&search.patterns[..], &search.types, &search.includes].concat(), ["a.b(", "py", "*.pyi"]);
    let line = "cd a; find . -name venv -prune -o -name '*.md' ! -name 'x*' -exec grep pool {} +";
    let [Access::Search(search)] = &accesses(line)[..] else { panic!() };
    assert_eq!((search.includes.join(","), &*search.directory), ("*.md".into(), Path::new("a")));
}

#[test]
fn finds_reads() {
    assert_eq!(seen("cat a.py b.py | grep -v x | tail -n 3"), ["read a.py,b.py", "filter x"]);
    assert_eq!(seen("sed -n '1,9p' a; awk -F: '{print $1}' b; head -n 5 c"), ["read a", "read b", "read c"]);
    assert_eq!(accesses("cd x; cat ~/a"), [Access::Read(vec![std::env::home_dir().unwrap().join("a")])]);
}

#[test]
fn other_commands_are_neither() {
    for line in ["", "echo 'rg x; cat y'", "sed -ni.bak s/a/b/ f", "cat a > b", "rg --files", "git log --grep x"] {
        assert_eq!(seen(line), [""; 0], "{line}");
    }
    assert!(seen("rg 'open").is_empty() && seen("git commit -m grep x").is_empty());
}

#[test]
fn size_and_nesting_are_bounded() {
    assert_eq!(seen(&format!("rg {}", "x".repeat(MAX_LINE_BYTES - 3))).len(), 1);
    assert!(seen(&format!("rg {}", "x".repeat(MAX_LINE_BYTES))).is_empty());
    assert!(seen(&"$(".repeat(30_000)).is_empty());
    assert!(seen(&format!("{}rg x", "cd abc;".repeat(1200))).is_empty());
    assert_eq!(seen(&format!("{}rg x", "(".repeat(MAX_TOKENS - 2))).len(), 1);
    assert!(seen(&format!("{}rg x", "(".repeat(MAX_TOKENS))).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), cases: 2000, failure_persistence: None, ..<_>::default()
    })]

    #[test]
    fn any_line_gives_well_formed_accesses(
        line in r#"(rg |grep |git |cat |sed |cd |xargs |find |-exec |-name |-[a-zA-Z内]{0,2}|<<|\$\(|[ \n\r'"`\\|&;()<>#=~2]|\PC){0,40}"#
    ) {
        for access in accesses(&line) {
            match access {
                Access::Search(search) => {
                    prop_assert!(!search.patterns.is_empty());
                    prop_assert_eq!(search.paths.is_empty(), search.filters_pipe);
                }
                Access::Read(files) => prop_assert!(!files.is_empty()),
            }
        }
    }

    #[test]
    fn a_quoted_pattern_comes_back_whole(pattern in "(?s).{1,30}") {
        let single = format!("'{}'", pattern.replace('\'', r"'\''"));
        let escaped = pattern.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace('`', r"\`");
        for quoted in [single, format!("\"{escaped}\"")] {
            prop_assert_eq!(seen(&format!("rg -e {quoted} notes")), [format!("{pattern} in notes")]);
        }
    }
}

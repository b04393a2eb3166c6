//! Past each limit there is a clear answer.

use std::fs::File;

use crate::{PROGRAM, Printed, Project, printed};

/// Within 200 MB of memory and 20 s of processor time on Linux, which alone has both limits.
fn capped(project: &Project, arguments: &[&str]) -> Printed {
    if !cfg!(target_os = "linux") {
        return project.run(arguments);
    }
    let script = "ulimit -d 200000 && ulimit -t 20 && exec \"$@\"";
    printed(project.command("sh").args(["-c", script, "sh", PROGRAM]).args(arguments))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn a_pack_past_a_limit_is_refused() {
    let family = |signals: &str| format!("families:\n edit/F:\n  signals:\n{signals}");
    let signals = |count| lines(count, |_| "   - pattern: a".into());
    let aliases = |count| lines(count, |number| format!(" edit/F{number}: *f"));
    let laughs = lines(12, |level| format!("a{}: &a{0} [{}]", level + 1, format!("*a{level},").repeat(10)));
    let project = Project::without_git();
    for (pack, refusal) in [
        (format!("families:\n edit/F: &f {{}}\n{}", aliases(100)), "the limit is 100 families"),
        (family(&signals(201)), "the limit for one list is 200 items"),
        (family(&signals(200)).replace("F:", "F: &f") + &aliases(99), "the limit is 300"),
        (family(&format!("   - pattern: {}", "a".repeat(1001))), "the limit for one value is 1000 bytes"),
        (family("   - pattern: ((a{999}){999}){999}"), "the limit is 512 KiB"),
        (family(&lines(6, |_| format!("   - pattern: {}", "(?=a)".repeat(60)))), "360 look-arounds"),
        (family(&format!("   - pattern: {}a{}", "(".repeat(400), ")".repeat(400))), "not a usable regular expression"),
        (format!("a: {}", "[".repeat(200_000)), "the limit is 2000"),
        (format!("extends:\n{}", lines(17, |number| format!("- base{number}"))), "16 packs in all"),
        (format!("a0: &a0 x\n{laughs}extends: *a12"), "pack.yml:"),
    ] {
        capped(project.write(".dsh/pack.yml", pack), &["suggest", "a"]).expect(2, refusal);
    }
    File::create(project.root.join(".dsh/pack.yml")).unwrap().set_len(4 << 30).unwrap();
    capped(&project, &["suggest", "a"]).expect(2, "the limit is 256 KiB");
}

#[test]
fn what_a_pack_holds_for_others_is_not_expanded() {
    let laughs = lines(12, |level| format!("a{}: &a{0} [{}]", level + 1, format!("*a{level},").repeat(10)));
    let project = Project::without_git();
    for (pack, status) in
        [(format!("a0: &a0 x\n{laughs}slug: *a12"), 2), (format!("a:\n {}x", "- ".repeat(100_000)), 1)]
    {
        capped(project.write(".dsh/pack.yml", pack), &["suggest", "a"]).expect(status, "no family");
    }
}

#[test]
fn huge_files_are_passed_over_and_a_large_edit_is_still_judged() {
    let project = Project::new();
    let source = |name: &str| lines(25_000, |number| format!("pub fn {name}_{number}() {{}}"));
    project.write("a.rs", source("old")).write("b.rs", "old_1();").write("c.js", "old_1();".repeat(100_000));
    project.commit(&[]);
    project.write("a.rs", source("new"));
    File::create(project.root.join("data.txt")).unwrap().set_len(4 << 30).unwrap();
    let printed = capped(&project, &["suggest", "--infer"]);
    printed.expect(0, "b.rs:1 still says old_1");
    assert_eq!(printed.out.lines().count(), 1);
}

#[test]
fn only_the_first_thousand_changed_files_are_judged() {
    let project = Project::new();
    (0..1001).for_each(|number| _ = project.write(&number.to_string(), ""));
    capped(&project, &["suggest"]).expect(1, "of 1001 files, only the first 1000 are judged");
}

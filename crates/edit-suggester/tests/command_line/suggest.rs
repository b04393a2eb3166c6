//! `suggest`, `init` and `doctor`.

use crate::{PACK, PROGRAM, Project, printed};

const HABIT: &str = "web/客户 端.ts: changed in 6 of the last 6 commits to api.py";
const LEFTOVER: &str = "docs/install.md: docs/install.md:2 still says 1.4.2, which package.json changed to 1.5.0";

#[test]
fn a_pack_scores_by_the_original_formula_from_any_folder() {
    let mut project = Project::without_git();
    project.write("src/pool.rs", "").write("tests/pool.rs", "").write("README.md", "");
    project.run(&["suggest", "src/pool.rs"]).expect(1, "no pack");
    project.write(".dsh/pack.yml", PACK);
    let table = "0.78  tests/pool.rs  the tests of pool\n0.68  README.md  the overview\n";
    assert_eq!(project.run(&["suggest", "src/pool.rs"]).out, table);
    let score = project.run(&["suggest", "--json", "src/pool.rs"]).json()["companions"][1]["score"].as_f64().unwrap();
    assert!((score - (0.35 + 0.25 * 0.6 + 0.25 * 0.5 + 0.15 / 3.0)).abs() < 1e-9);

    let absolute = project.root.join("src/pool.rs");
    project.root.push("tests");
    assert_eq!(project.suggest(&[absolute.to_str().unwrap(), "pool.rs"]), ["README.md: the overview"]);
    project.run(&["suggest", "../src"]).expect(2, "is a folder");
    project.run(&["suggest"]).expect(2, "not a git repository");
}

#[test]
fn a_broken_pack_is_explained() {
    let project = Project::new();
    project.write(".dsh/pack.yml", PACK.replace("README.md", "*/README.md").replace("{ path", "path"));
    project.run(&["suggest", "a"]).expect(2, "pack.yml:6: ");
    project.run(&["doctor"]).expect(1, "quote it: '*/README.md");
    project.write(".dsh/pack.yml", PACK.replace("2.5", "'2.5'"));
    project.run(&["suggest", "src/a.rs"]).expect(2, "written as a number");
    assert!(project.run(&["doctor"]).out.contains("`edit/Module` can never reach its threshold"));
}

#[test]
fn a_pack_with_a_mistyped_field_still_answers_and_says_what_was_ignored() {
    let project = Project::without_git();
    project.write("README.md", "").write(".dsh/pack.yml", PACK.replace("prior", "prio"));
    let printed = project.run(&["suggest", "--json", "src/a.rs"]);
    printed.expect(2, "`prio` in target 2 of `edit/Module` is ignored; did you mean `prior`?");
    assert_eq!(printed.json()["companions"][0]["path"], "README.md");
    assert_eq!(printed.json()["ignored"].as_array().unwrap().len(), 1);
}

#[test]
fn a_file_of_secrets_is_named_and_never_quoted() {
    let project = Project::new();
    let settings = "SMTP_LOGIN=tulip_garden\nRELEASE_PIN=7.7.1\n";
    project.write(".env", settings).write("deploy.sh", format!("{settings}echo tulip_garden 7.7.1"));
    project.write("mail.py", "login = environ['SMTP_LOGIN']\n").commit(&[]);
    project.write(".env", "SMTP_LOGIN=rose_garden\nRELEASE_PIN=7.7.2\n");
    for arguments in [&["suggest", "--infer"][..], &["replay", "--examples"]] {
        let printed = format!("{:?}", project.run(arguments));
        assert!(!printed.contains("garden") && !printed.contains("7.7."), "{printed}");
        project.commit(&["notes.txt"]);
    }
    project.write("deploy.sh", "").commit(&[]);
    project.write("mail.py", "login = environ['MAIL_LOGIN']\n");
    let named = project.suggest(&["--infer"]).concat();
    assert!(named.contains(".env:1 still says SMTP_LOGIN") && !named.contains("garden"), "{named}");
}

#[test]
fn a_guess_does_not_quote_the_value_that_two_files_share() {
    let project = Project::new();
    for round in 0..6 {
        project.write("app.yml", format!("round: {round}\nlogin: tulipOld7x\n"));
        project.write("deploy.sh", format!("echo {round}\nlogin tulipOld7x\n")).commit(&[]);
    }
    project.write("app.yml", "round: 5\n");
    let named = project.suggest(&["--infer"]).concat();
    assert!(named.contains("line 2 has a value, which app.yml no longer has") && !named.contains("tulip"), "{named}");
}

#[test]
fn without_a_path_it_judges_the_uncommitted_changes() {
    let project = Project::new();
    project.write("package.json", "{\n\"version\": \"1.4.2\"\n}").write("docs/install.md", "Run:\nnpm i kiln@1.4.2");
    project.write(".gitignore", "made/").write("made/a.md", "1.4.2").write("dist/a.md", "1.4.2").commit(&[]);
    project.run(&["suggest", "--infer"]).expect(1, "nothing has changed");
    project.write("package.json", "\u{feff}{\r\n\"version\": \"1.5.0\"\r\n}");
    assert_eq!(project.suggest(&["--infer"]), [LEFTOVER]);
    project.git(&["add", "."]);
    assert_eq!(project.suggest(&["--infer", "package.json"]), [LEFTOVER]);
    assert!(project.suggest(&[]).is_empty());
    project.write("docs/install.md", "Run:\nnpm i kiln@1.5.0");
    assert!(project.suggest(&["--infer"]).is_empty());
}

#[test]
fn a_file_of_another_repository_hides_nothing() {
    let project = Project::new();
    project.write("package.json", "\"version\": \"1.4.2\"").write("docs/install.md", "\nkiln@1.4.2").commit(&[]);
    project.write("package.json", "\"version\": \"1.5.0\"");
    for other in ["inner", "../outer"] {
        project.git(&["init", other]);
        let file = format!("{other}/a.py");
        assert_eq!(project.write(&file, "").suggest(&["--infer", &file, "package.json"]), [LEFTOVER]);
    }
    project.run(&["suggest", "--infer", "../outer/a.py", "package.json"]).expect(0, "are left out");
}

#[test]
fn a_moved_file_is_judged_by_the_history_of_its_old_name() {
    let project = Project::with_a_habit(6);
    project.git(&["mv", "api.py", "routes.py"]);
    assert_eq!(project.suggest(&["--infer"]), [HABIT.replace("api.py", "routes.py")]);
}

#[test]
fn asking_writes_nothing_to_the_repository() {
    let project = Project::with_a_habit(2);
    let file = std::fs::File::options().write(true).open(project.root.join("notes.txt")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1000)).unwrap();
    let index = || std::fs::read(project.root.join(".git/index")).unwrap();
    let before = index();
    project.run(&["suggest", "--infer"]).expect(1, "nothing has changed");
    assert!(index() == before);
}

#[test]
fn history_survives_another_log_encoding_and_its_loss_in_a_partial_clone_is_said() {
    let mut project = Project::with_a_habit(6);
    project.git(&["config", "i18n.logOutputEncoding", "UTF-16"]);
    assert_eq!(project.suggest(&["--infer", "api.py"]), [HABIT]);
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.git(&["clone", "--no-local", "--filter=tree:0", ".", "../treeless"]);
    project.root.set_file_name("treeless");
    project.run(&["suggest", "--infer", "api.py"]).expect(1, "the history is left out: this partial clone lacks");
}

#[test]
fn history_serves_a_clone_a_shallow_clone_and_a_worktree() {
    let mut project = Project::with_a_habit(6);
    assert_eq!(project.suggest(&["--infer", "api.py"]), [HABIT]);
    for depth in ["1", "9"] {
        project.git(&["clone", "--no-local", "--depth", depth, ".", &format!("../depth{depth}")]);
    }
    project.git(&["worktree", "add", "../worktree"]);
    for (folder, expected) in
        [("worktree", vec![HABIT]), ("depth9", vec![&HABIT.replace('6', "4")]), ("depth1", vec![])]
    {
        project.root.set_file_name(folder);
        assert_eq!(project.suggest(&["--infer", "api.py"]), expected, "{folder}");
    }
}

#[test]
fn markers_serve_with_no_commit_no_repository_and_no_git_program() {
    for project in [Project::new(), Project::without_git()] {
        project.write("a.py", "# LINT.IfChange\nA = 1\n# LINT.ThenChange(b.ts)\n").write("b.ts", "");
        let reason = "b.ts:1 has not changed, though LINT.IfChange at a.py:1 names it";
        let without_program = printed(project.command(PROGRAM).env("PATH", "").args(["suggest", "--infer", "a.py"]));
        without_program.expect(0, reason);
        assert_eq!(project.suggest(&["--infer", "a.py"]), [format!("b.ts: {reason}")]);
    }
}

#[test]
fn init_writes_a_pack_that_works_and_never_overwrites_one() {
    let project = Project::with_a_habit(6);
    project.run(&["init"]).expect(0, "2 families from its history");
    assert_eq!(project.suggest(&["api.py"]), [HABIT]);
    project.run(&["init"]).expect(2, "already there");

    let project = Project::without_git();
    project.write("pool.go", "").write("pool_test.go", "").run(&["init"]).expect(0, "the built-in families");
    assert_eq!(project.suggest(&["pool.go"]), ["pool_test.go: its tests"]);
}

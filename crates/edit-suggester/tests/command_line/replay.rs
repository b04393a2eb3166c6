//! `replay`.

use serde_json::json;

use crate::Project;

#[test]
fn each_commit_is_scored_from_earlier_history_only() {
    let project = Project::with_a_habit(6);
    // The habit breaks once, and then comes a pair that history has never seen.
    project.commit(&["api.py"]);
    project.write("a.md", "a").write("b.md", "b").commit(&[]);
    project.commit(&["a.md", "b.md"]);
    let expected = json!({
        "feedback": 0.5, "hit@3": 2.0 / 3.0, "false": 1.0 / 3.0, "precision": 2.0 / 3.0, "recall": 2.0 / 3.0,
        "caught": 0.5, "notes": 3, "multi": 4, "single": 3,
    });
    assert_eq!(project.run(&["replay", "--last", "7", "--json"]).json(), expected);
    project.run(&["replay", "--skip", "13"]).expect(0, "2 commits: 1 of several files, 1 of one. 0 notes.");
}

#[test]
fn leftovers_are_looked_for_in_the_files_as_they_were() {
    let project = Project::new();
    for version in ["1.4.2", "1.5.0"] {
        project.write("a.toml", format!("version = '{version}'")).write("b.md", format!("Get {version}")).commit(&[]);
    }
    assert_eq!(project.run(&["replay", "--json"]).json()["caught"], 1.0);
    assert_eq!(project.run(&["replay", "--json", "--paths-only"]).json()["caught"], 0.0);
}

#[test]
fn a_turn_is_a_commit_with_one_file_left_out_and_then_whole() {
    let project = Project::new();
    project.write("a.toml", "version = '1.4.2'").write("b.toml", "version = '1.4.2'").write("c.md", "Get 1.5.0");
    project.commit(&["d.txt", "e.txt"]);
    // Whichever file is left out, the other points to it.
    project.write("a.toml", "version = '1.5.0'").write("b.toml", "version = '1.5.0'").commit(&[]);
    // This one leaves c.md behind even when it is whole.
    project.write("a.toml", "version = '1.6.0'").write("b.toml", "version = '1.6.0'").commit(&[]);
    project.commit(&["d.txt"]);
    project.commit(&["d.txt", "e.txt"]);
    let answer = project.run(&["replay", "--turn", "--json"]).json();
    assert_eq!(answer["commits"], 3);
    assert_eq!(
        answer["factsAlone"],
        json!({"speaks": 2.0 / 3.0, "right": 1.0, "falseAlarms": 1.0 / 3.0, "named": 2.0 / 3.0})
    );
    assert_eq!(answer["kinds"], json!({"Version": {"count": 3, "right": 2, "precision": 2.0 / 3.0}}));
    project.run(&["replay", "--turn", "--misses"]).expect(0, "Version c.md:1 still says 1.5.0");
    project.run(&["replay", "--turn"]).expect(0, "3 commits of several files");
}

#[test]
fn docs_are_scored_on_commits_of_code_and_docs() {
    let project = Project::new();
    for flag in ["max-wait", "patience"] {
        project
            .write("cli.py", format!("p.add_argument('--{flag}')"))
            .write("kiln.1", format!(".B --{flag}").replace('-', "\\-"));
        project.commit(&[]);
    }
    project.commit(&["cli.py", "notes.yml"]);
    let answer = project.run(&["replay", "--docs", "--json"]).json();
    assert_eq!((&answer["commits"], &answer["factsAlone"]["named"]), (&json!(1), &json!(1.0)));
}

#[test]
fn it_says_when_there_is_nothing_to_replay() {
    Project::new().run(&["replay"]).expect(1, "0 commits");
    Project::without_git().run(&["replay"]).expect(2, "not a git repository");
}

//! When a Serena runs, and for whom.

use std::{fs, thread};

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Reply, Rig};
use xtask::tools::SERENA;
use xtask::workspace::Run;

use super::shop::*;

#[test]
fn a_workspace_gets_one_serena_at_its_first_prompt_if_it_has_code() -> Result<()> {
    let shop = Shop::with(Rig::with_profile("web", &[PLUGIN])?, SERENA)?;
    let rig = &shop.rig;
    let host = shop.rig.boot()?;
    let alias = rig.path().join("alias");
    std::os::unix::fs::symlink(rig.workspace(), &alias)?;
    let agents = [host.agent(&rig.workspace())?, host.agent(&rig.workspace())?, host.agent(&alias)?];

    // oraios/serena#979
    rig.write(rig.user_home().join("script.py"), CART)?;
    let empty = rig.path().join("新 project");
    rig.write(empty.join("notes.md"), "No code yet")?;
    let [at_home, in_empty] = [host.agent(&rig.user_home())?, host.agent(&empty)?];
    assert!(!is_offered(&host, &at_home)? && !is_offered(&host, &in_empty)?);
    assert_eq!(shop.launcher("starts"), "");
    assert!(rig.ledger(PLUGIN).contains("it is the home folder") && rig.ledger(PLUGIN).contains("it holds no code"));

    thread::scope(|scope| {
        let turns = agents.each_ref().map(|agent| scope.spawn(|| finds_total(&host, agent, 41)));
        turns.into_iter().try_for_each(|turn| turn.join().unwrap().map(drop))
    })?;
    assert_eq!(shop.serenas().len(), 1);

    // oraios/serena#1496: the folder becomes a second worktree.
    let git = |arguments: &str| {
        rig.command("git")?
            .args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
            .args(arguments.split(','))
            .read()
    };
    fs::remove_file(empty.join("notes.md"))?;
    for arguments in ["init,-q", "add,.", "commit,-qm,Start", "worktree,add,-q,--detach,../新 project"] {
        git(arguments)?;
    }
    xtask::harness::wait_until("the folder has Serena", || is_offered(&host, &in_empty).unwrap())?;
    finds_total(&host, &in_empty, 41)?;
    play(&host, &in_empty, [(REPLACE, replace_total(2))])?;
    play(&host, &agents[2], [(REPLACE, replace_total(1))])?;
    assert!(shop.cart()?.contains("return 1") && fs::read_to_string(empty.join("shop/cart.py"))?.contains("return 2"));
    assert_eq!(shop.launcher("starts").lines().count(), 2);
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn in_a_large_project_serena_reads_only_the_files_that_have_the_name() -> Result<()> {
    let shop = Shop::new()?;
    (0..200).try_for_each(|number| shop.rig.write(format!("more/part{number}.py"), "def part(): pass\n").map(drop))?;
    shop.rig.write("more/账 单.py", "class Cart:\r\n    def total(self):\r\n        return 7\r\n")?;
    shop.rig.write("more/user.py", "print(cart.total())\n")?;
    let host = shop.rig.boot()?;
    let agent = host.agent(&shop.rig.workspace())?;
    // The lookup comes while the Serena of a new worktree is starting.
    shop.rig.commit_all()?;
    play(&host, &agent, [])?;
    shop.rig.git("worktree add -q --detach fix")?;
    host.call(&agent, "working_directory", json!({"cd": "fix"}))?;
    let found = host.call(&agent, FIND, find_total())?;

    let turn = play(&host, &agent, [(REPLACE, replace_total(1))])?;
    let found: Vec<serde_json::Value> = serde_json::from_str(found["text"].as_str().unwrap_or_default())?;
    let files: Vec<_> = found.iter().map(|symbol| &symbol["relative_path"]).collect();
    assert_eq!(files, ["more/账 单.py", "shop/cart.py"]);
    assert!(shop.file("fix/shop/cart.py")?.contains("return 1"), "the body counts as read: {:?}", turn.results());
    let sent = shop.launcher("sent");
    let mut lookups = sent.lines().filter(|call| call.contains(r#""name_path_pattern":"Cart/total""#)).peekable();
    assert!(lookups.peek().is_some() && lookups.all(|call| call.contains(".py")), "{sent}");
    host.stop()
}

#[test]
fn a_serena_that_was_displaced_or_idle_comes_back_unnoticed() -> Result<()> {
    let shop = Shop::new()?;
    shop.configure(json!({"maxServers": 1}))?;
    let host = shop.rig.boot()?;
    let [one, two] = [host.agent(&shop.rig.workspace())?, host.agent(&shop.project("other")?)?];
    finds_total(&host, &one, 41)?;
    finds_total(&host, &two, 41)?;
    assert!(is_offered(&host, &one)?);
    assert_eq!((shop.serenas().len(), shop.launcher("starts").lines().count()), (1, 2));

    shop.configure(json!({"maxServers": 1, "idleTimeoutMs": 300}))?;
    shop.wait_for_ledger("it was idle", 1)?;
    finds_total(&host, &one, 41)?;
    shop.wait_until_serena_is_gone()?;
    assert!(shop.rig.model.requests().iter().all(|request| serena_tools(request).len() == 10));
    assert!(!shop.rig.ledger(PLUGIN).contains("fault"), "{}", shop.rig.ledger(PLUGIN));
    host.stop()
}

#[test]
fn two_hosts_start_in_a_new_project_at_once() -> Result<()> {
    let shop = Shop::new()?;
    shop.configure(json!({"startupTimeoutMs": 1000}))?;
    shop.hold(true)?;
    let hosts = [shop.rig.boot()?, shop.rig.boot()?];
    let agents = [hosts[0].agent(&shop.rig.workspace())?, hosts[1].agent(&shop.rig.workspace())?];
    // oraios/serena#1991: the prompt does not wait for a slow start, and the tools come later.
    for (host, agent) in hosts.iter().zip(&agents) {
        assert!(!is_offered(host, agent)?);
    }
    shop.hold(false)?;
    shop.wait_for_ledger("ready ", 2)?;
    for (host, agent) in hosts.into_iter().zip(&agents) {
        assert!(guide(&finds_total(&host, agent, 41)?.requests[0]).is_some());
        host.stop()?;
    }
    shop.rig.wait_until_nothing_runs()
}

#[test]
fn a_headless_run_ends_and_leaves_nothing() -> Result<()> {
    let shop = Shop::with(Rig::with_profile("headless", &[PLUGIN])?, SERENA)?;
    let echo = Reply::with(|request| Reply::text(request.newly_said_by("tool")[0]));
    shop.rig.model.script("Find it", [Reply::call(FIND, find_total()), echo]);
    let output = shop.rig.dsh()?.args(["--profile", "headless", "Find it"]).output()?;
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("return 41"), "{output:?}");
    shop.rig.wait_until_nothing_runs()
}

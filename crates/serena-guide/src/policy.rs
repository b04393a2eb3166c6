//! Holds Serena's tools to the host's sandbox policy, which Serena itself knows nothing of.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use dsh_core::{Agent, SandboxMode, SandboxPolicy, paths};
use serde_json::Value;

use crate::toolbox::Effect;

const HOSTS_EDITING_TOOLS: [&str; 6] = ["edit", "write", "str_replace_editor", "apply_patch", "bash", "pwsh"];

/// Whether the host gives the agent any way to change a file. If not, neither do we.
pub(crate) async fn can_edit(agent: &Agent) -> Result<bool> {
    Ok(!agent.tools_among(&HOSTS_EDITING_TOOLS).await?.is_empty())
}

/// Refuses a call that the host's own tools would. Its `relative_path` is within `project`. Blocks.
pub(crate) fn check(policy: &SandboxPolicy, effect: Effect, project: &Path, arguments: &Value) -> Result<()> {
    match (effect, policy.mode) {
        (Effect::Reads, _) | (_, SandboxMode::DangerFullAccess) => Ok(()),
        (Effect::RunsCommands, _) => bail!("Serena's shell is outside the sandbox. Use the built-in shell tool."),
        (Effect::Writes, SandboxMode::ReadOnly) => {
            bail!("This session is in read-only mode. Nothing was changed. Use `edit`, which can ask the user.")
        }
        (Effect::Writes, SandboxMode::WorkspaceWrite) => {
            let mut memories =
                ["memory_name", "old_name", "new_name"].into_iter().filter_map(|key| arguments[key].as_str());
            ensure!(
                !memories.any(|name| name.trim_start_matches("mem:").replace('\\', "/").starts_with("global/")),
                "Global memories are outside the workspace that this session may write to. Nothing was changed."
            );
            let target = project.join(arguments["relative_path"].as_str().unwrap_or_default());
            check_files(policy, project, [project, &target])
        }
    }
}

/// Refuses an edit that may reach a file outside the sandbox, as one can through a link. Blocks.
pub(crate) fn check_files<'a>(
    policy: &SandboxPolicy,
    project: &Path,
    files: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    if policy.mode == SandboxMode::DangerFullAccess {
        return Ok(());
    }
    let writable = paths::real(policy.workspace_root.as_deref().unwrap_or(project));
    for file in files.into_iter().map(paths::real) {
        ensure!(
            file.starts_with(&writable),
            "{} is outside the workspace that this session may write to. Nothing was changed.",
            file.display()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn allows(mode: SandboxMode, writable: &Path, effect: Effect, project: &Path, target: &str) -> bool {
        let policy = SandboxPolicy { mode, workspace_root: Some(writable.into()) };
        check(&policy, effect, project, &json!({"relative_path": target})).is_ok()
    }

    #[test]
    fn each_mode_allows_what_it_does_in_the_host() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for (mode, expected) in [
            (SandboxMode::ReadOnly, [true, false, false]),
            (SandboxMode::WorkspaceWrite, [true, true, false]),
            (SandboxMode::DangerFullAccess, [true, true, true]),
        ] {
            let effects = [Effect::Reads, Effect::Writes, Effect::RunsCommands];
            assert_eq!(effects.map(|effect| allows(mode, root, effect, root, "a.py")), expected, "{mode:?}");
        }
    }

    #[test]
    fn a_write_stays_in_the_workspace() {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path().join("project");
        let other = folder.path().join("other");
        [&project, &other].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        for target in ["../other/a.py", other.to_str().unwrap()] {
            assert!(!allows(SandboxMode::WorkspaceWrite, &project, Effect::Writes, &project, target), "{target}");
        }
        assert!(!allows(SandboxMode::WorkspaceWrite, &other, Effect::Writes, &project, "../other/a.py"));

        let policy = SandboxPolicy { mode: SandboxMode::WorkspaceWrite, workspace_root: None };
        let may_write = |name| check(&policy, Effect::Writes, &project, &json!({"memory_name": name})).is_ok();
        assert_eq!(["plan", "global/plan", "mem:global/plan"].map(may_write), [true, false, false]);
    }

    #[test]
    fn no_write_leaves_the_workspace_through_a_link() {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_dir as symlink;

        let (_folder, top) = crate::files::tests::project(&[("project/a.py", ""), ("other/b.py", "")]);
        let (project, other) = (top.join("project"), top.join("other"));
        symlink(&other, project.join("link")).unwrap();
        let may_write =
            |writable, target| allows(SandboxMode::WorkspaceWrite, writable, Effect::Writes, &project, target);
        assert!(!may_write(&project, "link/a.py") && !may_write(&other, "link/a.py"));
        // Windows takes `..` away before it follows a link.
        assert_eq!(may_write(&project, "link/../a.py"), cfg!(windows));
    }
}

//! Holds Serena's tools to the host's sandbox policy, which Serena itself knows nothing of.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use dsh_core::{SandboxMode, SandboxPolicy, paths};

use crate::toolbox::Effect;

/// Refuses what the host's own tools would. `target` is the call's `relative_path` within `project`.
pub(crate) fn check(policy: &SandboxPolicy, effect: Effect, project: &Path, target: Option<&str>) -> Result<()> {
    match (effect, policy.mode) {
        (Effect::Reads, _) | (_, SandboxMode::DangerFullAccess) => {}
        (Effect::RunsCommands, _) => bail!("Serena's shell is outside the sandbox. Use the built-in shell tool."),
        (Effect::Writes, SandboxMode::ReadOnly) => bail!("This session is in read-only mode. Nothing was changed."),
        (Effect::Writes, SandboxMode::WorkspaceWrite) => {
            let writable = paths::real(policy.workspace_root.as_deref().unwrap_or(project));
            let target = target.unwrap_or_default();
            // A rename reaches the whole project. And `link/..` is one place as text, another to the system.
            for place in [project.to_owned(), project.join(target), paths::resolve(project, target)] {
                let place = paths::real(&place);
                ensure!(
                    place.starts_with(&writable),
                    "{} is outside the workspace that this session may write to. Nothing was changed.",
                    place.display()
                );
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(mode: SandboxMode, writable: &Path, effect: Effect, project: &Path, target: &str) -> bool {
        check(&SandboxPolicy { mode, workspace_root: Some(writable.into()) }, effect, project, Some(target)).is_ok()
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

    #[cfg(unix)]
    #[test]
    fn a_write_stays_in_the_workspace() {
        let folder = tempfile::tempdir().unwrap();
        let (project, other) = (folder.path().join("project"), folder.path().join("other"));
        [&project, &other].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        std::os::unix::fs::symlink(&other, project.join("link")).unwrap();
        for target in ["../other/a.py", "link/a.py", "link/../a.py", "new/../../a.py", other.to_str().unwrap()] {
            assert!(!allows(SandboxMode::WorkspaceWrite, &project, Effect::Writes, &project, target), "{target}");
        }
        assert!(!allows(SandboxMode::WorkspaceWrite, &other, Effect::Writes, &project, "link/a.py"));
    }
}

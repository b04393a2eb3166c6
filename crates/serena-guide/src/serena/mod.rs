//! One Serena: finding it, starting it, proving that it works, and ending it.

mod answers;
mod choice;
mod health;
mod home;
mod install;
mod launch;
mod links;
mod project;
mod server;
mod stderr;
mod trust;
mod user_config;

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dsh_core::{Home, blocking};

use crate::survey::Survey;
use crate::toolbox::Toolbox;
pub(crate) use answers::{Lines, Reference, Symbol, WHOLE_ANSWER_CHARS};
pub(crate) use choice::Choice;
pub(crate) use health::{Coverage, Example};
pub(crate) use home::create_private_folder;
pub(crate) use install::Install;
pub(crate) use launch::{Launch, recipes_without_serena};
pub(crate) use server::{Answer, Link, Server};

/// Enough for Serena to download a language server, and for that to index a large project.
const START_LIMIT: Duration = Duration::from_secs(600);

/// Why Serena cannot be used, and what its user can do about it.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(cause: impl Display, fix: impl Display) -> Self {
        Self { cause: cause.to_string(), fix: fix.to_string() }
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (fix: {})", self.cause, self.fix)
    }
}

/// Starts Serena in a workspace and tries it on the code there. `listed` gets its tools as soon as they are known.
///
/// Serena serves no language if the server of any cannot start. It is then started again without that one.
pub(crate) async fn start(
    install: &Arc<Install>,
    home: &Home,
    root: &Path,
    survey: Survey,
    mut choice: Choice,
    listed: impl Fn(&Arc<Toolbox>),
) -> Result<Started, Problem> {
    let survey = Arc::new(survey);
    loop {
        let launch = {
            let install = install.clone();
            let home = home.clone();
            let root = root.to_owned();
            let choice = choice.clone();
            Arc::new(blocking(move || Launch::prepare(&install, &home, &root, &choice)).await?)
        };
        let attempt = async {
            let server = Server::start(launch.clone()).await?;
            listed(&server.toolbox);
            let probed = Coverage::probe(&server.link, &server.toolbox, survey.clone()).await;
            Ok((server, probed))
        };
        let (server, probed) = tokio::time::timeout(START_LIMIT, attempt).await.unwrap_or_else(|_| {
            let cause = format!("Serena was not ready after {} s", START_LIMIT.as_secs());
            Err(Problem::new(cause, format_args!("see its logs in {}", launch.logs().display())))
        })?;
        let complaint = match probed {
            Ok(coverage) => return Ok(Started { server, coverage, choice }),
            Err(complaint) => complaint,
        };
        let problem = server.explain(&complaint);
        server.stop().await;
        // Serena names each on a line of its own.
        let has_failed = |name: &&String| complaint.lines().any(|line| line.starts_with(&format!("{name}: ")));
        let failed: Vec<_> = launch.servers.iter().filter(has_failed).collect();
        if failed.is_empty() || failed.len() == launch.servers.len() {
            return Err(problem);
        }
        for name in failed {
            let problem = Problem::new(format_args!("{name} is not served. {}", problem.cause), &problem.fix);
            choice.failed.push((name.clone(), problem));
        }
    }
}

pub(crate) struct Started {
    pub server: Server,
    pub coverage: Coverage,
    /// For the workspace's next start.
    pub choice: Choice,
}

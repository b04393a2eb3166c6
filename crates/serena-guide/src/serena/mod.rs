//! One Serena: finding it, starting it, proving that it works, and ending it.

mod answers;
mod health;
mod home;
mod install;
mod launch;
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
pub(crate) use answers::{Diagnostic, Symbol};
pub(crate) use health::{Coverage, Example};
pub(crate) use home::create_private_folder;
pub(crate) use install::Install;
use launch::Launch;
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
pub(crate) async fn start(
    install: &Arc<Install>,
    home: &Home,
    root: &Path,
    survey: Survey,
    listed: impl FnOnce(&Arc<Toolbox>),
) -> Result<(Server, Coverage), Problem> {
    let launch = {
        let install = install.clone();
        let home = home.clone();
        let root = root.to_owned();
        let shares = survey.shares();
        blocking(move || Launch::prepare(&install, &home, &root, &shares)).await?
    };
    let logs = launch.logs();
    let start = async {
        let server = Server::start(Arc::new(launch)).await?;
        listed(&server.toolbox);
        match Coverage::probe(&server.link, &server.toolbox, survey).await {
            Ok(coverage) => Ok((server, coverage)),
            Err(complaint) => {
                let problem = server.explain(&complaint);
                server.stop().await;
                Err(problem)
            }
        }
    };
    tokio::time::timeout(START_LIMIT, start).await.unwrap_or_else(|_| {
        let cause = format!("Serena was not ready after {} s", START_LIMIT.as_secs());
        Err(Problem::new(cause, format_args!("see its logs in {}", logs.display())))
    })
}

//! One Serena: finding it, starting it, proving that it works, and ending it.

mod first_start;
mod health;
mod install;
mod process;
mod server;
mod stderr;

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dsh_core::Home;

use crate::survey::Survey;
use crate::toolbox::Toolbox;
use first_start::FirstStart;
pub(crate) use health::{Coverage, Symbol};
pub(crate) use install::Install;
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
    install: &Install,
    home: &Home,
    root: &Path,
    survey: Survey,
    listed: impl FnOnce(&Arc<Toolbox>),
) -> Result<(Server, Coverage), Problem> {
    let start = async {
        let first_start = FirstStart::begin(home, root, install.project_file(root)).await;
        let server = Server::start(install, root).await?;
        listed(&server.toolbox);
        match Coverage::probe(&server.link, &server.toolbox, survey).await {
            Ok(coverage) => Ok((server, coverage)),
            Err(error) => {
                let problem = first_start.explain(&error, &server.language_server_errors());
                server.stop().await;
                Err(problem)
            }
        }
    };
    tokio::time::timeout(START_LIMIT, start).await.unwrap_or_else(|_| {
        let cause = format!("Serena was not ready after {} s", START_LIMIT.as_secs());
        Err(Problem::new(cause, format_args!("see its logs in {}", install.home().join("logs").display())))
    })
}

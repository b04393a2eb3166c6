//! The real QMD, with an index of its own, on a loopback port.

use std::fs::{self, File};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use socket2::{Domain, Socket, Type};

use super::Rig;
use super::rig::home_variables;
use crate::tools;
use crate::workspace::{Run, root};

const START_DEADLINE: Duration = Duration::from_secs(90);

/// A loopback port that refuses connections, and that nothing else can take: a QMD that is down.
pub struct ClosedPort {
    address: SocketAddr,
    _bound: Socket,
}

impl ClosedPort {
    /// Any free port of 127.0.0.1.
    pub fn new() -> Result<Self> {
        Self::at((Ipv4Addr::LOCALHOST, 0).into())
    }

    /// A `qmdUrl` that leads here.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    fn at(address: SocketAddr) -> Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        // The connections of a server that has just stopped linger on its port.
        socket.set_reuse_address(address.port() != 0)?;
        socket.bind(&address.into()).with_context(|| format!("cannot hold {address}"))?;
        Ok(Self {
            address: socket.local_addr()?.as_socket().context("an IP socket has an IP address")?,
            _bound: socket,
        })
    }
}

/// How a [`Qmd`] differs from the usual one.
#[derive(Clone, Copy, Default)]
pub struct QmdOptions {
    /// Release 2.1.0 rather than 2.8.3: it has sessions, renames files and gives no line numbers.
    pub oldest: bool,
    /// It listens on `::1` alone, and the same port of 127.0.0.1 is held closed.
    pub ipv6: bool,
    /// Its reranking model is a file that holds no model.
    pub broken_reranker: bool,
}

/// An index and its server. The server and all its processes end on drop.
pub struct Qmd {
    home: PathBuf,
    options: QmdOptions,
    address: SocketAddr,
    closed: Option<ClosedPort>,
    _ipv4_twin: Option<ClosedPort>,
    server: Option<Child>,
}

impl Qmd {
    /// Indexes and embeds these named folders under `scratch`, and serves them.
    pub fn start(scratch: &Path, collections: &[(&str, &Path)]) -> Result<Self> {
        let mut qmd = Self::index(scratch, collections, QmdOptions::default())?;
        qmd.serve()?;
        Ok(qmd)
    }

    /// Indexes and embeds these named folders under `scratch`. Its port is held, closed, until [`serve`](Self::serve).
    pub fn index(scratch: &Path, collections: &[(&str, &Path)], options: QmdOptions) -> Result<Self> {
        let ipv4 = ClosedPort::new()?;
        let (closed, _ipv4_twin) = match options.ipv6 {
            true => (ClosedPort::at((Ipv6Addr::LOCALHOST, ipv4.address.port()).into())?, Some(ipv4)),
            false => (ipv4, None),
        };
        let home = scratch.join(format!("qmd-{}", closed.address.port()));
        fs::create_dir_all(&home)?;
        if options.broken_reranker {
            fs::write(home.join("rerank.gguf"), "no model")?;
        }
        let qmd = Self { home, options, address: closed.address, closed: Some(closed), _ipv4_twin, server: None };
        collections.iter().try_for_each(|(name, folder)| qmd.add_collection(name, folder))?;
        qmd.embed()?;
        Ok(qmd)
    }

    /// Gives the rig a `qmd` on its `PATH`, as a person who has installed QMD has. Nothing is indexed, and none runs.
    pub fn install(rig: &Rig, oldest: bool) -> Result<()> {
        let programs = packages(oldest)?.join(".bin");
        let usual = tools::search_path()?;
        rig.env("PATH", env::join_paths([programs].into_iter().chain(env::split_paths(&usual)))?);
        let models = tools::qmd_models()?;
        rig.env("QMD_EMBED_MODEL", models.join("embed.gguf"));
        rig.env("QMD_RERANK_MODEL", models.join("rerank.gguf"));
        rig.env("QMD_FORCE_CPU", "1");
        Ok(())
    }

    /// Its `index.yml`, which the server reads as it starts.
    pub fn settings_file(&self) -> PathBuf {
        self.home.join(".config/qmd/index.yml")
    }

    /// The `qmdUrl` setting for it.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Indexes one more folder, for keywords only until [`embed`](Self::embed). A running server sees it at once.
    pub fn add_collection(&self, name: &str, folder: &Path) -> Result<()> {
        self.command(&[])?.args(["collection", "add"]).arg(folder).args(["--name", name]).read().map(drop)
    }

    /// Embeds what is indexed.
    pub fn embed(&self) -> Result<()> {
        self.command(&[])?.arg("embed").read().map(drop)
    }

    /// Starts the server, and waits until it listens. It loads its models at the first query that needs them.
    pub fn serve(&mut self) -> Result<()> {
        ensure!(self.server.is_none(), "QMD is running already");
        let log = self.home.join("server.log");
        let output = File::create(&log)?;
        let mut command = self.command(&[root().join("xtask/src/harness/watchdog.mts")])?;
        command.args(["mcp", "--http", "--port", &self.address.port().to_string()]);
        // Release 2.1 has no QMD_HOST, and takes the first address of `localhost`.
        command.env("QMD_HOST", self.address.ip().to_string()).env("NODE_OPTIONS", "--dns-result-order=ipv4first");
        command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output);
        self.closed = None;
        let server = self.server.insert(command.spawn()?);
        let started = Instant::now();
        while TcpStream::connect(self.address).is_err() {
            let may_come_up = server.try_wait()?.is_none() && started.elapsed() < START_DEADLINE;
            ensure!(may_come_up, "QMD did not start:\n{}", fs::read_to_string(&log)?);
            thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// Kills the server, and holds its port closed until the next [`serve`](Self::serve).
    pub fn stop(&mut self) -> Result<()> {
        self.kill();
        let started = Instant::now();
        while self.closed.is_none() {
            ensure!(started.elapsed() < START_DEADLINE, "QMD still holds {}", self.address);
            thread::sleep(Duration::from_millis(20));
            self.closed = ClosedPort::at(self.address).ok();
        }
        Ok(())
    }

    fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            // Waiting closes the watchdog's input.
            _ = server.wait();
        }
    }

    /// QMD behind the scripts in `wrapper`, in a bare environment: with `CI` set it refuses to embed or rerank.
    fn command(&self, wrapper: &[PathBuf]) -> Result<Command> {
        let program = packages(self.options.oldest)?.join("@tobilu/qmd/dist/cli/qmd.js");
        let models = tools::qmd_models()?;
        let reranker = if self.options.broken_reranker { &self.home } else { &models }.join("rerank.gguf");
        let mut command = Command::new(tools::node()?);
        command.args(wrapper).arg(program).current_dir(&self.home).env_clear();
        // Without it, no program on Windows can open a socket.
        command.envs(env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
        command.env("PATH", tools::search_path()?).envs(home_variables(&self.home)).env("QMD_FORCE_CPU", "1");
        command.env("QMD_EMBED_MODEL", models.join("embed.gguf")).env("QMD_RERANK_MODEL", reranker);
        Ok(command)
    }
}

fn packages(oldest: bool) -> Result<PathBuf> {
    tools::npm_packages(if oldest { "qmd-oldest" } else { "qmd" })
}

impl Drop for Qmd {
    fn drop(&mut self) {
        self.kill();
    }
}

//! What a plugin is given: its settings, its ledger, and a line to the host.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::wire::ToAdapter;
use crate::wire::peer::Peer;
use crate::{Config, Home, Hooks, Ledger, SessionLog, SessionStore, StoredSession, Surface};

/// A plugin's surroundings; cheap to clone.
pub struct Context<C> {
    /// The harness's home folder.
    pub home: Home,
    /// The plugin's ledger. In a command it drops its lines.
    pub ledger: Ledger,
    /// The host. In a command there is none: registrations are dropped and questions fail.
    pub host: Host,
    /// In a command, the profile that `--profile` names.
    pub profile: Option<String>,
    config: Arc<RwLock<Arc<C>>>,
}

impl<C: Config> Context<C> {
    /// The surroundings of a command or a test.
    pub fn detached(home: Home, config: C) -> Self {
        Self {
            home,
            ledger: Ledger::default(),
            host: Host::detached(),
            profile: None,
            config: Arc::new(RwLock::new(config.into())),
        }
    }

    /// The settings now. They change while the plugin runs, so ask again at each use.
    pub fn config(&self) -> Arc<C> {
        self.config.read().clone()
    }

    pub(crate) fn set_config(&self, config: C) {
        *self.config.write() = config.into();
    }
}

impl<C> Clone for Context<C> {
    fn clone(&self) -> Self {
        let Self { home, ledger, host, profile, config } = self;
        Self {
            home: home.clone(),
            ledger: ledger.clone(),
            host: host.clone(),
            profile: profile.clone(),
            config: config.clone(),
        }
    }
}

/// The host, as the adapter presents it on every version; cheap to clone.
#[derive(Clone)]
pub struct Host {
    peer: Option<Arc<Peer>>,
    hooks: Arc<RwLock<Hooks>>,
}

impl Host {
    pub(crate) fn over(peer: Arc<Peer>) -> Self {
        Self { peer: Some(peer), hooks: <_>::default() }
    }

    pub(crate) fn detached() -> Self {
        Self { peer: None, hooks: <_>::default() }
    }

    /// Replaces all that the plugin has registered for every agent. What stays equal is left untouched in the host.
    pub fn register(&self, surface: Surface) {
        let mut hooks = self.hooks.write();
        hooks.clone_from(&surface.hooks);
        self.notify(&ToAdapter::Register { agent: None, surface: surface.sanitised().into() });
    }

    /// Calls a method of another plugin's service. `None` if there is no such service now, or it lacks one of the
    /// `required` methods.
    pub async fn call_service(
        &self,
        service: &str,
        required: &[&str],
        method: &str,
        arguments: Vec<Value>,
    ) -> Result<Option<Value>> {
        let required = required.iter().map(|&name| name.to_owned()).collect();
        let call = ToAdapter::CallService { service: service.into(), required, method: method.into(), arguments };
        Ok(self.ask::<Option<(Value,)>>(&call).await?.map(|(value,)| value))
    }

    /// How the host stores its sessions.
    pub async fn session_store(&self) -> Result<SessionStore> {
        self.ask(&ToAdapter::SessionStore).await
    }

    /// Every stored session, through the host's API.
    pub async fn stored_sessions(&self) -> Result<Vec<StoredSession>> {
        self.ask(&ToAdapter::StoredSessions).await
    }

    /// The ids of the sessions in the host's memory, which may be ahead of what is stored.
    pub async fn live_sessions(&self) -> Result<Vec<String>> {
        self.ask(&ToAdapter::LiveSessions).await
    }

    /// A live or stored session's events of these types, from `from_seq` on, through the host's API.
    pub async fn read_session(&self, id: &str, from_seq: u64, types: &[&str]) -> Result<SessionLog> {
        let types: Vec<_> = types.iter().map(|&name| name.to_owned()).collect();
        let page = |from_seq| ToAdapter::ReadSession { id: id.to_owned(), from_seq, types: types.clone() };
        let mut log: SessionLog = self.ask(&page(from_seq)).await?;
        while let Some(from_seq) = log.continues_at {
            let more: SessionLog = self.ask(&page(from_seq)).await?;
            log.events.extend(more.events);
            log.continues_at = more.continues_at;
        }
        Ok(log)
    }

    /// The ids of archived sessions; `None` in a profile that does not know them.
    pub async fn archived_sessions(&self) -> Result<Option<Vec<String>>> {
        self.ask(&ToAdapter::ArchivedSessions).await
    }

    pub(crate) fn hooks(&self) -> impl std::ops::Deref<Target = Hooks> {
        self.hooks.read()
    }

    pub(crate) fn notify(&self, message: &ToAdapter) {
        if let Some(peer) = &self.peer {
            peer.notify(message);
        }
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, question: &ToAdapter) -> Result<T> {
        self.peer.as_ref().context("no host is running")?.request(question).await
    }
}

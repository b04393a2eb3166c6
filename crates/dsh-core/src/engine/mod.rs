//! The `serve` command: runs a plugin for as long as the adapter keeps its input open.

mod admission;
mod dispatch;
mod hook_queue;
mod people;
mod reporter;
mod requests;
pub mod save;

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::runtime::Runtime;

use crate::wire::peer::{Incoming, Peer};
use crate::{Context, Home, Host, Ledger, Plugin};
use dispatch::Dispatcher;

const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(2);

pub fn serve<P: Plugin>(runtime: &Runtime, home: Home) -> Result<()> {
    let peer = Arc::new(Peer::new(io::stdout()));
    let ledger = Ledger::at(Some(home.ledger(P::ID)));
    let mut context = Context::detached(home, P::Config::default());
    context.ledger = ledger.clone();
    context.host = Host::over(peer.clone());

    let panics = ledger.clone();
    panic::set_hook(Box::new(move |panic| panics.fault(format_args!("a bug, please report it: {panic}"))));
    // Ctrl-C reaches the host's whole process group. The host then unloads us in good order.
    runtime.spawn(tokio::signal::ctrl_c());

    let _inside = runtime.enter();
    let mut dispatcher = Dispatcher::<P>::new(context, peer.clone());
    let mut input = io::stdin().lock();
    // A host that is killed can reset the pipe rather than close it.
    while let Ok(Some(Incoming { id, message })) = peer.receive(&mut input) {
        let dispatch = AssertUnwindSafe(|| dispatcher.dispatch(id, message?));
        if let Err(error) =
            panic::catch_unwind(dispatch).unwrap_or_else(|_| Err(anyhow::anyhow!("the plugin panicked")))
        {
            ledger.fault(format_args!("a message from the host was skipped: {error:#}"));
            if let Some(id) = id {
                peer.reply(id, Err::<(), _>(error));
            }
        }
    }
    _ = runtime.block_on(tokio::time::timeout(SHUTDOWN_DEADLINE, dispatcher.shut_down()));
    ledger.flush();
    Ok(())
}

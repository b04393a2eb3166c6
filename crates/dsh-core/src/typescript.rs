//! Keeps `adapter/wire.ts` equal to the Rust types.

use std::path::Path;

use ts_rs::TS;

use crate::Words;
use crate::engine::save::{Edit, Saved};
use crate::form::{Control, Setting};
use crate::ledger::{Deed, Line};
use crate::status::{Health, LeftOpen, State, Status};
use crate::wire::sessions::*;
use crate::wire::surface::*;
use crate::wire::*;

#[test]
fn the_adapters_types_are_current() {
    let config = ts_rs::Config::new().with_large_int("number");
    macro_rules! declarations {
        ($($name:ty),*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
    }
    let types = declarations! {
        ToEngine, ToAdapter, Manifest, AgentInfo, Others, Notes, Call, Entering, ToolOutcome, Message, TextBlock, Source, RouteRequest,
        RequestOrigin, RouteReply, SandboxPolicy, SandboxMode, Seen, Surface, Hooks, Tool, Section, Service, SessionStore,
        StoredSession, SessionEvent, SessionLog, Setting, Control, Status, LeftOpen, Health, State, Words, Line,
        Deed, Edit, Saved
    };
    let generated = format!(
        "// Generated from src/wire/ by `UPDATE_WIRE=1 cargo test -p dsh-core`.\n\n\
         export const MAX_MESSAGE_BYTES: number = {MAX_MESSAGE_BYTES};\n\n\
         export const HOOK_DEADLINE_MS: number = {};\n\n\
         type JsonValue = unknown;\n\n{types}",
        crate::waterfall::HOOK_DEADLINE.as_millis()
    );
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("adapter/wire.ts");
    if std::env::var_os("UPDATE_WIRE").is_some() {
        std::fs::write(&file, &generated).unwrap();
    }
    let current = std::fs::read_to_string(file).unwrap() == generated;
    assert!(current, "adapter/wire.ts is stale: run `UPDATE_WIRE=1 cargo test -p dsh-core`");
}

// Generated from src/wire/ by `UPDATE_WIRE=1 cargo test -p dsh-core`.

export const MAX_MESSAGE_BYTES: number = 16777216;

export const HOOK_DEADLINE_MS: number = 1000;

type JsonValue = unknown;

export type ToEngine = { "method": "configure", "params": { config: JsonValue, 
/**
 * The host's profile, if it says.
 */
profile: string | null, } } | { "method": "ping" } | { "method": "command", "params": { input: string, } } | { "method": "cancel", "params": { id: number, } } | { "method": "prepare", "params": { agent: AgentInfo, registered: boolean, } } | { "method": "step", "params": { agent: AgentInfo, first: boolean, entering: Array<Entering>, others: Others, } } | { "method": "beforeTool", "params": { call: Call, } } | { "method": "afterTool", "params": { call: Call, outcome: ToolOutcome, } } | { "method": "callBegins", "params": { call: Call, } } | { "method": "callEnded", "params": { agent: AgentInfo, id: string, } } | { "method": "turnStopping", "params": { agent: AgentInfo, others: Others, } } | { "method": "callTool", "params": { call: Call, } } | { "method": "callService", "params": { method: string, argument: JsonValue, } } | { "method": "route", "params": { request: RouteRequest, origin: RequestOrigin | null, } } | { "method": "sessionEvent", "params": SessionEvent } | { "method": "compacted", "params": { agent: string, } } | { "method": "turnEnded", "params": { agent: string, 
/**
 * Its number in the session.
 */
turn: number, } } | { "method": "agentClosed", "params": { agent: string, } };

export type ToAdapter = { "method": "register", "params": { agent: string | null, surface: Surface, } } | { "method": "callService", "params": { service: string, required: Array<string>, method: string, arguments: Array<JsonValue>, } } | { "method": "sandboxPolicy", "params": { agent: string, } } | { "method": "agentTools", "params": { agent: string, names: Array<string>, } } | { "method": "promptHolds", "params": { agent: string, text: string, } } | { "method": "seenFiles", "params": { agent: string, paths: Array<string>, } } | { "method": "markSeen", "params": { agent: string, paths: Array<string>, } } | { "method": "visited", "params": { agent: string, call: string, paths: Array<string>, } } | { "method": "sessionStore" } | { "method": "storedSessions" } | { "method": "liveSessions" } | { "method": "readSession", "params": { id: string, fromSeq: number, types: Array<string>, } } | { "method": "archivedSessions" };

export type Manifest = { id: string, version: string, 
/**
 * Answers with a `Status`.
 */
statusRoute: string, 
/**
 * Takes `edits`, a list of `Edit` as JSON, and answers with `Saved`. It is served only behind the host's login.
 */
saveRoute: string, 
/**
 * Takes the `language` in which the slash command is to answer.
 */
languageRoute: string, 
/**
 * What the slash command takes after its name.
 */
commandHint: Words, settings: Array<Setting>, };

export type AgentInfo = { id: string, cwd: string | null, startingDir: string | null, parent: string | null, logVersion: number, subagent: boolean, jobs: Array<string>, };

export type Others = { 
/**
 * Of their open findings that the model has been told.
 */
places: Array<string>, 
/**
 * Whether any plugin, this one too, has kept the turn from ending.
 */
hasHadFurtherStep: boolean, };

export type Notes = { messages: Array<Message>, 
/**
 * For the other plugins' `Others`.
 */
places: Array<string>, };

export type Call = { 
/**
 * Null when another plugin runs the tool, for no agent.
 */
agent: AgentInfo | null, id: string, name: string, arguments: JsonValue, nested: boolean, };

export type Entering = { kind: string, texts: Array<string>, };

export type ToolOutcome = { 
/**
 * Whether the tool failed or was denied.
 */
failed: boolean, 
/**
 * Whether a downstream hook has replaced the result with an error, although the tool ran.
 */
blocked: boolean, 
/**
 * The result, for a tool in [`Hooks::tool_values`](crate::Hooks::tool_values). A string over 1 MiB has
 * lost its middle.
 */
value: JsonValue, 
/**
 * The result as the model reads it, with [`Hooks::failure_marks`](crate::Hooks::failure_marks). It is cut likewise.
 */
output: string, };

export type Message = { id: string, role: string, content: Array<TextBlock>, source: Source, };

export type TextBlock = { type: string, text: string, };

export type Source = { kind: string, plugin?: string, form: string, summary: string, };

export type RouteRequest = { 
/**
 * The route, as registered.
 */
path: string, 
/**
 * The query's decoded names and values, in order.
 */
query: Array<[string, string]>, };

export type RequestOrigin = { host: string | null, origin: string | null, fetchSite: string | null, trustedHosts: Array<string>, };

export type RouteReply = { status: number, contentType: string, 
/**
 * Already text, so the host's thread does not have to parse it.
 */
body: string, };

export type SandboxPolicy = { 
/**
 * How far.
 */
mode: SandboxMode, 
/**
 * The workspace that [`SandboxMode::WorkspaceWrite`] means.
 */
workspaceRoot: string | null, };

export type SandboxMode = "danger-full-access" | "workspace-write" | "read-only";

export type Seen = "never" | "current" | "stale";

export type Surface = { 
/**
 * The events that it wants. No others cross the pipe.
 */
hooks: Hooks, 
/**
 * Tools for the model, run by [`Plugin::call_tool`](crate::Plugin::call_tool).
 */
tools: Array<Tool>, 
/**
 * Parts of the system prompt.
 */
sections: Array<Section>, 
/**
 * Exact paths below `/api/`, served by [`Plugin::serve_route`](crate::Plugin::serve_route) where there is a web
 * server. Only requests that the host would admit to its own API get that far.
 */
routes: Array<string>, 
/**
 * A service for other plugins.
 */
service: Service | null, };

export type Hooks = { 
/**
 * Asks for [`Plugin::prepare`](crate::Plugin::prepare), and states how many milliseconds it may wait.
 */
prepare: number | null, 
/**
 * Asks for [`Plugin::before_step`](crate::Plugin::before_step) and the inbox, and states how many milliseconds a
 * step may wait.
 */
step: number | null, 
/**
 * The tools for [`Plugin::before_tool`](crate::Plugin::before_tool).
 */
beforeTool: Array<string>, 
/**
 * How many milliseconds [`Plugin::before_tool`](crate::Plugin::before_tool) may wait.
 */
toolWait: number | null, 
/**
 * The tools for [`Plugin::after_tool`](crate::Plugin::after_tool).
 */
afterTool: Array<string>, 
/**
 * Those of `after_tool` whose result it needs too.
 */
toolValues: Array<string>, 
/**
 * If there are any, [`Plugin::after_tool`](crate::Plugin::after_tool) runs only for a result whose text has one, and
 * gets that text. Other calls then cost nothing.
 */
failureMarks: Array<string>, 
/**
 * Those of `before_tool` and `after_tool` that it only observes: the call does not wait, and the answer is dropped.
 * The agent's later hooks still run after these.
 */
observedTools: Array<string>, 
/**
 * Asks for [`Plugin::call_begins`](crate::Plugin::call_begins) and [`Plugin::call_ended`](crate::Plugin::call_ended).
 */
runningCalls: boolean, 
/**
 * Asks for [`Plugin::turn_stopping`](crate::Plugin::turn_stopping), and states how many milliseconds it may wait.
 */
turnStopping: number | null, 
/**
 * The event types for [`Plugin::session_event`](crate::Plugin::session_event).
 */
sessionEvents: Array<string>, };

export type Tool = { 
/**
 * At most 64 of `A-Za-z0-9_-`.
 */
name: string, 
/**
 * What the model is told about it.
 */
description: string, 
/**
 * A JSON Schema of its arguments. The host does not enforce it.
 */
parameters: JsonValue, };

export type Section = { 
/**
 * Such as `serena:guide`.
 */
name: string, 
/**
 * Keep it the same across turns and agents, or the provider's prompt cache is lost.
 */
text: string, };

export type Service = { 
/**
 * Such as `superSearch`.
 */
name: string, 
/**
 * Its asynchronous methods, run by [`Plugin::call_service`](crate::Plugin::call_service).
 */
methods: Array<string>, 
/**
 * Its synchronous methods, each with what it returns. Register again to change that.
 */
values: { [key in string]: JsonValue }, };

export type SessionStore = { "kind": "jsonl", 
/**
 * Their folder; `None` if the host does not say, which leaves `sessions` in its home.
 */
root: string | null, } | { "kind": "other" };

export type StoredSession = { 
/**
 * Its id.
 */
id: string, 
/**
 * Changes when the session does.
 */
revision: string, };

export type SessionEvent = { 
/**
 * The session's header.
 */
header: JsonValue, 
/**
 * How many of its first events a fork has copied.
 */
inheritedEvents: number, 
/**
 * `{type, seq, time, data, ...}`.
 */
event: JsonValue, };

export type SessionLog = { 
/**
 * The session's header.
 */
header: JsonValue, 
/**
 * How many of its first events a fork has copied.
 */
inheritedEvents: number, 
/**
 * Each as `{type, seq, time, data, ...}`.
 */
events: Array<JsonValue>, 
/**
 * Long sessions come in pages, to spare the host's thread.
 */
continuesAt: number | null, };

export type Setting = { name: string, description: string, 
/**
 * How the form edits it. Free text has no control, since it may name a program, a file or an address.
 */
control: Control | null, };

export type Control = { "kind": "switch" } | { "kind": "number", range: Words | null, } | { "kind": "choice", choices: Array<string>, } | { "kind": "list" };

export type Status = { health: Health, 
/**
 * The settings in force, less any that could hold a secret.
 */
settings: Record<string, unknown>, 
/**
 * The latest ledger lines, newest first.
 */
recent: Array<Line>, 
/**
 * What it has done for the person, and what has gone wrong, newest first.
 */
lately: Array<Deed>, 
/**
 * The latest turns that ended with open findings.
 */
leftOpen: Array<LeftOpen>, };

export type LeftOpen = { session: string, turn: number, count: number, 
/**
 * The first few, such as `src/cart.py:5`.
 */
places: Array<string>, };

export type Health = { 
/**
 * Whether it does its job.
 */
state: State, 
/**
 * What it does, why it is off, or what is wrong. A fault is announced again if these words change.
 */
says: Words, 
/**
 * What the user can do about it.
 */
fix: Words | null, };

export type State = "working" | "off" | "faulty";

export type Words = { 
/**
 * In English.
 */
en: string, 
/**
 * In Chinese.
 */
zh: string, };

export type Line = { time: string, message: string, };

export type Deed = { time: string, says: Words, };

export type Edit = { name: string, 
/**
 * The value in force when the person began to change it.
 */
over: JsonValue, 
/**
 * What its control holds: a boolean for a switch, and else text.
 */
entry: JsonValue, };

export type Saved = { isWritten: boolean, 
/**
 * Why a field was refused, by its name. Nothing is written then.
 */
refused: { [key in string]: Words }, 
/**
 * Why the file was not written, or is not in force.
 */
problem: Words | null, 
/**
 * Those in force now.
 */
settings: Record<string, unknown>, };

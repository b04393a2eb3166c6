// Generated from src/answers.rs by `UPDATE_ANSWERS=1 cargo test -p dsh-super-search`.

export type Role = "user" | "assistant" | "title" | "file" | "command" | "error";

export type Match = "whole" | "near";

export type Progress = { complete: boolean, indexed: number, total: number, skippedCount: number, skipped: Array<Skipped>, };

export type Skipped = { path: string, sessionId?: string, reason: string, };

export type Results = { query: string, queryCut?: boolean, hits: Array<Hit>, sessions: number, messages: number, 
/**
 * The messages, titles and actions in scope.
 */
searched: number, workspaces: Array<Workspace>, truncated: boolean, 
/**
 * Whether there are hits, and none is whole.
 */
loose: boolean, total: number, 
/**
 * This many of `total` are whole, and come first.
 */
wholeTotal: number, offset: number, 
/**
 * What was not simply taken as it was typed, or could have been taken otherwise.
 */
readings: Array<Reading>, mended: Array<Mended>, excluded: Array<string>, 
/**
 * How many hits the exclusions removed.
 */
leftOut: number, 
/**
 * The roles that were not searched, and have what the messages lack.
 */
otherRoles: Array<Role>, ignored: Array<Ignored>, counts?: Counts, snapshot?: string, index: Progress, };

export type Reading = { "kind": "period", text: string, after: number, before: number, } | { "kind": "excluded", text: string, } | { "kind": "literal", text: string, } | { "kind": "after", text: string, time: number, } | { "kind": "before", text: string, time: number, };

export type Fix = { 
/**
 * Whether the command succeeded later in the conversation.
 */
fixed: boolean, command: string, steps: Array<Step>, 
/**
 * How many more steps there were.
 */
omitted: number, answer?: string, };

export type Step = { role: Role, text: string, };

export type Mended = { typed: string, used: string, };

export type Ignored = { argument: string, value: string, reason: string, };

export type Counts = { all: number, workspaces: Array<WorkspaceCount>, };

export type WorkspaceCount = { cwd?: string, total: number, };

export type Workspace = { cwd?: string, sessions: number, messages: number, };

export type Hit = { match: Match, 
/**
 * Whether the terms that it lacks are in other messages of its conversation.
 */
spread: boolean, 
/**
 * How many hits its conversation has. Only with `grouped`.
 */
sessionHits?: number, text?: string, textCut?: boolean, snippet: string, highlights: Array<[number, number]>, titleHighlights: Array<[number, number]>, occurrences: number, score: number, fix?: Fix, 
/**
 * For a file, what the person had asked when it was changed.
 */
asked?: string, sessionId: string, cwd?: string, title?: string, archived: boolean, subagent: boolean, role: Role, 
/**
 * A title's is -1.
 */
seq: number, messageId?: string, turn?: number, step?: number, time: number, 
/**
 * Whether a subagent reported it to this session.
 */
report: boolean, };

export type Recent = { conversations: Array<Latest>, total: number, offset: number, truncated: boolean, readings: Array<Reading>, ignored: Array<Ignored>, counts?: Counts, snapshot?: string, index: Progress, };

export type Latest = { messages: number, snippet: string, 
/**
 * The start of the question that opens it.
 */
about?: string, sessionId: string, cwd?: string, title?: string, archived: boolean, subagent: boolean, role: Role, 
/**
 * A title's is -1.
 */
seq: number, messageId?: string, turn?: number, step?: number, time: number, 
/**
 * Whether a subagent reported it to this session.
 */
report: boolean, };

export type Preview = { session: Session | null, messages: Array<Shown>, earlier: number, later: number, index: Progress, };

export type Session = { createdAt: number, messages: number, sessionId: string, cwd?: string, title?: string, archived: boolean, subagent: boolean, };

export type Shown = { text: string, cut: boolean, highlights: Array<[number, number]>, focus: boolean, role: Role, 
/**
 * A title's is -1.
 */
seq: number, messageId?: string, turn?: number, step?: number, time: number, 
/**
 * Whether a subagent reported it to this session.
 */
report: boolean, };

// The published plain API: the core, and what needs Node.

export * from "@agent-rollcall/core"
export type {
  AgentClient,
  AgentRequest,
  AgentThread,
  Answer,
  ClientInfo,
  ClientOptions,
  ConnectedClient,
  ThreadOptions,
} from "./live/client.ts"
export type { ProcessOptions } from "./live/process.ts"
export type { ReconnectOptions } from "./live/reconnect.ts"
export { listSessions, type ListSessionsOptions, type SavedSession } from "./sessions/list.ts"
export type { PathProblem, ReadProgress, ReplayPathOptions, SearchOptions, SessionFilter } from "./sessions/options.ts"
export { type PathSummary, replayPath } from "./sessions/replay-path.ts"
export { replay } from "./sessions/replay.ts"
export { savedTranscripts, type SavedTranscriptsOptions } from "./sessions/transcripts.ts"
export type { ReplaySource } from "./transcript/decode.ts"
export { UnreadableInput, type UnreadableInputReason } from "./transcript/error.ts"
export type { ReplayOptions, ReplaySummary } from "./transcript/replay.ts"

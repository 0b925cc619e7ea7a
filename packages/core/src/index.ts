// The plain API. Nothing that it exports may show an Effect type.

export type {
  AttachOptions,
  Connection,
  ConnectionEnd,
  EndOptions,
  ExitStatus,
  Filter,
  Rollcall,
  RollcallOptions,
  Snapshot,
  StopOptions,
  StopResult,
  SubscribeOptions,
  Unconfirmed,
  Unsubscribe,
} from "./api.ts"
export { type Clock, type ManualClock, manualClock } from "./clock.ts"
export { InvalidSnapshot, StopRefused, UnknownId } from "./errors.ts"
export type { Fields } from "./fields.ts"
export { defaultLimits, type Limits } from "./limits.ts"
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
export {
  ConnectionClosed,
  isProviderError,
  type ProcessExit,
  type ProviderError,
  ProviderUnavailable,
  RequestRejected,
  RequestTimeout,
  Unauthorized,
} from "./live/errors.ts"
export type { ProcessOptions } from "./live/process.ts"
export type { ReconnectOptions } from "./live/reconnect.ts"
export type { Environment } from "./secrets/names.ts"
export type { SendRequest } from "./control.ts"
export type {
  Abandoned,
  CancelCause,
  Diagnostic,
  DiagnosticCode,
  EndCause,
  EndStatus,
  FrameTag,
  HintSource,
  IncompleteReason,
  Item,
  ItemEvent,
  OpenStatus,
  Status,
  Subagent,
  SubagentEvent,
  TextField,
  Tokens,
  Trace,
  Turn,
  Usage,
  View,
  WaitReason,
  WakeReason,
} from "./model.ts"
export { isOpen } from "./model.ts"
export { createRollcall } from "./rollcall.ts"
export { listSessions, type ListSessionsOptions, type SavedSession } from "./sessions/list.ts"
export type { PathProblem, ReadProgress, ReplayPathOptions, SearchOptions, SessionFilter } from "./sessions/options.ts"
export { type PathSummary, replayPath } from "./sessions/replay-path.ts"
export { replay } from "./sessions/replay.ts"
export type { StopVerdict, Tap, TappedConnection, Traffic } from "./tap.ts"
export type { ReplaySource } from "./transcript/decode.ts"
export { UnreadableInput, type UnreadableInputReason } from "./transcript/error.ts"
export type { ReplayOptions, ReplaySummary } from "./transcript/replay.ts"
export type { Adapter } from "./translation.ts"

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
export type { Fields } from "./json.ts"
export { defaultLimits, type Limits } from "./limits.ts"
export {
  ConnectionClosed,
  isProviderError,
  type ProcessExit,
  type ProviderError,
  ProviderUnavailable,
  RequestRejected,
  RequestTimeout,
  Unauthorized,
} from "./errors.ts"
export type { Environment } from "./secrets/names.ts"
export type { SendRequest } from "./adapter-contract.ts"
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
export type { StopVerdict, Tap, TappedConnection, Traffic } from "./api.ts"
export type { Adapter } from "./adapter-contract.ts"

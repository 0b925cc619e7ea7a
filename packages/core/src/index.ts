// The plain API. Nothing that it exports may show an Effect type.

export type {
  AttachOptions,
  Connection,
  ConnectionEnd,
  EndOptions,
  ExitStatus,
  Filter,
  Guard,
  Rollcall,
  RollcallOptions,
  Snapshot,
  StopOptions,
  StopResult,
  SubscribeOptions,
  TranscriptOptions,
  Unconfirmed,
  Unsubscribe,
} from "./api.ts"
export { type Clock, type ManualClock, manualClock } from "./clock.ts"
export { InvalidCursor, InvalidSnapshot, SendRefused, StopRefused, UnknownId } from "./errors.ts"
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
export type { Price, PricedRequest, PriceLookup, Prices } from "./prices.ts"
export type { ChildRef, History, SendRequest, TranscriptSource } from "./adapter-contract.ts"
export type {
  Abandoned,
  Abilities,
  CancelCause,
  Delta,
  Diagnostic,
  DiagnosticCode,
  EarlierRun,
  EndCause,
  EndStatus,
  FrameTag,
  GuardCap,
  GuardTrip,
  HintSource,
  IncompleteReason,
  Item,
  ItemEvent,
  Json,
  OpenStatus,
  PlanStep,
  RootRecord,
  RootState,
  Spending,
  Status,
  Stopper,
  Subagent,
  SubagentEvent,
  Task,
  TaskKind,
  TextField,
  Thought,
  Tokens,
  Trace,
  TranscriptEvent,
  TranscriptGap,
  TranscriptItem,
  TranscriptPage,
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

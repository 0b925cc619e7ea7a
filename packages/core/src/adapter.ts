// What the author of an adapter needs. It shows no Effect type.

export type {
  Control,
  ControlContext,
  History,
  SendRequest,
  StopScope,
  TaskRef,
  ThreadRef,
} from "./adapter-contract.ts"
export { messageOf } from "./errors.ts"
export { type Fields, fieldsOf, parseJson, textOf } from "./json.ts"
export { isRecord } from "./json.ts"
export type { EndStatus, Item, PlanStep, TaskKind, Thought, Tokens, TranscriptItem, WaitReason } from "./model.ts"
export type {
  Actor,
  ScenarioForm,
  ScenarioFrame,
  ScenarioStep,
  ScenarioTokens,
  ScenarioWriter,
  Stage,
} from "./scenario.ts"
export type {
  DatabaseThread,
  PathClues,
  QueryDatabase,
  RowReader,
  SavedDatabase,
  SavedFile,
  SavedFrame,
  SavedSessions,
  SavedThread,
} from "./adapter-contract.ts"
export type {
  ActiveSignal,
  BillReading,
  CallSignal,
  CostSignal,
  DeltaSignal,
  DescribeSignal,
  Details,
  ExpectSignal,
  Facts,
  GapSignal,
  HintSignal,
  LingerSignal,
  ModelRequest,
  Outcome,
  OutputSignal,
  RegisterSignal,
  ReportSignal,
  RootSignal,
  RunKey,
  RunSignal,
  Signal,
  SignalBase,
  SignalInRun,
  TallySignal,
  TaskSignal,
  ThoughtSignal,
  TotalSignal,
  UnheardSignal,
  UnsplitSignal,
  UntoldSignal,
  UnwaitSignal,
  WaitSignal,
  WakeSignal,
} from "./signal.ts"
export type { HintSource } from "./model.ts"
export type { Adapter, Memory, SpawnSign, Translation, Translator, Wants } from "./adapter-contract.ts"

export { guardOnFrame } from "./projection/outbox.ts"
export { secretMasker } from "./secrets/mask.ts"

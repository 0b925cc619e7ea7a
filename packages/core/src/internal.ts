// For the other packages of this workspace. It is not published, but plain declarations reach it, so it shows no Effect type.

export { brand, sharedWeakMap } from "./copies.ts"
export { inTurn } from "./durable/alternation.ts"
export type {
  Batch,
  Followed,
  Journal,
  News,
  Position,
  StoredRow,
  Taken,
  ThreadKey,
  ThreadRow,
  Trees,
  UnnumberedEvent,
  WantedRoot,
} from "./durable/journal.ts"
export { MARK_BYTES } from "./durable/marks.ts"
export { recoverRow } from "./durable/rows.ts"
export { JSON_STRING, printJson, SKIM_LENGTH } from "./json.ts"
export { boundText } from "./lifecycle/bounded.ts"
export { TEXT_FIELDS } from "./lifecycle/record.ts"
export { addTokens, maxTokens, noTokens, sameTokens, subtractTokens } from "./lifecycle/tokens.ts"
export { secretsIn } from "./secrets/names.ts"
export { isStopping, markLacking } from "./projection/connection.ts"
export { APP } from "./projection/nodes.ts"
export { createJournaled } from "./rollcall.ts"
export { addSpend, NO_SPEND } from "./scenario.ts"
export { lineTooLong } from "./limits.ts"
export { type ConnectOptions, accountForSpawns, leaveThread, replayVerdict } from "./projection/connection.ts"
export { roomIn } from "./durable/pace.ts"
export { BoundedMemory } from "./projection/memory.ts"
export { quoteSafely } from "./secrets/mask.ts"
export { type Mark } from "./durable/marks.ts"

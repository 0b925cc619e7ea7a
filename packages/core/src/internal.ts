// For the other packages of this workspace. It is not published, but plain declarations reach it, so it shows no Effect type.

// For a store. No other file outside `durable/` imports from it, so a bundle with no store leaves it out.
export { inTurn } from "./durable/conflicts.ts"
export type {
  Batch,
  ChildRows,
  Followed,
  Journal,
  ListedRoot,
  News,
  Position,
  RootSummary,
  StoredRow,
  StoredRoots,
  Taken,
  ThreadKey,
  ThreadRow,
  Trees,
  WantedRoot,
} from "./durable/journal.ts"
export { createJournaled } from "./durable/journaled.ts"
export { MARK_BYTES } from "./durable/marks.ts"
export { recoverRow } from "./durable/rows.ts"
export { storedTasks, StoredTree, transcriptReader } from "./durable/stored.ts"
export type { KeptItem } from "./transcripts/kept.ts"

// For live clients and readers of files
export {
  accountForSpawns,
  type InternalAttachOptions,
  isStopping,
  leaveThread,
  markLacking,
  modelUnder,
  replayVerdict,
  setDeaf,
} from "./projection/connection.ts"
export { APP, type Mark, matcherOf } from "./projection/tree.ts"
export { roomIn } from "./rollcall.ts"

// For adapters
export { asText, JSON_STRING, printJson, SKIM_LENGTH } from "./json.ts"
export { addTokens, maxTokens, sameTokens, subtractTokens, withParts } from "./lifecycle/tokens.ts"
export { noTokens } from "./lifecycle/thread.ts"
export { BoundedMemory, DECLARED_ROOT, type Entries, jsonEntries, textEntries } from "./memory.ts"
export { addSpend, NO_SPEND } from "./scenario.ts"

// For the price list and delegation
export { checkedPrices, lookupOf, usdAt } from "./prices.ts"

// Bounds, secrets, and what several copies of this code share
export { brand, sharedWeakMap } from "./copies.ts"
export { BLANK_PANEL, TEXT_FIELDS, withNewFields } from "./lifecycle/record.ts"
export { boundText, lineTooLong } from "./limits.ts"
export { quoteSafely } from "./secrets/mask.ts"
export { secretsIn } from "./secrets/names.ts"
export { shown } from "./errors.ts"

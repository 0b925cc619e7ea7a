// For the other packages of this workspace. It is not published.

export { JSON_STRING, SKIM_LENGTH } from "./json.ts"
export { subtractTokens } from "./lifecycle/spend.ts"
export { recognises } from "./transcript/detect.ts"
export { type NumberedEntry, type ParsedRecording, parseEntries, parseRecording } from "./transcript/entries.ts"
export { type Entry, RECORDING_VERSION } from "./transcript/envelope.ts"
export { createPlayer, type Player, type PlayerOptions } from "./transcript/player.ts"
export { type Environment, secretPattern } from "./live/secrets.ts"
export { parseObject } from "./transcript/json.ts"
export type * from "./durable/journal.ts"
export { recoverRow } from "./durable/rows.ts"
export { createJournaled } from "./rollcall.ts"
export { APP } from "./projection/nodes.ts"

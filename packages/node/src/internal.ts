// For the other packages of this workspace. It is not published.

export { splitEitherWay } from "./live/framing.ts"
export { backoff } from "./live/reconnect.ts"
export { chunksOf } from "./sessions/disk.ts"
export { replayFile } from "./sessions/replay.ts"
export { isSavedPath } from "./sessions/replay-path.ts"
export { decodeWhole } from "./transcript/decode.ts"
export { recognises } from "./transcript/detect.ts"
export { type RecordingEntry, type NumberedEntry, parseEntries, RECORDING_VERSION } from "./transcript/entries.ts"
export { parseObject } from "./transcript/frames.ts"
export { HISTORY_BYTES } from "./transcript/history.ts"
export { splitLines } from "./transcript/lines.ts"
export { createPlayer } from "./transcript/player.ts"

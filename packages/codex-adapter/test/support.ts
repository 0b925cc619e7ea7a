import { feedTo, readFrames } from "../../../integration/support/feed.ts"
import { codex } from "../src/index.ts"

export { until } from "../../../integration/support/feed.ts"
export const recording = (name: string, folder = "codex") => readFrames(folder, name)
export const feed = (frames: ReadonlyArray<unknown>) => feedTo(codex, frames)

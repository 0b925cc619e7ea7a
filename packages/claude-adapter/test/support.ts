import { feedTo, readFrames } from "../../../integration/support/feed.ts"
import { claude } from "../src/index.ts"

export { until } from "../../../integration/support/feed.ts"
export const recording = (name: string, folder = "claude") => readFrames(folder, name)
export const feed = (frames: ReadonlyArray<unknown>) => feedTo(claude, frames)

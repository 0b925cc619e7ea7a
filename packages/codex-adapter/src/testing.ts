/** Builders of single Codex frames, and of the items in them. Times are epoch milliseconds. */
export * as codexFrames from "./testing/frames.ts"
export { codexV1, codexV2 } from "./testing/forms.ts"

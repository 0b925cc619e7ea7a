/** Builders of single Claude Code frames, and of the blocks in them. Times are epoch milliseconds. */
export * as claudeFrames from "./testing/frames.ts"
export { claudeBackground, claudeForeground } from "./testing/forms.ts"

export * as claudeFrames from "./testing/frames.ts"
export { claudeBackground, claudeForeground } from "./testing/forms.ts"

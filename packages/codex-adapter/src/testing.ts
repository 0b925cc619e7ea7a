export * as codexFrames from "./testing/frames.ts"
export { codexV1, codexV2 } from "./testing/forms.ts"

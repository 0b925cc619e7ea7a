export { copilot } from "./adapter.ts"

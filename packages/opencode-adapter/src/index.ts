export { opencode } from "./adapter.ts"
export {
  connectOpenCode,
  type OpenCodeClient,
  type OpenCodeHttpOptions,
  type OpenCodeThreadOptions,
} from "./live/client.ts"

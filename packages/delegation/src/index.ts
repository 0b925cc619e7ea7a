export type * from "./api.ts"
export { type Refusal, SpawnRefused } from "./errors.ts"

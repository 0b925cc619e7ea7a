export type * from "./api.ts"
export { type Refusal, SpawnRefused } from "./errors.ts"
export { type ThreadRunner, threadRunner, type ThreadRunnerOptions } from "./runner.ts"

export type {
  Budget,
  Child,
  Delegation,
  DelegationOptions,
  ModelCall,
  Price,
  Runner,
  SpawnSpec,
  Spend,
  Tier,
  Work,
  WorkContext,
} from "./api.ts"
export { createDelegation } from "./delegation.ts"
export { type SpawnRefusedReason, SpawnRefused } from "./errors.ts"
export { type RunnerClient, type ThreadRunner, threadRunner, type ThreadRunnerOptions } from "./runner.ts"
export { toolDefinitions } from "./tools/definitions.ts"
export { createDispatcher } from "./tools/dispatcher.ts"
export type { Caller, Dispatcher, ToolAnswer, ToolDefinition, ToolResult } from "./tools/types.ts"

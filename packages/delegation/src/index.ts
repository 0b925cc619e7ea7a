export type { Price } from "@agent-rollcall/core"
export {
  type Budget,
  type Child,
  type Delegation,
  type DelegationOptions,
  type ModelCall,
  type Runner,
  SpawnRefused,
  type SpawnRefusedReason,
  type SpawnSpec,
  type Spend,
  type Tier,
  type Work,
  type WorkContext,
} from "./api.ts"
export { createDelegation } from "./delegation.ts"
export { type RunnerClient, type ThreadRunner, threadRunner, type ThreadRunnerOptions } from "./runner.ts"
export {
  type Caller,
  type Dispatcher,
  type ToolAnswer,
  type ToolDefinition,
  toolDefinitions,
  type ToolResult,
} from "./tools/definitions.ts"
export { createDispatcher } from "./tools/calls.ts"

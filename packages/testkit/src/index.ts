export type { BuildOptions, BuiltScenario } from "./scenario/build.ts"
export { ScenarioError } from "./scenario/error.ts"
export { type Scenario, scenario, type SpawnOptions } from "./scenario/scenario.ts"

// What the test kit's scenarios and an adapter's frame builders agree on.

/** The root or a child, as it is after the step at hand. */
export interface Actor {
  readonly name: string
  /** The provider's id for it. */
  readonly id: string
  /** Null for the root. */
  readonly parent: Actor | null
  /** 0 for the root. */
  readonly depth: number
  /** False while a late registration is held back. */
  readonly isRegistered: boolean
}

/** What one model call of a scenario spends. */
export interface ScenarioTokens {
  readonly inputTokens: number
  readonly outputTokens: number
}

export const NO_SPEND: ScenarioTokens = { inputTokens: 0, outputTokens: 0 }

export const addSpend = (a: ScenarioTokens, b: ScenarioTokens): ScenarioTokens => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
})

/** The root's turns are `start` and `complete`. It is never the subject of a retry, a failure or an interruption. */
export type ScenarioStep =
  | { readonly type: "start"; readonly prompt: string }
  | { readonly type: "spawn"; readonly prompt: string }
  | { readonly type: "followUp"; readonly prompt: string }
  | { readonly type: "say"; readonly text: string }
  | { readonly type: "tool"; readonly command: string; readonly output: string }
  | { readonly type: "ask"; readonly command: string }
  | { readonly type: "answer"; readonly isAllowed: boolean; readonly output: string }
  | { readonly type: "spend"; readonly tokens: ScenarioTokens }
  | { readonly type: "retry" }
  | { readonly type: "complete"; readonly result: string }
  | { readonly type: "fail"; readonly error: string }
  | { readonly type: "interrupt" }

/** One frame of a scenario, parsed. */
export type ScenarioFrame = Readonly<Record<string, unknown>>

/** Where a writer puts its frames, and its only source of times and ids. */
export interface Stage {
  /** Epoch milliseconds, later with each call. */
  now(): number
  /** A number that no other call gives. */
  serial(): number
  /** A UUID that no other call gives. */
  uuid(): string
  emit(...frames: ReadonlyArray<ScenarioFrame>): void
  /** For frames that tell whose child this is. `write` runs at once, or when a late child registers. */
  announce(child: Actor, write: () => void): void
  /** Tells the scenario that the provider ends this child too, as a result of the step at hand. */
  alsoEnds(child: Actor): void
  /** Throws: this provider cannot do the step at hand. */
  refuse(reason: string): never
}

/** Writes one scenario's steps as a provider's frames. */
export interface ScenarioWriter {
  newId(kind: "root" | "child"): string
  /** The step is possible in general: the actor exists, and is at work or has ended as the step needs. */
  write(actor: Actor, step: ScenarioStep): void
}

/** One way in which a provider puts subagents on the wire. */
export interface ScenarioForm {
  readonly name: string
  open(stage: Stage): ScenarioWriter
}

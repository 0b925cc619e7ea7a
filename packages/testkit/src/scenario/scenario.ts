import type { ScenarioForm, ScenarioTokens } from "@agent-rollcall/core/adapter"
import { build, type BuildOptions, type BuiltScenario } from "./build.ts"
import { Cast, impossible, ROOT, type ScenarioLine } from "./cast.ts"

/** How a child of a scenario is spawned. */
export interface SpawnOptions {
  /** The default is `"root"`. */
  readonly parent?: string | undefined
  readonly prompt?: string | undefined
  /** Holds back the frames that tell whose child it is, until `register`. */
  readonly late?: boolean | undefined
}

/** Each step adds to this scenario and returns it. An impossible one throws `InvalidScenario`, and adds nothing. */
export interface Scenario {
  spawn(name: string, options?: SpawnOptions): Scenario
  /** Sends the frames that `late` held back. */
  register(name: string): Scenario
  /** A message that is not the result. */
  say(name: string, text: string): Scenario
  /** Runs a shell command, to its end. */
  tool(name: string, command: string, output?: string): Scenario
  /** Starts a shell command that waits for approval. */
  ask(name: string, command: string): Scenario
  answer(name: string, decision: "allow" | "deny", output?: string): Scenario
  /** What the next model call costs. Put it before the step that it pays for. */
  spend(name: string, tokens: ScenarioTokens): Scenario
  /** A model call fails, and will be tried again. */
  retry(name: string): Scenario
  complete(name: string, result?: string): Scenario
  fail(name: string, error?: string): Scenario
  interrupt(name: string): Scenario
  /** The parent gives a child that has ended another run. */
  followUp(name: string, prompt?: string): Scenario
  endTurn(result?: string): Scenario
  startTurn(prompt?: string): Scenario
  /** The frames of the steps so far. Later steps only add frames after them. */
  build(form: ScenarioForm, options?: BuildOptions): BuiltScenario
}

/** A script that begins in the first turn of a thread named `"root"`. */
export function scenario(prompt = "Delegate the work."): Scenario {
  const lines: Array<ScenarioLine> = []
  const cast = new Cast()

  function add(name: string, step: ScenarioLine["step"], more: Partial<ScenarioLine> = {}): Scenario {
    const line = { name, step, ...more }
    const problem = cast.take(line)
    if (problem !== undefined) throw impossible(lines.length, line, problem)
    lines.push(line)
    return self
  }

  const self: Scenario = {
    spawn: (name, { parent = ROOT, prompt = `Do the work of ${name}.`, late = false } = {}) =>
      add(name, { type: "spawn", prompt }, { parent, isLate: late }),
    register: (name) => add(name, { type: "register" }),
    say: (name, text) => add(name, { type: "say", text }),
    tool: (name, command, output = "") => add(name, { type: "tool", command, output }),
    ask: (name, command) => add(name, { type: "ask", command }),
    answer(name, decision, output = "") {
      const step = { type: "answer", isAllowed: decision === "allow", output } as const
      if (decision === "allow" || decision === "deny") return add(name, step)
      throw impossible(lines.length, { name, step }, 'the decision must be "allow" or "deny"')
    },
    spend: (name, tokens) => add(name, { type: "spend", tokens: { ...tokens } }),
    retry: (name) => add(name, { type: "retry" }),
    complete: (name, result = `Report from ${name}.`) => add(name, { type: "complete", result }),
    fail: (name, error = "The model call failed.") => add(name, { type: "fail", error }),
    interrupt: (name) => add(name, { type: "interrupt" }),
    followUp: (name, prompt = "One more thing.") => add(name, { type: "followUp", prompt }),
    endTurn: (result = "All done.") => add(ROOT, { type: "complete", result }),
    startTurn: (prompt = "Carry on.") => add(ROOT, { type: "start", prompt }),
    build: (form, options = {}) => build(lines, form, options),
  }
  return self.startTurn(prompt)
}

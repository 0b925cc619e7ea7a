import type { Actor, ScenarioForm, ScenarioFrame, Stage } from "@agent-rollcall/core/adapter"
import { Cast, impossible, InvalidScenario, ROOT, type ScenarioLine } from "./cast.ts"

/** Where a scenario's ids and times come from. */
export interface BuildOptions {
  /** Scenarios with different seeds share no id. From 0, the default, to 65,535. */
  readonly seed?: number | undefined
  /** Epoch milliseconds. The default is the start of 2026. */
  readonly startAt?: number | undefined
}

/** A scenario as one provider's frames. */
export interface BuiltScenario {
  readonly frames: ReadonlyArray<ScenarioFrame>
  /** The frames as the provider prints them, one a line. */
  readonly text: string
  /** The provider's id for a child, or for `"root"`. */
  readonly idOf: (name: string) => string
}

const TICK_MS = 5
const MAX_SEED = 0xffff
const SERIALS_PER_SEED = 2 ** 32

export function build(lines: ReadonlyArray<ScenarioLine>, form: ScenarioForm, options: BuildOptions): BuiltScenario {
  const { seed = 0, startAt = Date.UTC(2026, 0, 1) } = options
  if (!Number.isInteger(seed) || seed < 0 || seed > MAX_SEED) {
    throw new InvalidScenario(`seed must be a whole number from 0 to ${MAX_SEED}, not ${seed}.`)
  }
  if (!Number.isInteger(startAt) || Number.isNaN(new Date(startAt).getTime())) {
    throw new InvalidScenario(`startAt must be a time in epoch milliseconds, not ${startAt}.`)
  }
  const frames: Array<ScenarioFrame> = []
  const actors = new Map<string, Actor & { isRegistered: boolean }>()
  const held = new Map<Actor, Array<() => void>>()
  // A provider may end more children than the script does, so each line is checked again.
  const cast = new Cast()
  let time = startAt - TICK_MS
  let serial = seed * SERIALS_PER_SEED
  let refusal = (reason: string) => new InvalidScenario(reason)

  const stage: Stage = {
    now: () => (time += TICK_MS),
    serial: () => ++serial,
    uuid: () => `01a2ab86-0000-7000-8000-${stage.serial().toString(16).padStart(12, "0")}`,
    emit: (...more) => void frames.push(...more),
    announce: (child, write) => void (child.isRegistered ? write() : held.get(child)?.push(write)),
    alsoEnds: ({ name }) => cast.end(name),
    refuse(reason) {
      throw refusal(reason)
    },
  }
  const writer = form.open(stage)

  function actorNamed(name: string) {
    const actor = actors.get(name)
    if (actor === undefined) throw new InvalidScenario(`Nobody in this scenario is named "${name}".`)
    return actor
  }

  actors.set(ROOT, { name: ROOT, id: writer.newId("root"), parent: null, depth: 0, isRegistered: true })
  for (const [index, line] of lines.entries()) {
    const { name, step, isLate = false } = line
    refusal = (reason) => impossible(index, line, `on ${form.name}, ${reason}`)
    const problem = cast.take(line)
    if (problem !== undefined) stage.refuse(problem)
    if (step.type === "spawn") {
      const parent = actorNamed(line.parent ?? ROOT)
      actors.set(name, { name, id: writer.newId("child"), parent, depth: parent.depth + 1, isRegistered: !isLate })
      if (isLate) held.set(actorNamed(name), [])
    }
    const actor = actorNamed(name)
    if (step.type === "register") {
      actor.isRegistered = true
      for (const write of held.get(actor) ?? []) write()
    } else writer.write(actor, step)
  }
  return {
    frames,
    get text() {
      return frames.map((frame) => `${JSON.stringify(frame)}\n`).join("")
    },
    idOf: (name) => actorNamed(name).id,
  }
}

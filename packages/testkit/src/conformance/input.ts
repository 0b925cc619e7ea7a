// The promises about what an adapter is given: other wires, garbage, and each form of a frame.

import { isRecord, messageOf } from "@agent-rollcall/core/adapter"
import * as fc from "effect/FastCheck"
import { resolveSeeded } from "../deliveries/kinds.ts"
import { type Played, playSteps } from "../play/play.ts"
import { assertSame, printable, printStep, quote } from "../play/print.ts"
import { asText, type PlayStep } from "../play/steps.ts"
import type { Case } from "./case.ts"
import { givesWhatIsWanted, playForPanel } from "./panel.ts"

const UNKNOWN = "no/such-frame"
const WRONG_VALUES = [undefined, null, true, -1, 0.5, "", "constructor", [], [null], {}]
const GARBAGE: ReadonlyArray<unknown> = [
  ...WRONG_VALUES.filter((value) => value !== undefined),
  { type: UNKNOWN },
  { type: "constructor" },
  { method: UNKNOWN, params: {} },
  { method: "toString", params: null },
]
const NOT_JSON = ['{"torn":', "Warning: this is no frame"]

export const framesOf = (steps: ReadonlyArray<PlayStep>): Array<unknown> =>
  steps.filter(({ kind }) => kind === "inbound").map(({ frame }) => frame)

export function detectsItsWire({ adapter, steps, foreign }: Case): void {
  function claims(frame: unknown): boolean {
    try {
      return adapter.detect(frame)
    } catch (error) {
      throw new Error(`detect throws on ${quote(frame)}: ${printable(messageOf(error))}`)
    }
  }
  if (!framesOf(steps).some(claims)) throw new Error("detect is true for no frame of the recording.")
  for (const frame of GARBAGE) {
    if (claims(frame)) throw new Error(`detect is true for ${quote(frame)}`)
  }
  for (const { wire, frame } of foreign) {
    if (claims(frame)) throw new Error(`detect is true for ${quote(frame)}\nThat is a frame of ${wire}.`)
  }
}

/** Replaces one field, at the end of the path that `turns` picks. */
function damage(value: unknown, [turn, ...turns]: ReadonlyArray<number>, wrong: unknown): unknown {
  if (turn === undefined || !(Array.isArray(value) || isRecord(value))) return wrong
  const entries: Array<[string, unknown]> = Object.entries(value)
  const changed = entries.map(([key, field], index) => {
    return [key, index === turn % entries.length ? damage(field, turns, wrong) : field] as const
  })
  return Array.isArray(value) ? changed.map(([, field]) => field) : Object.fromEntries(changed)
}

export function garbageIsHarmless(given: Case): void {
  const { adapter, steps, played } = given
  const { seed, runs } = resolveSeeded(given)

  function playAmong(
    extrasAt: (step: PlayStep, position: number) => ReadonlyArray<string>,
    play: (adapter: Case["adapter"], steps: ReadonlyArray<PlayStep>) => Played = playSteps,
  ) {
    const extras: Array<PlayStep> = []
    const mixed = steps.flatMap((step, position) => {
      if (step.kind !== "inbound") return [step]
      // A negative line leads from a diagnostic back to its frame.
      const before = extrasAt(step, position).map((frame) => ({
        ...step,
        frame,
        at: undefined,
        line: -extras.push({ ...step, frame }),
      }))
      return [...before, step]
    })
    const result = play(adapter, mixed)
    for (const { code, line, message } of result.diagnostics) {
      const step = extras[-(line ?? 0) - 1]
      if (code !== "adapter_failed" || step === undefined) continue
      const shown = printStep({ ...step, frame: JSON.parse(String(step.frame)) })
      throw new Error(`${printable(message)}\n\nSeed ${seed}, with this before its line:\n${shown}`)
    }
    return result
  }

  const garbage = [...GARBAGE.map((value) => JSON.stringify(value)), ...NOT_JSON]
  const { events, items, tasks } = playAmong(() => garbage)
  assertSame(
    "With garbage between the frames",
    { events, items, tasks },
    { events: played.events, items: played.items, tasks: played.tasks },
  )

  const fault = fc.tuple(fc.array(fc.nat(), { minLength: 1, maxLength: 5 }), fc.constantFrom(...WRONG_VALUES))
  const faults = fc.sample(fault, { seed, numRuns: steps.length * runs, unbiased: true })
  const damaged = ({ frame }: PlayStep, position: number) =>
    faults
      .slice(position * runs, (position + 1) * runs)
      .map(([turns, wrong]) => JSON.stringify(damage(frame, turns, wrong) ?? null))
  playAmong(damaged)
  if (givesWhatIsWanted(given)) playAmong(damaged, playForPanel)
}

export function textEqualsParsed(given: Case): void {
  const { adapter, steps, played } = given
  const texts = asText(steps)
  const bytes = texts.map((step) =>
    typeof step.frame === "string" ? { ...step, frame: Buffer.from(step.frame) } : step,
  )
  assertSame("As text", playSteps(adapter, texts), played)
  assertSame("As bytes", playSteps(adapter, bytes), played)
  for (const [name, wants] of [
    ["thoughts", { thoughts: true, deltas: false }],
    ["deltas", { thoughts: false, deltas: true }],
  ] as const) {
    const heardIn = (form: ReadonlyArray<PlayStep>) => ({ ...playForPanel(adapter, form, wants), roots: [] })
    assertSame(`As text, with ${name} wanted`, heardIn(texts), heardIn(steps))
  }
}

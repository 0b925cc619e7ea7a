import {
  type Adapter,
  type AttachOptions,
  type Connection,
  type ConnectionEnd,
  createRollcall,
  manualClock,
  type Rollcall,
  type RollcallOptions,
  type Status,
  type Subagent,
} from "@agent-rollcall/core"
import { isRecord } from "@agent-rollcall/core/adapter"
import { createPlayer } from "@agent-rollcall/node/internal"
import { isDeepStrictEqual } from "node:util"
import { meaningsOf, readOwnSteps } from "./meanings.ts"
import { makeLog, type PlayLog } from "./play.ts"
import { printStep, printTree, quote, quoteFields } from "./print.ts"
import type { RecordingSource } from "./steps.ts"

const FRAMES_SHOWN = 10

/** Some fields of a record. A RegExp stands for any text that it matches. */
export type ChildFields = {
  readonly [Name in Exclude<keyof Subagent, "usage">]?:
    | Subagent[Name]
    | (string extends Subagent[Name] ? RegExp : never)
}

/** What a child is expected to be: a status, or some fields of its record and its usage. */
export type ChildState = Status | (ChildFields & { readonly usage?: Partial<Subagent["usage"]> })

/** A recording that plays only as far as it is told. A child is named by its id, name or nickname. */
export interface Stepper extends PlayLog {
  /** Give this to the code under test. */
  readonly rollcall: Rollcall
  /** The last line that was played, or 0. */
  readonly line: number
  readonly step: (frames?: number) => Stepper
  /** Plays up to and including a line, or the next frame that passes a test. */
  readonly to: (target: number | ((frame: unknown) => boolean)) => Stepper
  /** Plays until a child is in a state, and no further. */
  readonly until: (child: string, state: ChildState) => Stepper
  /** Moves the clock on with no frame, so that a grace can pass. */
  readonly advance: (ms: number) => Stepper
  /** Ends the connection here. */
  readonly end: (cause?: ConnectionEnd) => Stepper
  /** Plays the rest, and ends the connection. */
  readonly finish: () => Stepper
  readonly expect: (child: string, state: ChildState) => Stepper
  readonly child: (child: string) => Subagent
  /** The tree as text, the same on every run. */
  readonly tree: () => string
}

/** A stepper did not find what it was told to. The message has the tree, and the frames that led there. */
export class ExpectationFailed extends Error {
  readonly _tag = "ExpectationFailed"
  override readonly name = "ExpectationFailed"
}

/** `actual`, with only the fields that `shape` has. */
const cutTo = (actual: unknown, shape: unknown): unknown =>
  isRecord(actual) && isRecord(shape) && !Array.isArray(shape)
    ? Object.fromEntries(Object.keys(shape).map((key) => [key, cutTo(actual[key], shape[key])]))
    : actual

function matches(actual: unknown, shape: unknown): boolean {
  // Unlike `test`, `search` keeps no position from one call to the next.
  if (shape instanceof RegExp) return typeof actual === "string" && actual.search(shape) >= 0
  if (!isRecord(actual) || !isRecord(shape) || Array.isArray(shape)) return isDeepStrictEqual(actual, shape)
  return Object.entries(shape).every(([key, wanted]) => matches(actual[key], wanted))
}

const shapeOf = (state: ChildState) => (typeof state === "string" ? { status: state } : state)

/** Time passes as the frames' timestamps say, and by `advance`. Nothing really waits. */
export function stepThrough(
  adapter: Adapter,
  recording: RecordingSource,
  options: Omit<RollcallOptions, "clock"> = {},
): Stepper {
  const steps = readOwnSteps(adapter, recording)
  const meanings = meaningsOf(adapter, steps)
  const times = steps.map((step, index) => meanings[index]?.at ?? step.at ?? NaN)
  const clock = manualClock(times.find(Number.isFinite) ?? 0)
  const { log, listen } = makeLog()
  const rollcall = listen(createRollcall({ ...options, clock }))
  const connections: Array<Connection> = []
  // On the clock's time, unlike a replay, so that `advance` reaches the graces.
  function attach(attached: Adapter, attachOptions?: AttachOptions): Connection {
    const connection = rollcall.attach(attached, { ...attachOptions, time: "clock" })
    connections.push(connection)
    return connection
  }
  const player = createPlayer({ ...rollcall, attach }, { adapter })
  let position = 0
  let last = steps.length

  function fail(message: string, child?: Subagent): never {
    const played = steps.slice(0, position)
    const isAbout = (index: number) =>
      meanings[index]?.threadId === child?.id || meanings[index]?.signals.some(({ id }) => id === child?.id)
    const relevant = child ? played.filter((_, index) => isAbout(index) || index === position - 1) : played
    const shown = relevant.slice(-FRAMES_SHOWN).map((step) => printStep(step))
    const heading = `The last ${shown.length} of ${relevant.length} frames that led there:`
    const parts = [message, printTree(rollcall.list()), [heading, ...shown].join("\n")]
    throw new ExpectationFailed(parts.join("\n\n"))
  }

  function find(who: string): Subagent | undefined {
    const byId = rollcall.get(who)
    const named = byId ? [byId] : rollcall.list().filter(({ name, nickname }) => name === who || nickname === who)
    if (named.length > 1) fail(`${quote(who)} names several children. Use an id: ${quote(named.map(({ id }) => id))}`)
    return named[0]
  }

  const child = (who: string): Subagent =>
    find(who) ?? fail(`At line ${stepper.line}, no child is named ${quote(who)}.`)
  const isIn = (who: string, state: ChildState): boolean => matches(find(who), shapeOf(state))

  function expect(when: string, who: string, state: ChildState): Stepper {
    if (isIn(who, state)) return stepper
    const actual = cutTo(child(who), shapeOf(state))
    return fail(`${when}, ${quote(who)} has ${quote(actual)}, not ${quoteFields(shapeOf(state))}.`, child(who))
  }

  /** Returns false if the recording ran out first. */
  function playUntil(isThere: () => boolean): boolean {
    while (!isThere()) {
      const step = steps[position]
      if (step === undefined || position >= last) return false
      const gap = (times[position] ?? NaN) - clock.now()
      if (gap > 0 && gap < Infinity) {
        // A grace may pass in the gap, and bring the state that is looked for.
        clock.advance(gap)
        if (isThere()) break
      }
      position++
      player.playEntry(step, step.line)
    }
    return true
  }

  const reach = (what: string, isThere: () => boolean): Stepper =>
    playUntil(isThere) ? stepper : fail(`The recording ends at line ${stepper.line}, before ${what}.`)

  const stepper: Stepper = {
    ...log,
    rollcall,
    get line() {
      return steps[position - 1]?.line ?? 0
    },
    step(frames = 1) {
      const goal = position + frames
      return reach(`${frames} more frame(s)`, () => position >= goal)
    },
    to(target) {
      if (typeof target === "number") {
        if (target < stepper.line) fail(`Line ${target} is past: the replay is at line ${stepper.line}.`)
        return reach(`line ${target}`, () => stepper.line >= target)
      }
      const found = steps.findIndex(({ frame }, index) => index >= position && frame !== undefined && target(frame))
      return found < 0
        ? fail(`No frame after line ${stepper.line} passes the test.`)
        : stepper.step(found + 1 - position)
    },
    until(who, state) {
      playUntil(() => isIn(who, state))
      return expect("When the frames run out", who, state)
    },
    advance(ms) {
      if (!(ms >= 0 && ms < Infinity)) throw new RangeError(`advance takes a number of milliseconds, not ${ms}.`)
      clock.advance(ms)
      return stepper
    },
    end(cause) {
      for (const connection of connections) connection.end(cause)
      last = position
      return stepper
    },
    finish() {
      playUntil(() => false)
      return stepper.end()
    },
    expect: (who, state) => expect(`At line ${stepper.line}`, who, state),
    child,
    tree: () => printTree(rollcall.list()),
  }
  return stepper
}

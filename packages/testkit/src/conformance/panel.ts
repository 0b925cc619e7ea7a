// The promises about what a panel shows besides the tree: thoughts, deltas, background tasks and dollars.

import { type Delta, isOpen, type Rollcall, type Task, type TranscriptEvent } from "@agent-rollcall/core"
import type { Adapter, Signal, Translation, Wants } from "@agent-rollcall/core/adapter"
import { search } from "../deliveries/search.ts"
import { meaningsOf } from "../play/meanings.ts"
import { type Played, playSteps } from "../play/play.ts"
import { assertSame, printStep, quote } from "../play/print.ts"
import { asText, type PlayStep } from "../play/steps.ts"
import type { Case } from "./case.ts"

export const WANTS_ALL: Wants = { thoughts: true, deltas: true }

/** Any model has a price, so that a request which is priced twice shows. */
const prices = () => ({ input: 3, cachedInput: 1, cacheWrite: 4, hourCacheWrite: 6, output: 15 })

/** Plays steps for an app that listens to all that it wants, and has prices. */
export function playForPanel(adapter: Adapter, steps: ReadonlyArray<PlayStep>, wants = WANTS_ALL, restoring = false) {
  const transcript: Array<TranscriptEvent> = []
  const deltas: Array<Delta> = []
  const taskNews: Array<Task> = []
  let latest: Rollcall | undefined
  const played = playSteps(adapter, steps, {
    restoring,
    prices,
    listen(rollcall) {
      latest = rollcall
      if (wants.thoughts) rollcall.onTranscript((event) => transcript.push(event))
      if (wants.deltas) rollcall.onDelta((delta) => deltas.push(delta))
      rollcall.onTask((task) => taskNews.push(task))
    },
  })
  return { ...played, transcript, deltas, taskNews, roots: latest?.roots() ?? [] }
}

/** Whether the adapter gives such a signal anywhere in the recording, when all is wanted. */
const gives = ({ adapter, steps }: Case, isSuch: (signal: Signal) => boolean): boolean =>
  meaningsOf(adapter, steps, WANTS_ALL).some(({ signals }) => signals.some(isSuch))

export const givesWhatIsWanted = (given: Case): boolean =>
  gives(given, ({ type }) => type === "thought" || type === "delta")

/** Signals that were made for dollars. An adapter that gives none has promised nothing about a root's spend. */
export const givesDollars = (given: Case): boolean =>
  gives(given, (signal) => {
    if (signal.type === "call") return (signal.costUsd ?? signal.model ?? null) !== null
    if (signal.type === "tally") return (signal.requests ?? signal.latest) !== undefined
    return signal.type === "cost" || (signal.type === "total" && Boolean(signal.model))
  })

/** The adapter is opened while the opposite is wanted, so that one which reads `wants` only then is found out. */
function watched(adapter: Adapter, wanted: Wants, onUnwanted: (type: string) => void): Adapter {
  const isUnwanted = ({ type }: Signal) =>
    (type === "thought" && !wanted.thoughts) || (type === "delta" && !wanted.deltas)
  function seen<Meaning extends Translation | undefined>(meaning: Meaning): Meaning {
    const unwanted = meaning?.signals.find(isUnwanted)
    if (unwanted !== undefined) onUnwanted(unwanted.type)
    return meaning
  }
  return {
    name: adapter.name,
    detect: (frame) => adapter.detect(frame),
    open(memory) {
      const wants = { thoughts: !wanted.thoughts, deltas: !wanted.deltas }
      const translator = adapter.open(memory, wants)
      Object.assign(wants, wanted)
      return {
        translate: (frame) => seen(translator.translate(frame)),
        skim: (text) => seen(translator.skim?.(text)),
        sent: (frame) => seen({ threadId: null, signals: translator.sent?.(frame) ?? [] }).signals,
      }
    },
  }
}

const recordsOf = ({ events, items, tasks, tags, diagnostics }: Played) => ({
  events,
  items,
  tasks,
  tags,
  diagnostics: diagnostics.filter(({ code }) => code === "adapter_failed" || code === "invalid_frame"),
})

const BLENDS: ReadonlyArray<readonly [string, Wants]> = [
  ["neither thoughts nor deltas", { thoughts: false, deltas: false }],
  ["only thoughts", { thoughts: true, deltas: false }],
  ["only deltas", { thoughts: false, deltas: true }],
  ["thoughts and deltas", WANTS_ALL],
]

export function wantsChangeNoRecord({ adapter, steps }: Case): void {
  for (const form of [steps, asText(steps)]) {
    let unasked: Played | undefined
    for (const [name, wanted] of BLENDS) {
      let unwanted: string | undefined
      const played = playSteps(
        watched(adapter, wanted, (type) => (unwanted = type)),
        form,
        {
          listen(rollcall) {
            if (wanted.thoughts) rollcall.onTranscript(() => {})
            if (wanted.deltas) rollcall.onDelta(() => {})
          },
          afterStep(_, step) {
            if (unwanted) throw new Error(`With ${name} wanted, it gives a ${unwanted} for:\n${printStep(step)}`)
          },
        },
      )
      assertSame(`With ${name} wanted`, recordsOf(played), recordsOf((unasked ??= played)))
    }
  }
}

function assertTasksEnd(adapter: Adapter, steps: ReadonlyArray<PlayStep>): void {
  const latest = new Map<string, Task>()
  const { tasks, subagents } = playSteps(adapter, steps, {
    listen: (rollcall) => void rollcall.onTask((task) => latest.set(task.id, task)),
  })
  const ids = new Set(subagents.map(({ id }) => id))
  for (const { id } of tasks) {
    if (ids.has(id)) throw new Error(`The task ${quote(id)} has the id of a child, or of another owner's task.`)
    ids.add(id)
  }
  const open = [...latest.values(), ...tasks].find(({ status }) => isOpen(status))
  if (open !== undefined) throw new Error(`The task ${quote(open.id)} never ends.`)
}

export function everyTaskEnds(given: Case): void {
  const { adapter, steps, played, tasks: expected } = given
  assertTasksEnd(adapter, steps)
  if (expected !== undefined) {
    const ends = Object.fromEntries(played.tasks.map(({ id, status }) => [id, status]))
    const truths = expected.map(({ id, status }) => {
      const allowed = [status].flat()
      return [id, allowed.find((one) => one === ends[id]) ?? allowed.join(" or ")]
    })
    assertSame("Among the tasks' ends", ends, Object.fromEntries(truths))
    for (const { id, ...fields } of expected) {
      const actual = played.tasks.find((task) => task.id === id)
      const { ownerId = actual?.ownerId, kind = actual?.kind } = fields
      assertSame(`In the task ${quote(id)}`, { ...actual }, { ...actual, ownerId, kind })
    }
  }
  if (!gives(given, ({ type }) => type === "task")) return
  const mixes = [["late", "repeated", "cut"], ["interleaved", "cut"], ["dropped"]] as const
  search(adapter, steps, { ...given, mixes, dropFrames: true }, (delivered) => assertTasksEnd(adapter, delivered))
}

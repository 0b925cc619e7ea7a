// What the adapter remembers of one conversation, so that a frame that names a call can be tied to a child.

import type { Memory, RunKey, Signal, Wants } from "@agent-rollcall/core/adapter"
import type { Entries } from "@agent-rollcall/core/internal"
import type { WrongShape } from "@agent-rollcall/core/internal/shapes"
import type { TaskLine } from "./wire.ts"

type Fact =
  /** By call: the thread that made an Agent call. */
  | "caller"
  /** By call: its description, until a `task_started` tells it. */
  | "description"
  /** By call: the child that it ran. */
  | "child"
  /** By call: the key of the first run that it began. */
  | "run"
  /** By call: the `task_started` lines that named it, in versions with no run ids. */
  | "starts"
  /** By call: its notifications, likewise. */
  | "ends"
  /** By run key: how a run ended whose start is yet to come. */
  | "earlyEnd"
  /** By description: an Agent call whose `task_started` is yet to come. */
  | "launching"
  /** By task: the thread whose work a shell, or another task that is no agent, is. */
  | "owner"
  /** By task: its description. */
  | "title"
  /** By task: the child that began it, which the list names only while that child works. */
  | "parent"
  /** By task: the key of the latest run that was seen to start. */
  | "latestRun"
  /** By task: the error that its latest message was. */
  | "lastError"
  /** By task: the report that it handed back in this run. */
  | "handback"
  /** By task: the call that did so. */
  | "handbackCall"
  /** By task: it is no activity of the session. */
  | "ambient"
  /** By task: it is paused. */
  | "paused"
  /** By name: a teammate's task. By the root: the latest such task that no call has claimed. */
  | "teammate"
  /** By task: it runs in the background. */
  | "background"
  /** By task: it is a workflow. */
  | "workflow"
  /** By task: the agents of a workflow. */
  | "crew"
  /** By task: the thread under which a shell is listed. */
  | "listedUnder"
  /** By description: a Monitor call whose `task_started` is yet to come. */
  | "monitoring"
  /** By the root: its folder. By call or task: a folder that is not the root's. */
  | "cwd"
  /** By call: the effort that it asks for. */
  | "effort"
  /** By model: its context window. */
  | "window"
  /** By model: the latest child that awaits that figure. By model and child: the one before. */
  | "unsized"
  /** By task: the runs that were seen to start, while transcripts are wanted. */
  | "runs"
  /** By task: no reply has come in this run, likewise. */
  | "silent"
  /** By task: the steps of its plan, likewise. */
  | "steps"
  /** By task: it showed by its prompt, with no task line. */
  | "prompted"
  /** By request: the thread that asked. */
  | "asker"
  /** The root's latest calls of tools that are no agents. */
  | "rootCalls"
  /** The children that had background work, or were waiting on it, in the latest list. */
  | "lingerers"
  /** The tasks of the latest list that are no agents. */
  | "shells"
  /** By task: the root's turn in which a shell began. By the root: its latest turn. */
  | "turn"
  /** From a catch-up until the next list: the root, and the background children that were open before the gap. */
  | "inDoubt"
  /** The root's prompts that no turn has taken yet. */
  | "queued"
  /** How many ends of background tasks the root is yet to be told of. */
  | "notices"
  /** The root may have been told of such an end, or may be woken for it. */
  | "mayWake"
  /** The timers that may wake the root. */
  | "timers"
  /** By call: what it asks of a timer. */
  | "timerCall"
  /** The kind of timer whose turn is about to begin. */
  | "firing"
  /** The tree was stopped, and the app has sent no prompt since. */
  | "gateShut"
  /** The present turn asks no model, as when the gate has refused it. */
  | "held"
  /** The conversation began before this adapter saw it. */
  | "resumed"
  /** Claude's totals have started again since the last result. */
  | "reset"
  /** The root has had a child, whose spend is in Claude's totals too. */
  | "hasChildren"
  /** The latest messages and results that are in the books. */
  | "booked"

const RECENT = 32

export class Identities {
  /** The conversation's first session id. */
  readonly root: string
  readonly #memory: Memory
  /** As the end of a slot of the root's. */
  readonly #rootKey: string
  readonly #latestSlots = new Map<Fact, { readonly key: string; readonly slot: string }>()

  constructor(memory: Memory, root: string) {
    this.#memory = memory
    this.root = root
    this.#rootKey = [root, root].join(":")
  }

  /** A fact is mostly asked of the same key again, and to build and hash its slot costs more than the look-up. */
  #slot(fact: Fact, key: string): string {
    const latest = this.#latestSlots.get(fact)
    if (latest?.key === key) return latest.slot
    // Unlike a template, `join` gives a flat string, which is half the size to keep.
    const slot = [fact, key, this.root].join(":")
    this.#latestSlots.set(fact, { key, slot })
    return slot
  }

  get(fact: Fact, key: string | null | undefined): string | undefined {
    return key ? this.#memory.get(this.#slot(fact, key)) : undefined
  }

  set(fact: Fact, key: string | null | undefined, value = "yes"): void {
    if (key) this.#memory.set(this.#slot(fact, key), value)
  }

  delete(fact: Fact, key: string | null | undefined): void {
    if (key) this.#memory.delete(this.#slot(fact, key))
  }

  getOfRoot<A>(entries: Entries<A>): A | undefined {
    return entries.get(this.#memory, this.#rootKey)
  }

  setOfRoot<A>(entries: Entries<A>, value: A): void {
    if (this.root) entries.set(this.#memory, this.#rootKey, value)
  }

  getAll(fact: Fact, key: string): ReadonlyArray<string> {
    const joined = this.get(fact, key)
    return joined ? joined.split("\n") : []
  }

  setAll(fact: Fact, key: string, values: Iterable<string>): void {
    this.set(fact, key, [...values].join("\n"))
  }

  /** Keeps the latest few. False if it is among them already. */
  addRecent(fact: Fact, key: string, value: string): boolean {
    const joined = this.get(fact, key)
    const lines = joined ? `\n${joined}\n` : "\n"
    if (lines.includes(`\n${value}\n`)) return false
    let count = 0
    for (let at = lines.indexOf("\n", 1); at !== -1; at = lines.indexOf("\n", at + 1)) count++
    let start = 1
    for (; count >= RECENT; count--) start = lines.indexOf("\n", start) + 1
    this.set(fact, key, lines.slice(start) + value)
    return true
  }

  count(fact: Fact, key: string): number {
    return Number(this.get(fact, key) ?? 0)
  }

  /** Counts a line once, and gives its place among those of `key`, from 1. */
  ordinal(fact: Fact, key: string, uuid: string): number {
    const known = this.count(fact, `${key}/${uuid}`)
    if (known > 0) return known
    const next = this.count(fact, key) + 1
    this.set(fact, key, String(next))
    this.set(fact, `${key}/${uuid}`, String(next))
    return next
  }

  runOfCall(callId: string): RunKey | undefined {
    const key = this.get("run", callId)
    return key === undefined ? undefined : { key, sorts: key !== callId }
  }

  /** The run id, or else the call id. Every task line also teaches which child its call ran. */
  runOfTask({ task_id: id, run_id: runId, tool_use_id: callId }: TaskLine): RunKey | undefined {
    if (!callId) return runId ? { key: runId, sorts: true } : undefined
    const first = this.get("child", callId) === id ? this.get("run", callId) : undefined
    if (first === undefined) this.set("child", callId, id)
    if (first === undefined || (runId && runId < first)) this.set("run", callId, runId || callId)
    if (runId) return { key: runId, sorts: true }
    return first === undefined || first === callId ? { key: callId, sorts: false } : undefined
  }
}

export interface Context {
  readonly ids: Identities
  /** The thread whose frame this is. */
  readonly threadId: string
  /** Whether the app was seen to send a prompt that no turn has taken. */
  readonly isPrompted: () => boolean
  readonly wants: Wants
  /** What ends with the connection. */
  readonly local: Memory
  /** Set by a reader whose frame proves that children's text is not sent. */
  withheld: string | undefined
}

export type Reading = ReadonlyArray<Signal> | WrongShape

export const NO_WANTS: Wants = { thoughts: false, deltas: false }

export const isAgentTool = (name: string | null | undefined): boolean => name === "Agent" || name === "Task"

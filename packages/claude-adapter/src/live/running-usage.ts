// What a child has spent while it works, which is what a guard sees. The wire gives the input of a request at once, but
// not its output, and nothing of a workflow's agents or of a grandchild that is not forwarded. The child's file has it
// all, a moment later. So the file is followed, and each request counts by whichever of the two knows more.

import type { Connection } from "@agent-rollcall/core"
import type { ModelRequest, Signal, TallySignal } from "@agent-rollcall/core/adapter"
import { setTimeout as sleep } from "node:timers/promises"
import { Requests } from "../saved/spend.ts"
import type { ChildFile, ChildFiles } from "./child-file.ts"

/** Claude saves a request once it has ended, and writes its rows every 100 ms. */
const WAIT_MS = 150
/** After so many looks with no frame of the child, they slow down. A workflow's agent works for seconds with none. */
const QUICK_LOOKS = 4
const SLOW_WAIT_MS = 500
/** A session may save nothing. */
const SEARCHES = 20

interface Run {
  readonly id: string
  readonly sessionId: string
  readonly workflowId: string | undefined
  readonly requests: Requests
  file?: ChildFile | undefined
  searches: number
  /** How many looks at the file there have been since the child last showed work. */
  looks: number
  /** A tally replaces what the frames say, so from the first one on it has to hold that too. */
  isTallied: boolean
}

export class RunningUsage {
  readonly #connection: Connection
  readonly #files: ChildFiles
  readonly #runs = new Map<string, Run>()

  constructor(connection: Connection, files: ChildFiles) {
    this.#connection = connection
    this.#files = files
  }

  /** A child is at work. */
  begin(id: string, sessionId: string, workflowId?: string): void {
    if (this.#runs.has(id)) return this.noteWork(id)
    const run: Run = { id, sessionId, workflowId, requests: new Requests(), searches: 0, looks: 0, isTallied: false }
    this.#runs.set(id, run)
    // A file that cannot be read leaves the figure as it is. The read at the child's end tries again.
    this.#follow(run).catch(() => {})
  }

  noteWork(id: string): void {
    const run = this.#runs.get(id)
    if (run !== undefined) run.looks = 0
  }

  noteRequest(id: string, messageId: string, request: ModelRequest): void {
    const run = this.#runs.get(id)
    if (run?.requests.add(messageId, request, false) && run.isTallied) this.#connection.signal([tallyOf(run)])
    this.noteWork(id)
  }

  /** A workflow's agents end with it. */
  end(id: string): void {
    if (this.#runs.delete(id)) return
    for (const run of this.#runs.values()) if (run.workflowId === id) this.#runs.delete(run.id)
  }

  endAll(): void {
    this.#runs.clear()
  }

  async #follow(run: Run): Promise<void> {
    const isOpen = (): boolean => this.#runs.get(run.id) === run
    while (run.file !== undefined || run.searches++ < SEARCHES) {
      await sleep(run.looks++ < QUICK_LOOKS ? WAIT_MS : SLOW_WAIT_MS, undefined, { ref: false })
      if (!isOpen()) return
      run.file ??= await this.#files.find(run.id, run.sessionId).catch(() => undefined)
      await run.file?.readOn()
      if (!isOpen()) return
      const news = newsIn(run)
      if (news.length > 0) this.#connection.signal(news)
    }
  }
}

function tallyOf({ id, requests }: Run): TallySignal {
  return { type: "tally", id, ...requests.figures, costUsd: null, incompleteReason: "partly_reported" }
}

function newsIn(run: Run): Array<Signal> {
  const { file, requests, isTallied } = run
  if (file === undefined) return []
  const tallies: Array<TallySignal> = []
  for (const [id, request] of file.transcript.requests.byId) {
    if (requests.add(id, request, false)) tallies.push(tallyOf(run))
  }
  const last = tallies.at(-1)
  run.isTallied ||= last !== undefined
  const spent = isTallied || last === undefined ? tallies : [{ ...last, requests: [...requests.byId.values()] }]
  return [...file.transcript.newFacts(), ...spent]
}

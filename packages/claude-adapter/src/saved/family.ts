// What the files of one session know together: who is whose child, and whose own file has the last word.

import {
  type Details,
  fieldsOf,
  type HintSource,
  type Outcome,
  type RunKey,
  type SavedFile,
  type Signal,
  textOf,
} from "@agent-rollcall/core/adapter"
import { workflowRunOf } from "./files.ts"
import { countOf, nthRun } from "./rows.ts"
import { Transcript } from "./transcript.ts"

export interface Launch extends Details {
  readonly parentId: string
  readonly spawnCallId: string
}

const WORKFLOW_PREAMBLE = /^\[Workflow harness[^\n]*\n/

export class Family {
  readonly root: string
  readonly #files: ReadonlySet<string>
  readonly #transcripts = new Map<string, Transcript>()
  readonly #placed = new Set<string>()
  /** By call: the child that it ran. */
  readonly #children = new Map<string, string>()
  /** By call: the Agent calls that have not returned. */
  readonly #launches = new Map<string, Launch>()
  /** The prompts of children with no meta file, whose calls are yet to be found. */
  readonly #unmatched = new Map<string, string>()
  /** By workflow run: its agents, and its task once that is known. */
  readonly #crews = new Map<string, { readonly agents: Array<string>; taskId?: string }>()
  /** The runs of each child, as its caller counts them. */
  readonly #runs = new Map<string, { readonly count: number; readonly hasEnded: boolean }>()
  readonly #notices = new Set<string>()
  /** The root's file is read last. Until then, another child's file may yet claim a child. */
  #awaitsRoot: boolean

  constructor(root: string, files: ReadonlyArray<SavedFile>) {
    this.root = root
    this.#files = new Set(files.map(({ id }) => id))
    this.#awaitsRoot = this.#files.has(root)
  }

  isPlaced(id: string): boolean {
    return this.#placed.has(id)
  }

  childOf(callId: string): string | undefined {
    return this.#children.get(callId)
  }

  place(id: string, place: Details & { readonly parentId: string }): Array<Signal> {
    this.#placed.add(id)
    this.#unmatched.delete(id)
    if (place.spawnCallId) this.#children.set(place.spawnCallId, id)
    return [{ type: "register", id, ...place }]
  }

  #crew(runId: string) {
    const crew = this.#crews.get(runId) ?? { agents: [] }
    this.#crews.set(runId, crew)
    return crew
  }

  transcriptOf(id: string): Transcript {
    const transcript = new Transcript(id)
    this.#transcripts.set(id, transcript)
    return transcript
  }

  /** Places a child by its meta file, its folder, or else its prompt. */
  introduce({ id, path, companion }: SavedFile, firstWords: string | undefined): Array<Signal> {
    const meta = fieldsOf(companion)
    const runId = workflowRunOf(path)
    const isFramed = firstWords !== undefined && WORKFLOW_PREAMBLE.test(firstWords)
    const prompt = isFramed ? firstWords.replace(WORKFLOW_PREAMBLE, "").replace(/^ {2}/gm, "") : firstWords
    const spawnCallId = textOf(meta.toolUseId)
    const details = { name: textOf(meta.description), role: textOf(meta.agentType), prompt, spawnCallId }
    const described: Signal = { type: "describe", id, ...details }
    if (runId !== undefined && this.#files.has(this.root)) {
      const { agents, taskId } = this.#crew(runId)
      agents.push(id)
      return taskId === undefined ? [described] : this.place(id, { parentId: taskId, ...details })
    }
    const named = textOf(meta.parentAgentId)
    const depth = countOf(meta.spawnDepth)
    if (named !== undefined || depth === 1) {
      // A child whose parent no file can show is still listed.
      const isShown = named && (this.#files.has(named) || this.isPlaced(named) || (this.#awaitsRoot && depth === 2))
      return this.place(id, { parentId: isShown ? named : this.root, ...details })
    }
    const launch = [...this.#launches.values()].find((call) =>
      spawnCallId ? call.spawnCallId === spawnCallId : call.prompt === prompt && !this.#children.has(call.spawnCallId),
    )
    if (launch !== undefined) return [described, ...this.place(id, launch)]
    if (this.isPlaced(id)) return [described]
    if (spawnCallId !== undefined) this.#children.set(spawnCallId, id)
    else if (prompt !== undefined) this.#unmatched.set(id, prompt)
    return this.#awaitsRoot ? [described] : [described, { type: "register", id, parentId: this.root }]
  }

  /** Whoever no other child has claimed is the root's. */
  reachRoot(): Array<Signal> {
    if (!this.#awaitsRoot) return []
    this.#awaitsRoot = false
    const inCrews = new Set([...this.#crews.values()].flatMap(({ agents }) => agents))
    return [...this.#transcripts.keys()]
      .filter((id) => !this.isPlaced(id) && !inCrews.has(id))
      .map((id) => ({ type: "register", id, parentId: this.root }))
  }

  launch(launch: Launch): Array<Signal> {
    this.#launches.set(launch.spawnCallId, launch)
    const id =
      this.childOf(launch.spawnCallId) ??
      [...this.#unmatched].find(([id, prompt]) => prompt === launch.prompt && id !== launch.parentId)?.[0]
    return id === undefined ? [] : this.place(id, launch)
  }

  /** The call has returned. */
  takeLaunch(callId: string): Launch | undefined {
    const launch = this.#launches.get(callId)
    this.#launches.delete(callId)
    return launch
  }

  launchWorkflow(taskId: string, runId: string): Array<Signal> {
    const crew = this.#crew(runId)
    crew.taskId = taskId
    return crew.agents.flatMap((id) => this.place(id, { parentId: taskId }))
  }

  crewOf(taskId: string): ReadonlyArray<string> {
    return [...this.#crews.values()].find((crew) => crew.taskId === taskId)?.agents ?? []
  }

  isNewNotice(key: string): boolean {
    return !this.#notices.has(key) && Boolean(this.#notices.add(key))
  }

  /** A caller's word that a run began. */
  begin(id: string): Array<Signal> {
    const count = (this.#runs.get(id)?.count ?? 0) + 1
    this.#runs.set(id, { count, hasEnded: false })
    return this.#transcripts.has(id) ? [] : [{ type: "run", id, run: nthRun(count) }]
  }

  /** The run that a caller's word of an end is about. Undefined if the child's own file has gone on since. */
  endedRun(id: string, at: number | undefined): RunKey | undefined {
    const own = this.#transcripts.get(id)
    if (own !== undefined && own.runs > 0) return (at ?? Infinity) >= own.latestAt ? nthRun(own.runs) : undefined
    const before = this.#runs.get(id) ?? { count: 1, hasEnded: false }
    // Its background work can wake a child unasked, and only the second end shows it.
    const count = before.count + (before.hasEnded ? 1 : 0)
    this.#runs.set(id, { count, hasEnded: true })
    return nthRun(count)
  }

  /** A caller's word of an end. It closes only a run that the child's own file leaves open. */
  end(id: string, run: RunKey | undefined, outcome: Outcome, source?: HintSource): Array<Signal> {
    if (run === undefined || this.#transcripts.get(id)?.end !== undefined) return []
    return [source ? { type: "hint", id, run, source, ...outcome } : { type: "report", id, run, ...outcome }]
  }
}

// What the files of one session know together: who is whose child.

import {
  type Details,
  type Fields,
  fieldsOf,
  type SavedFile,
  type Signal,
  textOf,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { contentText } from "../messages.ts"
import { countOf } from "../figures.ts"
import { isChore, looksLikeWarmUp, workflowRunOf } from "./files.ts"
import { type Call, Lives } from "./lives.ts"
import { promptIn, timeOfRow } from "./rows.ts"
import { type ShellCall, Shells } from "./shells.ts"
import { assignmentIn, Teammates } from "./teammates.ts"

export interface AgentLaunch extends Details {
  readonly parentId: string
  readonly spawnCallId: string
}

export interface SavedCall extends Call {
  readonly tool?: string | undefined
  /** For an Agent call. */
  readonly launch?: AgentLaunch | undefined
  readonly shell?: ShellCall | undefined
}

/** Whose row is being read, and its time. */
export interface RowAuthor {
  readonly family: Kinship
  readonly parentId: string
  readonly at: number | undefined
}

interface Crew {
  readonly agents: Array<string>
  taskId?: string
  /** Of the agent that began last. */
  reached?: { readonly phase: string; readonly at: number }
}

const phaseOf = ({ taskId: id, reached }: Crew): Array<Signal> =>
  id === undefined || reached === undefined ? [] : [{ type: "describe", id, phase: reached.phase }]

export class Kinship {
  readonly root: string
  readonly wants: Wants
  readonly lives: Lives
  readonly shells = new Shells()
  readonly teammates = new Teammates()
  /** Whether any caller's own request had a usage. */
  isMetered = false
  /** Whether a file of one of Claude's chores has been opened. */
  hasChore = false
  readonly #files: ReadonlySet<string>
  readonly #placed = new Set<string>()
  /** By call: the child that it ran. */
  readonly #children = new Map<string, string>()
  /** The calls that have not returned. */
  readonly #calls = new Map<string, SavedCall>()
  /** The children whose files were read before the root's, and that are the root's unless another claims them. */
  readonly #waiting = new Set<string>()
  /** The files that are listed only if a call turns out to have run them. */
  readonly #warmUps = new Map<string, { readonly prompt: string | undefined; readonly at: number | undefined }>()
  /** The prompts of children with no meta file, whose calls are yet to be found. */
  readonly #unmatched = new Map<string, string>()
  /** By workflow run: its agents, and its task once that is known. */
  readonly #crews = new Map<string, Crew>()
  /** The root's file is read last. Until then, another child's file may yet claim a child. */
  #awaitsRoot: boolean

  constructor(root: string, files: ReadonlyArray<SavedFile>, wants: Wants) {
    this.root = root
    this.wants = wants
    this.lives = new Lives(wants)
    this.#files = new Set(files.map(({ id }) => id))
    this.#awaitsRoot = this.#files.has(root)
    // A caller's file may be read before its child's.
    for (const { id, parentId, companion } of files)
      if (parentId !== null && !isChore(id, companion)) this.lives.transcriptOf(id)
  }

  isPlaced(id: string): boolean {
    return this.#placed.has(id)
  }

  isWarmUp(id: string): boolean {
    return this.#warmUps.has(id)
  }

  /** Some file holds spend that is no child's, and that the root's rows do not show. */
  get hasUnlistedSpend(): boolean {
    return this.hasChore || this.#warmUps.size > 0
  }

  childOf(callId: string): string | undefined {
    return this.#children.get(callId)
  }

  place(id: string, place: Details & { readonly parentId: string }): Array<Signal> {
    this.#placed.add(id)
    this.#unmatched.delete(id)
    this.#warmUps.delete(id)
    if (place.spawnCallId) this.#children.set(place.spawnCallId, id)
    return [{ type: "register", id, ...place }]
  }

  #crew(runId: string): Crew {
    const crew = this.#crews.get(runId) ?? { agents: [] }
    this.#crews.set(runId, crew)
    return crew
  }

  /** Places a child by its meta file, its folder, or else its prompt. */
  introduce(file: SavedFile, first: Fields): Array<Signal> {
    const { id, path, companion } = file
    const meta = fieldsOf(companion)
    const runId = workflowRunOf(path)
    const firstWords = first.type === "user" ? textOf(contentText(fieldsOf(first.message).content)) : undefined
    const assignment = assignmentIn(firstWords ?? "")
    const prompt = assignment ?? (firstWords && promptIn(firstWords))
    const spawnCallId = textOf(meta.toolUseId)
    const phase = textOf(meta.workflowPhase)
    const details = { name: textOf(meta.description), role: textOf(meta.agentType), prompt, spawnCallId, phase }
    const described: Signal = { type: "describe", id, ...details }
    if (runId !== undefined && this.#files.has(this.root)) {
      const crew = this.#crew(runId)
      const at = timeOfRow(first) ?? 0
      crew.agents.push(id)
      if (phase !== undefined && at >= (crew.reached?.at ?? 0)) crew.reached = { phase, at }
      if (crew.taskId === undefined) return [described]
      return [...this.place(id, { parentId: crew.taskId, ...details }), ...phaseOf(crew)]
    }
    const isTeammate = meta.taskKind === "in_process_teammate" || assignment !== undefined
    if (isTeammate && !this.isPlaced(id)) this.teammates.addFile(file, prompt)
    const named = textOf(meta.parentAgentId)
    const depth = countOf(meta.spawnDepth)
    if (named !== undefined || depth === 1) {
      // A child whose parent no file can show is still listed.
      const isShown = named && (this.#files.has(named) || this.isPlaced(named) || (this.#awaitsRoot && depth === 2))
      return this.place(id, { parentId: isShown ? named : this.root, ...details })
    }
    if (this.isPlaced(id) || this.#waiting.has(id)) return [described]
    if (isTeammate) return [described, ...this.#leaveToRoot(id)]
    if (companion === undefined && looksLikeWarmUp(first)) {
      this.#warmUps.set(id, { prompt, at: timeOfRow(first) })
      return [described]
    }
    const launch = [...this.#calls.values()].find(({ id: callId, launch }) =>
      spawnCallId ? callId === spawnCallId : prompt && launch?.prompt === prompt && !this.#children.has(callId),
    )?.launch
    if (launch !== undefined) return [described, ...this.place(id, launch)]
    if (spawnCallId !== undefined) this.#children.set(spawnCallId, id)
    else if (prompt !== undefined) this.#unmatched.set(id, prompt)
    return [described, ...this.#leaveToRoot(id)]
  }

  #leaveToRoot(id: string): Array<Signal> {
    if (!this.#awaitsRoot) return [{ type: "register", id, parentId: this.root }]
    this.#waiting.add(id)
    return []
  }

  /** Whoever no other child has claimed is the root's. */
  reachRoot(): Array<Signal> {
    if (!this.#awaitsRoot) return []
    this.#awaitsRoot = false
    return [...this.#waiting].flatMap((id) => (this.isPlaced(id) ? [] : this.#leaveToRoot(id)))
  }

  /** With no root's file to name it, only its work tells a child that has no prompt from a warm-up. */
  noteToolCall(id: string): Array<Signal> {
    const file = this.#warmUps.get(id)
    if (file === undefined || file.prompt !== undefined || this.#files.has(this.root)) return []
    return this.place(id, { parentId: this.root })
  }

  /** Claude warms up as it starts, so a file that began while a call was open is that call's child. */
  beganDuring({ at: from = Infinity, launch }: SavedCall, until = -Infinity): string | undefined {
    for (const [id, { prompt, at = NaN }] of this.#warmUps) {
      if (from <= at && at <= until && (prompt === undefined || prompt === launch?.prompt)) return id
    }
    return undefined
  }

  open(call: SavedCall): Array<Signal> {
    this.#calls.set(call.id, call)
    const { launch } = call
    if (launch === undefined) return []
    const id =
      this.childOf(call.id) ??
      [...this.#unmatched].find(([id, prompt]) => prompt === launch.prompt && id !== launch.parentId)?.[0]
    return id === undefined ? [] : this.place(id, launch)
  }

  callOf(callId: string | undefined): SavedCall | undefined {
    return callId === undefined ? undefined : this.#calls.get(callId)
  }

  /** The call has returned. */
  close(callId: string): SavedCall | undefined {
    const call = this.#calls.get(callId)
    this.#calls.delete(callId)
    return call
  }

  launchWorkflow(taskId: string, runId: string): Array<Signal> {
    const crew = this.#crew(runId)
    crew.taskId = taskId
    return [...crew.agents.flatMap((id) => this.place(id, { parentId: taskId })), ...phaseOf(crew)]
  }

  crewOf(taskId: string): ReadonlyArray<string> {
    return [...this.#crews.values()].find((crew) => crew.taskId === taskId)?.agents ?? []
  }
}

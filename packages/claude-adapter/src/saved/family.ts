// What the files of one session know together: who is whose child, and whose own file has the last word.

import {
  type Details,
  type Fields,
  fieldsOf,
  type HintSource,
  type Outcome,
  type RunKey,
  type SavedFile,
  type Signal,
  textOf,
  type Tokens,
} from "@agent-rollcall/core/adapter"
import { contentText } from "../messages.ts"
import { workflowRunOf } from "./files.ts"
import { isChore, looksLikeWarmUp } from "./housekeeping.ts"
import { countOf, nthRun, timeOf } from "./rows.ts"
import { type Call, HeardRuns, type Word } from "./runs.ts"
import { assignmentIn, Teammates } from "./teammates.ts"
import { Transcript } from "./transcript.ts"

export interface Launch extends Details {
  readonly parentId: string
  readonly spawnCallId: string
}

export interface OpenCall extends Call {
  readonly tool: string | undefined
  /** For an Agent call. */
  readonly launch?: Launch | undefined
}

/** Whose row is being read, and its time. */
export interface Caller {
  readonly family: Family
  readonly parentId: string
  readonly at: number | undefined
}

/** A caller's word of an end, and what it tells of that run. */
export interface Ending extends Word {
  readonly outcome: Outcome
  /** With none, it is a report. */
  readonly source?: HintSource | undefined
  readonly toolCalls?: number | undefined
  readonly contextTokens?: number | undefined
  readonly lastRequest?: Tokens | undefined
}

const WORKFLOW_PREAMBLE = /^\[Workflow harness[^\n]*\n/

export class Family {
  readonly root: string
  readonly teammates = new Teammates()
  /** Whether any caller's own request had a usage. */
  isMetered = false
  readonly #files: ReadonlySet<string>
  readonly #transcripts = new Map<string, Transcript>()
  readonly #placed = new Set<string>()
  /** By call: the child that it ran. */
  readonly #children = new Map<string, string>()
  /** The calls that have not returned. */
  readonly #calls = new Map<string, OpenCall>()
  /** The children whose files were read before the root's, and that are the root's unless another claims them. */
  readonly #waiting = new Set<string>()
  /** The files that are listed only if a call turns out to have run them. */
  readonly #warmUps = new Map<string, { readonly prompt: string | undefined; readonly at: number | undefined }>()
  /** The prompts of children with no meta file, whose calls are yet to be found. */
  readonly #unmatched = new Map<string, string>()
  /** By workflow run: its agents, and its task once that is known. */
  readonly #crews = new Map<string, { readonly agents: Array<string>; taskId?: string }>()
  readonly #runs = new Map<string, HeardRuns>()
  /** The root's file is read last. Until then, another child's file may yet claim a child. */
  #awaitsRoot: boolean

  constructor(root: string, files: ReadonlyArray<SavedFile>) {
    this.root = root
    this.#files = new Set(files.map(({ id }) => id))
    this.#awaitsRoot = this.#files.has(root)
    // A caller's file may be read before its child's.
    for (const { id, parentId, companion } of files)
      if (parentId !== null && !isChore(id, companion)) this.transcriptOf(id)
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
    this.#warmUps.delete(id)
    if (place.spawnCallId) this.#children.set(place.spawnCallId, id)
    return [{ type: "register", id, ...place }]
  }

  #crew(runId: string) {
    const crew = this.#crews.get(runId) ?? { agents: [] }
    this.#crews.set(runId, crew)
    return crew
  }

  /** The parts of a file that is split share one. */
  transcriptOf(id: string): Transcript {
    const transcript = this.#transcripts.get(id) ?? new Transcript(id)
    this.#transcripts.set(id, transcript)
    return transcript
  }

  hasOwnRequests(id: string): boolean {
    return (this.#transcripts.get(id)?.requests.count ?? 0) > 0
  }

  /** Places a child by its meta file, its folder, or else its prompt. */
  introduce(file: SavedFile, first: Fields): Array<Signal> {
    const { id, path, companion } = file
    const meta = fieldsOf(companion)
    const runId = workflowRunOf(path)
    const firstWords = first.type === "user" ? textOf(contentText(fieldsOf(first.message).content)) : undefined
    const assignment = assignmentIn(firstWords ?? "")
    const isFramed = firstWords !== undefined && WORKFLOW_PREAMBLE.test(firstWords)
    const prompt = isFramed
      ? firstWords.replace(WORKFLOW_PREAMBLE, "").replace(/^ {2}/gm, "")
      : (assignment ?? firstWords)
    const spawnCallId = textOf(meta.toolUseId)
    const details = { name: textOf(meta.description), role: textOf(meta.agentType), prompt, spawnCallId }
    const described: Signal = { type: "describe", id, ...details }
    if (runId !== undefined && this.#files.has(this.root)) {
      const { agents, taskId } = this.#crew(runId)
      agents.push(id)
      return taskId === undefined ? [described] : this.place(id, { parentId: taskId, ...details })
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
    const mayBeWarmUp = companion === undefined && looksLikeWarmUp(first)
    if (mayBeWarmUp) this.#warmUps.set(id, { prompt, at: timeOf(first) })
    const launch = [...this.#calls.values()].find(({ id: callId, at, launch }) => {
      if (spawnCallId !== undefined) return callId === spawnCallId
      const isMatch = prompt !== undefined && launch?.prompt === prompt && !this.#children.has(callId)
      return isMatch && (!mayBeWarmUp || (timeOf(first) ?? -Infinity) >= (at ?? Infinity))
    })?.launch
    if (launch !== undefined) return [described, ...this.place(id, launch)]
    if (mayBeWarmUp) return [described]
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
  beganDuring({ at: from }: Call, until: number | undefined): string | undefined {
    if (from === undefined || until === undefined) return undefined
    return [...this.#warmUps].find(
      ([, { prompt, at }]) => !prompt && at !== undefined && from <= at && at <= until,
    )?.[0]
  }

  open(call: OpenCall): Array<Signal> {
    this.#calls.set(call.id, call)
    const { launch } = call
    if (launch === undefined) return []
    const id =
      this.childOf(call.id) ??
      [...this.#unmatched].find(([id, prompt]) => prompt === launch.prompt && id !== launch.parentId)?.[0] ??
      [...this.#warmUps].find(
        ([, { prompt, at }]) => prompt && prompt === launch.prompt && (at ?? -Infinity) >= (call.at ?? Infinity),
      )?.[0]
    return id === undefined ? [] : this.place(id, launch)
  }

  callOf(callId: string | undefined): OpenCall | undefined {
    return callId === undefined ? undefined : this.#calls.get(callId)
  }

  /** The call has returned. */
  close(callId: string): OpenCall | undefined {
    const call = this.#calls.get(callId)
    this.#calls.delete(callId)
    return call
  }

  launchWorkflow(taskId: string, runId: string): Array<Signal> {
    const crew = this.#crew(runId)
    crew.taskId = taskId
    return crew.agents.flatMap((id) => this.place(id, { parentId: taskId }))
  }

  crewOf(taskId: string): ReadonlyArray<string> {
    return [...this.#crews.values()].find((crew) => crew.taskId === taskId)?.agents ?? []
  }

  #runsOf(id: string): HeardRuns {
    const runs = this.#runs.get(id) ?? new HeardRuns()
    this.#runs.set(id, runs)
    return runs
  }

  runOfCall(id: string, callId: string): RunKey {
    return nthRun(this.#runsOf(id).runOf(callId) ?? 1)
  }

  /** A caller's word that a run began. */
  begin(id: string, call: Call): Array<Signal> {
    const runs = this.#runsOf(id)
    if (!runs.begin(call)) return []
    const own = this.#transcripts.get(id)
    const isPastFile = own === undefined || (runs.count > own.runs && (call.at ?? -Infinity) > own.latestAt)
    if (!isPastFile) return []
    own?.hear({ run: runs.count })
    return [{ type: "run", id, run: nthRun(runs.count) }, ...(own?.news() ?? [])]
  }

  /** False for a copy of a message that was read before. */
  isNew(id: string, word: Word): boolean {
    return this.#runsOf(id).isNew(word)
  }

  /** A caller's word of an end. It closes only a run that the child's own file leaves open. */
  end(id: string, ending: Ending): Array<Signal> {
    const { at, source, toolCalls, contextTokens, lastRequest: tokens } = ending
    const heard = this.#runsOf(id).end(ending)
    const own = this.#transcripts.get(id)
    if (tokens !== undefined) own?.requests.amend(tokens)
    own?.unseen.hearToolCalls(toolCalls ?? 0)
    const isInFile = own !== undefined && own.runs > 0 && !own.isBehind
    if (isInFile && (at ?? Infinity) < own.latestAt) {
      // The file has gone on since, and may not show that an earlier run was cut short.
      own.unseen.hasLostCall ||= ending.outcome.status !== "completed"
      return own.news()
    }
    const count = isInFile ? own.runs : heard
    const run = nthRun(count)
    const outcome = isInFile ? own.correct(ending.outcome) : ending.outcome
    own?.hear({ run: count, end: outcome.status, at })
    const signals = own?.news() ?? []
    if (toolCalls || contextTokens) signals.push({ type: "output", id, run, passive: true, toolCalls, contextTokens })
    // The last request alone. The tally of the child's own file replaces it.
    if (tokens?.inputTokens) signals.push({ type: "call", id, run, messageId: null, tokens, exact: false })
    if (isInFile && own.end !== undefined) return signals
    return [
      ...signals,
      source ? { type: "hint", id, run, source, ...outcome } : { type: "report", id, run, ...outcome },
    ]
  }
}

// Reads threads back from Codex, in three steps whose order matters:
// 1. `look` opens the runs that were missed, so that the usage which Codex sends on a resume counts as their own.
// 2. `follow` subscribes, and looks again, since a turn may have ended in between.
// 3. `conclude` gives the ends. They come last, and by `rank`, so that a tree cannot settle while a part is unread.

import type { ControlContext, Signal, ThreadRef } from "@agent-rollcall/core/adapter"
import { watch } from "../context.ts"
import { readStatus, readThread } from "../threads.ts"
import { isRunning, noteRead, noteResumed, readTurn, readTurnStart } from "../turns.ts"
import { unheard } from "../unseen.ts"
import type { Thread, Turn } from "../wire.ts"
import { fetchThread, fetchTurns, resumeThread, unlessRefused } from "./ask.ts"
import type { Missed } from "./missed-spend.ts"
import type { Owner } from "./terminals.ts"

export interface Subject {
  readonly id: string
  /** As the tree had it before. Undefined for a thread that was never announced. */
  readonly known: ThreadRef | undefined
  /** Whether it began while the tree was being followed, unlike the history of a resumed root. */
  readonly isRecent: boolean
  readonly isLoaded: boolean
  readonly listed?: Thread | undefined
}

export class ReadBack {
  readonly #context: ControlContext
  readonly #subject: Subject
  #thread: Thread | undefined
  #turns: ReadonlyArray<Turn> | undefined
  #hasNewerStatus = (): boolean => true
  #hasFreshUsage = (): boolean => false

  constructor(context: ControlContext, subject: Subject) {
    this.#context = context
    this.#subject = subject
  }

  get isWorking(): boolean {
    return isRunning(this.#turns?.at(-1)) || this.#thread?.status?.type === "active"
  }

  get owner(): Owner {
    const { id, isLoaded } = this.#subject
    const hasGoneOn = () => this.#hasNewerStatus() || this.#hasFreshUsage()
    return { id, isLoaded, isWorking: this.isWorking, wasMissed: this.#wasMissed(), hasGoneOn }
  }

  /** What holds the tree open is concluded first if it works on, and last if it has ended. */
  get rank(): number {
    const { known } = this.#subject
    return this.isWorking ? 0 : known === undefined ? 1 : known.mayBeOpen ? 3 : 2
  }

  /** Undefined if all its turns were seen to their ends. */
  get missed(): Missed | undefined {
    const { id, known } = this.#subject
    const last = this.#turns?.at(-1)
    if (last === undefined || (known?.runKey === last.id && !known.mayBeOpen)) return undefined
    const since = known?.runKey ?? null
    return {
      id,
      since,
      hasAllTurns: since !== null || known?.parentId !== null,
      mayListItems: Boolean(this.#thread?.historyMode),
    }
  }

  async look(): Promise<ReadonlyArray<Signal>> {
    const { id, known, isLoaded, listed } = this.#subject
    const read = () => fetchThread(this.#context.request, id)
    this.#thread = listed ?? (await (isLoaded ? read() : read().catch(unlessRefused)))
    const since = known?.runKey ?? (known?.parentId === null ? "latest" : null)
    const turns = (this.#turns = await fetchTurns(this.#context, id, since))
    const last = turns?.at(-1)
    if (turns === undefined || last === undefined) return this.isWorking ? this.#registration() : []
    if (!this.#isWorthFollowing() || (turns.length === 1 && !isRunning(last))) return []
    const opening = [
      ...turns.slice(0, -1).flatMap((turn) => readTurn(id, turn)),
      readTurnStart(id, last),
      ...this.#unheard(),
    ]
    return isRunning(last) ? [...opening, ...this.#registration()] : opening
  }

  async follow(): Promise<void> {
    if (!this.#isWorthFollowing()) return
    const { id } = this.#subject
    const { request } = this.#context
    this.#hasNewerStatus = watch(this.#context, "status", id)
    this.#hasFreshUsage = watch(this.#context, "usage", id)
    const resumed = await resumeThread(request, id).catch(unlessRefused)
    if (resumed !== undefined) noteResumed(this.#context, id)
    this.#thread = resumed ?? (await fetchThread(request, id).catch(unlessRefused))
    if (this.#turns === undefined && !this.isWorking) return
    const earlier = this.#turns ?? []
    const later = await fetchTurns(this.#context, id, earlier.at(-1)?.id ?? "latest")
    if (later !== undefined) this.#turns = [...earlier.slice(0, -1), ...later]
    if (resumed !== undefined) await this.#recoverUsage()
  }

  /** For a thread that is already loaded, Codex repeats the usage only along with the whole history. */
  async #recoverUsage(): Promise<void> {
    const { id, known } = this.#subject
    const { request, local } = this.#context
    const last = this.#turns?.at(-1)
    if (last === undefined || isRunning(last) || this.#hasFreshUsage()) return
    const wasSeenToEnd = known?.runKey === last.id && !known.mayBeOpen
    // Once only, since a history that is too long for a frame drops the socket.
    if (wasSeenToEnd || local.get(`history-asked:${id}`) === last.id) return
    local.set(`history-asked:${id}`, last.id)
    await request("thread/resume", { threadId: id, excludeTurns: false }).catch(unlessRefused)
    // The usage trails that response, and comes before the next.
    await fetchThread(request, id).catch(unlessRefused)
  }

  conclude(): ReadonlyArray<Signal> {
    const { id, known, isRecent } = this.#subject
    noteRead(this.#context, id, this.#turns?.at(-1))
    const turns = (this.#turns ?? []).flatMap((turn) => readTurn(id, turn))
    // A message that was missed casts doubt on the usage, unless Codex has just sent that again.
    const passive = this.#hasFreshUsage()
    const told = turns.map((signal) => (signal.type === "output" ? { ...signal, passive } : signal))
    const isListed = known !== undefined || turns.length > 0 || this.isWorking || (isRecent && !this.#turns)
    return isListed ? [...this.#unheard(), ...told, ...this.#status(), ...this.#registration()] : []
  }

  /** Resuming loads a thread, which old history is spared. A loaded one may be given more work at any time. */
  #isWorthFollowing(): boolean {
    const { known, isLoaded, isRecent } = this.#subject
    if (isLoaded || known?.parentId === null) return true
    return known === undefined ? isRecent : known.mayBeOpen || known.runKey !== this.#turns?.at(-1)?.id
  }

  #wasMissed(): boolean {
    if (this.#turns !== undefined) return this.missed !== undefined
    return (this.#subject.known?.mayBeOpen ?? true) || this.isWorking
  }

  /** A turn that is read back shows only its last message. */
  #unheard(): ReadonlyArray<Signal> {
    const { id, known } = this.#subject
    return this.#wasMissed() && known?.parentId !== null ? [unheard(id)] : []
  }

  #registration(): ReadonlyArray<Signal> {
    return this.#thread === undefined ? [] : readThread(this.#thread, true)
  }

  /** A status names no turn, so it counts only if no notification has told a newer one. */
  #status(): ReadonlyArray<Signal> {
    const { id, known } = this.#subject
    if (this.#hasNewerStatus()) return []
    const status = this.#thread?.status ?? { type: "notLoaded" }
    const last = this.#turns?.at(-1)
    if (status.type === "active") return last === undefined || isRunning(last) ? readStatus(id, status) : []
    if (last !== undefined || (known?.parentId === null && known.runKey === null)) return []
    if (status.type !== "idle" || known?.runKey) return readStatus(id, status)
    // Idle, and never seen at work: it has either not begun, or ended out of sight. If it begins, this hint is dropped.
    return [{ type: "hint", id, source: "unloaded", status: "unknown" }]
  }
}

// Claude begins turns by itself: to tell the root of a child that was stopped, and when a timer fires. An interrupt that
// is sent when such a turn shows may come after its model request. A `UserPromptSubmit` hook holds the turn before that
// request, so a root that has been stopped is refused there.

import type { Connection } from "@agent-rollcall/core"
import { type Adapter, type Fields, textOf } from "@agent-rollcall/core/adapter"
import { isStopping } from "@agent-rollcall/core/internal"
import { claude } from "../adapter.ts"
import { control } from "../control.ts"
import { Identities } from "../identities.ts"
import { type Timer, timersIn, WAKEUP } from "../timers.ts"
import { type GateNote, isNoticeHeld } from "../turns.ts"
import type { HookVerdict } from "./options.ts"

const BLOCK: HookVerdict = { decision: "block", reason: "This conversation was stopped." }
const NOTICE = /^\s*(?:<task-notification>|Another Claude session sent a message)/
const TIMER_SOURCES = new Set<unknown>(["loop_wakeup", "schedule_wakeup"])

export const isNotice = ({ prompt, source }: Fields): boolean =>
  source === "system" || NOTICE.test(textOf(prompt) ?? "")

export class Gate {
  #interrupt: (() => Promise<unknown>) | undefined
  #ids: (() => Identities) | undefined
  #isShut = false
  /** Whether Claude is known to ask. Until then, a Stop cannot promise that no timer will wake the root. */
  isInPlace = false
  /** A resumed Claude sets its cron jobs again, and whether they were stopped may not be known. They wait for a prompt. */
  holdsUnknownTimers = false
  /** Set it to the connection's `sent`. */
  tell: (note: GateNote) => void = () => {}

  /** Attach this in place of `claude`. A Stop of the whole tree then shuts the gate. */
  readonly adapter: Adapter = {
    ...claude,
    control: (context) => {
      const inner = control(context)
      this.#interrupt = () => context.request("interrupt", { cancel_queued: true })
      this.#ids = () => new Identities(context.shared, context.local.get("root") ?? "")
      return {
        ...inner,
        stop: (thread, scope) => {
          if (thread.parentId === null && scope.turnId === undefined) this.#shut()
          return inner.stop(thread, scope)
        },
      }
    },
  }

  #shut(): void {
    this.#isShut = true
    if (this.isInPlace) this.tell({ type: "rollcall_note", subtype: "shut" })
  }

  /** The app has a new prompt. The timers that were stopped stay so. */
  open(): void {
    const ids = this.#ids?.()
    if (ids?.get("gateShut", ids.root) !== undefined) this.tell({ type: "rollcall_note", subtype: "opened" })
    this.#isShut = this.holdsUnknownTimers = false
  }

  #timers(): ReadonlyArray<Timer> {
    return this.#ids === undefined ? [] : timersIn(this.#ids())
  }

  /** The kind of timer that began this turn, if Claude has said so. */
  sourceOf({ source }: Fields): string | undefined {
    const ids = this.#ids?.()
    return TIMER_SOURCES.has(source) ? textOf(source) : ids?.get("firing", ids.root)
  }

  /** The same, by its prompt, for a hook that may run ahead of the frames. */
  guessSourceOf({ prompt }: Fields): string | undefined {
    const timer = this.#timers().find((each) => each.prompt === prompt && (each.dueAt ?? 0) <= Date.now())
    return timer && (timer.id === WAKEUP ? "loop_wakeup" : "schedule_wakeup")
  }

  #isStopped(source: string, prompt: unknown): boolean {
    const ofKind = this.#timers().filter(({ id }) => (id === WAKEUP) === (source === "loop_wakeup"))
    // Claude may have expanded the prompt.
    const named = ofKind.filter((timer) => timer.prompt === prompt)
    const suspects = named.length > 0 ? named : ofKind
    return suspects.length === 0 ? this.holdsUnknownTimers : suspects.every(({ isStopped }) => isStopped)
  }

  #isNoticeHeld(): boolean {
    return this.#ids !== undefined && isNoticeHeld(this.#ids())
  }

  /** A Stop interrupts each turn that shows while it goes on. It cannot see one that is passed over. */
  afterFrame({ type, subtype }: Fields, connection: Connection): void {
    if (type !== "system" || subtype !== "init" || !this.#isNoticeHeld() || !isStopping(connection)) return
    this.#interrupt?.().catch(() => {})
  }

  /** The hook's answer to a turn, which a timer of the kind `source` may have begun. */
  async pass(input: Fields, source: string | undefined): Promise<HookVerdict> {
    if (!this.#isShut && (source === undefined || !this.#isStopped(source, input.prompt))) {
      if (this.#isNoticeHeld()) this.tell({ type: "rollcall_note", subtype: "passed" })
      return {}
    }
    if (source !== undefined) this.tell({ type: "rollcall_note", subtype: "held" })
    else if (isNotice(input)) this.tell({ type: "rollcall_note", subtype: "held_notice" })
    // Claude reports a blocked turn as completed, which a prompt of the app's is not. The interrupt also empties the queue.
    if (source === undefined) await this.#interrupt?.().catch(() => {})
    return BLOCK
  }
}

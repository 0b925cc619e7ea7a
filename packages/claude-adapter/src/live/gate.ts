// Claude tells the root of each child that was stopped, in a new turn, and an interrupt that is sent when that turn
// shows may come after its model request. A `UserPromptSubmit` hook holds the turn before that request, so a root that
// has been stopped is interrupted there.

import type { Adapter } from "@agent-rollcall/core/adapter"
import { claude } from "../adapter.ts"
import { control } from "../control.ts"

/** What a `UserPromptSubmit` hook answers. An empty object lets the turn go on. */
export type HookVerdict = { readonly decision: "block"; readonly reason: string } | Record<string, never>

const BLOCK: HookVerdict = { decision: "block", reason: "This conversation was stopped." }

export class Gate {
  #interrupt: (() => Promise<unknown>) | undefined
  #isShut = false

  /** Attach this in place of `claude`. A Stop of the whole tree then shuts the gate. */
  readonly adapter: Adapter = {
    ...claude,
    control: (context) => {
      const inner = control(context)
      this.#interrupt = () => context.request("interrupt", { cancel_queued: true })
      return {
        ...inner,
        stop: (thread, scope) => {
          if (thread.parentId === null && scope.turnId === undefined) this.#isShut = true
          return inner.stop(thread, scope)
        },
      }
    },
  }

  /** The app has a new prompt. */
  open(): void {
    this.#isShut = false
  }

  /** The hook's answer. Blocking is the last resort, since Claude reports a blocked turn as completed. */
  async pass(): Promise<HookVerdict> {
    if (!this.#isShut) return {}
    await this.#interrupt?.().catch(() => {})
    return BLOCK
  }
}

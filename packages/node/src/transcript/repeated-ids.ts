// Where a model chooses ids, two sessions may use the same one. A child's thread is then known as `ROOT:ID`.

import type { ChildRef } from "@agent-rollcall/core"
import type { Signal } from "@agent-rollcall/core/adapter"

export const renamed = (signals: ReadonlyArray<Signal>, idOf: (id: string) => string): Array<Signal> =>
  signals.map((signal) =>
    signal.type === "register"
      ? { ...signal, id: idOf(signal.id), parentId: idOf(signal.parentId) }
      : { ...signal, id: idOf(signal.id) },
  )

/** The child as its own session knows it. */
export const asInSession = (child: ChildRef): ChildRef => ({
  ...child,
  threadId: child.threadId.replace(`${child.rootThreadId}:`, ""),
})

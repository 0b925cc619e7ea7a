import { type Adapter, createRollcall, type Item, type RollcallOptions } from "@agent-rollcall/core"
import type { Control, Signal } from "@agent-rollcall/core/adapter"

type Details = Omit<Extract<Signal, { type: "register" }>, "type" | "id" | "parentId">

/** A Rollcall whose children do as they are told. Each stops when asked, except one whose id begins with "deaf". */
export function createStage(options?: RollcallOptions, control: Partial<Control> = {}) {
  const adapter: Adapter = {
    name: "staged",
    detect: () => false,
    open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
    control: ({ signal }) => ({
      stop: async ({ id }) => {
        if (id.startsWith("deaf")) throw new Error("It does not listen.")
        signal([{ type: "report", id, status: "interrupted" }])
      },
      ...control,
    }),
  }
  const rollcall = createRollcall(options)
  const connection = rollcall.attach(adapter, { request: async () => null })
  const signal = (...signals: Array<Signal>) => connection.signal(signals)
  signal({ type: "root", id: "root" })
  return {
    rollcall,
    connection,
    signal,
    spawn: (id: string, parentId = "root", details: Details = {}) =>
      signal(
        { type: "register", id, parentId, name: id, ...details },
        { type: "run", id, run: { key: "1", sorts: true } },
      ),
    show: (id: string, item: Item) => signal({ type: "output", id, item }),
    complete: (id: string, result = "Done.") => signal({ type: "report", id, status: "completed", result }),
    fail: (id: string, error: string) => signal({ type: "report", id, status: "failed", error }),
  }
}

export type Stage = ReturnType<typeof createStage>

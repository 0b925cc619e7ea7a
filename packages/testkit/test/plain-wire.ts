import { type Adapter, isRecord, type Signal } from "@agent-rollcall/core/adapter"

/** A provider whose frames are signals already. */
export const plain: Adapter = {
  name: "plain",
  detect: (frame) => isRecord(frame) && "signal" in frame,
  open: () => ({
    translate: ({ signal, at }) => ({ threadId: signal.parentId ?? signal.id, signals: [signal], at }),
  }),
}

export const framesOf = (...signals: Array<Signal>) => signals.map((signal) => ({ signal }))

const run = { key: "1", sorts: true }

export const family = framesOf(
  { type: "root", id: "root" },
  { type: "register", id: "a", parentId: "root", name: "alpha" },
  { type: "run", id: "a", run },
  { type: "register", id: "b", parentId: "a", name: "beta" },
  { type: "run", id: "b", run },
  { type: "hint", id: "b", source: "idle", status: "completed" },
  { type: "report", id: "a", run, status: "failed", error: "\x1b[2J\x9b\u202eboom\nline" },
)

import { createRollcall, type Diagnostic, manualClock, type Rollcall, type SubagentEvent } from "@agent-rollcall/core"
import type { DelegationOptions, SpawnSpec, WorkContext } from "../../src/api.ts"
import { createDelegation } from "../../src/delegation.ts"

/** Lets every promise that can settle do so. */
export const idle = () => new Promise((resolve) => setImmediate(resolve))

export const call = (inputTokens: number, outputTokens = 0) => ({ inputTokens, outputTokens })

export const untilAborted = ({ signal }: WorkContext) =>
  new Promise<never>((_, reject) => {
    signal.throwIfAborted()
    signal.addEventListener("abort", () => reject(signal.reason))
  })

export const forever = () => new Promise<never>(() => {})

export function gate<A = void>() {
  let open: (value: A) => void = () => {}
  const passed = new Promise<A>((resolve) => (open = resolve))
  return { open, passed }
}

export function setUp(options: DelegationOptions = {}, given?: Rollcall) {
  const clock = manualClock()
  const rollcall = given ?? createRollcall({ clock })
  const events: Array<SubagentEvent> = []
  const diagnostics: Array<Diagnostic> = []
  const told: Array<string> = []
  const ran: Array<string> = []
  rollcall.subscribe((event) => events.push(event))
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const delegation = createDelegation(rollcall, { notifyParent: (_, { id }) => told.push(id), ...options })
  const spawn = (id: string, work: (context: WorkContext) => unknown, more: Partial<SpawnSpec<unknown>> = {}) =>
    delegation.spawn({
      parentId: "root",
      id,
      name: id,
      async work(context) {
        ran.push(id)
        return work(context)
      },
      ...more,
    })
  const state = (id: string) => {
    const record = rollcall.get(id)
    return [record?.status, record?.waitingOn ?? record?.cause].filter(Boolean).join(" ")
  }
  return { clock, rollcall, delegation, events, diagnostics, told, ran, spawn, state }
}

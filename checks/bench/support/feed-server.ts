// The server of the feed's benchmark, in a process of its own. It takes its orders over IPC.

import { once } from "node:events"
import { existsSync, readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import type * as Core from "@agent-rollcall/core"
import type { Signal } from "@agent-rollcall/core/adapter"
import type * as Feed from "@agent-rollcall/feed"
import { built } from "./measure.ts"

export interface Load {
  readonly children: number
  readonly perSecond: number
  readonly seconds: number
}

export interface Served {
  readonly lastSeq: number
  readonly seconds: number
  readonly cpuSeconds: number
  readonly errors: ReadonlyArray<string>
  /** Heap and buffers after a collection, once a second. */
  readonly heldMiB: ReadonlyArray<number>
  readonly peakMiB: number
}

const { createRollcall }: typeof Core = await built("core")
const { serveFeed }: typeof Feed = await built("feed")
const { children, perSecond, seconds }: Load = JSON.parse(process.argv[2] ?? "")

const rollcall = createRollcall()
const connection = rollcall.attach({
  name: "bench",
  detect: () => false,
  open: () => ({ translate: (frame) => ({ threadId: null, signals: frame as Array<Signal> }) }),
})
const push = (...signals: Array<Signal>) => connection.push(signals)
const errors: Array<string> = []
const server = await serveFeed(rollcall, { onError: (error) => errors.push(String(error)) })
let lastSeq = 0
rollcall.subscribe(({ seq }) => (lastSeq = seq))

push({ type: "root", id: "root" })
for (let n = 0; n < children; n++) {
  const id = `child-${n}`
  push({ type: "register", id, parentId: "root", name: id, prompt: "Review one module." }, { type: "active", id })
}
process.once("disconnect", server.close)
process.send?.(server.url)
await once(process, "message")

const heldMiB: Array<number> = []
const start = performance.now()
const cpuBefore = process.cpuUsage()
const elapsed = () => (performance.now() - start) / 1000
for (let sent = 0; sent < perSecond * seconds; await sleep(1)) {
  for (const due = Math.min(elapsed(), seconds) * perSecond; sent < due; sent++) {
    push({ type: "output", id: `child-${sent % children}`, activity: `Reading file ${sent}` })
  }
  if (heldMiB.length >= elapsed()) continue
  globalThis.gc?.()
  const { heapUsed, external } = process.memoryUsage()
  heldMiB.push((heapUsed + external) / 2 ** 20)
}
const { user, system } = process.cpuUsage(cpuBefore)
// On Linux, maxRSS starts from the size of the process that spawned this one, which has run other benchmarks.
const status = existsSync("/proc/self/status") ? readFileSync("/proc/self/status", "utf8") : ""
const peakMiB = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS) / 1024
const served: Served = { lastSeq, seconds: elapsed(), cpuSeconds: (user + system) / 1e6, errors, heldMiB, peakMiB }
process.send?.(served)

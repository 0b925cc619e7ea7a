// A host's process on the simulator's timeline. It may stand still or die, and its timers with it.

import crypto from "node:crypto"
import { syncBuiltinESMExports } from "node:module"
import type { Context } from "../context.ts"
import { EPOCH } from "../time.ts"
import { idOf } from "../truth.ts"

export class Process {
  /** All promises run out before the next event, so whatever runs belongs to the process of the latest one. */
  static current: Process | null = null
  state: "running" | "paused" | "dead" = "running"
  readonly name: string
  readonly #context: Context
  #overdue: Array<() => void> = []

  constructor(context: Context, name: string) {
    this.#context = context
    this.name = name
  }

  /** The only way to run a host's code. Returns how to take it back. */
  after(ms: number, act: () => unknown): () => void {
    const { time } = this.#context
    let isWanted = true
    const run = (): void => {
      if (!isWanted || this.state === "dead") return
      if (this.state === "paused") return void this.#overdue.push(run)
      Process.current = this
      time.hasPromises = true
      const result = act()
      if (result instanceof Promise) result.catch(this.#context.onThrown)
    }
    const cancel = time.at(time.now() + ms, run)
    return () => {
      isWanted = false
      cancel()
    }
  }

  run(act: () => unknown): void {
    this.after(0, act)
  }

  wake(): void {
    const { time } = this.#context
    this.state = "running"
    for (const run of this.#overdue.splice(0)) time.at(time.now(), run)
  }
}

function timer(act: () => void, ms: number) {
  if (Process.current === null) throw new Error("A timer was set outside any host.")
  return { cancel: Process.current.after(ms, act), unref() {} }
}

/** The store keeps real time whatever clock it is given, so time and chance themselves are replaced while `play` runs. */
export async function inVirtualTime(context: Context, play: () => Promise<void>): Promise<void> {
  const { now } = context.time
  let ids = 0
  const replacements: ReadonlyArray<readonly [object, string, unknown]> = [
    [globalThis, "setTimeout", (act: () => void, ms = 1) => timer(act, Math.max(1, Math.trunc(ms)))],
    [globalThis, "setImmediate", (act: () => void) => timer(act, 0)],
    [globalThis, "clearTimeout", (handle?: ReturnType<typeof timer>) => handle?.cancel()],
    [Date, "now", now],
    [performance, "now", () => now() - EPOCH],
    [Math, "random", () => context.random.between(0, 999) / 1000],
    [crypto, "randomUUID", () => idOf(1e9 + ++ids)],
  ]
  const originals = replacements.map(([owner, name]) => [owner, name, Reflect.get(owner, name)] as const)
  const install = (values: typeof replacements): void => {
    for (const [owner, name, value] of values) Reflect.set(owner, name, value)
    syncBuiltinESMExports()
  }
  install(replacements)
  process.on("unhandledRejection", context.onThrown)
  try {
    await play()
  } finally {
    process.off("unhandledRejection", context.onThrown)
    install(originals)
    Process.current = null
  }
}

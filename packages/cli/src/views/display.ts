// What a run, or a session that is followed, shows while it goes on, and at its end.

import type { Rollcall } from "@agent-rollcall/core"
import { print } from "../terminal/output.ts"
import { LiveRegion } from "../terminal/region.ts"
import { styleOf } from "../terminal/style.ts"
import { eventsView, renderJson } from "./json.ts"
import { renderLive } from "./live.ts"
import { progressView } from "./progress.ts"
import { renderTree } from "./tree.ts"
import type { View } from "./view.ts"

const FRAME_MS = 100

export type Format = "tree" | "json" | "events"

export interface Display {
  /** Rejects when stdout takes no more. */
  readonly failed: Promise<never>
  readonly setStatus: (status: string) => void
  /** Makes room for something that `write` puts on the terminal. */
  readonly aside: (write: () => void) => void
  /** Leaves the terminal to `action` until it is done. */
  readonly paused: <A>(action: () => Promise<A>) => Promise<A>
  /** Prints the final state, then lines for people. Beside JSON, those go to stderr. */
  readonly finish: (lines: ReadonlyArray<string>) => Promise<void>
  readonly close: () => void
}

function viewOf(rollcall: Rollcall, format: Format, isLive: boolean): View {
  if (format === "json") return { finish: () => renderJson(rollcall.list()) }
  if (format === "events") return eventsView(rollcall)
  if (!isLive) return progressView(rollcall, styleOf(process.stdout))
  return {
    finish: () => (rollcall.list().length === 0 ? [] : [...renderTree(rollcall.list(), styleOf(process.stdout)), ""]),
  }
}

export function openDisplay(rollcall: Rollcall, format: Format, firstStatus: string): Display {
  const { stdout, stderr } = process
  const region = format === "tree" && stdout.isTTY && process.env.TERM !== "dumb" ? new LiveRegion(stdout) : null
  const view = viewOf(rollcall, format, region !== null)
  let status = firstStatus
  let isPaused = false
  let fail = (_error: unknown): void => {}

  function draw(): void {
    if (isPaused) return
    region?.draw(renderLive(rollcall.list(), status, styleOf(stdout), region.height, rollcall.clock.now()))
    if (view.drain) print(view.drain()).catch(fail)
  }

  const timer = setInterval(draw, FRAME_MS)

  function close(): void {
    clearInterval(timer)
    region?.clear()
  }

  return {
    failed: new Promise((_, reject) => (fail = reject)),
    setStatus: (next) => (status = next),
    aside(write) {
      region?.clear()
      write()
    },
    async paused(action) {
      // A reader of the pipe is not kept waiting by a question on the terminal.
      isPaused = stdout.isTTY
      region?.clear()
      return action().finally(() => (isPaused = false))
    },
    async finish(lines) {
      close()
      await print(view.finish())
      if (format === "tree") await print(lines)
      else stderr.write(lines.map((line) => `${line}\n`).join(""))
    },
    close,
  }
}

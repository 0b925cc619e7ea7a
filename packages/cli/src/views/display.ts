// What a run, or a session that is followed, shows while it goes on, and at its end.

import { isOpen, type Rollcall, type Subagent } from "@agent-rollcall/core"
import { type Listing, listingOf, type Order } from "../listing.ts"
import { sorted } from "../order.ts"
import { print } from "../terminal/output.ts"
import { LiveRegion } from "../terminal/redraw.ts"
import { fit, type Style, styleOf } from "../terminal/style.ts"
import type { Format } from "../usage/arguments.ts"
import { renderJson } from "./records.ts"
import { renderRoots, renderTotals, renderTree } from "./tree.ts"
import { eventsView, type OutputView, progressView } from "./view.ts"

function openAndAncestors(subagents: ReadonlyArray<Subagent>): Array<Subagent> {
  const kept = new Set<string | null>()
  for (const { id, parentId, status } of subagents.toReversed()) {
    if (isOpen(status) || kept.has(id)) kept.add(id).add(parentId)
  }
  return subagents.filter(({ id }) => kept.has(id))
}

/** One frame of a run, in at most `height` lines. Where room is short, a tree loses the children that have ended first. */
export function renderLive(listing: Listing, status: string, style: Style, height: number, now: number): Array<string> {
  const { subagents } = listing
  const foot = [...(subagents.length === 0 ? [] : renderTotals(listing, style)), fit([[status, "dim"]], style)]
  const room = height - foot.length
  if (room < 1) return foot.slice(-height)
  if (subagents.length <= room) {
    const whole = [...renderRoots(listing, style, now)]
    if (whole.length <= room) return [...whole, ...foot]
  }
  const kept = listing.order?.isFlat ? subagents : openAndAncestors(subagents)
  const open = { ...listing, subagents: kept.slice(0, room) }
  const rows = [...renderRoots(open, style, now)].slice(0, -1).slice(0, room - 1)
  return [...rows, fit([["… the whole tree comes at the end", "dim"]], style), ...foot]
}

const FRAME_MS = 100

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

function viewOf(rollcall: Rollcall, format: Format, isLive: boolean, order: Order | undefined): OutputView {
  const listing = () => sorted(listingOf(rollcall), order)
  const tree = () => (rollcall.list().length === 0 ? [] : [...renderTree(listing(), styleOf(process.stdout)), ""])
  if (format === "json") return { finish: () => renderJson(listing()) }
  if (format === "events") return eventsView(rollcall)
  if (isLive) return { finish: tree }
  const progress = progressView(rollcall, styleOf(process.stdout))
  // Lines that are printed as things happen have no order to change, so the sorted tree follows them.
  return order === undefined ? progress : { ...progress, finish: async () => [...(await progress.finish()), ...tree()] }
}

export function openDisplay(rollcall: Rollcall, format: Format, firstStatus: string, order?: Order): Display {
  const { stdout, stderr } = process
  const region = format === "tree" && stdout.isTTY && process.env.TERM !== "dumb" ? new LiveRegion(stdout) : null
  const view = viewOf(rollcall, format, region !== null, order)
  let status = firstStatus
  let isPaused = false
  let fail = (_error: unknown): void => {}

  function draw(): void {
    if (isPaused) return
    const now = rollcall.clock.now()
    region?.draw(renderLive(sorted(listingOf(rollcall), order, now), status, styleOf(stdout), region.height, now))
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
      await print(await view.finish())
      if (format === "tree") await print(lines)
      else stderr.write(lines.map((line) => `${line}\n`).join(""))
    },
    close,
  }
}

// It polls, since file watchers miss changes on network and container mounts.

import { setTimeout as sleep } from "node:timers/promises"
import { isOpen } from "../model.ts"
import type { SavedFile } from "../saved.ts"
import type { Signal } from "../signal.ts"
import { decode } from "../transcript/decode.ts"
import type { LineSplitter } from "../transcript/lines.ts"
import { hasStore } from "../transcript/marking.ts"
import { withCompanion } from "./companion.ts"
import { chunksOf } from "./disk.ts"
import type { Family, ThreadFile } from "./family.ts"
import type { Reading } from "./reading.ts"
import type { SessionPlayer } from "./session.ts"

const POLL_MS = 200
/** A large home is searched less often, so that searching takes about a tenth of the time. */
const REST_PER_SEARCH = 9
/** Files do not say that their writer died. After this long with no write, it is taken to have. */
const QUIET_MS = 15 * 60 * 1000

interface Tail {
  readonly rows: LineSplitter
  /** Only plain UTF-8 can be taken up in the middle, and providers write nothing else. */
  readonly canGrow: boolean
  offset: number
}

async function isPlain(path: string): Promise<boolean> {
  for await (const [first, second] of chunksOf(path))
    return first !== 0x1f && (first ?? 0) < 0xfe && !!first && !!second
  return true
}

/** Reads what `search` finds, again and again, until the reading's signal aborts. */
export async function follow(reading: Reading, first: Array<Family>, search: () => Promise<Array<Family>>) {
  const { rollcall, options } = reading
  const players = new Map<string, SessionPlayer>()
  const tails = new Map<string, Tail>()
  const isQuiet = (writtenAt: number) => rollcall.clock.now() - writtenAt > QUIET_MS

  async function readOn(file: ThreadFile, player: SessionPlayer, described: SavedFile | undefined): Promise<void> {
    let tail = tails.get(file.path)
    if (tail === undefined) {
      const canGrow = await isPlain(file.path)
      tail = { rows: player.begin(described ?? (await withCompanion(file, reading.onProblem))), canGrow, offset: 0 }
      tails.set(file.path, tail)
      reading.files++
    } else if (!tail.canGrow || file.bytes === tail.offset) return
    if (file.bytes < tail.offset) {
      return reading.onProblem({ path: file.path, message: "This file has become shorter, and is followed no more." })
    }
    const chunks = reading.chunks(file.path, tail)
    for await (const chunk of tail.canGrow ? chunks : decode(chunks)) tail.rows.write(chunk)
    if (!tail.canGrow) tail.rows.end()
  }

  /** A session may be resumed long after the process that ran some of its children died. */
  function lostChildren({ files }: Family): Array<Signal> {
    const heard = new Set(files.filter(({ modifiedAt }) => !isQuiet(modifiedAt)).map(({ thread }) => thread.id))
    return files.flatMap(({ thread: { id } }): Array<Signal> => {
      const child = heard.has(id) ? undefined : rollcall.get(id)
      const isLost = child !== undefined && isOpen(child.status) && child.status !== "waiting"
      return isLost ? [{ type: "hint", id, source: "lost_sight", status: "unknown" }] : []
    })
  }

  async function catchUp(family: Family): Promise<void> {
    const known = players.get(family.key)
    const { player, described } = known ? { player: known, described: undefined } : await reading.open(family)
    players.set(family.key, player)
    for (const file of family.files) {
      const isUnchanged = tails.get(file.path)?.offset === file.bytes
      if (isUnchanged || reading.problems.has(file.path)) continue
      await reading.attempt(file.path, () => readOn(file, player, described?.get(file)))
    }
    if (isQuiet(family.updatedAt)) player.end()
    else player.keepTime(lostChildren(family))
  }

  try {
    let searchMs = 0
    for (let families = first; ;) {
      for (const family of families) await catchUp(family)
      await sleep(Math.max(POLL_MS, searchMs * REST_PER_SEARCH), undefined, { signal: options.signal })
      const began = performance.now()
      families = await search()
      searchMs = performance.now() - began
    }
  } catch (error) {
    if (!options.signal?.aborted) throw error
  } finally {
    const end = () => players.forEach((player) => player.end())
    // The children work on, and a store keeps them open for the next watcher. If none comes, they are lost.
    if (!options.keepOpen && hasStore(rollcall)) rollcall.clock.after(QUIET_MS, end)
    else if (!options.keepOpen) end()
  }
}

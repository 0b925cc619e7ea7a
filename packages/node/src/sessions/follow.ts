// It polls, since file watchers miss changes on network and container mounts.

import { isOpen } from "@agent-rollcall/core"
import type { Signal } from "@agent-rollcall/core/adapter"
import { setTimeout as sleep } from "node:timers/promises"
import { hasStore } from "../transcript/marks.ts"
import type { Family } from "./family.ts"
import { FamilyReading, type Survey } from "./family-reading.ts"
import type { PathReading } from "./reading.ts"
import { type Suspects, suspectsOf } from "./search.ts"

const POLL_MS = 200
/** A large home is searched less often, so that searching takes about a tenth of the time. */
const REST_PER_SEARCH = 9
/** Files do not say that their writer died. After this long with no write, it is taken to have. */
const QUIET_MS = 15 * 60 * 1000
/** A file and the row that names its child come in either order, so they are compared only in a pause of this length. */
const PAUSE_MS = 5000

/** Reads what `search` finds, again and again, until the reading's signal aborts. */
export async function follow(reading: PathReading, first: Survey, search: () => Promise<Survey>) {
  const { rollcall, options } = reading
  const sessions = new Map<string, FamilyReading>()
  const isQuiet = (writtenAt: number) => rollcall.clock.now() - writtenAt > QUIET_MS
  const hasPaused = (writtenAt = -Infinity) => rollcall.clock.now() - writtenAt > PAUSE_MS

  /** A session may be resumed long after the process that ran some of its children died. */
  function lostChildren({ files }: Family): Array<Signal> {
    const heard = new Set(files.filter(({ modifiedAt }) => !isQuiet(modifiedAt)).map(({ thread }) => thread.id))
    return files.flatMap(({ thread: { id } }): Array<Signal> => {
      const child = heard.has(id) ? undefined : rollcall.get(id)
      const isLost = child !== undefined && isOpen(child.status) && child.status !== "waiting"
      return isLost ? [{ type: "hint", id, source: "lost_sight", status: "unknown" }] : []
    })
  }

  async function catchUp(family: Family, survey: Survey, suspects: Suspects): Promise<void> {
    const session = sessions.get(family.key) ?? new FamilyReading(reading, family)
    sessions.set(family.key, session)
    await session.read(family)
    const { player } = session
    const isOver = isQuiet(family.updatedAt)
    if (!isOver) player.keepTime(lostChildren(family))
    if (hasPaused(family.updatedAt)) session.audit(survey, suspects)
    if (isOver) player.end()
  }

  try {
    let searchMs = 0
    for (let survey = first; ;) {
      // A file that is being written may not say yet whose it is.
      const others = survey.found.others.filter(({ modifiedAt }) => hasPaused(modifiedAt))
      const strays = survey.found.strays.filter(({ modifiedAt }) => hasPaused(modifiedAt))
      const suspects = suspectsOf({ others, strays })
      for (const { kind } of others) if (typeof kind === "object") reading.onProblem(kind)
      for (const family of survey.families) await catchUp(family, survey, suspects)
      reading.tellOfUnclaimed(suspects)
      await sleep(Math.max(POLL_MS, searchMs * REST_PER_SEARCH), undefined, { signal: options.signal })
      const began = performance.now()
      survey = await search()
      searchMs = performance.now() - began
    }
  } catch (error) {
    if (!options.signal?.aborted) throw error
  } finally {
    const end = () => sessions.forEach(({ player }) => player.end())
    // The children work on, and a store keeps them open for the next watcher. If none comes, they are lost.
    if (!options.keepOpen && hasStore(rollcall)) rollcall.clock.after(QUIET_MS, end)
    else if (!options.keepOpen) end()
  }
}

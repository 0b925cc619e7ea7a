// Every session in the providers' homes, one at a time, for sums over more of them than memory would hold.

import type { Rollcall } from "@agent-rollcall/core"
import { homedir } from "node:os"
import { resolve } from "node:path"
import { eachDatabaseInHomes, playFamily } from "./databases.ts"
import { familiesOf, type Family, passes } from "./family.ts"
import { readWhole } from "./family-reading.ts"
import { saversOf } from "./head.ts"
import { type ListSessionsOptions, type SavedSession, searchHomes, sessionOf } from "./list.ts"
import type { ReplayPathOptions } from "./options.ts"
import { PathReading } from "./reading.ts"
import { type Found, narrowed, suspectsOf } from "./search.ts"

/** A session that has not been read yet. */
export interface UnreadSession extends Omit<SavedSession, "subagents"> {
  /** Replays it. It works only during the visit. */
  readonly readInto: (rollcall: Rollcall) => Promise<void>
}

/** A list can do without a root whose file is in no known format. A sum cannot, since that file may tell of children. */
function tellOfUnreadRoots({ others }: Found, options: ListSessionsOptions): void {
  for (const { path, kind } of others) {
    const savers = saversOf(options).filter(({ saved }) => saved.cluesIn?.(resolve(path))?.parentId === null)
    const mayHoldChildren = savers.some(({ saved }) => kind === "not_json" || (kind === "other_json" && saved.childIn))
    if (mayHoldChildren) options.onProblem?.({ path, message: "This session's format is not known, so it is skipped." })
  }
}

/**
 * Unlike `listSessions`, it also gives those whose children have no file, and those whose root has none. The homes are
 * searched once, where `replayPath` would search them again for each.
 */
export async function visitSessions(
  options: ListSessionsOptions & Pick<ReplayPathOptions, "onProgress">,
  visit: (session: UnreadSession) => Promise<void>,
): Promise<void> {
  const { env = process.env, userHome = homedir() } = options
  const { adapters, since } = options
  // A bad file that was last written before the period holds nothing of it, whoever's it is.
  const found = await searchHomes(options, (all) =>
    narrowed({ ...narrowed(all, { adapters, since }), strays: [] }, options),
  )
  tellOfUnreadRoots(found, options)
  const wantedOf = (all: ReadonlyArray<Family>) => all.filter((family) => passes(family, options))
  const ids = new Set(found.threads.map(({ thread }) => thread.id))
  const survey = { found, families: wantedOf(familiesOf(found.threads)), hasFile: (id: string) => ids.has(id) }
  const suspects = suspectsOf(found)
  const bytesOf = ({ files }: Family) => files.reduce((sum, { bytes }) => sum + bytes, 0)
  const totalBytes = survey.families.reduce((sum, family) => sum + bytesOf(family), 0)
  const readingInto = (rollcall: Rollcall) => new PathReading(rollcall, { ...options, onProgress: undefined })

  let bytes = 0
  for (const family of survey.families) {
    await visit({ ...sessionOf(family), readInto: (into) => readWhole(readingInto(into), family, survey, suspects) })
    bytes += bytesOf(family)
    await options.onProgress?.({ bytes, totalBytes })
  }
  await eachDatabaseInHomes(options, env, userHome, async (contents, path) => {
    for (const family of wantedOf(familiesOf(contents.files))) {
      await visit({ ...sessionOf(family), readInto: (into) => playFamily(readingInto(into), path, family, contents) })
    }
  })
}

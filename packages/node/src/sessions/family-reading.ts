import type { SavedFile } from "@agent-rollcall/core/adapter"
import type { Adapter } from "@agent-rollcall/core"
import { withCompanion } from "./companion.ts"
import { type Family, partsIn } from "./family.ts"
import { Parts } from "./parts.ts"
import type { Reading } from "./reading.ts"
import type { Found } from "./search.ts"
import { playSession, type SessionPlayer } from "./session.ts"
import type { Suspects } from "./suspects.ts"

/** What one search of a path found. */
export interface Survey {
  readonly found: Found
  readonly families: ReadonlyArray<Family>
  readonly hasFile: (id: string) => boolean
}

/** The reading of one session's files. */
export class FamilyReading {
  readonly player: SessionPlayer
  readonly #reading: Reading
  readonly #adapter: Adapter
  readonly #described = new Map<string, SavedFile>()
  readonly #threads = new Map<string, { readonly id: string; readonly parts: Parts }>()

  constructor(reading: Reading, family: Family) {
    for (const [key, files] of partsIn(family)) this.#described.set(key, withCompanion(files, reading.onProblem))
    this.player = playSession(reading.rollcall, family.top, [...this.#described.values()], reading)
    this.#reading = reading
    this.#adapter = family.top.adapter
    reading.sessions++
  }

  /** Reads what is new. */
  async read(family: Family): Promise<void> {
    for (const [key, files] of partsIn(family)) {
      let thread = this.#threads.get(key)
      if (thread === undefined) {
        const file = this.#described.get(key) ?? withCompanion(files, this.#reading.onProblem)
        thread = { id: file.id, parts: new Parts(this.#reading, this.player.begin(file)) }
        this.#threads.set(key, thread)
      }
      await thread.parts.read(files)
    }
  }

  /** Tells of what the session lacks. */
  audit(survey: Survey, suspectsFor: Suspects): void {
    const { isNews, onProblem } = this.#reading
    const suspects = suspectsFor(this.#adapter)
    if (suspects.length > 0) {
      const partlyRead = new Set(suspects.map(({ id }) => id))
      for (const { id, parts } of this.#threads.values()) if (partlyRead.has(id)) parts.loseRows()
    }
    this.player.audit({ hasFile: survey.hasFile, suspects, isNews, onProblem })
  }
}

export async function readWhole(reading: Reading, family: Family, survey: Survey, suspects: Suspects): Promise<void> {
  const session = new FamilyReading(reading, family)
  try {
    await session.read(family)
    session.audit(survey, suspects)
  } finally {
    if (reading.options.keepOpen) session.player.leaveOpen()
    else session.player.end()
  }
}

import type { Subagent } from "@agent-rollcall/core"
import type { QueryOptions, StoreReader } from "@agent-rollcall/store-sql"
import { usageFailure } from "../failure.ts"
import { matching, parseFilters } from "../filters.ts"
import { withReader } from "../store/open.ts"
import { print } from "../terminal/output.ts"
import { safeJson } from "../terminal/sanitise.ts"
import { formatOf } from "../usage/checks.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { renderRecords } from "../views/records.ts"

const EVENTS_PER_WRITE = 500

/** The store applies the filters that mean the same to it as to the command. */
async function candidates(reader: StoreReader, selection: QueryOptions): Promise<ReadonlyArray<Subagent>> {
  if (selection.status === undefined && selection.provider === undefined) return (await reader.view()).subagents
  const pages = [await reader.query(selection)]
  for (let cursor = pages[0]?.next; cursor; cursor = pages.at(-1)?.next) {
    pages.push(await reader.query({ ...selection, cursor }))
  }
  return pages.flatMap(({ subagents }) => subagents)
}

async function printEvents(reader: StoreReader, isWanted: (subagent: Subagent) => boolean): Promise<void> {
  const lines: Array<string> = []
  for await (const event of reader.log()) {
    if (isWanted(event.subagent) && lines.push(safeJson(event)) === EVENTS_PER_WRITE) await print(lines.splice(0))
  }
  await print(lines)
}

export async function run(flags: FlagsOf<"show">): Promise<void> {
  const { db, provider } = flags
  if (db === undefined) throw usageFailure("Name the store: rollcall show --db DB.")
  const format = formatOf(flags)
  const filters = parseFilters(flags)
  const passes = matching(filters)
  const isWanted = (subagent: Subagent) => passes(subagent) && (provider ?? subagent.provider) === subagent.provider
  if (format === "events") return withReader(db, (reader) => printEvents(reader, isWanted))
  const subagents = await withReader(db, (reader) => candidates(reader, { provider, status: filters.status }))
  await print(renderRecords(subagents.filter(isWanted), format === "json"))
}

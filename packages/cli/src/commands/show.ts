import type { Subagent } from "@agent-rollcall/core"
import type { QueryOptions, StoreReader } from "@agent-rollcall/store-sql"
import { usageFailure } from "../failure.ts"
import { isNarrowed, matching, parseFilters } from "../filters.ts"
import { withReader } from "../store.ts"
import { print, safeJson } from "../terminal/output.ts"
import { formatOf } from "../usage/arguments.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { renderRecords } from "../views/records.ts"

const EVENTS_PER_WRITE = 500

/** A whole id names that root alone, which the store finds by its index. The start of one needs a scan. */
async function wholeId(reader: StoreReader, root: string | undefined): Promise<string | undefined> {
  if (root === undefined) return undefined
  return (await reader.query({ rootId: root, limit: 1 })).subagents[0]?.rootId
}

/** The store applies the filters that mean the same to it as to the command. */
async function candidates(reader: StoreReader, selection: QueryOptions): Promise<ReadonlyArray<Subagent>> {
  const { status, provider, rootId } = selection
  if (status === undefined && provider === undefined) return (await reader.view(rootId)).subagents
  const pages = [await reader.query(selection)]
  for (let cursor = pages[0]?.next; cursor; cursor = pages.at(-1)?.next) {
    pages.push(await reader.query({ ...selection, cursor }))
  }
  return pages.flatMap(({ subagents }) => subagents)
}

async function printEvents(
  reader: StoreReader,
  rootId: string | undefined,
  isWanted: (subagent: Subagent) => boolean,
): Promise<void> {
  const lines: Array<string> = []
  for await (const event of reader.log({ rootId })) {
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
  await withReader(db, async (reader) => {
    const rootId = await wholeId(reader, filters.root)
    if (format === "events") return printEvents(reader, rootId, isWanted)
    const subagents = await candidates(reader, { rootId, provider, status: filters.status })
    const isFiltered = provider !== undefined || isNarrowed(filters)
    await print(
      renderRecords({ subagents: subagents.filter(isWanted), roots: [], tasks: [] }, format === "json", {
        ifNone: isFiltered ? "match" : "stored",
      }),
    )
  })
}

import type { Subagent } from "@agent-rollcall/core"
import type { QueryOptions, StoreReader } from "@agent-rollcall/store-sql"
import { CommandFailure, usageFailure } from "../failure.ts"
import { isNarrowed, matching, parseFilters } from "../filters.ts"
import { type Listing, selected } from "../listing.ts"
import { parseOrder, sorted } from "../order.ts"
import { builtInAdapters } from "../providers.ts"
import { homesOf } from "../settings.ts"
import { storedRoots, withReader } from "../store.ts"
import { print, safeJson, warn } from "../terminal/output.ts"
import { atMostOne, formatOf } from "../usage/arguments.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { findChild } from "../views/child.ts"
import { renderRecords } from "../views/records.ts"
import { renderTranscript, WHOLE } from "../views/transcript.ts"

const EVENTS_PER_WRITE = 500

/** A whole id names that root alone, which the store finds by its index. The start of one needs a scan. */
const wholeId = async (reader: StoreReader, root: string | undefined): Promise<string | undefined> =>
  root === undefined ? undefined : (await reader.root(root))?.id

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

/** Only a total that looks exact is in doubt. A root may lack children if its usage is less exact than theirs. */
async function lacksChildren(reader: StoreReader, { subagents, roots }: Listing): Promise<boolean> {
  if (subagents.some(({ usage }) => !usage.complete)) return false
  for (const { id, tree } of roots) {
    if (tree.usage.complete || (await reader.subtreeUsage(id)).complete) continue
    if ((await reader.view(id)).subagents.every(({ usage }) => usage.complete)) return true
  }
  return false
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

async function printTranscript(
  reader: StoreReader,
  query: string,
  among: () => Promise<ReadonlyArray<Subagent>>,
  json: boolean,
): Promise<void> {
  const exact = await reader.get(query)
  if (exact === undefined && (await reader.root(query)) !== undefined) {
    throw new CommandFailure(`"${query}" is a root, and only a subagent has a transcript. --root lists its subagents.`)
  }
  const subagent = exact ?? findChild(query, await among(), "the store")
  const isHostGone = (await reader.hostless()).some(({ rootId }) => rootId === subagent.rootId)
  await print(renderTranscript(subagent, await reader.transcript(subagent.id, WHOLE), json, { isHostGone }))
}

export async function run(flags: FlagsOf<"show">): Promise<void> {
  const { db, provider, transcript, json } = flags
  if (db === undefined) throw usageFailure("Name the store: rollcall show --db DB.")
  atMostOne(flags, ["events", "transcript"])
  const format = formatOf(flags)
  const filters = parseFilters(flags)
  const order = parseOrder(flags)
  const isWanted = matching(filters, provider)

  async function show(reader: StoreReader): Promise<void> {
    const rootId = await wholeId(reader, filters.root)
    if (format === "events") return printEvents(reader, rootId, isWanted)
    const children = async () =>
      (await candidates(reader, { rootId, provider, status: filters.anyRun ? undefined : filters.status })).filter(
        isWanted,
      )
    if (transcript !== undefined) return printTranscript(reader, transcript, children, json)
    const all = {
      subagents: await children(),
      ...(await storedRoots(reader, rootId === undefined ? undefined : [rootId])),
    }
    const hostless = new Map((await reader.hostless()).map(({ rootId, lastSeenAt }) => [rootId, lastSeenAt]))
    const listing = sorted({ ...selected(all, filters, provider), hostless }, order)
    const lack = !json && (await lacksChildren(reader, listing)) ? "not all could be read" : undefined
    const isFiltered = provider !== undefined || isNarrowed(filters)
    await print(renderRecords(listing, json, { ifNone: isFiltered ? "match" : lack ? "unread" : "stored", lack }))
  }

  const transcriptSources = transcript === undefined ? [] : homesOf(await builtInAdapters())
  await withReader(db, show, { transcriptSources, onDiagnostic: ({ message }) => warn(`rollcall: ${message}`) })
}

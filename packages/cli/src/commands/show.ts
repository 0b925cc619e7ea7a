import type { Status, Subagent } from "@agent-rollcall/core"
import type { Selection, StoreReader } from "@agent-rollcall/store-sql"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { parseStatus } from "../filters.ts"
import { dbOption, flag, valued } from "../options.ts"
import { withReader } from "../store/open.ts"
import { print } from "../terminal/output.ts"
import { safeJson } from "../terminal/sanitise.ts"
import { renderRecords } from "../views/records.ts"

const EVENTS_PER_WRITE = 500

const config = {
  db: dbOption("The store to read"),
  json: flag("json", 'Print the records as {"subagents": [...]}.'),
  events: flag("events", "Print each stored event as a line of JSON."),
  root: valued("root", "ID", "Only the children of the root with this whole id."),
  status: valued("status", "LIST", "Only these statuses, such as running,waiting."),
  provider: valued("provider", "NAME", "Only this provider's children."),
}

type Filter = Pick<Selection, "rootId" | "provider"> & { readonly status: ReadonlyArray<Status> | undefined }

async function select(reader: StoreReader, filter: Filter): Promise<ReadonlyArray<Subagent>> {
  if (filter.status === undefined && filter.provider === undefined) return (await reader.view(filter.rootId)).subagents
  const pages = [await reader.query(filter)]
  for (let cursor = pages[0]?.next; cursor; cursor = pages.at(-1)?.next) {
    pages.push(await reader.query({ ...filter, cursor }))
  }
  return pages.flatMap(({ subagents }) => subagents)
}

async function printEvents(reader: StoreReader, { rootId, provider, status }: Filter): Promise<void> {
  const lines: Array<string> = []
  for await (const event of reader.log({ rootId })) {
    if (provider !== undefined && event.subagent.provider !== provider) continue
    if (status !== undefined && !status.includes(event.subagent.status)) continue
    if (lines.push(safeJson(event)) === EVENTS_PER_WRITE) await print(lines.splice(0))
  }
  await print(lines)
}

async function run({ db, json, events, root, status, provider }: Command.Command.ParseConfig<typeof config>) {
  if (db === undefined) throw usageFailure("Name the store: rollcall show --db DB.")
  if (json && events) throw usageFailure("Choose one of --json and --events.")
  const filter = { rootId: root, provider, status: status?.split(",").map(parseStatus) }
  if (events) return withReader(db, (reader) => printEvents(reader, filter))
  await print(await renderRecords(await withReader(db, (reader) => select(reader, filter)), json))
}

export const showCommand = Command.make("show", config, (options) =>
  Effect.tryPromise({ try: () => run(options), catch: (error) => error }),
).pipe(Command.withDescription("Show the subagents in a store. It never writes."))

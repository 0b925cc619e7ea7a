// The timeline page, served or as a file. It is imported on demand, so that a command with no page loads no feed.

import type { Rollcall } from "@agent-rollcall/core"
import { type FeedServer, type FeedSource, recordPage, serveFeed, type ServeOptions } from "@agent-rollcall/feed"
import { closeSync, openSync, readSync, statSync } from "node:fs"
import { writeFile } from "node:fs/promises"
import { basename } from "node:path"
import { CommandFailure, plainMessageOf, usageFailure } from "./failure.ts"
import { type Filters, matching } from "./filters.ts"
import { labelOf } from "./replay/input.ts"
import { warn } from "./terminal/output.ts"
import { FILTER_FLAGS } from "./usage/commands.ts"
import { FLAGS, type Flags } from "./usage/flags.ts"

/** The token is not a flag, since other users can read a process's arguments. */
export const servePage = (
  source: FeedSource,
  port: number,
  leave: Pick<ServeOptions, "canStop" | "canSend">,
): Promise<FeedServer> =>
  serveFeed(source, {
    port,
    ...leave,
    token: process.env.ROLLCALL_TOKEN || undefined,
    items: true,
    transcripts: true,
    drafts: true,
    onError: (error) => warn(`rollcall: ${plainMessageOf(error)}`),
  })

const HTML = /^\s*<(!doctype )?html/i

/** `--html *.jsonl` would take the first recording for the page's file. */
function holdsOtherData(file: string): boolean {
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile() || stats.size === 0 || /\.html?$/i.test(file)) return false
  const head = Buffer.alloc(64)
  const descriptor = openSync(file, "r")
  readSync(descriptor, head)
  closeSync(descriptor)
  return !HTML.test(head.toString())
}

export type PageFlags = Flags<"overwrite" | "noMask" | "blankProse" | (typeof FILTER_FLAGS)[number]>

/** Records from now on what the page needs. */
export function pageFile(rollcall: Rollcall, file: string, flags: PageFlags, paths: ReadonlyArray<string>) {
  const { overwrite, noMask, blankProse } = flags
  if (!overwrite && holdsOtherData(file))
    throw usageFailure(`--html names ${file}, which is not a page. Pass --overwrite to replace it.`)
  const page = recordPage(rollcall)
  // The file is for others to read, so it names no folder of this machine.
  const title = paths.length === 1 && !blankProse ? `Rollcall: ${basename(labelOf(paths[0] ?? ""))}` : undefined
  const given = FILTER_FLAGS.filter((key) => flags[key]).map((key) =>
    flags[key] === true ? FLAGS[key].name : `${FLAGS[key].name} ${flags[key]}`,
  )
  const options = { title, mask: !noMask, blankProse, filteredBy: given.join(" ") || undefined }
  return {
    write: (filters: Filters) =>
      writeFile(file, page.html({ ...options, include: matching(filters), includeTask: matching(filters) })).catch(
        (error: unknown) => {
          throw new CommandFailure(`${file}: The page cannot be written: ${plainMessageOf(error)}.`)
        },
      ),
  }
}

// Holds a page of a transcript to a size in bytes, since a client for which too much waits is dropped.

import type { Rollcall, TranscriptItem, TranscriptOptions, TranscriptPage } from "@agent-rollcall/core"
import { boundText, printJson } from "@agent-rollcall/core/internal"

/** Before the cursors that follow a cut item, so that no later page calls the transcript complete. */
const AFTER_CUT = "cut."
/** JSON's escapes can make a text so many times as long. */
const ESCAPES = 6

function bytesOf(item: TranscriptItem): number {
  const json = printJson(item)
  return json.startsWith("{") ? Buffer.byteLength(json) : Infinity
}

function countThatFits(items: ReadonlyArray<TranscriptItem>, bytes: number): number {
  const tooMany = items.findIndex((item) => (bytes -= bytesOf(item)) < 0)
  return tooMany < 0 ? items.length : Math.max(1, tooMany)
}

function cut(item: TranscriptItem, bytes: number): TranscriptItem {
  const short = (text: string | null): string => boundText(text, Math.ceil(bytes / ESCAPES)) ?? ""
  if (item.kind === "tool_call") return { ...item, input: short(printJson(item.input)) }
  if (item.kind === "tool_result") return { ...item, output: short(item.output) }
  return item.kind === "plan" ? { ...item, text: short(item.text), steps: [] } : { ...item, text: short(item.text) }
}

/** A page takes at most `bytes`. An item that is longer than that by itself is cut. */
export async function readPage(
  transcript: Rollcall["transcript"],
  id: string,
  options: TranscriptOptions,
  bytes: number,
): Promise<TranscriptPage> {
  const wasCut = options.after?.startsWith(AFTER_CUT) ?? false
  const after = wasCut ? options.after?.slice(AFTER_CUT.length) : options.after
  let page = await transcript(id, { after, limit: options.limit })
  // Only the source can make the cursor of a shorter page.
  for (let limit; (limit = countThatFits(page.items, bytes)) < page.items.length;) {
    page = await transcript(id, { after, limit })
    if (page.items.length > limit) throw new Error("The source gave more items than the limit of a page.")
  }
  const items = page.items.map((item) => (page.items.length === 1 && bytesOf(item) > bytes ? cut(item, bytes) : item))
  if (!wasCut && items[0] === page.items[0]) return page
  return { items, next: page.next && AFTER_CUT + page.next, complete: false, incompleteReason: "partly_kept" }
}

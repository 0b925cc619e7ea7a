import type { DiagnosticCode, GuardTrip, Rollcall, Subagent, Task, TranscriptGap } from "@agent-rollcall/core"
import { createHash } from "node:crypto"
import { tellsOfMissingChild } from "../display.ts"
import { DATA_ID, type KeptEvent, LACKING, OVERVIEW_ID, type RecordedOverview } from "../protocol.ts"
import { History, subscribeSink } from "../server/history.ts"
import { KEPT_TRIPS } from "../server/overview.ts"
import { script, style } from "./bundle.js"
import { cleaned } from "./masking.ts"
import { type PageData, selected } from "./selection.ts"

/** Options of `PageRecorder.html`. */
export interface PageFileOptions {
  readonly title?: string | undefined
  /** A child that this leaves out is not in the file, nor are its tasks and the call that spawned it. */
  readonly include?: ((subagent: Subagent) => boolean) | undefined
  /** The same for background tasks. */
  readonly includeTask?: ((task: Task) => boolean) | undefined
  /** How the file was filtered, for its reader: "Filtered by " comes before it. */
  readonly filteredBy?: string | undefined
  /** Whether keys, tokens, the home path and the agents' working folders are masked. The default is true. */
  readonly mask?: boolean | undefined
  /** More values to mask. */
  readonly secrets?: ReadonlyArray<string> | undefined
  /** Takes out all prose, and keeps ids, kinds, numbers and names of one word. */
  readonly blankProse?: boolean | undefined
}

/** Keeps the runs and items that records alone do not tell. */
export interface PageRecorder {
  /** The page as one file, with the tree as it is now. The same input gives the same bytes. */
  readonly html: (options?: PageFileOptions) => string
  /** Stops recording. */
  readonly close: () => void
}

const TITLE = "Rollcall"
const ICON = `data:image/svg+xml,${encodeURIComponent(
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="M2 3h12M6 8h6M9 13h5" stroke="#3b82f6" stroke-width="3" stroke-linecap="round"/></svg>`,
)}`

const hashOf = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`

const policy = (...more: ReadonlyArray<string>) =>
  [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    // With no policy allowed, the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
    ...more,
  ].join("; ")

const escapeText = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")

const documentOf = (title: string, head: string, data: string) => `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">${head}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>${escapeText(title)}</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="page"></div>${data}
<script>${script}</script>
</body>
</html>
`

/** The page that connects to the feed at its own URL, and the header to serve it with. */
export const livePage = (): { html: string; contentSecurityPolicy: string } => ({
  html: documentOf(TITLE, "", ""),
  contentSecurityPolicy: policy("connect-src 'self'", "frame-ancestors 'none'"),
})

/** With no "<" in it, no text can end the element or open a comment. */
const dataOf = (id: string, data: unknown, attributes = "") =>
  `\n<script type="application/json" id="${id}"${attributes}>${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>`

function fileOf(
  title: string,
  data: PageData,
  remarks: Pick<RecordedOverview, "notes" | "isFiltered">,
  mayLackSome: boolean,
): string {
  const { children, ...lists } = data
  const overview: RecordedOverview = { ...lists, ...remarks }
  return documentOf(
    title,
    `\n<meta http-equiv="Content-Security-Policy" content="${policy()}">`,
    dataOf(DATA_ID, children, mayLackSome ? ` ${LACKING}` : "") + dataOf(OVERVIEW_ID, overview),
  )
}

function maskingNoteOf({ mask = true, blankProse }: PageFileOptions): string {
  if (blankProse) return `Prose is blanked in this file${mask ? ", and secrets are masked" : ""}.`
  return mask ? "Secrets are masked in this file, where they were recognised." : "Secrets are not masked in this file."
}

/** Why the items that were heard of a child may not be all that it said and did. */
function gapOf(history: History<KeptEvent>, subagent: Subagent, items: ReadonlyArray<KeptEvent>): TranscriptGap | null {
  if (!history.hasAllItems(subagent.id)) return items.length === 0 ? "not_kept" : "partly_kept"
  if (subagent.cause === null) return "still_open"
  const hasSpoken = items.some(({ item }) => item.kind === "text" && item.role === "assistant")
  if (items.length === 0 || (subagent.result !== null && !hasSpoken)) return "partly_reported"
  return subagent.inferred ? "end_not_seen" : null
}

/**
 * Records what children do from now on, to write the timeline page as one file that needs no server. It keeps as much
 * as a feed does with its default limits.
 */
export function recordPage(rollcall: Rollcall): PageRecorder {
  const history = new History<KeptEvent>()
  const warned = new Set<DiagnosticCode>()
  const trips: Array<GuardTrip> = []
  const subscriptions = [
    subscribeSink(rollcall, history),
    rollcall.onItem((event) => history.addItem(event)),
    rollcall.onTranscript((event) => {
      if (event.item.kind === "plan" || event.item.kind === "reasoning") history.addItem(event)
    }),
    rollcall.onGuard((trip) => void (trips.push(trip) > KEPT_TRIPS && trips.shift())),
    rollcall.onDiagnostic(({ code }) => void warned.add(code)),
  ]
  const overviewNow = () => ({ roots: rollcall.roots(), tasks: rollcall.tasks() })
  let atClose: ReturnType<typeof overviewNow> | undefined

  function everything(): PageData {
    const children = history.children().map(({ subagent, runs }) => {
      const { items, dropped } = history.items(subagent.id)
      return { subagent, runs, items, dropped, gap: gapOf(history, subagent, items) }
    })
    return { children, trips, ...(atClose ?? overviewNow()) }
  }

  return {
    html(options = {}) {
      const { title = TITLE, filteredBy } = options
      const all = everything()
      const { data: shown, lacksSome } = selected(all, options)
      const { data, maskText } = cleaned(shown, all, options)
      const filtered = filteredBy === undefined ? "Filtered" : `Filtered by ${maskText(filteredBy)}`
      const isFiltered = lacksSome || filteredBy !== undefined
      const notes = [
        ...(isFiltered ? [`${filtered}: the rest is not in this file or its totals.`] : []),
        maskingNoteOf(options),
      ]
      const wasWarned = all.children.length === 0 ? warned.size > 0 : [...warned].some(tellsOfMissingChild)
      return fileOf(
        maskText(title),
        data,
        { notes, isFiltered },
        wasWarned || all.roots.some((root) => root.mayHaveUnseenChildren),
      )
    },
    close() {
      atClose ??= overviewNow()
      for (const unsubscribe of subscriptions) unsubscribe()
    },
  }
}

import type { DiagnosticCode, Rollcall, Subagent } from "@agent-rollcall/core"
import { BLANK_PANEL } from "@agent-rollcall/core/internal"
import { createHash } from "node:crypto"
import { tellsOfMissingChild } from "../display.ts"
import { DATA_ID, LACKING, OVERVIEW_ID, type RecordedChild, type RecordedOverview } from "../protocol.ts"
import { History, subscribeSink } from "../server/history.ts"
import { script, style } from "./bundle.js"

/** Options of `PageRecorder.html`. */
export interface PageFileOptions {
  readonly title?: string | undefined
  /** Nothing of a child that this leaves out is in the file. */
  readonly include?: ((subagent: Subagent) => boolean) | undefined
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

/** A file is for others to read, and the page shows none of these: the app's data, folders of this machine, and more. */
const LEFT_OUT = Object.fromEntries(Object.keys(BLANK_PANEL).map((field) => [field, undefined]))

/** With no "<" in it, no text can end the element or open a comment. */
const dataOf = (id: string, data: unknown, attributes = "") =>
  `\n<script type="application/json" id="${id}"${attributes}>${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>`

function fileOf(
  title: string,
  children: ReadonlyArray<RecordedChild>,
  overview: RecordedOverview,
  mayLackSome: boolean,
): string {
  const shown = children.map((child) => ({ ...child, subagent: { ...child.subagent, ...LEFT_OUT } }))
  return documentOf(
    title,
    `\n<meta http-equiv="Content-Security-Policy" content="${policy()}">`,
    dataOf(DATA_ID, shown, mayLackSome ? ` ${LACKING}` : "") + dataOf(OVERVIEW_ID, overview),
  )
}

/** Records what children do from now on, to write the timeline page as one file that needs no server. */
export function recordPage(rollcall: Rollcall): PageRecorder {
  const history = new History()
  const warned = new Set<DiagnosticCode>()
  const subscriptions = [
    subscribeSink(rollcall, history),
    rollcall.onItem((event) => history.addItem(event)),
    rollcall.onDiagnostic(({ code }) => void warned.add(code)),
  ]
  return {
    html({ title = TITLE, include = () => true } = {}) {
      const all = history.children()
      const children = all
        .filter(({ subagent }) => include(subagent))
        .map(({ subagent, runs }) => ({ subagent, runs, ...history.items(subagent.id) }))
        .map((child) => ({
          ...child,
          gap:
            child.dropped > 0
              ? ("partly_kept" as const)
              : child.subagent.cause === null
                ? ("still_open" as const)
                : null,
        }))
      const rootIds = new Set(children.map(({ subagent }) => subagent.rootId))
      const roots = rollcall
        .roots()
        .flatMap((root) => (rootIds.has(root.id) ? { ...root, cwd: null, appData: null } : []))
      const tasks = rollcall.tasks().flatMap((task) => (rootIds.has(task.rootId) ? { ...task, outputFile: null } : []))
      const wasWarned = all.length === 0 ? warned.size > 0 : [...warned].some(tellsOfMissingChild)
      return fileOf(
        title,
        children,
        { roots, tasks, trips: [], notes: [] },
        wasWarned || rollcall.roots().some((root) => root.mayHaveUnseenChildren),
      )
    },
    close: () => subscriptions.forEach((unsubscribe) => unsubscribe()),
  }
}

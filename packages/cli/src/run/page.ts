import type { Rollcall } from "@agent-rollcall/core"
import { print, warn } from "../terminal/output.ts"
import type { Format } from "../views/display.ts"

interface RunPage {
  /** On a terminal, someone may still be reading, so the page stays until `left`. A script is not kept waiting. */
  readonly close: (left?: Promise<void>) => Promise<void>
}

export async function openRunPage(
  rollcall: Rollcall,
  port: number | undefined,
  format: Format,
): Promise<RunPage | undefined> {
  if (port === undefined) return undefined
  const { servePage } = await import("../serve/page.ts")
  // With its store, the page would show every host's roots, and not only this run.
  const source = { ...rollcall, store: undefined }
  const page = await servePage(source, port, true)
  if (format === "tree") await print([page.url])
  else warn(page.url)
  return {
    async close(left) {
      if (left !== undefined && process.stdin.isTTY && process.stdout.isTTY) {
        const notice = setTimeout(warn, 0, `The page stays at ${page.url} until Ctrl-C.`)
        await left
        clearTimeout(notice)
      }
      await page.close()
    },
  }
}

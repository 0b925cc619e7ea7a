// Searches what children said and did, for one client. It keeps no index: it reads one transcript at a time, the latest
// children first, and lets the event loop turn every few milliseconds.

import type { Rollcall, TranscriptPage } from "@agent-rollcall/core"
import { setImmediate as nextTurn } from "node:timers/promises"
import type { SearchResult } from "../client/api.ts"
import { Findings, isUnsearchable } from "../words.ts"
import type { Limits } from "./api.ts"
import type { History } from "./history.ts"
import type { Sight } from "./sight.ts"

const SLICE_MS = 8

/** Where a search looks. It has at least one of `transcript` and the history's items. */
export interface Searched {
  readonly history: History
  readonly transcript: Rollcall["transcript"] | undefined
  /** Whether the history has been told every item of the children that started under its eyes. */
  readonly hearsAllItems: boolean
}

/** Leaves out the matches that would make the answer longer than `bytes`. */
function within(bytes: number, result: SearchResult): SearchResult {
  const fits = (match: unknown) => (bytes -= Buffer.byteLength(JSON.stringify(match)) + 1) >= 0
  const [ids, partial] = [result.ids.filter(fits), result.partial.filter(fits)]
  return { ids, partial, complete: result.complete && bytes >= 0 }
}

export class Searcher {
  readonly #searched: Searched
  readonly #sight: Sight
  readonly #limits: Limits
  readonly #report: (error: unknown) => void
  #latest = new AbortController()
  /** A read cannot be called off, so a search begins once the one before it has let go of the source. */
  #reading: Promise<unknown> = Promise.resolve()

  constructor(searched: Searched, sight: Sight, limits: Limits, report: (error: unknown) => void) {
    this.#searched = searched
    this.#sight = sight
    this.#limits = limits
    this.#report = report
  }

  /** The search that is under way answers at once, with what it has. */
  cutShort(): void {
    this.#latest.abort()
  }

  async search(text: string): Promise<SearchResult> {
    this.cutShort()
    const own = (this.#latest = new AbortController())
    const timer = setTimeout(() => own.abort(), this.#limits.searchMs)
    const cut = new Promise<false>((resolve) => own.signal.addEventListener("abort", () => resolve(false)))
    const findings = new Findings(text)
    const reading = this.#reading.then(() => this.#readAll(findings, own.signal))
    this.#reading = reading.catch(() => {})
    const isWhole = await Promise.race([cut, reading]).finally(() => clearTimeout(timer))
    // Rights may have changed meanwhile.
    const seen = new Set(this.#seenIds())
    return within(
      this.#limits.bufferedBytes / 4,
      findings.result(isWhole, (id) => seen.has(id)),
    )
  }

  #seenIds(): Array<string> {
    const { history } = this.#searched
    const rootIds = new Set([...history.roots.keys()].filter((rootId) => this.#sight.allows(rootId)))
    return history.children().flatMap(({ subagent }) => (rootIds.has(subagent.rootId) ? subagent.id : []))
  }

  /** Resolves to whether nothing was missed. Items come first, since a transcript may be slow to get. */
  async #readAll(findings: Findings, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false
    const { history, transcript, hearsAllItems } = this.#searched
    const ids = this.#seenIds().reverse()
    let sliceEnd = performance.now() + SLICE_MS
    let failures = 0

    async function mayGoOn(): Promise<boolean> {
      if (performance.now() > sliceEnd) {
        await nextTurn()
        sliceEnd = performance.now() + SLICE_MS
      }
      return !signal.aborted
    }

    async function readPages(id: string, read: Rollcall["transcript"]): Promise<boolean> {
      let isWhole = true
      let after: string | null = null
      do {
        const page: TranscriptPage = await read(id, { after })
        for (const item of page.items) {
          findings.read(id, item)
          if (findings.hasAll(id)) return true
          if (!(await mayGoOn())) return false
        }
        isWhole &&= !isUnsearchable(page.incompleteReason)
        after = page.next
      } while (after !== null && (await mayGoOn()))
      return isWhole
    }

    for (const id of ids) {
      for (const { item } of history.items(id).items) findings.read(id, item)
      if (!(await mayGoOn())) return false
    }
    let isWhole = true
    for (const id of ids) {
      if (findings.hasAll(id)) continue
      // A source that is down would fail for every child.
      const failed = (error: unknown) => void (failures++ === 0 && this.#report(error))
      const wasRead = transcript && (await readPages(id, transcript).catch(failed))
      if (!wasRead && !(hearsAllItems && history.hasAllItems(id))) isWhole = false
      if (!(await mayGoOn())) return false
    }
    return isWhole
  }
}

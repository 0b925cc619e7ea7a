// One child's transcript, kept up to date: its pages, and then the output that the server passes on. Whenever output
// may have been missed, the pages are read again, and what was being written is dropped.

import type { Subagent, TranscriptGap, TranscriptItem, TranscriptPage } from "@agent-rollcall/core"
import type { Output, Piece, Watching } from "../protocol.ts"
import type { Draft, LiveTranscript } from "./api.ts"
import { hasSameFields, reuse, reuseList } from "./identity.ts"

/** Of a longer draft, such as a command's output, only the end is kept. */
export const DRAFT_LENGTH = 65_536
const RETRY_MS = 2000
const REREAD_MS = 250

const UNREAD: LiveTranscript = {
  items: [],
  drafts: [],
  complete: false,
  incompleteReason: "not_kept",
  isCurrent: false,
  error: null,
}

export interface WatchLink {
  readonly tell: (type: "watch" | "unwatch") => void
  readonly readPage: (after: string | null) => Promise<TranscriptPage>
  readonly onChange: (transcript: LiveTranscript) => void
}

/** A tool's result has the id of its call. */
const keyOf = ({ kind, id }: Pick<TranscriptItem, "kind" | "id">): string => `${kind} ${id}`
const stageOf = (child: Subagent | undefined): string => `${child?.run} ${child?.cause}`

const firstOpenRunOf = ({ run, cause }: Subagent): number => (cause === null ? run : run + 1)

export class Watch {
  state = UNREAD
  readonly #link: WatchLink
  #child: Subagent | undefined
  #isAsked = false
  /** Set while the server leaves nothing out. A reading that began under another is void. */
  #watching: Watching | undefined
  #items = new Map<string, TranscriptItem>()
  /** The items that came since `#watching`. A source that keeps nothing, or lags, does not have them. */
  #heard: Array<TranscriptItem> = []
  readonly #drafts = new Map<string, Draft>()
  /** From this run on, and after an item of the model's own, a text is seen from its start. */
  #freshRun = Infinity
  /** The calls that were seen to begin, so that their output is seen from its start. */
  readonly #calls = new Set<string>()
  #isReading = false
  #mustReadAgain = false
  /** Whether output has come in this run, which shows that the server's own process runs the child. */
  #hasOutput = false
  #timer: ReturnType<typeof setTimeout> | undefined

  constructor(link: WatchLink) {
    this.#link = link
  }

  /** Takes the child's record whenever a live client's state has changed. `problem` is why it cannot be watched. */
  follow(child: Subagent | undefined, problem: string | undefined): void {
    const hasMoved = stageOf(child) !== stageOf(this.#child)
    this.#child = child
    if (child === undefined || problem !== undefined) {
      this.close()
      return this.refuse(problem)
    }
    if (!this.#isAsked || (hasMoved && this.#watching === undefined)) {
      this.#isAsked = true
      return this.#link.tell("watch")
    }
    if (!hasMoved) return
    // An item that a run left unfinished never comes, and the deltas of an ended run are not passed on.
    const firstOpenRun = firstOpenRunOf(child)
    for (const [key, { run }] of this.#drafts) if (run < firstOpenRun) this.#drafts.delete(key)
    this.#freshRun = Math.max(this.#freshRun, firstOpenRun)
    this.#calls.clear()
    this.#hasOutput = false
    this.#show(child.cause === null ? this.#unfinished() : {})
    void this.#read()
  }

  begin(watching: Watching): void {
    if (!this.#isAsked) return
    this.#forgetOutput()
    this.#watching = watching
    this.#freshRun = watching.freshRun
    for (const draft of watching.drafts ?? []) this.#drafts.set(keyOf({ kind: draft.kind, id: draft.itemId }), draft)
    this.#show({ isCurrent: false })
    void this.#read()
  }

  take(output: ReadonlyArray<Output>): void {
    if (this.#watching === undefined) return
    const { complete } = this.state
    const count = this.#items.size
    this.#hasOutput = true
    for (const each of output) {
      if ("item" in each) this.#takeItem(each.item)
      else if ("delta" in each) this.#takeDelta(each.delta)
    }
    this.#show({ ...this.#unfinished(), ...(this.#items.size > count && { items: [...this.#items.values()] }) })
    if (complete) void this.#read()
  }

  /** The server has ended the watch: by a new snapshot, or with the connection. */
  lose(): void {
    this.#isAsked = false
    this.#forgetOutput()
    this.#show({ isCurrent: false })
  }

  refuse(error: string | undefined): void {
    this.#forgetOutput()
    this.#items.clear()
    this.#show({ ...UNREAD, error: error ?? null })
  }

  close(): void {
    if (this.#isAsked) this.#link.tell("unwatch")
    this.#isAsked = false
    this.#forgetOutput()
  }

  #forgetOutput(): void {
    clearTimeout(this.#timer)
    this.#watching = undefined
    this.#heard = []
    this.#hasOutput = false
    this.#drafts.clear()
    this.#calls.clear()
  }

  #unfinished(): Partial<LiveTranscript> {
    return this.state.complete ? { complete: false, incompleteReason: "still_open" } : {}
  }

  #takeItem(item: TranscriptItem): void {
    const key = keyOf(item)
    this.#heard.push(item)
    this.#drafts.delete(key)
    if (item.kind === "tool_call") this.#calls.add(item.id)
    if (item.kind === "reasoning" || (item.kind === "text" && item.role === "assistant")) {
      this.#freshRun = Math.min(this.#freshRun, item.run)
    }
    // Until the pages are read, there may be a hole before it.
    if (this.state.isCurrent && !this.#items.has(key)) this.#items.set(key, item)
  }

  #takeDelta(delta: Piece): void {
    const { kind, itemId, run } = delta
    const key = keyOf({ kind, id: itemId })
    if (this.#items.has(key)) return
    if (this.#child && run < firstOpenRunOf(this.#child)) {
      // The run has ended. Should it be reopened, this piece is missing.
      this.#freshRun = Math.max(this.#freshRun, run + 1)
      return void this.#calls.delete(itemId)
    }
    const known = this.#drafts.get(key)
    const text = (known?.text ?? "") + delta.text
    const isFromStart = kind === "tool_result" ? this.#calls.has(itemId) : run >= this.#freshRun
    const mayLackStart = (known?.mayLackStart ?? !isFromStart) || text.length > DRAFT_LENGTH
    this.#drafts.set(key, { kind, itemId, run, text: text.slice(-DRAFT_LENGTH), mayLackStart })
  }

  /** Reads all the pages, or with `after` those from that one on. */
  async #read(after: string | null = null): Promise<void> {
    const watching = this.#watching
    clearTimeout(this.#timer)
    this.#mustReadAgain = this.#isReading
    if (this.#isReading || watching === undefined) return
    this.#isReading = true
    const heardBefore = this.#heard.length
    const items = after === null ? [] : [...this.#items.values()]
    let gap: TranscriptGap | null = null
    try {
      for (;;) {
        const page = await this.#link.readPage(after)
        if (watching !== this.#watching) return
        for (const item of page.items) items.push(item)
        gap = page.incompleteReason ?? gap
        if (page.next === null) break
        after = page.next
      }
      this.#takePages(items, gap, heardBefore)
      if (gap === "reordered") this.#timer = setTimeout(() => this.#read(), REREAD_MS)
      else if (watching.pollMs !== null && this.#child?.cause === null) {
        this.#timer = setTimeout(() => this.#hasOutput || this.#read(after), watching.pollMs)
      }
    } catch (error) {
      if (watching !== this.#watching) return
      this.#show({ error: error instanceof Error ? error.message : String(error) })
      this.#timer = setTimeout(() => this.#read(), RETRY_MS)
    } finally {
      this.#isReading = false
      if (this.#mustReadAgain) void this.#read()
    }
  }

  #takePages(read: ReadonlyArray<TranscriptItem>, gap: TranscriptGap | null, heardBefore: number): void {
    const items = new Map(read.map((item) => [keyOf(item), reuse(this.#items.get(keyOf(item)), item)]))
    const lastRead = this.#heard.findLastIndex((item) => items.has(keyOf(item)))
    this.#heard = this.#heard.slice(Math.max(lastRead + 1, gap === null ? heardBefore : 0))
    for (const item of this.#heard) items.set(keyOf(item), item)
    for (const key of this.#drafts.keys()) if (items.has(key)) this.#drafts.delete(key)
    this.#items = items
    const incompleteReason = gap ?? (this.#child?.cause === null ? "still_open" : null)
    const list = [...items.values()]
    this.#show({ items: list, complete: incompleteReason === null, incompleteReason, isCurrent: true, error: null })
  }

  #show(change: Partial<LiveTranscript>): void {
    const before = this.state
    const items = reuseList(before.items, change.items ?? before.items)
    const state = { ...before, ...change, items, drafts: reuseList(before.drafts, [...this.#drafts.values()]) }
    if (hasSameFields(before, state)) return
    this.#link.onChange((this.state = state))
  }
}

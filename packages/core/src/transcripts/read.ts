// Finds a child's transcript: in memory and the store, or else with its provider, or else in a saved file.
// It is called whole only when that is known.

import type { ChildRef, History } from "../adapter-contract.ts"
import type { TranscriptOptions } from "../api.ts"
import { messageOf, UnknownId } from "../errors.ts"
import { hasPlanned, itemCountOf, spokenCountOf } from "../lifecycle/reduce.ts"
import { isEndKnown } from "../lifecycle/status.ts"
import type { Thread } from "../lifecycle/thread.ts"
import type { TranscriptGap, TranscriptItem, TranscriptPage } from "../model.ts"
import type { State } from "../projection/state.ts"
import { linkForInput, type Node, refOf, topOf } from "../projection/tree.ts"
import { diagnosticMasker } from "../secrets/mask.ts"
import type { KeptItem } from "./kept.ts"
import { type Found, keyOf, pageOf, wantedOf } from "./pages.ts"

/** A provider that repeats a long history outlasts what a thread remembers of its items. */
function withoutRepeats(items: ReadonlyArray<TranscriptItem>): Array<TranscriptItem> {
  const seen = new Set<string>()
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)))
}

/** `wasListening`: the items are those that came live, which an end that was not seen may have cut short. */
function gapAtEnd({ life }: Thread, wasListening: boolean): TranscriptGap | null {
  const { end } = life
  if (end === null) return "still_open"
  const mayGoOn = end.status === "unknown" || end.cause === "stop_unconfirmed"
  return mayGoOn || (wasListening && !isEndKnown(life)) ? "end_not_seen" : null
}

/** A child with an answer has said it, or handed it to a tool, and one that has ended has done something. */
function lacksWords({ life }: Thread, items: ReadonlyArray<TranscriptItem>): boolean {
  if (life.end === null) return false
  const hasSpoken = items.some((item) => item.kind === "text" && item.role === "assistant")
  return items.length === 0 || (life.end.status === "completed" && life.result !== null && !hasSpoken)
}

function fromKept(thread: Thread, kept: ReadonlyArray<KeptItem>): Found {
  const byOrdinal = [...new Map(kept.map((item) => [item.ordinal, item])).values()].sort(
    (a, b) => a.ordinal - b.ordinal,
  )
  const items = withoutRepeats(byOrdinal.map(({ json }): TranscriptItem => JSON.parse(json)))
  const hasHole =
    byOrdinal.length < itemCountOf(thread) || byOrdinal.some((item, n) => item.isCut || item.ordinal !== n + 1)
  if (hasHole) return { items, gap: items.length === 0 ? "not_kept" : "partly_kept" }
  if (thread.extras?.isUnheard || lacksWords(thread, items)) return { items, gap: "partly_reported" }
  return { items, gap: gapAtEnd(thread, true) }
}

const OPENING = 80
const squeezed = (text: string): string => text.replace(/\s+/g, "")

/** The last thing that a run which completed does is to answer. */
function lacksLastRun({ life }: Thread, { items, hasEnded }: History): boolean {
  const last = items.at(-1)
  if (life.end?.status !== "completed" || hasEnded !== false) return false
  if (last?.kind !== "text" || last.role !== "assistant" || last.run < life.run) return true
  return life.result !== null && !squeezed(life.result).includes(squeezed(last.text).slice(0, OPENING))
}

/** A file may lag behind the wire, so it has to have at least as much as was seen. */
function fromHistory(thread: Thread, history: History): Found {
  const { isWhole, isCut } = history
  const items = withoutRepeats(history.items)
  if (isCut) return { items, gap: "partly_kept" }
  const spoken = items.filter(({ kind }) => kind !== "reasoning" && kind !== "plan").length
  const lacksPlan = hasPlanned(thread) && !items.some(({ kind }) => kind === "plan")
  const lacksSome =
    lacksPlan ||
    !isWhole ||
    lacksLastRun(thread, history) ||
    (thread.life.end !== null && (spoken === 0 || spoken < spokenCountOf(thread)))
  return { items, gap: lacksSome ? "partly_reported" : gapAtEnd(thread, false) }
}

const isAllSoFar = ({ gap }: Found): boolean => gap === null || gap === "still_open"

type Lookup = () => Promise<History | undefined> | undefined

function lookupsOf({ transcriptSources }: State, ref: ChildRef, node: Node | undefined): Array<Lookup> {
  const own = node && (node.home?.transcriptSource ?? topOf(node).home?.transcriptSource)
  return [
    () => node && linkForInput(node)?.control?.transcript?.(refOf(node)),
    ...[...(own ? [own] : []), ...transcriptSources].map((source) => () => source(ref)),
  ]
}

function warn({ outbox }: State, id: string, node: Node | undefined, error: unknown): void {
  const reason = (node?.home?.mask ?? diagnosticMasker())(messageOf(error))
  const message = `Could not read the transcript of ${JSON.stringify(id)}: ${reason}`
  outbox.diagnostics.send({ code: "request_failed", message, provider: node?.scope.provider ?? null, line: null })
  outbox.flush()
}

async function find(state: State, id: string): Promise<Found> {
  const node = state.tree.children.get(id)
  const keptOf = (thread: Thread, stored: ReadonlyArray<KeptItem> = []): Found =>
    fromKept(thread, [...stored, ...((node && state.transcripts?.of(node)) ?? [])])
  const inMemory = node && keptOf(node.thread)
  if (inMemory !== undefined && inMemory.items.length > 0 && isAllSoFar(inMemory)) return inMemory

  const stored = await state.keeper.storedChild(id).catch((error) => {
    if (node === undefined) throw error
    return void warn(state, id, node, error)
  })
  const thread = node?.thread ?? stored?.thread
  const ref = node ? { provider: node.scope.provider, threadId: node.id, rootThreadId: topOf(node).id } : stored?.ref
  if (thread === undefined || ref === undefined) {
    if (state.tree.roots.has(id))
      throw new TypeError(`Only a child has a transcript, and ${JSON.stringify(id)} is a root.`)
    throw new UnknownId(id)
  }
  let best = keptOf(thread, stored?.items)
  for (const lookup of lookupsOf(state, ref, node)) {
    if (isAllSoFar(best) && best.items.length > 0) break
    try {
      const history = await lookup()
      const found = history && fromHistory(thread, history)
      if (found && ((isAllSoFar(found) && found.items.length > 0) || found.items.length > best.items.length))
        best = found
    } catch (error) {
      warn(state, id, node, error)
    }
  }
  return best
}

/** The whole transcript that is being paged through, so that it is found once. It holds while its thread is unchanged. */
const inHand = new WeakMap<
  State,
  { readonly next: string; readonly found: Found; readonly thread: Thread | undefined }
>()

export async function transcript(state: State, id: string, options: TranscriptOptions = {}): Promise<TranscriptPage> {
  if (typeof id !== "string") throw new UnknownId(id)
  const wanted = wantedOf(id, options)
  const held = inHand.get(state)
  const thread = state.tree.children.get(id)?.thread
  const isHeld = held !== undefined && held.next === options.after && held.thread === thread
  const found = isHeld ? held.found : await find(state, id)
  const page = pageOf(id, found, wanted, isHeld)
  if (page.next === null || !page.complete) inHand.delete(state)
  else inHand.set(state, { next: page.next, found, thread })
  return page
}

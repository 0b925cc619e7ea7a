// What a client may ask.

import {
  InvalidCursor,
  isProviderError,
  type Rollcall,
  SendRefused,
  StopRefused,
  type StopResult,
  UnknownId,
} from "@agent-rollcall/core"
import { fieldsOf, parseJson } from "@agent-rollcall/core/adapter"
import {
  type Answer,
  type ClientMessage,
  CLOSE,
  type FeedReply,
  type FeedRequest,
  NO_TRANSCRIPTS,
  type Question,
} from "../protocol.ts"
import { wordsOf } from "../words.ts"
import type { FeedLimits, FeedSource } from "./api.ts"
import { encode } from "./changes.ts"
import type { Hub } from "./hub.ts"
import { readPage } from "./pages.ts"
import { type Client, closeSocket } from "./peer.ts"
import type { Searcher } from "./search.ts"
import { memoryOf } from "./source.ts"

interface Context {
  readonly client: Client
  readonly hub: Hub
  readonly source: FeedSource
  /** Each of these four is undefined if this client may not. */
  readonly stop: ((id: string) => Promise<StopResult>) | undefined
  readonly send: Rollcall["send"] | undefined
  readonly transcript: Rollcall["transcript"] | undefined
  readonly searcher: Searcher | undefined
  readonly limits: FeedLimits
  readonly report: (error: unknown) => void
}

/** The feed's own no. */
class Refusal extends Error {}

/** The messages of these are for the client. Any other may tell of the server. */
const REFUSALS = [Refusal, UnknownId, StopRefused, SendRefused, InvalidCursor]

function parse(json: string): ClientMessage | undefined {
  const { type, request, id, text, after = null, limit } = fieldsOf(parseJson(json))
  if (type === "search" && typeof request === "number" && typeof text === "string") return { type, request, text }
  if (typeof id !== "string") return undefined
  if (type === "watch" || type === "unwatch") return { type, id }
  if (typeof request !== "number") return undefined
  if (type === "items" || type === "stop") return { type, request, id }
  if (type === "send" && typeof text === "string") return { type, request, id, text }
  const isPage = (after === null || typeof after === "string") && (limit === undefined || typeof limit === "number")
  return type === "transcript" && isPage ? { type, request, id, after, limit } : undefined
}

/** The roots of all that this id is known to name. A store and memory may differ, and so may a task and a child. */
function rootIdsOf({ type, id }: Question, { hub: { history, overview }, source }: Context): Array<string> {
  const memory = memoryOf(source)
  const heldRootId = memory?.get?.(id)?.rootId ?? memory?.root?.(id)?.id
  // To list a Rollcall's tasks changes what its Stop waits for, so that is done only if the id may name one.
  const mayBeTask = heldRootId === undefined && (type === "stop" || type === "send")
  const tasks = (mayBeTask && memory?.tasks?.()) || []
  return [
    heldRootId ?? [],
    history.child(id)?.subagent.rootId ?? [],
    history.roots.has(id) || overview.has(id) ? id : [],
    mayBeTask ? overview.rootIdsOfTask(id) : [],
    tasks.flatMap((task) => (task.id === id ? task.rootId : [])),
  ].flat()
}

/**
 * What is hidden gets the same answer as what does not exist. An id that is not known might name a thread in another's
 * tree, unless the app listed it.
 */
function checkSight(asked: Question, context: Context): void {
  const { sight } = context.client
  const rootIds = rootIdsOf(asked, context)
  const isVisible =
    rootIds.length === 0
      ? asked.type === "stop" && sight.lists(asked.id)
      : rootIds.every((rootId) => sight.allows(rootId))
  if (!isVisible) throw new UnknownId(asked.id)
}

async function sendTo(id: string, text: string, { send, report }: Context): Promise<null> {
  if (send === undefined) throw new SendRefused("This client may not send anything.")
  if (text.trim() === "") throw new SendRefused("The text is empty.")
  try {
    await send(id, text)
    return null
  } catch (error) {
    if (error instanceof RangeError) throw new SendRefused(error.message)
    if (!isProviderError(error)) throw error
    report(error)
    throw new Refusal("The provider did not answer, so the child may or may not have the text.")
  }
}

async function pageFor(asked: Question & { readonly type: "transcript" }, context: Context): Promise<Answer> {
  const { id, limit = 1 } = asked
  const { hub, source, transcript, limits } = context
  if (transcript === undefined) throw new Refusal(NO_TRANSCRIPTS)
  if (!hub.history.child(id) && !memoryOf(source)?.get?.(id)) throw new Refusal("Only a child has a transcript.")
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new Refusal(`The limit of a page must be a whole number of at least 1, not ${limit}.`)
  }
  const page = await readPage(transcript, id, asked, limits.bufferedBytes / 4)
  // Rights may have changed while it was read.
  checkSight(asked, context)
  return page
}

const MOST_WORDS = 32
const LONGEST_SEARCH = 1000

function search(text: string, { searcher }: Context): Promise<Answer> {
  if (searcher === undefined) throw new Refusal(NO_TRANSCRIPTS)
  if (text.length <= LONGEST_SEARCH && wordsOf(text).length <= MOST_WORDS) return searcher.search(text)
  searcher.cutShort()
  throw new Refusal(`A search of transcripts takes at most ${MOST_WORDS} words and ${LONGEST_SEARCH} characters.`)
}

async function resultOf(asked: FeedRequest, context: Context): Promise<Answer> {
  const { client, hub, stop } = context
  if (asked.type === "search") return search(asked.text, context)
  checkSight(asked, context)
  if (asked.type === "items") return hub.history.items(asked.id)
  if (asked.type === "transcript") return pageFor(asked, context)
  if (asked.type === "send") return sendTo(asked.id, asked.text, context)
  if (stop === undefined) throw new StopRefused("This client may not stop anything. The feed must give it `canStop`.")
  const result = await stop(asked.id)
  // The ends come ahead of the answer that confirms them.
  if (client.wantsOverview) await hub.overview.refresh()
  hub.flush()
  return result
}

async function answer(asked: FeedRequest, context: Context): Promise<FeedReply> {
  const { request } = asked
  try {
    return { type: "result", request, result: await resultOf(asked, context) }
  } catch (error) {
    if (error instanceof Error && REFUSALS.some((refusal) => error instanceof refusal)) {
      return { type: "error", request, message: error.message, name: error.name }
    }
    context.report(error)
    return { type: "error", request, message: "The server failed to do that." }
  }
}

function watch(id: string, { client, hub, transcript }: Context): void {
  const refuse = (message: string) => client.peer.send(Buffer.from(encode({ type: "unwatched", id, message })))
  const rootId = hub.history.child(id)?.subagent.rootId
  if (rootId === undefined || !client.sight.allows(rootId)) refuse(new UnknownId(id).message)
  else if (transcript === undefined) refuse(NO_TRANSCRIPTS)
  else hub.watches.begin(client, id, rootId)
}

/** Returns a function for the feed's end, which resolves once the requests that are open by then have their answers. */
export function answerRequests(context: Context): () => Promise<unknown> {
  const { client, hub, limits, searcher } = context
  const { peer } = client
  const { socket } = peer
  const open = new Set<Promise<void>>()
  /** Pages are long, so each is read only once the one before has left. */
  let pages = Promise.resolve()

  async function reply(asked: FeedRequest): Promise<void> {
    const message = encode(await answer(asked, context))
    await new Promise<void>((sent) => peer.reply(message, () => sent()))
  }

  socket.on("message", (data, isBinary) => {
    if (socket.readyState !== socket.OPEN) return
    if (isBinary) return void closeSocket(socket, CLOSE.binary, "Messages are JSON text.")
    const asked = parse(String(data))
    if (asked === undefined) {
      return void closeSocket(
        socket,
        CLOSE.malformed,
        'Expected a message such as {"type":"stop","request":1,"id":"…"}.',
      )
    }
    if (!("request" in asked)) {
      if (asked.type === "unwatch") return hub.watches.end(client, asked.id)
      hub.review(client)
      return watch(asked.id, context)
    }
    if (open.size >= limits.openRequests) {
      const message = `At most ${limits.openRequests} requests may wait for their answers.`
      return peer.reply(encode({ type: "error", request: asked.request, message }))
    }
    hub.review(client)
    // It counts as open before it begins, since it may close the feed at once.
    const replied = (asked.type === "transcript" ? pages : Promise.resolve()).then(() => reply(asked))
    if (asked.type === "transcript") pages = replied
    open.add(replied)
    void replied.then(() => open.delete(replied))
  })
  socket.once("close", () => searcher?.cutShort())

  return () => {
    searcher?.cutShort()
    return Promise.all(open)
  }
}

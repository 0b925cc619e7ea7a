// What a client may ask.

import { StopRefused, type StopResult, UnknownId } from "@agent-rollcall/core"
import { fieldsOf, parseJson } from "@agent-rollcall/core/adapter"
import { CLOSE, type FeedReply, type FeedRequest } from "../protocol.ts"
import { encode } from "./changes.ts"
import type { Hub } from "./hub.ts"
import { closeSocket, type Peer } from "./peer.ts"
import type { Sight } from "./sight.ts"

interface Context {
  readonly hub: Hub
  readonly sight: Sight
  /** Undefined if this client may not. */
  readonly stop: ((id: string) => Promise<StopResult>) | undefined
  readonly openRequests: number
  readonly report: (error: unknown) => void
}

function parse(text: string): FeedRequest | undefined {
  const { type, request, id } = fieldsOf(parseJson(text))
  const isValid = (type === "items" || type === "stop") && typeof request === "number" && typeof id === "string"
  return isValid ? { type, request, id } : undefined
}

/** An id that the client has not been shown might name a thread in another's tree, unless the app listed it. */
function isVisible({ type, id }: FeedRequest, { hub: { history }, sight }: Context): boolean {
  const rootIds = [history.child(id)?.subagent.rootId, history.roots.has(id) ? id : undefined]
  const known = rootIds.filter((rootId) => rootId !== undefined)
  if (known.length === 0) return type === "stop" && sight.lists(id)
  return known.every((rootId) => sight.allows(rootId))
}

async function answer(asked: FeedRequest, context: Context): Promise<FeedReply> {
  const { type, request, id } = asked
  const { hub, stop, report } = context
  try {
    // What is hidden gets the same answer as what does not exist.
    if (!isVisible(asked, context)) throw new UnknownId(id)
    if (type === "items") return { type: "result", request, result: hub.history.items(id) }
    if (stop === undefined) throw new StopRefused("This client may not stop anything.")
    const result = await stop(id)
    // The ends come ahead of the answer that confirms them.
    hub.flush()
    return { type: "result", request, result }
  } catch (error) {
    const isForClient = error instanceof UnknownId || error instanceof StopRefused
    if (!isForClient) report(error)
    return { type: "error", request, message: isForClient ? error.message : "The server failed to do that." }
  }
}

export function answerRequests(peer: Peer, context: Context): void {
  const { socket } = peer
  let open = 0
  socket.on("message", (data, isBinary) => {
    if (socket.readyState !== socket.OPEN) return
    if (isBinary) return void closeSocket(socket, CLOSE.binary, "Messages are JSON text.")
    const asked = parse(String(data))
    if (asked === undefined) {
      return void closeSocket(socket, CLOSE.malformed, 'Expected {"type":"items"|"stop","request":NUMBER,"id":STRING}.')
    }
    if (open >= context.openRequests) {
      const message = `At most ${context.openRequests} requests may wait for their answers.`
      return peer.reply(encode({ type: "error", request: asked.request, message }))
    }
    open++
    context.hub.review(peer, context.sight)
    void answer(asked, context).then((reply) => peer.reply(encode(reply), () => open--))
  })
}

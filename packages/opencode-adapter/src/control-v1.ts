// Stop, input to a child, and reading state back, for OpenCode 1. What is read is told as the events that showed it.

import { type Control, type ControlContext, type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { type Event, sessionReadBack, sessionShown } from "./events.ts"
import { eventsOf, listOf, transcriptOf } from "./history.ts"
import { HAS_BACKGROUND_CHILDREN, messages, sessions } from "./memory.ts"
import { isNotFound, orMissing, tellAll } from "./read-back.ts"
import { effortOf } from "./runs.ts"

export const sessionPath = (id: string): string => `/session/${encodeURIComponent(id)}`

const PAGE_MESSAGES = 100

/** OpenCode gives the cursor in a header, which a `request` function does not return. This is how it makes it. */
function cursorBefore({ info }: Fields): string {
  const { id, time } = fieldsOf(info)
  const base64 = btoa(JSON.stringify({ id, time: fieldsOf(time).created }))
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")
}

const idOf = ({ info }: Fields): unknown => fieldsOf(info).id

export function openControlV1(
  context: ControlContext,
  tell: (event: Event) => void,
): Required<Pick<Control, "stop" | "send" | "transcript" | "catchUp" | "sparesOtherTurns">> {
  const { request, shared, local } = context
  // One server runs each directory apart.
  const ask = (method: string, id: string, params?: Fields) =>
    request(method, { ...params, directory: sessions.get(shared, id)?.directory })
  const workingBeside = async (id: string): Promise<Set<string>> => {
    const statuses = Object.entries(fieldsOf(await ask("GET /session/status", id)))
    return new Set(statuses.flatMap(([session, status]) => (fieldsOf(status).type === "idle" ? [] : [session])))
  }

  /** Parents come first. */
  async function descendantsOf(top: string): Promise<Map<string, Fields>> {
    const found = new Map<string, Fields>()
    const parents = [top]
    for (const parent of parents) {
      for (const info of listOf(await ask(`GET ${sessionPath(parent)}/children`, top))) {
        const id = textOf(info.id)
        if (id === undefined || id === top || found.has(id)) continue
        found.set(id, info)
        parents.push(id)
      }
    }
    return found
  }

  function newsIn(history: ReadonlyArray<Fields>): Array<Event> {
    const wasSeen = ({ info }: Fields) => messages.get(shared, textOf(fieldsOf(info).id) ?? "")
    const lastFinished = history.findLastIndex((message) => wasSeen(message)?.isDone)
    // The core knows only the latest items as repeats, so what was seen in full is left out.
    const news = history.filter((message, index) => {
      const seen = wasSeen(message)
      return index >= lastFinished || seen === undefined || (seen.kind !== "prompt" && !seen.isDone)
    })
    return eventsOf(news)
  }

  async function readBack(top: string): Promise<void> {
    const workedBefore = await workingBeside(top)
    const family = await descendantsOf(top)
    const histories = new Map<string, Array<Fields>>()
    for (const id of [top, ...family.keys()]) {
      histories.set(id, listOf(await ask(`GET ${sessionPath(id)}/message`, top)))
    }
    const [working, permissions, questions] = await Promise.all([
      workingBeside(top),
      ask("GET /permission", top),
      ask("GET /question", top),
    ])
    function statusOf(id: string): Array<Event> {
      // A session that began or ceased meanwhile shows that on the stream.
      if (working.has(id) !== workedBefore.has(id)) return []
      const status = { type: working.has(id) ? "busy" : "idle" }
      return [{ type: "session.status", properties: { sessionID: id, status } }]
    }
    function* events(): Iterable<Event> {
      yield* newsIn(histories.get(top) ?? [])
      for (const [id, info] of family) {
        yield sessionReadBack(info)
        yield* newsIn(histories.get(id) ?? [])
        yield* statusOf(id)
      }
      // After its children, so that the tree does not settle while some are untold.
      yield* statusOf(top)
      for (const [type, open] of Object.entries({ "permission.asked": permissions, "question.asked": questions })) {
        for (const properties of listOf(open))
          if (histories.has(textOf(properties.sessionID) ?? "")) yield { type, properties }
      }
    }
    await tellAll(context, events(), tell)
  }

  /** Oldest first. A server that does not take the cursor is asked for all at once. */
  async function messagesOf(id: string): Promise<Array<Fields>> {
    const read = async (params?: Fields) => listOf(await ask(`GET ${sessionPath(id)}/message`, id, params))
    let page = await read({ limit: PAGE_MESSAGES })
    const pages = [page]
    while (page[0] !== undefined && page.length === PAGE_MESSAGES) {
      const [oldest] = page
      const earlier = await read({ limit: PAGE_MESSAGES, before: cursorBefore(oldest) }).catch((error) => {
        if (fieldsOf(error).code !== 400) throw error
      })
      if (earlier === undefined || earlier.some((message) => idOf(message) === idOf(oldest))) return read()
      pages.unshift((page = earlier))
    }
    return pages.flat()
  }

  /** A prompt that names no agent is run by the default one, with its tools and its model. */
  async function settingsOf(id: string): Promise<Fields> {
    const session = fieldsOf(await ask(`GET ${sessionPath(id)}`, id))
    const prompts = async () => (await messagesOf(id)).filter(({ info }) => fieldsOf(info).role === "user")
    // Older versions name the agent only in a prompt.
    const { agent, model } = session.agent ? session : fieldsOf((await prompts()).at(-1)?.info)
    if (!agent) throw new Error("OpenCode does not say which agent runs it.")
    const { providerID, id: modelId, modelID = modelId, variant } = fieldsOf(model)
    return { agent, model: modelID ? { providerID, modelID } : undefined, variant: effortOf(variant) }
  }

  return {
    async send({ id }, text) {
      const settings = await settingsOf(id)
      await ask(`POST ${sessionPath(id)}/prompt_async`, id, { ...settings, parts: [{ type: "text", text }] })
    },
    transcript: ({ id }) => orMissing(messagesOf(id).then((history) => transcriptOf(id, history, shared))),
    stop: async ({ id }) => void (await ask(`POST ${sessionPath(id)}/abort`, id)),
    sparesOtherTurns: () => local.get(HAS_BACKGROUND_CHILDREN) === undefined,
    async catchUp(root, known) {
      const { id } = root
      try {
        if (sessions.get(shared, id)?.directory === undefined) {
          tell(sessionShown(fieldsOf(await ask(`GET ${sessionPath(id)}`, id))))
        }
        await readBack(id)
      } catch (error) {
        // A root that was deleted in the gap must not cost the others their connection.
        const isGone = isNotFound(error) && (await ask(`GET ${sessionPath(id)}`, id).then(() => false, isNotFound))
        if (!isGone) throw error
        for (const gone of [root, ...known]) {
          tell({ type: "session.deleted", properties: { sessionID: gone.id, info: { id: gone.id } } })
        }
      }
    },
  }
}

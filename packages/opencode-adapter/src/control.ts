// Stop, and reading state back. What is read is told as the events that would have shown it.

import {
  type Control,
  type ControlContext,
  type Fields,
  fieldsOf,
  isRecord,
  textOf,
} from "@agent-rollcall/core/adapter"
import { type Event, sessionShown } from "./events.ts"
import { HAS_BACKGROUND_CHILDREN, messages, sessions } from "./memory.ts"
import { translate } from "./translate.ts"

export const sessionPath = (id: string): string => `/session/${encodeURIComponent(id)}`

const listOf = (value: unknown): Array<Fields> => (Array.isArray(value) ? value.filter(isRecord) : [])

const isNotFound = (error: unknown): boolean => fieldsOf(error).code === 404

function eventsOfMessage({ info: value, parts }: Fields): Array<Event> {
  const info = fieldsOf(value)
  const { sessionID } = info
  const opened = { ...info, time: { created: fieldsOf(info.time).created } }
  return [
    { type: "message.updated", properties: { sessionID, info: opened } },
    ...listOf(parts).map((part) => ({ type: "message.part.updated", properties: { sessionID, part } })),
    { type: "message.updated", properties: { sessionID, info } },
  ]
}

/** `tell` takes each event that is read back. A live client gives its own, to treat them as it does the stream's. */
export function openControl(
  context: ControlContext,
  tell = (event: Event): void => context.signal(translate(event, context).signals),
): Control {
  const { request, shared, local } = context
  // One server runs each directory apart.
  const ask = (method: string, id: string) => request(method, { directory: sessions.get(shared, id)?.directory })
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
    return news.flatMap(eventsOfMessage)
  }

  /** In one go, unless a store fills up on the way. */
  async function tellAll(events: Iterable<Event>): Promise<void> {
    for (const event of events) {
      const full = context.room?.()
      if (full !== undefined) await full
      tell(event)
    }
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
        yield sessionShown(info)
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
    await tellAll(events())
  }

  return {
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

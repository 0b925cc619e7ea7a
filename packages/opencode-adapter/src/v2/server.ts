// Reading from the routes of OpenCode 2, whose answers are wrapped in `data` and come in pages.

import { type Fields, fieldsOf, type SendRequest, textOf } from "@agent-rollcall/core/adapter"
import { listOf } from "../history.ts"
import { orMissing } from "../read-back.ts"

export const sessionPath = (id: string): string => `/api/session/${encodeURIComponent(id)}`

/** One server runs each directory apart. This parameter of the query names it, whatever the verb. */
export const DIRECTORY = "location[directory]"

const PAGE = 100

export function openServer(request: SendRequest) {
  const read = async (path: string): Promise<unknown> => fieldsOf(await request(`GET ${path}`, {})).data

  /** Oldest first. */
  async function readPages(path: string, filter?: Fields): Promise<Array<Fields>> {
    const found = new Map<unknown, Fields>()
    for (let params: Fields = { ...filter, order: "asc" }; ;) {
      const { data, cursor } = fieldsOf(await request(`GET ${path}`, { ...params, limit: PAGE }))
      const [page, next, before] = [listOf(data), textOf(fieldsOf(cursor).next), found.size]
      for (const entry of page) found.set(entry.id, entry)
      if (page.length < PAGE || next === undefined || found.size === before) return [...found.values()]
      params = { cursor: next }
    }
  }

  return {
    /** Undefined for a session that is gone, as are its messages. */
    session: (id: string) => orMissing(read(sessionPath(id)).then(fieldsOf)),
    messages: (id: string) => orMissing(readPages(`${sessionPath(id)}/message`)),
    children: (id: string) => readPages("/api/session", { parentID: id }),
    pending: async (id: string, what: "inbox" | "permission" | "form") =>
      listOf(await orMissing(read(`${sessionPath(id)}/${what}`))),
    working: async () => new Set(Object.keys(fieldsOf(await read("/api/session/active")))),
  }
}

export type Server = ReturnType<typeof openServer>

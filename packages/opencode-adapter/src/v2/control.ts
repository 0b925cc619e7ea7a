// Stop, input to a child, and reading state back, for OpenCode 2.

import { type Control, type ControlContext, textOf } from "@agent-rollcall/core/adapter"
import { scratchContext, transcriptIn } from "../history.ts"
import { orMissing, tellAll } from "../read-back.ts"
import { readBack } from "./catch-up.ts"
import { creationOf, eventsOf } from "./history.ts"
import { factsOf, note } from "./memory.ts"
import { DIRECTORY, openServer, sessionPath } from "./server.ts"
import { translate } from "./translate.ts"
import type { Event } from "./envelope.ts"

/** Each child that is interrupted wakes its parent a moment later, so a sweep goes round until it finds nobody. */
const SWEEPS = 6
const WAKE_MS = 150

export function openControlV2(
  context: ControlContext,
  tell: (event: Event) => void,
): Required<Omit<Control, "describe" | "sparesOtherTurns">> {
  const { request, shared } = context
  const server = openServer(request)
  const ending = new Set<string>()

  const interrupt = (id: string) => request(`POST ${sessionPath(id)}/interrupt`, {})

  /** OpenCode tells the owner that its shell has gone, which wakes it. A Stop must wait to end that run too. */
  async function endShell(owner: string, shellId: string): Promise<void> {
    if (ending.has(shellId)) return
    ending.add(shellId)
    note(shared, owner, { isNoticeDue: true })
    context.signal([{ type: "expect", id: owner }])
    const params = { [DIRECTORY]: factsOf(shared, owner).directory }
    const removing = request(`DELETE /api/shell/${encodeURIComponent(shellId)}`, params)
    await orMissing(removing).finally(() => ending.delete(shellId))
  }

  const endShellsOf = (id: string) => Promise.all((factsOf(shared, id).shells ?? []).map((each) => endShell(id, each)))

  async function isUnder(top: string, id: string): Promise<boolean> {
    const line = new Set([id])
    for (const each of line) {
      if (each === top) return true
      const known = factsOf(shared, each)
      const parentId = known.isKnown ? known.parentId : textOf((await server.session(each))?.parentID)
      if (parentId !== undefined) line.add(parentId)
    }
    return false
  }

  return {
    stop: async ({ id }, { turnId }) => void (await Promise.all([interrupt(id), turnId ?? endShellsOf(id)])),
    stopTask: ({ id, owner }) => endShell(owner.id, id),
    cleanUp: async (children) => void (await Promise.all(children.map(({ id }) => endShellsOf(id)))),
    /** While the stream is down or behind, nothing shows a new child, or a run that the Stop itself has woken. */
    async sweep({ id: top }, { turnId }) {
      for (let round = 0; turnId === undefined && round < SWEEPS; round++) {
        const working = [...(await server.working())]
        const found = await Promise.all(working.map(async (id) => (await isUnder(top, id)) && orMissing(interrupt(id))))
        if (!found.some(Boolean)) return
        await new Promise<void>((resolve) => context.clock.after(WAKE_MS, resolve, { keepAlive: true }))
      }
    },
    send: async ({ id }, text) => void (await request(`POST ${sessionPath(id)}/prompt`, { text })),
    async transcript({ id }) {
      const history = await server.messages(id)
      if (history === undefined) return undefined
      const events = [creationOf({ id }), ...eventsOf(id, history, { seen: () => "none", isBusy: undefined })]
      const scratch = scratchContext()
      return transcriptIn(id, events, (event) => translate(event, scratch))
    },
    async catchUp(root, known) {
      const ids = [root, ...known].map(({ id }) => id)
      await tellAll(context, await readBack(server, ids, shared), tell)
    },
  }
}

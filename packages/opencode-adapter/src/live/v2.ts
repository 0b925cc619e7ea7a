// The live client's dealings with OpenCode 2: its sessions, their prompts, and its requests.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import type { Context } from "../memory.ts"
import { creationOf } from "../v2/history.ts"
import { DIRECTORY, sessionPath } from "../v2/server.ts"
import { ownerOf, requestIn } from "../v2/translate.ts"
import { type Event, eventOf } from "../v2/envelope.ts"
import type { Asking } from "./approvals.ts"
import {
  type Dialect,
  type DialectParts,
  modelOf,
  type OpenCodeThreadOptions,
  rootIdIn,
  untilReady,
} from "./dialect.ts"

function askingIn(event: Event, context: Context): Asking | undefined {
  const wait = requestIn(event, context)
  if (wait === undefined) return undefined
  const { id: sessionId, requestId: id, summary = null } = wait
  const kind = wait.reason === "approval" ? "approval" : "input"
  const path = `${sessionPath(sessionId)}/${kind === "approval" ? "permission" : "form"}/${encodeURIComponent(id)}`
  const reply = `POST ${path}/reply`
  const asking = { id, sessionId, kind, summary, method: event.type, params: event.data, reply } as const
  // "allow" answers no question.
  if (kind === "input") return { ...asking, allow: [`DELETE ${path}`, {}], deny: [`DELETE ${path}`, {}] }
  return { ...asking, allow: [reply, { decision: "once" }], deny: [reply, { decision: "reject" }] }
}

const ANSWERS = ["permission.replied", "form.replied", "form.cancelled"]
const CUT_SHORT = ["session.execution.failed", "session.execution.interrupted", "session.deleted"]

/** A prompt to a root that is at work. The run may end without it, and then the next run is the prompt's turn. */
interface Steer {
  readonly sessionId: string
  /** Undefined for a session's first prompt, which is listed only so that no later one takes its events. */
  readonly onTaken: (() => void) | undefined
  inboxId?: unknown
}

export function speakV2({ live, http, approvals, context, request }: DialectParts): Dialect {
  /** The prompts that are on their way, by the route of the interrupt that must not overtake them. */
  const prompting = new Map<string, Promise<unknown>>()
  const steers = new Set<Steer>()
  const interruptOf = (id: string): string => `POST ${sessionPath(id)}/interrupt`

  function inTurn<A>(id: string, prompt: Promise<A>): Promise<A> {
    const route = interruptOf(id)
    const all = Promise.allSettled([prompting.get(route), prompt])
    prompting.set(route, all)
    void all.then(() => prompting.get(route) === all && prompting.delete(route))
    return prompt
  }

  async function control(method: string, params: Fields): Promise<unknown> {
    await prompting.get(method)
    return http.request(method, params)
  }

  async function prompt(id: string, text: string, setQueued: (isQueued: boolean) => void): Promise<void> {
    const method = `POST ${sessionPath(id)}/prompt`
    if (!live.isReady) await untilReady(live, method, setQueued)
    const earlier = [...steers].filter(({ sessionId }) => sessionId === id)
    const hasTurn = Boolean(live.connection.turn(id)?.id)
    for (const first of earlier) if (hasTurn && !first.onTaken) steers.delete(first)
    // The events of the first prompt may still be on their way.
    const isBehind = hasTurn || earlier.length > 0
    const steer = { sessionId: id, onTaken: isBehind ? () => setQueued(false) : undefined }
    if (isBehind) setQueued(true)
    steers.add(steer)
    await inTurn(id, http.request(method, { text })).catch((error) => {
      steers.delete(steer)
      throw error
    })
  }

  async function infoOf(resumed: string | undefined, { cwd, agent, params, ...options }: OpenCodeThreadOptions) {
    const named = modelOf(options.model)
    const model = named && { providerID: named.providerID, id: named.modelID }
    const settings = { ...(model && { model }), ...(agent && { agent }) }
    const [method, body] =
      resumed === undefined
        ? ["POST /api/session", { ...params, ...settings, ...(cwd && { location: { directory: cwd } }) }]
        : [`GET ${sessionPath(resumed)}`, {}]
    const info = fieldsOf(fieldsOf(await request(method, body)).data)
    const id = rootIdIn(info, method)
    for (const [name, value] of resumed === undefined ? [] : Object.entries(settings)) {
      await request(`POST ${sessionPath(id)}/${name}`, { [name]: value })
    }
    return { id, info }
  }

  return {
    control,
    subjectOf(frame) {
      const event = eventOf(frame)
      const parentId = event?.type === "session.created" ? textOf(event.data.parentID) : undefined
      return { id: event && ownerOf(event, context.shared), parentId }
    },
    expect(frame) {
      const event = steers.size > 0 ? eventOf(frame) : undefined
      if (event === undefined) return
      const { type, data } = event
      const own = [...steers].filter(({ sessionId }) => sessionId === data.sessionID)
      const isPrompt = type === "session.inbox.enqueued" && fieldsOf(data.item).type === "user"
      const next = isPrompt ? own.find(({ inboxId }) => inboxId === undefined) : undefined
      if (next) next.inboxId = data.inboxID
      for (const steer of own) {
        const hasLeftInbox = /^session\.inbox\.(?:delivered|cancelled)$/.test(type) && data.inboxID === steer.inboxId
        if (!hasLeftInbox && !CUT_SHORT.includes(type)) continue
        steers.delete(steer)
        steer.onTaken?.()
      }
    },
    hear(frame, tag) {
      const event = eventOf(frame)
      if (event === undefined) return
      const { type, data } = event
      if (ANSWERS.includes(type)) approvals.withdraw(textOf(data.requestID ?? data.id) ?? "")
      if (CUT_SHORT.includes(type)) approvals.withdrawAllOf(data.sessionID)
      const asking = askingIn(event, context)
      if (asking !== undefined) approvals.ask(asking, tag)
    },
    send: (id, send) => live.whenReady(`POST ${sessionPath(id)}/prompt`, () => inTurn(id, send())),
    async open(resumed, options) {
      const { id, info } = await infoOf(resumed, options)
      return {
        id,
        place: { [DIRECTORY]: fieldsOf(info.location).directory },
        shown: creationOf(info),
        prompt: (text, setQueued) => prompt(id, text, setQueued),
        interrupt: () => control(interruptOf(id), {}),
      }
    },
  }
}

// The live client's dealings with OpenCode 1: its sessions, their prompts, and its requests.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { Calls } from "@agent-rollcall/node/adapter"
import { sessionPath } from "../control-v1.ts"
import { ANSWERS, type Event, eventOf, REQUESTS, sessionOf, sessionShown, summaryOf } from "../events.ts"
import { latestRun } from "../memory.ts"
import { Asked } from "../wire.ts"
import type { Asking } from "./approvals.ts"
import { type Dialect, type DialectParts, modelOf, rootIdIn, untilReady } from "./dialect.ts"

const checkAsked = shapeChecker(Asked)

function askingIn({ type: method, properties: params }: Event): Asking | undefined {
  const kind = REQUESTS.get(method)
  const asked = kind && checkAsked(params)
  if (kind === undefined || asked === undefined || asked instanceof WrongShape) return undefined
  const route = `POST /${kind === "approval" ? "permission" : "question"}/${encodeURIComponent(asked.id)}`
  const reply = `${route}/reply`
  const asking = { id: asked.id, sessionId: asked.sessionID, kind, summary: summaryOf(asked), method, params, reply }
  // "allow" answers no question.
  if (kind === "input") return { ...asking, allow: [`${route}/reject`, {}], deny: [`${route}/reject`, {}] }
  return { ...asking, allow: [reply, { reply: "once" }], deny: [reply, { reply: "reject" }] }
}

const showsLoop = ({ type, properties }: Event): boolean =>
  type === "session.error" || (type === "message.updated" && fieldsOf(properties.info).role === "assistant")

export function speakV1({ live, http, approvals, context, request }: DialectParts): Dialect {
  /** Sessions whose prompt is sent but not yet at work, each with the aborts that wait for that. */
  const starting = new Map<string, Array<number>>()
  const aborts = new Calls("opencode", live.intake.clock, http.timeoutMs)
  void live.closed.then((reason) => aborts.close(reason))

  function noteStarted(id: string): void {
    for (const abort of starting.get(id) ?? []) aborts.take(abort)?.resolve(undefined)
    starting.delete(id)
  }

  async function starts(id: string, isAtRest: boolean, prompt: () => Promise<unknown>): Promise<void> {
    if (isAtRest && !starting.has(id)) starting.set(id, [])
    try {
      await prompt()
    } catch (error) {
      noteStarted(id)
      throw error
    }
  }

  async function control(method: string, params: Fields): Promise<unknown> {
    // OpenCode takes a prompt before its loop runs, and an abort in between is lost.
    const [, waiting] = [...starting].find(([id]) => method === `POST ${sessionPath(id)}/abort`) ?? []
    if (waiting !== undefined && live.isReady) await aborts.start(method, (id) => waiting.push(id))
    return http.request(method, params)
  }

  return {
    control,
    subjectOf(frame) {
      const event = eventOf(frame)
      const info = event?.type.startsWith("session.") ? event.properties.info : undefined
      return { id: event && sessionOf(event), parentId: textOf(fieldsOf(info).parentID) }
    },
    hear(frame, tag) {
      const event = eventOf(frame)
      if (event === undefined) return
      const { type, properties } = event
      if (showsLoop(event)) noteStarted(sessionOf(event) ?? "")
      if (ANSWERS.includes(type)) approvals.withdraw(textOf(properties.requestID) ?? "")
      if (type === "session.status" && fieldsOf(properties.status).type === "idle") {
        approvals.withdrawAllOf(properties.sessionID)
      }
      const asking = askingIn(event)
      if (asking !== undefined) approvals.ask(asking, tag)
    },
    send: (id, send) =>
      live.whenReady(`POST ${sessionPath(id)}/prompt_async`, () =>
        starts(id, latestRun(context.shared, id)?.isIdle === true, send),
      ),
    async open(resumed, options) {
      const settings = { model: modelOf(options.model), agent: options.agent }
      const [opening, body] =
        resumed === undefined ? ["POST /session", options.params] : [`GET ${sessionPath(resumed)}`]
      const info = fieldsOf(await request(opening, { ...body, directory: options.cwd }))
      const [id, place] = [rootIdIn(info, opening), { directory: textOf(info.directory) }]
      const method = `POST ${sessionPath(id)}/prompt_async`
      return {
        id,
        place,
        shown: sessionShown(info),
        async prompt(text, setQueued) {
          if (!live.isReady) await untilReady(live, method, setQueued)
          const params = { ...settings, ...place, parts: [{ type: "text", text }] }
          // A turn that has a key is already at work, and the prompt joins it.
          await starts(id, !live.connection.turn(id)?.id, () => http.request(method, params))
        },
        interrupt: () => control(`POST ${sessionPath(id)}/abort`, place),
      }
    },
  }
}

// The control half, which asks each server in the version that its events have shown.

import type { Control, ControlContext, ThreadRef } from "@agent-rollcall/core/adapter"
import { openControlV1 } from "./control-v1.ts"
import { translate } from "./translate.ts"
import { openControlV2 } from "./v2/control.ts"
import { sessions, SPEAKS_V2 } from "./v2/memory.ts"

/** `tell` takes each event that is read back. A live client gives its own, to treat them as it does the stream's. */
export function openControl(
  context: ControlContext,
  tell = (event: object): void => context.signal(translate(event, context).signals),
): Control & Required<Pick<Control, "send">> {
  const [v1, v2] = [openControlV1(context, tell), openControlV2(context, tell)]
  const isV2 = ({ id }: ThreadRef): boolean =>
    context.local.get(SPEAKS_V2) !== undefined || sessions.get(context.shared, id) !== undefined
  const controlOf = (thread: ThreadRef) => (isV2(thread) ? v2 : v1)
  return {
    stop: (thread, scope) => controlOf(thread).stop(thread, scope),
    send: (child, text) => controlOf(child).send(child, text),
    transcript: (child) => controlOf(child).transcript(child),
    catchUp: (root, known) => controlOf(root).catchUp(root, known),
    sweep: async (thread, scope) => (isV2(thread) ? v2.sweep(thread, scope) : undefined),
    // Only version 1 can be unable to spare them, and only version 2 has tasks.
    sparesOtherTurns: v1.sparesOtherTurns,
    stopTask: v2.stopTask,
    cleanUp: v2.cleanUp,
  }
}

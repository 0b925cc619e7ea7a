// What the app gives to one thread: a message for a child, or JSON of its own.

import { isProviderError, messageOf, RequestRejected, SendRefused, UnknownId } from "../errors.ts"
import { BoundedMemory } from "../memory.ts"
import type { Json } from "../model.ts"
import type { ExpectSignal, LingerSignal } from "../signal.ts"
import { step } from "./apply.ts"
import { isLongerThan } from "./frames.ts"
import { publish } from "./publish.ts"
import type { State } from "./state.ts"
import { isAppOwned, linkForInput, makeLink, type Node, refOf, type TreeLink } from "./tree.ts"

const quote = JSON.stringify

// ---- A message

function childToSendTo({ tree, overview }: State, id: string): Node {
  const node = tree.children.get(id)
  if (node !== undefined) return node
  if (tree.roots.has(id)) throw new SendRefused(`${quote(id)} is a root. Send to it through its thread.`)
  if (overview.findTask(id)) throw new SendRefused(`${quote(id)} is a background task, which takes no input.`)
  throw new UnknownId(id)
}

function whyNoInput(node: Node, link: TreeLink | null): string {
  if (isAppOwned(node)) return "a child that the app started takes none"
  if (link === null) return "its connection has ended. Resume its root first"
  if (link.control === null) return "its connection has no `request` function"
  return `${node.scope.provider} takes none for its subagents. Ask the root to pass it on`
}

export async function send(state: State, id: string, text: string): Promise<void> {
  const { sendBytes } = state.limits
  if (typeof text !== "string" || text.trim() === "") throw new TypeError("send takes a text that is not empty.")
  if (isLongerThan(sendBytes, text)) throw new RangeError(`The text is longer than the limit of ${sendBytes} bytes.`)
  const node = childToSendTo(state, id)
  const link = linkForInput(node)
  const refusal = (reason: string) => new SendRefused(`${quote(id)} cannot be given input: ${reason}`)
  if (node.isElsewhere) throw refusal("another host runs it.")
  if (link?.control?.send === undefined) throw refusal(`${whyNoInput(node, link)}.`)

  function tell(signal: ExpectSignal | LingerSignal): void {
    if (!link?.isAttached || node.thread.life.end === null || !node.thread.facts?.takesInput) return
    step(state, link, node, signal, { wire: null, at: null, now: state.clock.now(), line: null })
    link.setAlarm?.()
    publish(state, null)
  }
  // So that a `settled` or a Stop that follows cannot slip in before the provider shows the new run.
  const { run } = node.thread.life
  tell({ type: "expect", id: node.id })
  try {
    await link.control.send(refOf(node), text)
  } catch (error) {
    // Nobody knows whether a request that timed out, or was cut short, was taken.
    if (isProviderError(error) && !(error instanceof RequestRejected)) throw error
    tell({ type: "linger", id: node.id, waiting: false })
    throw refusal(link.mask(messageOf(error)))
  }
  if (node.thread.life.run === run) tell({ type: "expect", id: node.id })
}

// ---- The app's own JSON

/** A frozen copy, as it will be after a restart. */
function copyOf(data: Json, bytes: number): Json {
  const text: string | undefined = JSON.stringify(data)
  if (text === undefined) throw new TypeError("setAppData takes JSON. Give null to clear it.")
  if (isLongerThan(bytes, text)) throw new RangeError(`The app data is longer than the limit of ${bytes} bytes.`)
  return JSON.parse(text, (_key, value: Json) => Object.freeze(value))
}

export const runsElsewhere = (id: string): RangeError =>
  new RangeError(`Another host runs ${quote(id)}. Set its app data there.`)

export const taskTakesNoData = (id: string): TypeError =>
  new TypeError(`${quote(id)} is a background task, which takes no app data.`)

export function setAppData(state: State, id: string, data: Json): void {
  const { tree, limits, clock } = state
  const child = tree.children.get(id)
  const threads = child === undefined ? [...(tree.roots.get(id)?.threads ?? [])] : [child]
  const node = threads.find(({ thread }) => thread.extras?.appData !== undefined) ?? threads[0]
  if (node === undefined) throw state.overview.findTask(id) ? taskTakesNoData(id) : new UnknownId(id)
  // To change a thread would take it from the host that runs it.
  if (node.isElsewhere) throw runsElsewhere(id)
  const appData = copyOf(data, limits.appDataBytes)
  const link = node.home ?? makeLink(node.scope, new BoundedMemory(1))
  step(state, link, node, { type: "describe", appData }, { wire: null, at: null, now: null, line: null })
  publish(state, clock.now())
}

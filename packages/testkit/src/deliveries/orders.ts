// The deliveries of a recording: the other orders in which its frames could arrive.

import type { Adapter, Signal } from "@agent-rollcall/core/adapter"
import * as fc from "effect/FastCheck"
import { meaningsOf } from "../play/meanings.ts"
import type { PlayStep } from "../play/steps.ts"
import type { Delivery } from "./kinds.ts"

// Which frames may be moved or repeated, as told by the signals that the adapter makes of them.

interface Role {
  readonly isInbound: boolean
  /** A connection starts or ends here. */
  readonly isEdge: boolean
  readonly threadId: string | null
  /** It registers a child, and says nothing that depends on its place. */
  readonly isRegistration: boolean
  /** It shows a root, as a handshake may. */
  readonly showsRoot: boolean
  /** A later copy can be known for a repeat. */
  readonly isKeyed: boolean
}

/** Whether it tells how a thread stands now, with no key to say which run "now" is. */
function isNotice(signal: Signal): boolean {
  switch (signal.type) {
    case "active":
    case "linger":
      return true
    case "report":
    case "hint":
    case "wait":
      return signal.run === undefined
    case "output":
      return signal.run === undefined && !signal.passive
    case "task":
      return signal.source !== undefined
    default:
      return false
  }
}

function hasKey(signal: Signal): boolean {
  if (signal.type === "total" || signal.type === "cost" || signal.type === "task" || signal.type === "thought")
    return true
  if (signal.type === "call" && signal.messageId !== null) return true
  if (signal.type === "output" && signal.item !== undefined) return true
  return "run" in signal && signal.run !== undefined
}

export function rolesOf(adapter: Adapter, steps: ReadonlyArray<PlayStep>): Array<Role> {
  const wants = { thoughts: true, deltas: false }
  const meanings = meaningsOf(adapter, steps, wants)
  // An adapter may know a repeat by itself, and then makes no notice of the second copy.
  const twice = meaningsOf(
    adapter,
    steps.flatMap((step) => [step, step]),
    wants,
  )
  return steps.map(({ kind }, position) => {
    const { threadId = null, signals = [] } = meanings[position] ?? {}
    const again = twice[2 * position + 1]?.signals ?? []
    const isInbound = kind === "inbound"
    return {
      isInbound,
      isEdge: kind === "open" || kind === "end",
      threadId,
      isRegistration: isInbound && signals.some(({ type }) => type === "register") && !signals.some(isNotice),
      showsRoot: signals.some(({ type }) => type === "root"),
      isKeyed: isInbound && signals.some(hasKey) && !again.some(isNotice),
    }
  })
}

// Other ways in which a recording could arrive. Each is a list of positions, and shrinks towards the recorded order.

type Order = ReadonlyArray<number>
type Disturb = (order: Order, roles: ReadonlyArray<Role>) => fc.Arbitrary<Order>

const place = fc.noBias(fc.nat(1_000_000))
const picks = (most: number) => fc.array(fc.tuple(place, place), { maxLength: most, size: "max" })

const late: Disturb = (order, roles) => {
  const movable = order.filter((position) => roles[position]?.isRegistration)
  return fc.tuple(...movable.map(() => fc.option(place, { freq: 8 }))).map((places) => {
    const result = [...order]
    for (const [index, position] of movable.entries()) {
      const where = places[index] ?? null
      if (where === null) continue
      const from = result.indexOf(position)
      // No provider announces a child ahead of its conversation, unless the recording shows that it does.
      const earliest = result.slice(0, from).findIndex((other) => roles[other]?.showsRoot) + 1
      result.splice(from, 1)
      result.splice(result.length - (where % (result.length + 1 - earliest)), 0, position)
    }
    return result
  })
}

const repeatedAtOnce: Disturb = (order, roles) =>
  fc.subarray(order.filter((position) => roles[position]?.isInbound)).map((picked) => {
    const twice = new Set(picked)
    return order.flatMap((position) => (twice.has(position) ? [position, position] : [position]))
  })

const repeatedLater: Disturb = (order, roles) =>
  picks(20).map((picked) => {
    const keyed = order.filter((position) => roles[position]?.isKeyed)
    const result = [...order]
    for (const [which, where] of picked) {
      const position = keyed[which % keyed.length]
      if (position === undefined) break
      const first = result.indexOf(position)
      result.splice(first + 1 + (where % (result.length - first)), 0, position)
    }
    return result
  })

/** Each pick holds one thread back from some frame on, while the others go ahead. */
const interleaved: Disturb = (order, roles) =>
  picks(12).map((picked) =>
    picked.reduce((result, [from, length]) => {
      const start = from % Math.max(1, result.length)
      const end = start + 1 + (length % Math.max(1, result.length - start))
      const stretch = result.slice(start, end)
      const threadOf = (position = -1) => roles[position]?.threadId
      const isHeld = (position: number) => threadOf(position) === threadOf(stretch[0])
      const ahead = stretch.filter((position) => !isHeld(position))
      return [...result.slice(0, start), ...ahead, ...stretch.filter(isHeld), ...result.slice(end)]
    }, order),
  )

const shuffled: Disturb = (order) => fc.shuffledSubarray([...order], { minLength: order.length })

const cut: Disturb = (order) => place.map((lost) => order.slice(0, order.length - (lost % (order.length + 1))))

const dropped: Disturb = (order) =>
  fc
    .oneof(
      fc.noBias(fc.subarray([...order])),
      // A stretch, as when a socket drops and comes back.
      fc
        .tuple(place, fc.nat(8))
        .map(([from, length]) => order.slice(from % Math.max(1, order.length)).slice(0, length)),
    )
    .map((positions) => {
      const lost = new Set(positions)
      return order.filter((position) => !lost.has(position))
    })

/** No frame crosses the start or the end of a connection. */
const inEachConnection =
  (disturb: Disturb): Disturb =>
  (order, roles) => {
    const edges = order.flatMap((position, index) => (roles[position]?.isEdge ? [index] : []))
    const parts = [...edges, order.length].flatMap((end, index) => [
      disturb(order.slice((edges[index - 1] ?? -1) + 1, end), roles),
      fc.constant(order.slice(end, end + 1)),
    ])
    return fc.tuple(...parts).map((orders) => orders.flat())
  }

const DISTURBANCES: Record<Delivery, ReadonlyArray<Disturb>> = {
  late: [inEachConnection(late)],
  repeated: [repeatedAtOnce, inEachConnection(repeatedLater)],
  interleaved: [inEachConnection(interleaved)],
  shuffled: [inEachConnection(shuffled)],
  dropped: [dropped],
  cut: [cut],
}

export function ordersOf(roles: ReadonlyArray<Role>, deliveries: ReadonlyArray<Delivery>): fc.Arbitrary<Order> {
  const unknown = deliveries.find((delivery) => !Object.hasOwn(DISTURBANCES, delivery))
  if (unknown !== undefined) {
    throw new TypeError(`There is no delivery named ${unknown}; use ${Object.keys(DISTURBANCES).join(", ")}.`)
  }
  const recorded: fc.Arbitrary<Order> = fc.constant([...roles.keys()])
  return deliveries
    .flatMap((delivery) => DISTURBANCES[delivery])
    .reduce((orders, disturb) => orders.chain((order) => disturb(order, roles)), recorded)
}

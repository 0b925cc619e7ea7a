// Other ways in which a recording's frames could arrive. Each is a list of positions, so a failure prints small.

import * as fc from "effect/FastCheck"
import type { Frame } from "./recordings.ts"

type Frames = ReadonlyArray<Frame>
export type Order = ReadonlyArray<number>

export const inOrder = (frames: Frames, order: Order): Array<Frame> => order.map((position) => frames[position])

function isRegistration({ method, params, subtype }: Frame): boolean {
  const item = params?.item
  if (item?.type === "subAgentActivity") return item.kind === "started"
  return (item?.tool === "spawnAgent" && method === "item/completed") || subtype === "task_started"
}

/** Whether it names its run: by turn id, run id, or else call id. */
function hasRunKey(frame: Frame): boolean {
  if (frame.method !== undefined) return Boolean(frame.params?.turnId ?? frame.params?.turn?.id)
  return frame.type === "system" && Boolean(frame.run_id ?? frame.tool_use_id)
}

const positionsOf = (frames: Frames, test: (frame: Frame) => boolean = () => true): Array<number> =>
  frames.flatMap((frame, position) => (test(frame) ? [position] : []))

const place = fc.noBias(fc.nat(10_000))

export function registrationsMoved(frames: Frames): fc.Arbitrary<Order> {
  const moved = positionsOf(frames, isRegistration)
  return fc.tuple(...moved.map(() => place)).map((places) => {
    const order = positionsOf(frames, (frame) => !isRegistration(frame))
    for (const [index, position] of moved.entries()) order.splice(places[index]! % (order.length + 1), 0, position)
    return order
  })
}

export const repeatedAtOnce = (frames: Frames, order: Order = positionsOf(frames)): fc.Arbitrary<Order> =>
  fc.subarray([...order]).map((twice) => order.flatMap((at) => (twice.includes(at) ? [at, at] : [at])))

export const repeatedLater = (frames: Frames, order: Order = positionsOf(frames)): fc.Arbitrary<Order> =>
  fc.array(fc.tuple(place, place), { maxLength: 20, size: "max" }).map((picks) => {
    const keyed = positionsOf(frames, hasRunKey)
    const result = [...order]
    for (const [which, where] of keyed.length === 0 ? [] : picks) {
      const position = keyed[which % keyed.length]!
      const first = result.indexOf(position)
      result.splice(first + 1 + (where % (result.length - first)), 0, position)
    }
    return result
  })

/** Moved registrations and both kinds of repeat, together. */
export const disordered = (frames: Frames): fc.Arbitrary<Order> =>
  registrationsMoved(frames)
    .chain((order) => repeatedAtOnce(frames, order))
    .chain((order) => repeatedLater(frames, order))

export const cut = (orders: fc.Arbitrary<Order>): fc.Arbitrary<Order> =>
  fc.tuple(orders, place).map(([order, length]) => order.slice(0, length % (order.length + 1)))

export const dropped = (frames: Frames): fc.Arbitrary<Order> =>
  fc
    .oneof(
      fc.noBias(fc.subarray(positionsOf(frames))),
      // A stretch, as when a socket drops and comes back.
      fc.tuple(place, fc.nat(8)).map(([from, length]) =>
        positionsOf(frames)
          .slice(from % frames.length)
          .slice(0, length),
      ),
    )
    .map((lost) => positionsOf(frames).filter((position) => !lost.includes(position)))

export const shuffled = (frames: Frames): fc.Arbitrary<Order> =>
  fc.shuffledSubarray(positionsOf(frames), { minLength: frames.length })

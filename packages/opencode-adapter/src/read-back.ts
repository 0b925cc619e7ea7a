// What both versions need to read state back from a server.

import { type ControlContext, fieldsOf } from "@agent-rollcall/core/adapter"

export const isNotFound = (error: unknown): boolean => fieldsOf(error).code === 404

/** Undefined if the server has no such thing. */
export const orMissing = <A>(asking: Promise<A>): Promise<A | undefined> =>
  asking.catch((error) => (isNotFound(error) ? undefined : Promise.reject(error)))

/** In one go, unless a store fills up on the way. */
export async function tellAll<Event>(
  { room }: ControlContext,
  events: Iterable<Event>,
  tell: (event: Event) => void,
): Promise<void> {
  for (const event of events) {
    const full = room?.()
    if (full !== undefined) await full
    tell(event)
  }
}

/** A promise that the conformance suite holds an adapter to. */
export type PromiseName =
  | "detects-its-wire"
  | "reads-every-frame"
  | "root-is-no-child"
  | "lists-every-child"
  | "ends-for-the-right-reason"
  | "ended-carries-outcome"
  | "frames-have-their-owner"
  | "usage-is-never-overstated"
  | "usage-is-exact"
  | "events-keep-their-order"
  | "order-changes-nothing"
  | "repeats-are-silent"
  | "garbage-is-harmless"
  | "text-equals-parsed"
  | "restore-changes-nothing"

export const PROMISES: Readonly<Record<PromiseName, string>> = {
  "detects-its-wire": "detect knows the provider's frames, and no others",
  "reads-every-frame": "a sound recording gives no diagnostic",
  "root-is-no-child": "a root is never registered as a child",
  "lists-every-child": "every child is listed, under its parent, and nothing else is",
  "ends-for-the-right-reason": "each child ends as it really did, so idle is not taken for success",
  "ended-carries-outcome": "the ended event already has the status, result and error",
  "frames-have-their-owner": "each frame is tagged with the thread that it belongs to",
  "usage-is-never-overstated": "usage is never more than what was spent",
  "usage-is-exact": "usage is exact where the recording shows all of it, and whenever it says complete",
  "events-keep-their-order": "started and ended alternate, parents come first, and every child that starts also ends",
  "order-changes-nothing": "late registrations and repeated frames do not change the outcome",
  "repeats-are-silent": "a frame that comes twice makes no second event or item",
  "garbage-is-harmless": "an unknown frame changes nothing, and a damaged one does not make the adapter throw",
  "text-equals-parsed": "text, bytes and parsed frames mean the same",
  "restore-changes-nothing": "saving and restoring after any frame changes nothing",
}

/** An adapter broke a promise of the conformance suite. The message has the evidence. */
export class BrokenPromise extends Error {
  readonly _tag = "BrokenPromise"
  override readonly name = "BrokenPromise"
  readonly promise: PromiseName

  constructor(promise: PromiseName, where: string, evidence: string) {
    super(`${where} breaks the promise ${promise}: ${PROMISES[promise]}.\n\n${evidence}`)
    this.promise = promise
  }
}

import type { EndCause, EndStatus } from "../model.ts"
import type { HeldCause, Phase } from "./rules.ts"

/** When a signal came. */
export interface Moment {
  /** The frame's own timestamp. Only these are compared, since two machines' clocks differ. */
  readonly wire: number | null
  /** The time that goes into records. */
  readonly at: number | null
  /** The clock that measures the grace. Null for a replayed frame that has no timestamp. */
  readonly now: number | null
}

export interface Held {
  readonly cause: HeldCause
  readonly status: EndStatus
  readonly result: string | null
  readonly error: string | null
  readonly at: number | null
}

/** A grace that is under way. With no `since`, it starts at the next tick. */
export interface Grace {
  readonly since: number | null
}

/** Where a thread stands. This is the one place where status is stored. */
export interface Life {
  readonly phase: Phase
  readonly run: number
  /** Null for a run that a notice with no key opened. */
  readonly key: string | null
  readonly earlierKeys: ReadonlyArray<string>
  readonly rootTurnId: string | null
  readonly end: { readonly status: EndStatus; readonly cause: EndCause } | null
  readonly held: Held | null
  /** With a held hint, the wait for a report. With none, the wait for a `linger` or an expected run. */
  readonly grace: Grace | null
  readonly hasLingered: boolean
  /** Stop was asked of this run, so its going quiet is no success. */
  readonly isStopAsked: boolean
  readonly result: string | null
  readonly draft: string | null
  readonly error: string | null
  readonly startedAt: number | null
  readonly endedAt: number | null
  /** The wire time of the latest notice of state. A notice from before it is stale. */
  readonly noticedAt: number | null
}

export const initialLife: Life = {
  phase: "pending",
  run: 1,
  key: null,
  earlierKeys: [],
  rootTurnId: null,
  end: null,
  held: null,
  grace: null,
  hasLingered: false,
  isStopAsked: false,
  result: null,
  draft: null,
  error: null,
  startedAt: null,
  endedAt: null,
  noticedAt: null,
}

/** As `{ ...life, ...changes }`. V8 gives each spread of a spread a new shape, which slows all code that reads it. */
export function lifeWith(life: Life, changes: Partial<Life>): Life {
  const copy = {
    phase: life.phase,
    run: life.run,
    key: life.key,
    earlierKeys: life.earlierKeys,
    rootTurnId: life.rootTurnId,
    end: life.end,
    held: life.held,
    grace: life.grace,
    hasLingered: life.hasLingered,
    isStopAsked: life.isStopAsked,
    result: life.result,
    draft: life.draft,
    error: life.error,
    startedAt: life.startedAt,
    endedAt: life.endedAt,
    noticedAt: life.noticedAt,
  } satisfies Record<keyof Life, unknown>
  return Object.assign(copy, changes)
}

export const isStale = (life: Life, { wire }: Moment): boolean =>
  wire !== null && life.noticedAt !== null && wire < life.noticedAt

export const isNewer = (life: Life, { wire }: Moment): boolean =>
  wire !== null && (life.noticedAt === null || wire > life.noticedAt)

export const noticed = (life: Life, { wire }: Moment): number | null =>
  wire === null ? life.noticedAt : Math.max(wire, life.noticedAt ?? wire)

// What the adapter remembers. Many events name no run, so each is placed by its time, which also shows a late repeat.

import type { Memory, RunKey, Wants } from "@agent-rollcall/core/adapter"

export interface Context {
  readonly shared: Memory
  readonly local: Memory
  readonly wants?: Wants | undefined
  /** A saved session lacks the events that Copilot calls ephemeral, such as the one that ends a root's turn. */
  readonly isSaved?: boolean
}

/** Whose an event is, and when it happened. */
export interface Scene extends Context {
  readonly id: string
  readonly rootId: string
  readonly eventId: string
  readonly at: number
}

/** A thread's latest run. */
export interface Run {
  readonly key: string
  readonly interactionId: string | undefined
  readonly since: number
  readonly endedAt?: number | undefined
  /** The latest model call. */
  readonly step?: { readonly turnId: string; readonly since: number } | undefined
  /** That call asked for no tool. */
  readonly isAnswered?: boolean | undefined
}

export interface Thread {
  readonly run?: Run
  readonly firstKey?: string
  /** How many model calls were seen to begin. */
  readonly steps?: number
  readonly firstCall?: { readonly id: string; readonly inputTokens: number }
  readonly isTallied?: boolean
  readonly cwd?: string | undefined
  /** Its latest child, which names the one before it as its `sibling`. */
  readonly child?: string | undefined

  // Of a root
  /** Its events do not name their session, so its id is made up. */
  readonly isUnnamed?: boolean
  /** An error that no further model call has followed. */
  readonly fault?: { readonly error: string | undefined; readonly at: number } | undefined
  /** A background child has ended, and the root has yet to be told. */
  readonly isDue?: boolean

  // Of a child
  readonly rootId?: string
  readonly sibling?: string | undefined
  readonly startedAt?: number
  readonly isBackground?: boolean
  /** The root's turn that is behind its next run. */
  readonly rootTurnId?: string | undefined
  /** It was sent a message that it has not shown yet. */
  readonly isWrittenTo?: boolean
  /** When it was torn down, after which it never runs again. */
  readonly goneAt?: number
}

export function recall<Value>(memory: Memory, key: string): Value | undefined {
  const saved = memory.get(key)
  return saved === undefined ? undefined : JSON.parse(saved)
}

export const threadOf = ({ shared }: Context, id: string): Thread => recall(shared, `thread:${id}`) ?? {}

export const note = (context: Context, id: string, facts: Thread): void =>
  context.shared.set(`thread:${id}`, JSON.stringify({ ...threadOf(context, id), ...facts }))

export const keyOf = (run: Pick<Run, "key"> | undefined): RunKey | undefined => run && { key: run.key, sorts: false }

/** Undefined for an event from before the latest run. */
export function runAt(scene: Scene): Run | undefined {
  const { run } = threadOf(scene, scene.id)
  return run !== undefined && scene.at >= run.since ? run : undefined
}

/** Parents come first. */
export function descendantsOf(context: Context, top: string): Map<string, Thread> {
  const found = new Map([[top, threadOf(context, top)]])
  for (const parent of found.values()) {
    for (let id = parent.child; id !== undefined && !found.has(id); id = found.get(id)?.sibling) {
      found.set(id, threadOf(context, id))
    }
  }
  found.delete(top)
  return found
}

/** What a call was asked to do, for the child or the shell that comes of it. */
export const callKey = (ownerId: string, callId: string): string => `call:${ownerId}:${callId}`

export const isRoot = ({ id, rootId }: Scene): boolean => id === rootId

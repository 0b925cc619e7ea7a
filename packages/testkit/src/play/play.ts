import {
  type Adapter,
  createRollcall,
  type Diagnostic,
  type FrameTag,
  type ItemEvent,
  type Prices,
  type Rollcall,
  type Subagent,
  type SubagentEvent,
  type Task,
} from "@agent-rollcall/core"
import { createPlayer } from "@agent-rollcall/node/internal"
import type { PlayStep } from "./steps.ts"

/** All that a Rollcall told its listeners. */
export interface PlayLog {
  readonly events: ReadonlyArray<SubagentEvent>
  readonly items: ReadonlyArray<ItemEvent>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** What came of playing a recording to its end. */
export interface Played extends PlayLog {
  /** The records once the connection has ended. */
  readonly subagents: ReadonlyArray<Subagent>
  /** The background tasks at that time. */
  readonly tasks: ReadonlyArray<Task>
  /** One for each step. Null where the step is no frame from the provider. */
  readonly tags: ReadonlyArray<FrameTag | null>
}

export function makeLog(): { readonly log: PlayLog; readonly listen: (rollcall: Rollcall) => Rollcall } {
  const events: Array<SubagentEvent> = []
  const items: Array<ItemEvent> = []
  const diagnostics: Array<Diagnostic> = []
  function listen(rollcall: Rollcall): Rollcall {
    rollcall.subscribe((event) => events.push(event))
    rollcall.onItem((item) => items.push(item))
    // That one says nothing against the recording, and comes only because the kit itself listens to items.
    rollcall.onDiagnostic((diagnostic) => diagnostic.code !== "text_not_forwarded" && diagnostics.push(diagnostic))
    return rollcall
  }
  return { log: { events, items, diagnostics }, listen }
}

export interface PlayOptions {
  /** A new Rollcall takes over from a snapshot after every step. */
  readonly restoring?: boolean
  readonly prices?: Prices
  /** Called with each Rollcall before it is given anything. */
  readonly listen?: (rollcall: Rollcall) => void
  readonly afterStep?: (rollcall: Rollcall, step: PlayStep, tag: FrameTag | null) => void
}

/** Plays steps to the end of their connection, on the wire's time. */
export function playSteps(adapter: Adapter, steps: ReadonlyArray<PlayStep>, options: PlayOptions = {}): Played {
  const { log, listen } = makeLog()
  function create(): Rollcall {
    const made = listen(createRollcall({ prices: options.prices }))
    options.listen?.(made)
    return made
  }
  let rollcall = create()
  let player = createPlayer(rollcall, { adapter })
  const openings = new Map<number | undefined, PlayStep>()

  function restore(step: PlayStep): void {
    const { kind, connection, line } = step
    if (kind === "open" || kind === "end") openings.delete(connection)
    if (kind === "open") openings.set(connection, step)
    else if (kind !== "end" && !openings.has(connection)) openings.set(connection, { kind: "open", connection, line })
    const saved = JSON.stringify(rollcall.snapshot())
    rollcall = create()
    rollcall.restore(JSON.parse(saved))
    player = createPlayer(rollcall, { adapter })
    for (const opening of openings.values()) player.playEntry(opening, opening.line)
  }

  const tags = steps.map((step) => {
    const tag = player.playEntry(step, step.line) ?? null
    options.afterStep?.(rollcall, step, tag)
    if (options.restoring) restore(step)
    return tag
  })
  player.end()
  return { ...log, tags, subagents: rollcall.list(), tasks: rollcall.tasks() }
}

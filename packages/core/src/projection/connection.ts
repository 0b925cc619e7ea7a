// One connection, and the way of its frames: `read` gives a frame to the adapter, and `take` applies the signals and
// publishes what they changed.

import type { Adapter, Translation } from "../adapter-contract.ts"
import type { AttachOptions, Connection, StopVerdict } from "../api.ts"
import { sharedWeakMap } from "../copies.ts"
import { messageOf } from "../errors.ts"
import { BoundedMemory, DECLARED_ROOT } from "../memory.ts"
import type { DiagnosticCode, FrameTag } from "../model.ts"
import { diagnosticMasker } from "../secrets/mask.ts"
import { applySignals, applyVerdict, cutOff, dropLink, endTimers, moveHome, step, tick } from "./apply.ts"
import { asText, isLongerThan, parseFrame, UNREADABLE, wellFormed, wellSkimmed } from "./frames.ts"
import { wantsItems } from "./items.ts"
import { declareRoot, findNode, findOrAddNode } from "./membership.ts"
import { listenIn } from "./outbox.ts"
import { publish, refreshAbilities } from "./publish.ts"
import { turnOf } from "./roots.ts"
import { noteLacking, Spawns } from "./spawns.ts"
import { addLink, diagnose, isReleased, reportFailure, scopeFor, type State } from "./state.ts"
import { isStoppingTree, stop } from "./stop.ts"
import { isRoot, makeLink, type Mark, type Node, refOf, type Source, type TreeLink } from "./tree.ts"

/** Any provider shows itself within so many frames. */
const FRAMES_TO_RECOGNISE = 5

const NOTHING: Translation = { threadId: null, signals: [] }

/** After a restore, a new connection carries on where a saved one of the same provider and prefix left off. */
function linkFor(state: State, provider: string, prefix: string): TreeLink {
  const scope = scopeFor(state, provider, prefix)
  const [first] = scope.links
  const link = first?.isAttached === false ? first : makeLink(scope, new BoundedMemory(state.limits.adapterMemory))
  link.isAttached = true
  scope.links.delete(link)
  addLink(state, link)
  return link
}

/** As a callback, `push` gets more than a frame: from `forEach` an index and the array, from an emitter anything. */
const lineGiven = (line: unknown, rest: ReadonlyArray<unknown>): number | null =>
  typeof line === "number" && rest.length === 0 ? line : null

/** `last` is the thread of the last signal, which usually saves a second look-up. */
function tagOf(state: State, link: TreeLink, translation: Translation, last: Node | undefined): FrameTag {
  const { threadId, signals, isRequest = false } = translation
  if (threadId === null) return { owner: "connection", subagentId: null, rootId: null, isRequest }
  const isLast = last !== undefined && signals[signals.length - 1]?.id === threadId
  const node = isLast ? last : findNode(state, link.scope, threadId)
  const rootId = node?.root?.id ?? null
  const owner = rootId === null ? "foreign" : node?.shown ? "child" : "root"
  // A mounted root does the work of the subagent that it is under.
  const subagentId = (node?.shown ?? node?.root?.mount?.shown)?.record.id ?? null
  return { owner, subagentId, rootId, isRequest }
}

/** What Rollcall's own code can do with a connection, beyond its public methods. */
interface Internals {
  readonly leaveThread: (threadId: string) => void
  readonly accountForSpawns: Spawns["account"]
  readonly markLacking: (threadId: string) => void
  readonly isStopping: () => boolean
  readonly modelUnder: (threadId: string) => string | null
  readonly setDeaf: (isDeaf: boolean) => void
  readonly replayVerdict: (verdict: StopVerdict, line: number) => void
}

const internals = sharedWeakMap<Connection, Internals>("connections")

/** For a thread that was closed: its root is open no more, so a store may prune it. */
export const leaveThread = (connection: Connection, threadId: string): void =>
  internals.get(connection)?.leaveThread(threadId)

/** For an input that has come to its end for now, while its connection stays open. */
export const accountForSpawns = (connection: Connection, which: "returned" | "all"): void =>
  internals.get(connection)?.accountForSpawns(which)

/** The thread may have children that are not listed, so the usage of its subtree is a lower bound. */
export const markLacking = (connection: Connection, threadId: string): void =>
  internals.get(connection)?.markLacking(threadId)

/** Whether a Stop that reaches this connection is under way. */
export const isStopping = (connection: Connection): boolean => internals.get(connection)?.isStopping() ?? false

/** For a child of the app's: the model of the provider's thread that does its current run. */
export const modelUnder = (connection: Connection, threadId: string): string | null =>
  internals.get(connection)?.modelUnder(threadId) ?? null

/** While a transport is down, its children's silence is not their own. */
export const setDeaf = (connection: Connection, isDeaf: boolean): void => internals.get(connection)?.setDeaf(isDeaf)

export const replayVerdict = (connection: Connection, verdict: StopVerdict, line: number): void =>
  internals.get(connection)?.replayVerdict(verdict, line)

export interface InternalAttachOptions extends AttachOptions {
  /** Gets the value of each inbound text that had to be parsed, so that a replay need not parse it again. */
  readonly onParsed?: (value: unknown) => void
  /** For a replay into a store: the mark of the present frame. */
  readonly mark?: (() => Mark | undefined) | undefined
  /** As `Scope.hasLongIds`. */
  readonly hasLongIds?: boolean | undefined
}

export function connect(state: State, adapter: Adapter, options: InternalAttachOptions, onEnd: () => void): Connection {
  const { request } = options
  if (options.stopChildrenOfFailedTurns && request === undefined) {
    throw new TypeError("stopChildrenOfFailedTurns needs a `request` function.")
  }
  const { record, prefix, rootId, env } = options
  const mask = diagnosticMasker(env)
  const tell =
    record === undefined
      ? undefined
      : listenIn(record, { provider: adapter.name, prefix, rootId, env, phrases: adapter.phrases }, (error) => {
          const scope = scopeFor(state, adapter.name, prefix ?? "")
          diagnose(state, scope, "listener_failed", mask(`The recorder failed: ${messageOf(error)}`), null)
        })
  const link = linkFor(state, adapter.name, prefix ?? "")
  link.isMarked = options.mark !== undefined
  const translator = adapter.open({ shared: link.scope.memory, local: link.memory }, state.wants)
  const recordedTime = typeof options.time === "function" ? options.time : undefined
  const isReplay = options.time === "wire" || recordedTime !== undefined
  let spawns: Spawns | undefined
  let frameCount = 0
  let isRecognised = false
  let hasEnded = false
  let hasToldWithheld = false
  let isDeaf = false
  let pause: Promise<void> | undefined
  /** The report that a hint waits for may lie unread behind a pause of our own. */
  let noGraceEndsBefore = -Infinity
  let alarm: { readonly due: number; readonly cancel: () => void } | null = null

  const report = (code: DiagnosticCode, message: string, line: number | null): void =>
    diagnose(state, link.scope, code, mask(message), line, options.file?.())

  function setAlarm(): void {
    const due = hasEnded || link.inGrace.size === 0 ? Infinity : Math.max(link.nextDue, noGraceEndsBefore)
    if (isReplay || due === (alarm?.due ?? Infinity)) return
    alarm?.cancel()
    alarm = due === Infinity ? null : { due, cancel: state.clock.after(Math.max(0, due - state.clock.now()), ring) }
  }

  function ring(): void {
    alarm = null
    const now = state.clock.now()
    tick(state, link, now)
    publish(state, now)
    setAlarm()
  }

  function holdGraces(until: number): void {
    if (!isReplay) noGraceEndsBefore = until
    setAlarm()
  }

  function room(): Promise<void> | undefined {
    const wait = pause === undefined && !hasEnded ? state.keeper.room(link) : undefined
    if (wait === undefined) return pause
    holdGraces((link.readsSince = Infinity))
    return (pause = wait.then(() => {
      pause = undefined
      if (!isDeaf) link.readsSince = state.clock.now()
      holdGraces(state.clock.now() + state.limits.graceMs)
    }))
  }

  function sourceOf(time: number | undefined, line: number | null): Source {
    const wire = time !== undefined && Number.isFinite(time) ? time : null
    if (wire !== null) link.latestWire = Math.max(wire, link.latestWire ?? wire)
    const now = isReplay ? recordedTime?.() : state.clock.now()
    if (now === undefined)
      return { wire, at: wire ?? link.latestWire, now: wire === null ? null : link.latestWire, line }
    return { wire, at: wire ?? now, now, line }
  }

  /** A frame that could not be read may have been an item. A saved session's reader knows whose, and says so itself. */
  function noteLost(threadId: string | null, source: Source): void {
    if (state.transcripts === null || hasEnded || options.file?.() !== undefined) return
    const nodes = threadId === null ? [...link.unsettled] : [link.scope.nodes.get(threadId)]
    for (const node of nodes) {
      if (node !== undefined && !isRoot(node)) step(state, link, node, { type: "unheard", id: node.id }, source)
    }
  }

  function unreadable(line: number | null, direction: "in" | "out"): Translation {
    if (direction === "in") noteLost(null, { wire: null, at: null, now: null, line, mark: options.mark?.() })
    return NOTHING
  }

  function read(frame: unknown, line: number | null, direction: "in" | "out"): Translation {
    const { lineBytes } = state.limits
    if (isLongerThan(lineBytes, frame)) {
      report("line_too_long", `This frame is longer than the limit of ${lineBytes} bytes, and is skipped.`, line)
      return unreadable(line, direction)
    }
    try {
      const text = asText(frame)
      const skimmed = text !== null && direction === "in" ? translator.skim?.(text) : undefined
      if (skimmed !== undefined) return wellSkimmed(skimmed)
      const value = text === null ? frame : parseFrame(text, (code, message) => report(code, message, line), mask)
      // Plain words between frames are a program's chatter, and no torn frame.
      if (value === UNREADABLE) return text?.includes("{") ? unreadable(line, direction) : NOTHING
      if (direction === "out") return wellFormed({ threadId: null, signals: translator.sent?.(value) ?? [] })
      if (text !== null) options.onParsed?.(value)
      isRecognised ||= adapter.detect(value)
      return wellFormed(translator.translate(value))
    } catch (error) {
      report("adapter_failed", `The ${adapter.name} adapter failed on this frame: ${messageOf(error)}`, line)
      return unreadable(line, direction)
    }
  }

  function take(translation: Translation, line: number | null): FrameTag {
    if (translation.problem !== undefined) report("invalid_frame", translation.problem, line)
    if (translation.withheld !== undefined && !hasToldWithheld && wantsItems(state)) {
      hasToldWithheld = true
      report("text_not_forwarded", String(translation.withheld), line)
    }
    isRecognised ||= translation.signals.length > 0
    const mark = options.mark?.()
    const source = sourceOf(translation.at, line)
    if (mark !== undefined) source.mark = mark
    let last: Node | undefined
    if (hasEnded) {
      report("connection_ended", "A frame was passed to a connection that has ended. Attach a new connection.", line)
    } else {
      if (source.now !== null && source.now >= noGraceEndsBefore) tick(state, link, source.now)
      const signals = state.keeper.beginFrame(link, translation, source, options.rootId)
      last = applySignals(state, link, signals, source, options.rootId)
      if (translation.spawns !== undefined) spawns ??= new Spawns(state, link, !isReplay)
      if (translation.problem !== undefined) noteLost(translation.threadId, source)
      spawns?.take(translation, line, options.file?.())
    }
    // Before any listener runs, since one may forget the root.
    const tag = tagOf(state, link, translation, last)
    publish(state, source.at)
    setAlarm()
    return tag
  }

  const signal: Connection["signal"] = (signals) => {
    // An answer that trails the end of its connection is no fault of the app's.
    if (hasEnded) return
    const translation = wellFormed({ threadId: null, signals })
    if (signals.length > 0) tell?.({ kind: "signals", signals })
    take(translation, null)
  }

  link.control =
    (request &&
      adapter.control?.({
        request,
        signal,
        room,
        clock: state.clock,
        wants: state.wants,
        shared: link.scope.memory,
        local: link.memory,
      })) ??
    null
  if (link.control?.describe) describeNewChildren(state, link)
  if (options.stopChildrenOfFailedTurns) stopChildrenOfFailedTurns(state, link)
  link.isWatching = options.watches ?? false
  if (options.hasLongIds) link.scope.hasLongIds = true
  link.mask = mask
  link.transcriptSource = options.transcriptSource
  link.setAlarm = setAlarm
  if (tell) link.onVerdict = (stop) => tell({ kind: "signals", signals: [], stop })

  setAlarm()
  // A restored connection has open children, which can now be stopped.
  if (link.control !== null && link.unsettled.size > 0) {
    refreshAbilities(state, link.unsettled)
    publish(state, state.clock.now())
  }
  const connection: Connection = {
    signal,
    async catchUp(options) {
      if (request === undefined) throw new TypeError("catchUp needs a `request` function. Pass one to `attach`.")
      await state.keeper.afterLoads(() => catchUp(state, link, options?.only))
    },
    turn(threadId) {
      const node = findNode(state, link.scope, threadId)
      return node?.root && isRoot(node) ? turnOf(node, node.root) : undefined
    },
    push(frame, line, ...rest: Array<unknown>) {
      tell?.({ kind: "inbound", frame })
      frameCount++
      const number = lineGiven(line, rest) ?? frameCount
      return take(read(frame, number, "in"), number)
    },
    sent(frame, line, ...rest: Array<unknown>) {
      tell?.({ kind: "outbound", frame })
      const number = lineGiven(line, rest)
      take(read(frame, number, "out"), number)
    },
    declareRoot(threadId, rootId = options.rootId) {
      if (hasEnded && isReleased(state, link.scope)) return rootId ?? link.scope.prefix + threadId
      tell?.({ kind: "root", threadId, rootId })
      const source = sourceOf(undefined, null)
      const node = findOrAddNode(state, link, threadId)
      if (node.shown === null) moveHome(state, node, link)
      declareRoot(state, node, rootId, true, source)
      if (isRoot(node)) state.keeper.claim(link, node)
      if (isRoot(node) && !hasEnded) link.memory.set(DECLARED_ROOT, threadId)
      publish(state, source.at)
      return node.root?.id ?? threadId
    },
    room,
    warn(code, message, line) {
      report(code, message, line ?? null)
      if (code === "line_too_long" || code === "invalid_frame") unreadable(line ?? null, "in")
      publish(state, null)
    },
    end(cause = "connection_lost", about = {}) {
      if (cause !== "connection_lost" && cause !== "process_exited") {
        throw new TypeError(`A connection ends as "process_exited" or "connection_lost", not ${JSON.stringify(cause)}.`)
      }
      if (typeof about !== "object") throw new TypeError("After its cause, end takes { detail, exit }.")
      const { detail, exit } = about
      if (hasEnded) return
      tell?.({ kind: "end", cause, detail, exit: exit ?? undefined })
      hasEnded = true
      if (!isRecognised && frameCount >= FRAMES_TO_RECOGNISE) {
        report(
          "wrong_adapter",
          `None of the ${frameCount} frames was from ${adapter.name}. Is this the right adapter?`,
          null,
        )
      }
      const { at, now } = sourceOf(undefined, null)
      // Live, a timer would have ended these graces by now.
      if (isReplay && now !== null) tick(state, link, now)
      const end = { cause, detail: detail ? mask(detail) : null, at, mark: options.mark?.() }
      link.end = state.keeper.handsOver(link) ? null : end
      if (cause === "process_exited") endTimers(state, link, { wire: null, at, now, line: null, mark: end.mark })
      if (link.end !== null) cutOff(state, link, link.unsettled, link.end)
      spawns?.account("all")
      dropLink(state, link)
      setAlarm()
      onEnd()
      publish(state, at)
    },
  }
  internals.set(connection, {
    leaveThread(threadId) {
      const node = link.scope.nodes.get(threadId)
      if (node?.home === link) state.keeper.leaveThread(node)
    },
    accountForSpawns(which) {
      spawns?.account(which)
      publish(state, null)
    },
    markLacking(threadId) {
      noteLacking(state, link, link.scope.nodes.get(threadId))
      publish(state, null)
    },
    setDeaf(value) {
      isDeaf = value
      link.readsSince = isDeaf || pause !== undefined ? Infinity : state.clock.now()
    },
    modelUnder(threadId) {
      const record = link.scope.nodes.get(threadId)?.shown?.record
      // The id that `rootUnder` gives a run's first root.
      const root = record && state.tree.roots.get(`${record.id}/${record.run}`)
      const [node] = root?.mount === undefined ? [] : root.threads
      return node?.thread.details.model ?? null
    },
    isStopping: () => link.stopCount > 0,
    replayVerdict(verdict, line) {
      const node = link.scope.nodes.get(verdict.threadId)
      if (node === undefined || hasEnded) return
      const { at } = sourceOf(undefined, line)
      applyVerdict(state, link, node, verdict, { at, line, mark: options.mark?.() })
      publish(state, at)
    },
  })
  return connection
}

// ---- When the core calls on an adapter's control half, other than in a Stop

function describeNewChildren(state: State, link: TreeLink): void {
  link.onRevealed = async (node) => {
    try {
      await link.control?.describe?.(refOf(node))
    } catch (error) {
      reportFailure(state, link, `read the details of ${JSON.stringify(node.id)}`, error)
    }
  }
}

function stopChildrenOfFailedTurns(state: State, link: TreeLink): void {
  const handled = new WeakMap<Node, string>()
  link.onRootMoved = (node) => {
    const { end, key: turnId } = node.thread.life
    if (!link.isAttached || node.root === null || !isRoot(node) || turnId === null) return
    if (end?.cause !== "reported" || end.status === "completed" || handled.get(node) === turnId) return
    handled.set(node, turnId)
    if (isStoppingTree(state, node.root.id)) return
    stop(state, node.root.id, { turnId }).catch((error) => reportFailure(state, link, "stop a turn's children", error))
  }
}

/** Every root is tried. The first failure is thrown after that. */
export async function catchUp(state: State, link: TreeLink, only?: ReadonlyArray<string>): Promise<void> {
  const readBack = link.control?.catchUp
  if (readBack === undefined) return
  const roots = [...state.tree.roots.values()].flatMap(({ id, threads }) =>
    [...threads].flatMap((root) => {
      if (only?.includes(root.id) === false) return []
      // A root whose own connection has ended is taken over; one that another connection runs is not.
      if (root.scope !== link.scope || (root.home !== link && root.home?.isAttached)) return []
      const family = new Set([root])
      for (const node of state.tree.nodesUnder(id)) if (node.shown && family.has(node.shown.parent)) family.add(node)
      const [, ...known] = [...family].map(refOf)
      const isInDoubt = root.thread.life.phase === "inferred" || known.some(({ mayBeOpen }) => mayBeOpen)
      return root.home === link || isInDoubt ? [{ root: refOf(root), known }] : []
    }),
  )
  const results = await Promise.allSettled(roots.map(async ({ root, known }) => readBack(root, known)))
  for (const result of results) if (result.status === "rejected") throw result.reason
}

import type { AttachOptions, Connection } from "../api.ts"
import { sharedWeakMap } from "../copies.ts"
import { claimRoots } from "../durable/claims.ts"
import { type Mark, markFrame } from "../durable/marks.ts"
import { messageOf } from "../errors.ts"
import type { DiagnosticCode, FrameTag } from "../model.ts"
import { diagnosticMasker } from "../secrets/mask.ts"
import { listenIn, type StopVerdict } from "../tap.ts"
import type { Adapter, Translation } from "../translation.ts"
import { applySignals, applyVerdict, cutOff, dropLink, endTimers, tick } from "./apply.ts"
import { catchUp, describeNewChildren, stopChildrenOfFailedTurns } from "./control.ts"
import { asText, isLongerThan, parseFrame, UNREADABLE } from "./frames.ts"
import { noteLacking } from "./lacking.ts"
import { declareRoot, findNode, findOrAddNode } from "./membership.ts"
import { BoundedMemory } from "./memory.ts"
import { isRoot, type Link, makeLink, type Node } from "./nodes.ts"
import { publish, turnOf } from "./publish.ts"
import { Spawns } from "./spawns.ts"
import { addLink, diagnose, isReleased, scopeFor, type Source, type State } from "./state.ts"
import { wellFormed } from "./well-formed.ts"

/** Any provider shows itself within so many frames. */
const FRAMES_TO_RECOGNISE = 5

const NOTHING: Translation = { threadId: null, signals: [] }

/** After a restore, a new connection carries on where a saved one of the same provider and prefix left off. */
function linkFor(state: State, provider: string, prefix: string): Link {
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
function tagOf(state: State, link: Link, translation: Translation, last: Node | undefined): FrameTag {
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

export const replayVerdict = (connection: Connection, verdict: StopVerdict, line: number): void =>
  internals.get(connection)?.replayVerdict(verdict, line)

export interface ConnectOptions extends AttachOptions {
  /** Gets the value of each inbound text that had to be parsed, so that a replay need not parse it again. */
  readonly onParsed?: (value: unknown) => void
  /** For a replay into a store: the mark of the present frame. */
  readonly mark?: (() => Mark | undefined) | undefined
}

export function connect(state: State, adapter: Adapter, options: ConnectOptions, onEnd: () => void): Connection {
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
  const translator = adapter.open({ shared: link.scope.memory, local: link.memory })
  const recordedTime = typeof options.time === "function" ? options.time : undefined
  const isReplay = options.time === "wire" || recordedTime !== undefined
  let spawns: Spawns | undefined
  let frameCount = 0
  let isRecognised = false
  let hasEnded = false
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
    const wait = pause === undefined && !hasEnded ? state.ledger?.pace.room(link) : undefined
    if (wait === undefined) return pause
    holdGraces(Infinity)
    return (pause = wait.then(() => {
      pause = undefined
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

  function read(frame: unknown, line: number | null, direction: "in" | "out"): Translation {
    const { lineBytes } = state.limits
    if (isLongerThan(lineBytes, frame)) {
      report("line_too_long", `This frame is longer than the limit of ${lineBytes} bytes, and is skipped.`, line)
      return NOTHING
    }
    try {
      const text = asText(frame)
      const skimmed = text !== null && direction === "in" ? translator.skim?.(text) : undefined
      if (skimmed !== undefined) return wellFormed(skimmed)
      const value = text === null ? frame : parseFrame(text, (code, message) => report(code, message, line), mask)
      if (value === UNREADABLE) return NOTHING
      if (direction === "out") return wellFormed({ threadId: null, signals: translator.sent?.(value) ?? [] })
      if (text !== null) options.onParsed?.(value)
      isRecognised ||= adapter.detect(value)
      return wellFormed(translator.translate(value))
    } catch (error) {
      report("adapter_failed", `The ${adapter.name} adapter failed on this frame: ${messageOf(error)}`, line)
      return NOTHING
    }
  }

  function take(translation: Translation, line: number | null): FrameTag {
    if (translation.problem !== undefined) report("invalid_frame", translation.problem, line)
    isRecognised ||= translation.signals.length > 0
    const mark = options.mark?.()
    const marked = mark && markFrame(mark, translation)
    const { signals } = marked ?? translation
    const source = marked ? { ...sourceOf(translation.at, line), mark: marked.mark } : sourceOf(translation.at, line)
    let last: Node | undefined
    if (hasEnded) {
      report("connection_ended", "A frame came after the end of its connection. Attach a new connection.", line)
    } else {
      if (source.now !== null && source.now >= noGraceEndsBefore) tick(state, link, source.now)
      if (state.ledger !== null) claimRoots(state, state.ledger.claims, link, signals, source, options.rootId)
      last = applySignals(state, link, signals, source, options.rootId)
      if (translation.spawns !== undefined) spawns ??= new Spawns(state, link, !isReplay)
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
        shared: link.scope.memory,
        local: link.memory,
      })) ??
    null
  if (link.control?.describe) describeNewChildren(state, link)
  if (options.stopChildrenOfFailedTurns) stopChildrenOfFailedTurns(state, link)
  link.isWatching = options.watches ?? false
  link.mask = mask
  link.setAlarm = setAlarm
  if (tell) link.onVerdict = (stop) => tell({ kind: "signals", signals: [], stop })

  setAlarm()
  const connection: Connection = {
    signal,
    async catchUp(options) {
      if (request === undefined) throw new TypeError("catchUp needs a `request` function. Pass one to `attach`.")
      if (state.ledger !== null) await state.ledger.drafts.finished()
      await catchUp(state, link, options?.only)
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
      if (node.shown === null) node.home = link
      declareRoot(state, node, rootId, true, source)
      if (isRoot(node)) state.ledger?.claims.claim(link, node)
      publish(state, source.at)
      return node.root?.id ?? threadId
    },
    room,
    warn(code, message, line) {
      report(code, message, line ?? null)
      state.outbox.flush()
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
      const isLeftToNextHost = link.isWatching && state.isClosed && state.ledger !== null
      const end = { cause, detail: detail ? mask(detail) : null, at, mark: options.mark?.() }
      link.end = isLeftToNextHost ? null : end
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
      if (node?.home === link) state.ledger?.claims.leaveThread(node)
    },
    accountForSpawns(which) {
      spawns?.account(which)
      publish(state, null)
    },
    markLacking(threadId) {
      noteLacking(state, link, link.scope.nodes.get(threadId))
      publish(state, null)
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

// Stop: ask the target at once, ask each open descendant once for each run, and wait for their ends.
// It sets no status: it tells the lifecycle that a run was asked, or that its deadline has passed.
// Each run is noted as asked at once, so its end has the right reason, even where its request waits for its turn.
// A child of the app's is left alone unless it is named or asked for, and it sees to its own subtree.

import type { ThreadRef } from "../adapter-contract.ts"
import type { StopOptions, StopResult, Unconfirmed } from "../api.ts"
import { messageOf, StopRefused, UnknownId } from "../errors.ts"
import { isEnding, stopperOf } from "../lifecycle/status.ts"
import type { Stopper } from "../model.ts"
import { applyVerdict } from "./apply.ts"
import { publish } from "./publish.ts"
import { reportFailure, type State } from "./state.ts"
import { Requests } from "./stop-requests.ts"
import { stopTask, TasksOfStop } from "./stop-tasks.ts"
import { isAppOwned, isRoot, mayLackChildren, type Node, publicIdOf, refOf, type Tree, type TreeLink } from "./tree.ts"

interface Reach {
  readonly targets: ReadonlyArray<Node>
  /** Parents first. The Stop adds those that `admits`. */
  readonly members: Set<Node>
  readonly admits: (node: Node) => boolean
}

function reachOf(tree: Tree, id: string, includeAppOwned: boolean): Reach {
  const child = tree.children.get(id)
  const threads = [...(tree.roots.get(id)?.threads ?? [])]
  const targets = child === undefined ? threads.filter((thread) => !isAppOwned(thread)) : [child]
  const members = new Set(targets)

  function admits(node: Node): boolean {
    const parent = node.shown?.parent
    if (parent === undefined) return false
    if (isAppOwned(node) && !includeAppOwned) return false
    if (!isAppOwned(parent)) return members.has(parent)
    return parent.shown === null
      ? child === undefined && threads.includes(parent)
      : members.has(parent) && !parent.isBusy
  }

  for (const node of tree.nodesUnder(id)) if (admits(node)) members.add(node)
  return { targets, members, admits }
}

interface Ask {
  /** The run that was asked. A thread that begins another is asked again. */
  readonly stage: string
  readonly run: number
  /** The last ask of an earlier run, which stands if this one turns out to be for another turn. */
  readonly ofEarlierRun: Ask | undefined
  /** Whether it was known by then to wake by itself. */
  readonly knewOfWake: boolean
  /** Its deadline runs from when its request is sent. */
  cancelDeadline: () => void
  error: string | null
  isAnswered: boolean
  /** It could not be asked, or its deadline has passed: nobody waits for it any more. */
  isOver: boolean
}

const NO_DEADLINE = (): void => {}

const stageOf = ({ thread: { life } }: Node): string =>
  `${life.run} ${life.phase} ${life.phase === "pending" ? "" : life.key}`
/** Its run has not ended, and this host runs it. */
const isOpenHere = (node: Node): boolean => node.isBusy && node.thread.life.end === null
const isUnconfirmed = (node: Node): boolean => node.thread.life.end?.cause === "stop_unconfirmed"
const hasUnannouncedWork = (link: TreeLink | null): boolean =>
  [...(link?.waitlist.nodes ?? [])].some(({ thread }) => thread.life.phase === "working")
const idOf = (node: Node): string => (isRoot(node) ? (node.root?.id ?? node.id) : publicIdOf(node))

/** A run that was asked before it had begun, or shown its key, may not have heard. One that is ending has. */
function isDueAgain(node: Node, ask: Ask | undefined): boolean {
  const { life } = node.thread
  return ask === undefined || (ask.stage !== stageOf(node) && !(ask.run === life.run && isEnding(life)))
}

class Stopping {
  readonly result: Promise<StopResult>
  readonly #state: State
  readonly #id: string
  readonly #targets: ReadonlyArray<Node>
  readonly #turnId: string | undefined
  readonly #by: Stopper
  /** A Stop of one turn leaves them out, since a task does not say which turn began it. */
  readonly #tasks: TasksOfStop | undefined
  readonly #deadline: number
  readonly #members: Set<Node>
  readonly #admits: Reach["admits"]
  readonly #asks = new Map<Node, Ask>()
  readonly #requests: Requests
  readonly #awaited = new Set<Node>()
  readonly #cleanedUp = new Set<Node>()
  readonly #cleanups: Array<() => void> = []
  /** Whoever was at work may have spawned a child that its provider never announced. */
  #isSweepDue = true
  readonly #sweeping = new Set<Node>()
  /** The connections that must be read on, however full a store is. */
  readonly #links = new Set<TreeLink>()
  #load: "unasked" | "awaited" | "overdue" = "unasked"
  #hasTimedOut = false
  #resolve: ((result: StopResult) => void) | null = null

  constructor(state: State, id: string, { targets, members, admits }: Reach, turnId: string | undefined, by: Stopper) {
    this.#state = state
    this.#id = id
    this.#by = by
    this.#tasks = turnId === undefined ? new TasksOfStop(state, by) : undefined
    this.#deadline = state.clock.now() + state.limits.stopAllMs
    this.#targets = targets
    this.#turnId = turnId
    this.#members = members
    this.#admits = admits
    this.#requests = new Requests(state.clock, () => this.#finishIfDone())
    this.result = new Promise((resolve) => (this.#resolve = resolve))
    this.#cleanups.push(
      state.outbox.moved.listen((node) => this.#onMoved(node)),
      // Someone awaits the result, and Node would exit under them if the provider went first.
      state.clock.after(state.limits.stopAllMs, () => this.#giveUp(), { keepAlive: true }),
      // A thread that ignores Stop must neither hide the unannounced, nor cost more than its own deadline.
      state.clock.after(state.limits.stopOneMs / 3, () => this.#sweep()),
    )
    state.outbox.holding(() => this.#askAll())
    this.#cleanUpAfterFinished()
    this.#finishIfDone()
  }

  #askAll(): void {
    for (const node of this.#members) {
      this.#readOn(node.home)
      this.#tasks?.note(node)
      // A root's turn may have been sent and not yet shown; an earlier Stop may have gone unheard.
      const isInDoubt = isUnconfirmed(node) || (isRoot(node) && this.#turnId === undefined)
      if (isInDoubt && !isOpenHere(node) && this.#isInScope(node)) this.#ask(node)
      this.#consider(node)
    }
  }

  /** A finished child is not asked to stop, but its commands may still run. */
  #cleanUpAfterFinished(): void {
    const byLink = new Map<TreeLink, Array<ThreadRef>>()
    for (const node of this.#members) {
      const { home } = node
      if (!home?.control?.cleanUp || this.#asks.has(node) || this.#cleanedUp.has(node)) continue
      if (isRoot(node) || isOpenHere(node) || !this.#isInScope(node)) continue
      this.#cleanedUp.add(node)
      const children = byLink.get(home) ?? []
      byLink.set(home, children)
      children.push(refOf(node))
    }
    for (const [link, children] of byLink) {
      const cleaning = (async () => link.control?.cleanUp?.(children))()
      cleaning.catch((error) => reportFailure(this.#state, link, "end what finished children left running", error))
    }
  }

  #readOn(link: TreeLink | null): void {
    if (link === null || this.#links.has(link)) return
    this.#links.add(link)
    link.stopCount++
    this.#cleanups.push(() => link.stopCount--)
    this.#state.keeper.resume(link)
  }

  #isInScope(node: Node): boolean {
    const { life } = node.thread
    return this.#turnId === undefined || this.#turnId === (isRoot(node) ? life.key : life.rootTurnId)
  }

  /** A Stop of one turn leaves the later ones alone. */
  #willWake(node: Node): boolean {
    return this.#turnId === undefined && node.thread.willWake !== undefined
  }

  #onMoved(node: Node): void {
    if (this.#admits(node)) this.#members.add(node)
    if (!this.#members.has(node) || this.#resolve === null) return
    this.#readOn(node.home)
    this.#tasks?.note(node)
    this.#consider(node)
    // Later, since the same frame may also have revealed a child.
    if (this.#awaited.size === 0) queueMicrotask(() => this.#finishIfDone())
  }

  #consider(node: Node): void {
    const isWanted = (node.isBusy || (isUnconfirmed(node) && this.#asks.has(node))) && this.#isInScope(node)
    if (isWanted && isOpenHere(node) && isDueAgain(node, this.#asks.get(node))) this.#ask(node)
    const willWake = this.#willWake(node)
    if (willWake && !this.#asks.get(node)?.knewOfWake) this.#ask(node)
    const ask = this.#asks.get(node)
    // Its run has turned out to be another turn's, and only the answer tells whether it was stopped all the same.
    const isInQuestion = ask?.isAnswered === false && ask.run === node.thread.life.run && isOpenHere(node)
    if ((isWanted || willWake || isInQuestion) && !ask?.isOver) this.#awaited.add(node)
    else if (this.#awaited.delete(node)) this.#isSweepDue = true
  }

  #ask(node: Node): void {
    const state = this.#state
    const link = node.home
    const earlier = this.#asks.get(node)
    earlier?.cancelDeadline()
    // One that has ended is asked again only about its waking, and was at work all the same.
    const stage = earlier !== undefined && !isOpenHere(node) ? earlier.stage : stageOf(node)
    const knewOfWake = this.#willWake(node)
    const { run } = node.thread.life
    const ofEarlierRun = earlier?.run === run ? earlier.ofEarlierRun : earlier
    const ask: Ask = {
      stage,
      run,
      ofEarlierRun,
      knewOfWake,
      cancelDeadline: NO_DEADLINE,
      error: null,
      isAnswered: false,
      isOver: false,
    }
    this.#asks.set(node, ask)
    if (!link?.isAttached) return refuse(ask, "Its connection has ended.")
    if (!link.control) return refuse(ask, "Its connection has no `request` function.")
    const ref = refOf(node)
    const mustWait = !this.#requests.haveRoom
    if (isOpenHere(node)) this.#note(node, link, "asked")
    // Subscribers are told with the request, since to publish a thread costs more than to ask it.
    if (mustWait && state.touched.at(-1) === node) state.touched.pop()
    this.#requests.add(() => {
      if (mustWait && node.shown?.published !== node.thread) state.touched.push(node)
      if (this.#asks.get(node) === ask) this.#send(node, ask, link, ref)
      else publish(state, state.clock.now())
    })
  }

  /** By the time of an answer, another connection may run it. */
  #note(node: Node, link: TreeLink, status: "asked" | "refused"): void {
    applyVerdict(this.#state, node.link ?? link, node, { status, by: this.#by }, { at: null, line: null })
  }

  #send(node: Node, ask: Ask, link: TreeLink, ref: ThreadRef): void {
    const state = this.#state
    // A child of the app's has a deadline of its own, and must first stop what works under it.
    ask.cancelDeadline = state.clock.after(isAppOwned(node) ? state.limits.stopAllMs : state.limits.stopOneMs, () => {
      ask.isOver = true
      this.#hasTimedOut ||= isOpenHere(node) || isUnconfirmed(node)
      this.#endUnconfirmed([node])
      this.#onMoved(node)
    })
    publish(state, state.clock.now())
    const { control } = link
    if (control === null) {
      refuse(ask, "Its connection has ended.")
      return this.#onMoved(node)
    }
    // An async wrapper, so that an adapter that throws is a failed request like any other.
    const asked = (async () => control.stop(ref, { turnId: this.#turnId }))()
    const onAnswer = (isRefusal: boolean): void => {
      ask.isAnswered = true
      if (this.#asks.get(node) !== ask) return
      if (isRefusal) {
        refuse(ask, "Its provider cannot stop it.")
        // It was taken for this turn's, and its provider knew better.
        if (!this.#isInScope(node)) this.#withdraw(node, ask)
        if (isOpenHere(node)) this.#note(node, link, "refused")
        publish(state, state.clock.now())
      }
      if (isRefusal || !this.#isInScope(node)) this.#onMoved(node)
    }
    asked.then(
      (wasAsked) => onAnswer(wasAsked === false),
      (error) => {
        ask.error = link.mask(messageOf(error))
        onAnswer(false)
      },
    )
  }

  #withdraw(node: Node, { ofEarlierRun }: Ask): void {
    if (ofEarlierRun === undefined) this.#asks.delete(node)
    else this.#asks.set(node, ofEarlierRun)
  }

  #endUnconfirmed(nodes: ReadonlyArray<Node>): void {
    const at = this.#state.clock.now()
    for (const node of nodes) {
      if (node.link === null || !isOpenHere(node) || !this.#isInScope(node)) continue
      const detail = this.#asks.get(node)?.error ?? undefined
      applyVerdict(this.#state, node.link, node, { status: "unconfirmed", detail }, { at, line: null })
    }
    publish(this.#state, at)
  }

  #giveUp(): void {
    this.#requests.sendAll()
    const left = [...this.#awaited]
    this.#finish(() => this.#endUnconfirmed(left))
  }

  #finishIfDone(): void {
    if (this.#awaited.size > 0 || this.#requests.areWaiting || this.#resolve === null) return
    if (this.#isSweepDue && !this.#hasTimedOut) this.#sweep()
    if (this.#isSweeping()) return
    if (this.#load === "overdue" || this.#unplaced().length === 0) this.#finish()
    else if (this.#load === "unasked") this.#awaitLoad()
  }

  /** The targets whose stored trees are not loaded yet, while their connections show work that may belong there. */
  #unplaced(): Array<Node> {
    return this.#targets.filter(
      ({ root, home }) => root !== null && this.#state.keeper.isLoading(root) && hasUnannouncedWork(home),
    )
  }

  /** With no sweep, nobody can tell whose child a thread is until its provider announces it. */
  #mayHaveMissedChildren(): boolean {
    const isInDoubt = ({ home }: Node): boolean => !home?.control?.sweep && hasUnannouncedWork(home)
    return mayLackChildren(this.#state.tree, this.#id) || this.#targets.some(isInDoubt)
  }

  #awaitLoad(): void {
    const { clock, limits, keeper } = this.#state
    this.#load = "awaited"
    const giveUp = (): void => {
      this.#load = "overdue"
      this.#finishIfDone()
    }
    this.#cleanups.push(clock.after(limits.stopOneMs / 3, giveUp))
    void keeper.afterLoads(() => this.#finishIfDone())
  }

  /** No answer is awaited from a connection that has ended. */
  #isSweeping(): boolean {
    return [...this.#sweeping].some(({ home }) => home?.isAttached)
  }

  #sweep(): void {
    if (this.#isSweeping()) return
    this.#isSweepDue = false
    for (const node of this.#targets) if (node.home?.control?.sweep) void this.#sweepUnder(node, node.home)
  }

  async #sweepUnder(node: Node, link: TreeLink): Promise<void> {
    const { clock, limits } = this.#state
    this.#sweeping.add(node)
    const timeout = new Promise((_, reject) => {
      const expire = (): void => reject(new Error("The provider did not answer in time."))
      this.#cleanups.push(clock.after((limits.stopOneMs * 2) / 3, expire))
    })
    try {
      await Promise.race([timeout, (async () => link.control?.sweep?.(refOf(node), { turnId: this.#turnId }))()])
    } catch (error) {
      reportFailure(this.#state, link, "look for unannounced children", error)
    }
    this.#sweeping.delete(node)
    this.#finishIfDone()
  }

  #finish(lastStep?: () => void): void {
    const resolve = this.#resolve
    if (resolve === null) return
    this.#resolve = null
    for (const cleanup of this.#cleanups) cleanup()
    for (const { cancelDeadline } of this.#asks.values()) cancelDeadline()
    lastStep?.()
    this.#cleanUpAfterFinished()
    const confirmed: Array<string> = []
    const unconfirmed: Array<Unconfirmed> = []
    for (const [node, ask] of this.#asks) {
      const wasAtRest = isRoot(node) && ask.stage === stageOf(node) && !isOpenHere(node) && !isUnconfirmed(node)
      if (wasAtRest && !this.#willWake(node)) continue
      // One that has gone on to work for another turn has left the run that was asked.
      const hasMovedOn = !this.#isInScope(node) && node.thread.life.run > ask.run
      const doubt = hasMovedOn || wasAtRest ? null : doubtAbout(node, ask)
      const reason = doubt ?? (this.#willWake(node) ? doubtAboutWake(ask) : null)
      if (reason === null) confirmed.push(idOf(node))
      else unconfirmed.push({ id: idOf(node), reason })
    }
    const unplaced = new Set(this.#unplaced().map(idOf))
    for (const { id } of unconfirmed) unplaced.delete(id)
    for (const id of unplaced) unconfirmed.push({ id, reason: "Its stored children are not loaded yet." })
    const finish = (tasks: ReadonlyArray<Unconfirmed>): void =>
      resolve({
        confirmed: confirmed.filter((id) => !unplaced.has(id)),
        unconfirmed: [...unconfirmed, ...tasks],
        ...(this.#mayHaveMissedChildren() && { mayHaveUnseenChildren: true }),
      })
    const { clock, limits } = this.#state
    if (this.#tasks === undefined || !this.#state.knowsTasks) finish([])
    else this.#tasks.afterEnds(Math.min(limits.stopOneMs, this.#deadline - clock.now()), finish)
  }
}

function refuse(ask: Ask, reason: string): void {
  ask.cancelDeadline()
  ask.isOver = true
  ask.error = reason
}

function doubtAbout(node: Node, ask: Ask): string | null {
  const cause = node.thread.life.end?.cause
  if (cause === "connection_lost") return "Its connection was lost."
  if (cause === "lost_sight") return "Its provider lost sight of it."
  return cause === undefined || cause === "stop_unconfirmed" ? (ask.error ?? "It did not end in time.") : null
}

const doubtAboutWake = ({ error }: Ask): string => `It will still wake by itself.${error === null ? "" : ` ${error}`}`

function turnToStop(id: string, roots: ReadonlyArray<Node>, { turnId }: StopOptions): string {
  if (!roots.every(isRoot)) throw new StopRefused(`Only a root has turns, and ${JSON.stringify(id)} is a child.`)
  const attached = roots.filter(({ home }) => home?.isAttached)
  const [key, ...others] =
    turnId === undefined
      ? (attached.length > 0 ? attached : roots).flatMap(({ thread }) => thread.life.key ?? [])
      : [turnId]
  if (key === undefined || others.length > 0) {
    throw new StopRefused(`It is not clear which turn of ${JSON.stringify(id)} to stop. Pass a turnId.`)
  }
  const running = roots.find((root) => isOpenHere(root) && root.thread.life.key === key)
  if (running?.home?.control?.sparesOtherTurns?.() === false) {
    throw new StopRefused(
      `On this connection, ${running.scope.provider} cannot stop one turn and spare the children of others. Stop the tree.`,
    )
  }
  return key
}

const keyOf = (id: string, turnId?: string, includeAppOwned = false): string =>
  JSON.stringify([id, turnId, includeAppOwned])

export const isStoppingTree = ({ stops }: State, id: string): boolean => stops.has(keyOf(id))

export async function stop(
  state: State,
  id: string,
  options: StopOptions = {},
  by: Stopper = "app",
): Promise<StopResult> {
  const { tree, stops } = state
  if (!tree.has(id)) return stopOneTask(state, id)
  if (![undefined, "tree", "turn"].includes(options.scope)) {
    throw new TypeError(`The scope of a Stop is "tree" or "turn", not ${JSON.stringify(options.scope)}.`)
  }
  const findReach = (): Reach => reachOf(tree, id, options.includeAppOwned ?? false)
  const isOneTurn = options.scope === "turn" || options.turnId !== undefined
  const unnamed = isOneTurn ? rootWithUnnamedTurn(findReach(), options.turnId) : undefined
  if (unnamed !== undefined) await untilNamed(state, unnamed)
  const reach = findReach()
  const { targets } = reach
  const turnId = isOneTurn ? turnToStop(id, targets, options) : undefined
  const open = [...reach.members].filter(isOpenHere)
  if (open.length > 0 && !open.some(({ home }) => home?.control)) {
    throw new StopRefused(
      "Stop needs a way to ask the provider. Pass a `request` function to `attach` or `layerFrames`, with an adapter that has `control`.",
    )
  }
  // Stop pressed twice is one Stop.
  const key = keyOf(id, turnId, options.includeAppOwned)
  const result =
    stops.get(key) ??
    new Stopping(state, id, reach, turnId, passedOnBy(tree, id) ?? by).result.finally(() => stops.delete(key))
  stops.set(key, result)
  return result
}

/** A child of the app's stops what works under it, on behalf of whoever has asked it to stop. */
function passedOnBy(tree: Tree, id: string): Stopper | null {
  const owner = (tree.roots.get(id) ?? tree.children.get(id)?.shown?.parent.root)?.mount
  return owner?.thread.life.end === null ? stopperOf(owner.thread) : null
}

function stopOneTask(state: State, id: string): Promise<StopResult> {
  const { overview, stops } = state
  const task = overview.findTask(id)
  if (task === undefined) throw new UnknownId(id)
  const key = keyOf(id)
  const result = stops.get(key) ?? stopTask(state, id, task.owner, task.taskId).finally(() => stops.delete(key))
  stops.set(key, result)
  return result
}

// ---- A provider takes a prompt a moment before it names the turn. A Stop of that one turn has to wait for the name.

const isUnnamed = (node: Node): boolean =>
  isRoot(node) && node.thread.life.phase === "working" && node.thread.life.key === null

function canStopOneTurn({ home }: Node): boolean {
  return Boolean(home?.isAttached && home.control && home.control.sparesOtherTurns?.() !== false)
}

/** The root whose unnamed turn may be the one that is meant. */
function rootWithUnnamedTurn({ targets, members }: Reach, turnId: string | undefined): Node | undefined {
  const knows = ({ thread: { life } }: Node): boolean =>
    turnId !== undefined && [life.key, life.rootTurnId, ...life.earlierKeys].includes(turnId)
  const root = targets.find((node) => isUnnamed(node) && canStopOneTurn(node))
  return root === undefined || [...members].some(knows) ? undefined : root
}

/** Also resolves when the turn ends, and after the time that Stop gives one thread. */
function untilNamed({ outbox, clock, limits, keeper }: State, root: Node): Promise<void> {
  const link = root.home
  return new Promise((resolve) => {
    const stopListening = outbox.moved.listen((node) => void (node === root && !isUnnamed(root) && finish()))
    const cancelDeadline = clock.after(limits.stopOneMs, finish, { keepAlive: true })
    function finish(): void {
      stopListening()
      cancelDeadline()
      if (link !== null) link.stopCount--
      resolve()
    }
    if (link === null) return
    // The name comes in a frame, which must be read however full a store is.
    link.stopCount++
    keeper.resume(link)
  })
}

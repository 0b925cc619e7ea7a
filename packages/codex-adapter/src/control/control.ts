import { type Control, type ControlContext, fieldsOf, type Signal, type ThreadRef } from "@agent-rollcall/core/adapter"
import { goalEnded, isGoalTurnDue } from "../next-turn.ts"
import { mayBeLoaded, readThread } from "../threads.ts"
import { isRunning, readTurnStart } from "../turns.ts"
import { endCommands, fetchThread, fetchTurns, interrupt, mapFew } from "./ask.ts"
import { descendantsAmong, listLoaded, loadedUnder, savedUnder } from "./family.ts"
import { unseenInHistory } from "./missed-spend.ts"
import { ReadBack, type Subject } from "./read-back.ts"
import { openSender } from "./send.ts"
import { readBackTerminals, stopTask } from "./terminals.ts"
import { fetchHistory, type ReadUnlisted } from "./transcript.ts"

/** In one go, unless a store fills up on the way. */
async function tellEach<A>(
  { room, signal }: ControlContext,
  parts: ReadonlyArray<A>,
  signalsOf: (part: A) => ReadonlyArray<Signal>,
): Promise<void> {
  for (const part of parts) {
    const full = room?.()
    if (full !== undefined) await full
    signal(signalsOf(part))
  }
}

/** A thread that is not yet followed may spawn unannounced, so `findMore` is asked until it finds no more. */
async function readBack(
  context: ControlContext,
  findMore: () => Promise<ReadonlyArray<Subject>>,
  { isThorough = true } = {},
): Promise<void> {
  const all: Array<ReadBack> = []
  for (let found = await findMore(); found.length > 0; found = await findMore()) {
    const round = found.map((subject) => new ReadBack(context, subject))
    await tellEach(context, await mapFew(round, (thread) => thread.look()), (signals) => signals)
    await mapFew(round, (thread) => thread.follow())
    for (const thread of round) all.push(thread)
  }
  const missed = isThorough ? all.flatMap((thread) => thread.missed ?? []) : []
  await tellEach(context, await unseenInHistory(context, missed), (gap) => [gap])
  if (isThorough) await mapFew(all, (thread) => readBackTerminals(context, thread.owner))
  const inOrder = all.toSorted((a, b) => a.rank - b.rank)
  await tellEach(context, inOrder, (thread) => thread.conclude())
}

async function catchUp(context: ControlContext, root: ThreadRef, children: ReadonlyArray<ThreadRef>): Promise<void> {
  const known = new Map([root, ...children].map((thread) => [thread.id, thread]))
  for (const { id, parentId } of known.values()) context.local.set(`parent:${id}`, parentId ?? "")
  // Thread ids and turn ids are both UUIDv7, and so sort by time.
  const since = root.runKey
  const taken = new Set<string>()
  await readBack(context, async () => {
    const saved = new Map((await savedUnder(context, root.id)).map((thread) => [thread.id, thread]))
    const loaded = new Set(await listLoaded(context))
    const found = await descendantsAmong(context, root.id, [...saved.keys(), ...loaded].sort())
    const fresh = [...new Set([...known.keys(), ...found])].filter((id) => !taken.has(id))
    return fresh.map((id) => {
      taken.add(id)
      const isRecent = since !== null && id > since
      return { id, known: known.get(id), isRecent, isLoaded: loaded.has(id), listed: saved.get(id) }
    })
  })
  // The turns that were read back have taken the place of the one that its goal is about to begin.
  if (isGoalTurnDue(context, root.id)) context.signal([{ type: "expect", id: root.id }])
}

/** A paused goal begins no turn, not even on a resume, and the app can make it active again. */
async function pauseGoal(context: ControlContext, threadId: string): Promise<void> {
  const { request, signal } = context
  await request("thread/goal/set", { threadId, status: "paused" }).catch(async (error) => {
    // It may have been cleared out of sight.
    const { goal } = fieldsOf(await request("thread/goal/get", { threadId }).catch(() => undefined))
    if (goal !== null) throw error
  })
  signal(goalEnded(context, threadId))
}

/** Codex announces a child when the spawning call returns, which an interrupted call never does. */
function sweep(context: ControlContext, top: ThreadRef): Promise<void> {
  const taken = new Set<string>()
  return readBack(
    context,
    async () => {
      const loaded = await loadedUnder(context, top.id)
      const hidden = loaded.filter((id) => !taken.has(id) && context.shared.get(`shown:${id}`) === undefined)
      for (const id of hidden) taken.add(id)
      return hidden.map((id) => ({ id, known: undefined, isRecent: false, isLoaded: true }))
    },
    { isThorough: false },
  )
}

export function openControl(context: ControlContext, readUnlisted?: ReadUnlisted): Control {
  const { request, signal, shared, local } = context
  /** The children whose run is being looked up, each with the latest Stop that asked. */
  const lookingUp = new Map<string, ThreadRef>()
  let readings = 0

  function whileReading(reading: () => Promise<void>): Promise<void> {
    readings++
    return reading().finally(() => readings--)
  }

  /** A child that is read back shows before its run, so its turn is a guess. Once the run is seen, Stop decides anew. */
  async function lookUpRun(child: ThreadRef): Promise<"seen" | "over" | "unknown"> {
    lookingUp.set(child.id, child)
    const turns = await fetchTurns(context, child.id, "latest").catch(() => undefined)
    if (lookingUp.get(child.id) !== child) return "seen"
    lookingUp.delete(child.id)
    const running = turns?.findLast(isRunning)
    if (running === undefined) return turns?.length ? "over" : "unknown"
    signal([readTurnStart(child.id, running)])
    return "seen"
  }

  async function endRun({ id, parentId, runKey }: ThreadRef, turnId: string | undefined): Promise<void> {
    try {
      // Frames may lie unread, so a Stop of one turn names the run, which spares a later one.
      await interrupt(request, id, turnId === undefined ? undefined : (runKey ?? undefined))
    } catch (error) {
      // It may have finished first. If it has gone on to work for another turn, its commands are that turn's.
      if (turnId === undefined) await endCommands(request, id)
      throw error
    }
    // A root's commands may belong to its other turns.
    if (parentId !== null || turnId === undefined) await endCommands(request, id)
  }

  return {
    async stop(thread, { turnId }) {
      const { id, parentId, runKey } = thread
      lookingUp.delete(id)
      const isGuessed = turnId !== undefined && runKey === null && parentId !== null && readings > 0
      const run = isGuessed ? await lookUpRun(thread) : "unknown"
      if (run === "seen") return false
      // An interrupt that names no run could now only hit a later one. Stop asks that one when it shows.
      if (run === "over") return true
      const pausing = turnId === undefined && thread.willWake !== undefined && pauseGoal(context, id)
      await Promise.all([pausing, endRun(thread, turnId)])
      return true
    },
    async cleanUp(children) {
      const loaded = children.filter(({ id }) => mayBeLoaded(context, id))
      await mapFew(loaded, ({ id }) => endCommands(request, id))
    },
    async describe({ id, parentId }) {
      shared.set(`shown:${id}`, "yes")
      local.set(`parent:${id}`, parentId ?? "")
      signal(readThread({ ...(await fetchThread(request, id)), status: null }, false))
    },
    send: openSender(context),
    stopTask: (task) => stopTask(context, task),
    transcript: ({ id }) => fetchHistory(context, id, readUnlisted),
    sweep: (top) => whileReading(() => sweep(context, top)),
    catchUp: (root, known) => whileReading(() => catchUp(context, root, known)),
  }
}

import {
  type Adapter,
  createRollcall,
  type Diagnostic,
  type FrameTag,
  isOpen,
  type ItemEvent,
  type Rollcall,
  type SubagentEvent,
} from "@agent-rollcall/core"

/** Collects all that one Rollcall, or several in turn, tell their listeners. */
export function makeLog() {
  const log = {
    events: [] as Array<SubagentEvent>,
    items: [] as Array<ItemEvent>,
    diagnostics: [] as Array<Diagnostic>,
    tags: [] as Array<FrameTag>,
  }
  function listen(rollcall: Rollcall): Rollcall {
    rollcall.subscribe((event) => log.events.push(event))
    rollcall.onItem((item) => log.items.push(item))
    rollcall.onDiagnostic((diagnostic) => log.diagnostics.push(diagnostic))
    return rollcall
  }
  return { log, listen }
}

/** Plays frames to the end of their connection. With `restoring`, a new Rollcall takes over after every frame. */
export function play(adapter: Adapter, frames: ReadonlyArray<unknown>, { restoring = false } = {}) {
  const { log, listen } = makeLog()
  let rollcall = listen(createRollcall())
  let connection = rollcall.attach(adapter, { time: "wire" })
  for (const [index, frame] of frames.entries()) {
    log.tags.push(connection.push(frame, index + 1))
    if (!restoring) continue
    const saved = JSON.stringify(rollcall.snapshot())
    rollcall = listen(createRollcall())
    rollcall.restore(JSON.parse(saved))
    connection = rollcall.attach(adapter, { time: "wire" })
  }
  connection.end()
  return { ...log, subagents: rollcall.list() }
}

/** Folds events as a client would, and lists each break of the order that they promise. */
export function orderFaults(events: ReadonlyArray<SubagentEvent>): Array<string> {
  const latest = new Map<string, SubagentEvent>()
  const faults: Array<string> = []
  for (const [index, event] of events.entries()) {
    const { seq, type, subagent } = event
    const fault = (text: string) => faults.push(`event ${seq}, ${type} ${subagent.id}: ${text}`)
    const before = latest.get(subagent.id)?.subagent
    const wasOpen = before !== undefined && isOpen(before.status)
    if (seq <= (events[index - 1]?.seq ?? 0)) fault("seq does not rise")
    if (type === "started" ? wasOpen : type === "ended" ? !wasOpen : before === undefined) fault("out of turn")
    if (isOpen(subagent.status) !== (type === "updated" ? wasOpen : type === "started")) fault(`is ${subagent.status}`)
    if (subagent.parentId !== null && !latest.has(subagent.parentId)) fault("comes before its parent")
    if (JSON.stringify(before) === JSON.stringify(subagent)) fault("changes nothing")
    latest.set(subagent.id, event)
  }
  for (const [id, { subagent }] of latest) if (isOpen(subagent.status)) faults.push(`${id} never ends`)
  return faults
}

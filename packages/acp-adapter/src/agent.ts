// What is known of the agent behind a connection: its dialect, and whether its children show at all.

import { type Fields, fieldsOf, type Memory, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, type Dialect, keyOf, listAt, type Memories, rootOf, setMember } from "./context.ts"

const DIALECT = "dialect"
const FINDS_CHILDREN = "findsChildren"
const ANNOUNCES = "announcesChildren"
const WAS_NOT_OFFERED = "wasNotOffered"
const DOUBTED_ROOTS = "doubtedRoots"

/** The updates in which a parent tells of a child. */
export const OF_A_CHILD = new Set(["subagent_update", "subagent_spawned", "subagent_state_update"])

export const updateIn = (frame: Fields): Fields => fieldsOf(fieldsOf(frame.params).update)

/** What the answer to `initialize` calls the agent. */
export function agentNameIn(frame: Fields): string {
  const { agentInfo, info } = fieldsOf(frame.result)
  return textOf(fieldsOf(agentInfo ?? info).name) ?? ""
}

export function dialectOf(local: Memory, dialects: ReadonlyArray<Dialect>): Dialect | undefined {
  const name = local.get(DIALECT)
  return name === undefined ? undefined : dialects.find((dialect) => dialect.name === name)
}

/** Its children are sessions that it announces in ACP's own way, so a call that spawns one is no second child. */
export const announcesChildren = ({ local }: Memories): boolean => local.get(ANNOUNCES) !== undefined

export function noteOffer({ protocolVersion, clientCapabilities }: Fields, { local }: Memories): void {
  const { subagents, _meta } = fieldsOf(clientCapabilities)
  if (protocolVersion === 1 && !subagents && !fieldsOf(_meta).subagents) local.set(WAS_NOT_OFFERED, "")
}

function showsAnnouncing(frame: Fields, local: Memory): boolean {
  if (frame.method === "session/update") return OF_A_CHILD.has(textOf(updateIn(frame).sessionUpdate) ?? "")
  const { sessionCapabilities } = fieldsOf(fieldsOf(frame.result).agentCapabilities)
  const isAble =
    Boolean(fieldsOf(sessionCapabilities).subagents) || agentNameIn(frame) === "@agentclientprotocol/codex-acp"
  return isAble && local.get(WAS_NOT_OFFERED) === undefined
}

const isKnown = (local: Memory): boolean => (local.get(FINDS_CHILDREN) ?? local.get(ANNOUNCES)) !== undefined

export function doubt({ shared, id }: Context): Array<Signal> {
  if (shared.get(keyOf("hides", id)) === undefined) shared.set(keyOf("hides", id), "perhaps")
  return [{ type: "describe", id, hidesChildren: true }]
}

/** A root whose children are known to hide stays as it is. */
export function trust({ shared, id }: Context): Array<Signal> {
  if (shared.get(keyOf("hides", id)) !== "perhaps") return []
  shared.delete(keyOf("hides", id))
  return [{ type: "describe", id, hidesChildren: false }]
}

/** Takes back the doubt about the connection's roots, once a frame shows how their children can be read. */
export function learnFrom(frame: Fields, memories: Memories, dialects: ReadonlyArray<Dialect>): Array<Signal> {
  const { local } = memories
  const dialect = local.get(DIALECT) === undefined ? dialects.find(({ detect }) => detect(frame)) : undefined
  if (dialect !== undefined) local.set(DIALECT, dialect.name)
  if (dialect?.childIn !== undefined) local.set(FINDS_CHILDREN, "")
  if (!announcesChildren(memories) && showsAnnouncing(frame, local)) local.set(ANNOUNCES, "")
  else if (dialect?.childIn === undefined) return []
  const doubted = listAt(local, DOUBTED_ROOTS)
  local.delete(DOUBTED_ROOTS)
  return doubted.flatMap((id) => trust({ ...memories, id }))
}

/** For each root among the signals: an agent of which nothing is known may have children that it never shows. */
export function doubtsAbout(signals: ReadonlyArray<Signal>, memories: Memories): Array<Signal> {
  const { local } = memories
  return signals.flatMap(({ type, id }): Array<Signal> => {
    if (type !== "root") return []
    if (isKnown(local)) return trust({ ...memories, id })
    setMember(local, DOUBTED_ROOTS, id, true)
    return doubt({ ...memories, id })
  })
}

/** The agent would not show a child of this thread. */
export function hidesChildren(context: Context): Signal {
  const id = rootOf(context)
  context.shared.set(keyOf("hides", id), "surely")
  return { type: "describe", id, hidesChildren: true }
}

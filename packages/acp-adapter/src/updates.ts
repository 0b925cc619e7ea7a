// Each kind of `session/update`.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeHandler, type WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, isAtRest, isRootSession, keyOf, parentOf } from "./context.ts"
import { setCancellable } from "./control.ts"
import { flush, onChunk, onMessage, onToolCall, onToolChunk } from "./items.ts"
import { unseenSpend } from "./outcome.ts"
import { onRelayed, relayedIn } from "./relayed.ts"
import { beginTurn, isInTurn, seesApp } from "./roots.ts"
import { hasToldRest, hasToldState, onState, tellsOwnState } from "./states.ts"
import { Chunk, DraftUpdate, Message, State, SubagentUpdate, ToolCall, ToolChunk, UsageUpdate } from "./wire.ts"

/** The updates in which a parent tells of a child. */
export const OF_A_CHILD = new Set(["subagent_update", "subagent_spawned", "subagent_state_update"])

type Handler = (update: unknown, context: Context) => Array<Signal> | WrongShape

/** Whether a load is replaying the history of a child that is already listed. Its runs would count twice. */
export function isRetold({ shared, local, id }: Context): boolean {
  const load = local.get(keyOf("loading", shared.get(keyOf("root", id)) ?? ""))
  return load !== undefined && local.get(keyOf("announcedIn", id)) !== load
}

function onSubagent(update: SubagentUpdate, parent: Context): Array<Signal> {
  const { shared, local } = parent
  const { sessionId: id, title, description, capabilities, state } = update
  const child = { ...parent, id }
  const relayed = relayedIn(update)
  // A nickname only stands in until the name is known.
  const name = title === relayed?.nickname ? null : title
  const register: Signal = { type: "register", id, parentId: parent.id, name, role: description }
  // The core refuses these, and says why.
  if (id === parent.id || isRootSession(child)) return [register]
  if (parentOf(child) === undefined) {
    shared.set(keyOf("parent", id), parent.id)
    const root = shared.get(keyOf("root", parent.id)) ?? parent.id
    shared.set(keyOf("root", id), root)
    const load = local.get(keyOf("loading", root))
    if (load !== undefined) local.set(keyOf("announcedIn", id), load)
  }
  if (capabilities !== undefined) setCancellable(child, Boolean(capabilities?.cancel))
  if (isRetold(child)) return [register]
  if (relayed !== undefined) return [register, ...onRelayed(relayed, child)]
  // A state of null says only that the last one is no longer confirmed.
  return state ? [register, ...onState(state, "mirror", child)] : [register]
}

/** With only the agent's side of v1, nothing but its work shows that a root's turn began. */
const impliedTurn = (context: Context): Array<Signal> =>
  !isRootSession(context) || isInTurn(context) || seesApp(context) || tellsOwnState(context) ? [] : beginTurn(context)

function onAnnouncement(update: SubagentUpdate, parent: Context): Array<Signal> {
  const isNew = parentOf({ ...parent, id: update.sessionId }) === undefined
  return [...(isNew ? impliedTurn(parent) : []), ...onSubagent(update, parent)]
}

// The earlier draft of subagents, which some agents still send. It is read as the `subagent_update` that replaced it.
const STATES = new Map<string, State>([
  ["completed", { state: "idle", stopReason: "end_turn" }],
  ["failed", { state: "idle", stopReason: "error" }],
  ["cancelled", { state: "idle", stopReason: "cancelled" }],
  ["disconnected", { state: "unknown" }],
])

const stateInDraft = ({ state, error }: DraftUpdate): State | undefined =>
  state ? { state, ...STATES.get(state), error } : undefined

/** Only Cursor names it. */
const spawnCallIn = ({ _meta }: DraftUpdate): string | undefined => textOf(fieldsOf(fieldsOf(_meta).cursor).toolCallId)

const onDraft: Handler = shapeHandler(DraftUpdate, (update, parent: Context): Array<Signal> => {
  const { subagentSessionId: id, name: title, task: prompt, capabilities } = update
  // No state says that it began: it works from its first mention. A spawn that comes late or twice reopens nothing.
  const first = hasToldState({ ...parent, id }) ? undefined : { state: "running" }
  const state = stateInDraft(update)
  return [
    { type: "describe", id, prompt, spawnCallId: spawnCallIn(update) },
    ...onAnnouncement({ sessionId: id, title, capabilities, state: first }, parent),
    ...(state ? onSubagent({ sessionId: id, state }, parent) : []),
  ]
})

/** The model is at work. */
function working(context: Context): Array<Signal> {
  if (isRootSession(context)) return impliedTurn(context)
  return isAtRest(context) ? [] : [{ type: "output", id: context.id }]
}

/** What the model writes between runs is in no run's figure. */
const writing = (context: Context): Array<Signal> =>
  isAtRest(context) && hasToldRest(context) ? [unseenSpend(context)] : working(context)

export const modelOptionIn = ({ configOptions }: Fields): Fields | undefined =>
  Array.isArray(configOptions) ? configOptions.map(fieldsOf).find(({ category }) => category === "model") : undefined

const thought: Handler = (_update, context) => [...writing(context), ...flush(context)]

export const UPDATES = new Map<string, Handler>(
  Object.entries<Handler>({
    subagent_update: shapeHandler(SubagentUpdate, onAnnouncement),
    subagent_spawned: onDraft,
    subagent_state_update: onDraft,
    state_update: shapeHandler(State, (state, context: Context) => onState(state, "own", context)),
    agent_message_chunk: shapeHandler(Chunk, (chunk, context: Context) => [
      ...writing(context),
      ...onChunk("agent", chunk, context),
    ]),
    agent_message: shapeHandler(Message, (message, context: Context) => [
      ...working(context),
      ...onMessage("agent", message, context),
    ]),
    agent_thought_chunk: thought,
    agent_thought: thought,
    user_message_chunk: shapeHandler(Chunk, (chunk, context: Context) => onChunk("user", chunk, context)),
    user_message: shapeHandler(Message, (message, context: Context) => onMessage("user", message, context)),
    session_message_chunk: shapeHandler(Chunk, (chunk, context: Context) => onChunk("session", chunk, context)),
    session_message: shapeHandler(Message, (message, context: Context) => onMessage("session", message, context)),
    tool_call: shapeHandler(ToolCall, (call, context: Context) => [...working(context), ...onToolCall(call, context)]),
    tool_call_update: shapeHandler(ToolCall, onToolCall),
    tool_call_content_chunk: shapeHandler(ToolChunk, onToolChunk),
    usage_update: shapeHandler(UsageUpdate, ({ used }, { id }: Context): Array<Signal> => [
      { type: "output", id, contextTokens: used, passive: true },
    ]),
    // ACP does not say whether a run's figure holds the call that writes the summary.
    compaction_update: (_update, context) => [unseenSpend(context)],
    compaction_summary_chunk: (_update, context) => [unseenSpend(context)],
    config_option_update: (update, { id }) => [
      { type: "describe", id, model: textOf(modelOptionIn(fieldsOf(update))?.currentValue) },
    ],
  }),
)

// Each kind of `session/update`.

import { fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeHandler, type WrongShape } from "@agent-rollcall/core/internal/shapes"
import { sessionOfCall, untoldUnder } from "./children.ts"
import { adopt, type Context, isAtRest, isRetold, isRootSession, parentOf } from "./context.ts"
import { setCancellable } from "./control.ts"
import { onOptions, onUsage, placeIn } from "./facts.ts"
import { flush, heldResult, onChunk, onMessage, onToolCall, onToolChunk } from "./items.ts"
import { unseenSpend } from "./outcome.ts"
import { onPlan } from "./plans.ts"
import { onRelayed, relayedIn } from "./relayed.ts"
import { beginTurn, isInTurn, seesApp } from "./roots.ts"
import { hasToldRest, hasToldState, onState, tellsOwnState } from "./states.ts"
import { onTerminal, onTerminalChunk, takesStop } from "./tasks.ts"
import {
  Chunk,
  DraftUpdate,
  Message,
  State,
  SubagentUpdate,
  Terminal,
  TerminalChunk,
  ToolCall,
  ToolChunk,
  UsageUpdate,
} from "./wire.ts"

type Handler = (update: unknown, context: Context) => Array<Signal> | WrongShape

function onSubagent(update: SubagentUpdate, parent: Context): Array<Signal> {
  const { sessionId: id, title, description, capabilities, state } = update
  const child = { ...parent, id }
  const relayed = relayedIn(update)
  // A nickname only stands in until the name is known.
  const name = title === relayed?.nickname ? null : title
  const named = { type: "register", id, parentId: parent.id, name, role: description } as const
  // The core refuses these, and says why.
  if (id === parent.id || isRootSession(child)) return [named]
  adopt(parent, id)
  if (capabilities !== undefined) setCancellable(child, Boolean(capabilities?.cancel))
  const register: Signal = { ...named, cwd: placeIn(update.cwd, child), takesStop: takesStop(child) }
  if (isRetold(child)) return [register]
  if (relayed !== undefined) return [register, ...onRelayed(relayed, child)]
  // A state of null says only that the last one is no longer confirmed.
  return state ? [register, ...onState(state, "mirror", child)] : [register]
}

/** With only the agent's side of v1, nothing but its work shows that a root's turn began. */
function impliedTurn(context: Context): Array<Signal> {
  if (!isRootSession(context) || isInTurn(context) || seesApp(context) || tellsOwnState(context)) return []
  // The end of such a child may have woken it, and then no response ends the turn.
  return [
    ...beginTurn(context),
    ...(untoldUnder(context).length > 0 ? [{ type: "untold", id: context.id } as const] : []),
  ]
}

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
  const { subagentSessionId, name: title, task: prompt, capabilities } = update
  const id = sessionOfCall(subagentSessionId, spawnCallIn(update), parent)
  // No state says that it began: it works from its first mention. A spawn that comes late or twice reopens nothing.
  const first = id !== subagentSessionId || hasToldState({ ...parent, id }) ? undefined : { state: "running" }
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

/** The message stays open until the session works again, which it may never do. */
const unsaid = (context: Context): Array<Signal> =>
  isAtRest(context) && (hasToldRest(context) || !tellsOwnState(context)) ? [{ type: "unheard", id: context.id }] : []

/** A thought that nobody wants, or that cannot be read, still shows work and ends the message before it. */
const thought =
  (read: Handler): Handler =>
  (update, context) => {
    const signals = writing(context)
    const isWanted = (context.wants?.thoughts || context.wants?.deltas) && !isRootSession(context)
    const thoughts = isWanted ? read(update, context) : undefined
    return [...signals, ...(Array.isArray(thoughts) ? thoughts : flush(context))]
  }

export const UPDATES = new Map<string, Handler>(
  Object.entries<Handler>({
    subagent_update: shapeHandler(SubagentUpdate, onAnnouncement),
    subagent_spawned: onDraft,
    subagent_state_update: onDraft,
    state_update: shapeHandler(State, (state, context: Context) => onState(state, "own", context)),
    agent_message_chunk: shapeHandler(Chunk, (chunk, context: Context) => [
      ...writing(context),
      ...unsaid(context),
      ...onChunk("agent", chunk, context),
    ]),
    agent_message: shapeHandler(Message, (message, context: Context) => [
      ...working(context),
      ...unsaid(context),
      ...onMessage("agent", message, context),
    ]),
    agent_thought_chunk: thought(shapeHandler(Chunk, (chunk, context: Context) => onChunk("thought", chunk, context))),
    agent_thought: thought(
      shapeHandler(Message, (message, context: Context) => onMessage("thought", message, context)),
    ),
    plan: (update, context) => onPlan(fieldsOf(update), context),
    plan_update: (update, context) => onPlan(fieldsOf(fieldsOf(update).plan), context),
    plan_removed: (_update, context) => onPlan({}, context),
    user_message_chunk: shapeHandler(Chunk, (chunk, context: Context) => onChunk("user", chunk, context)),
    user_message: shapeHandler(Message, (message, context: Context) => onMessage("user", message, context)),
    session_message_chunk: shapeHandler(Chunk, (chunk, context: Context) => onChunk("session", chunk, context)),
    session_message: shapeHandler(Message, (message, context: Context) => onMessage("session", message, context)),
    tool_call: shapeHandler(ToolCall, (call, context: Context) => [...working(context), ...onToolCall(call, context)]),
    tool_call_update: shapeHandler(ToolCall, onToolCall),
    tool_call_content_chunk: shapeHandler(ToolChunk, onToolChunk),
    terminal_update: shapeHandler(Terminal, (terminal, context: Context) => [
      ...onTerminal(terminal, context),
      ...(terminal.exitStatus ? heldResult(context) : []),
    ]),
    terminal_output_chunk: shapeHandler(TerminalChunk, ({ terminalId, data }, context: Context) =>
      onTerminalChunk(terminalId, data, context),
    ),
    usage_update: shapeHandler(UsageUpdate, onUsage),
    session_info_update: (update, context) =>
      isRootSession(context) ? [{ type: "describe", id: context.id, title: textOf(fieldsOf(update).title) }] : [],
    // ACP does not say whether a run's figure holds the call that writes the summary.
    compaction_update: (_update, context) => [unseenSpend(context)],
    compaction_summary_chunk: (_update, context) => [unseenSpend(context)],
    config_option_update: (update, context) => onOptions(fieldsOf(update), context),
  }),
)

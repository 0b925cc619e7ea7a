// Reads the sessions that Claude Code saves under `projects/`.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type RowReader,
  type SavedFile,
  type SavedSessions,
  type Signal,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { titleIn } from "../facts.ts"
import { unheard } from "../hearing.ts"
import { NO_WANTS } from "../identities.ts"
import { contentText, itemsIn, spawnsIn, tokensOf } from "../messages.ts"
import { missingChildCounts, missingOwnCounts } from "../spend.ts"
import { Message } from "../wire.ts"
import { readCalls } from "./calls.ts"
import { Kinship, type RowAuthor } from "./family.ts"
import { cluesIn, companionOf, elsewhere, familyFolders, home, identify, isChore, placeOf } from "./files.ts"
import { RootTurns } from "./root.ts"
import { attemptIn, Fork, isQuiet, timeOfRow } from "./rows.ts"

// Some versions copy a child's messages into its caller's file, as `progress` rows.

const checkMessage = shapeChecker(Message)

function readProgress(row: Fields, caller: RowAuthor): Pick<Translation, "signals" | "problem"> {
  const { family, parentId, at } = caller
  const { type, agentId, prompt, message } = fieldsOf(row.data)
  const [id, callId] = [textOf(agentId), textOf(row.parentToolUseID)]
  if ((type !== "agent_progress" && type !== "skill_progress") || id === undefined || callId === undefined)
    return { signals: [] }
  const call = family.callOf(callId)
  const signals = family.lives.begin(id, call ?? { id: callId, at })
  const launch = call?.launch ?? { parentId, spawnCallId: callId, prompt: textOf(prompt) }
  if (family.childOf(callId) !== id || !family.isPlaced(id)) signals.push(...family.place(id, launch))
  const copy = fieldsOf(message)
  // Its own file has the same messages, and more.
  if (family.lives.hasOwnRequests(id) || (copy.type !== "user" && copy.type !== "assistant")) return { signals }
  const line = checkMessage(copy)
  if (line instanceof WrongShape) return { ...skippedFrame("progress", line), signals }
  const run = family.lives.runOfCall(id, callId)
  const { id: messageId = null, model, usage } = line.message
  // Only the messages that have to do with a tool are sure to be copied.
  signals.push(...itemsIn(line, copy.type, id, run, undefined), ...unheard(id, family))
  if (usage && model !== "<synthetic>") {
    signals.push({ type: "describe", id, model })
    signals.push({ type: "call", id, run, messageId, tokens: tokensOf(usage), exact: false, model })
  }
  return { signals: [...signals, ...readCalls(copy, { ...caller, parentId: id })], problem: missingOwnCounts(copy) }
}

// Turns the rows of one file into signals.

const TELLING = new Set<unknown>(["user", "assistant", "system", "queue-operation", "progress"])

const isTelling = (row: Fields): boolean => TELLING.has(row.type) || fieldsOf(row.attachment).type === "queued_command"

const isToolCall = (signal: Signal): boolean => signal.type === "output" && signal.item?.kind === "tool_call"

function readAsCaller(
  row: Fields,
  family: Kinship,
  parentId: string,
  at: number | undefined,
): Pick<Translation, "signals" | "problem"> {
  const caller = { family, parentId, at }
  if (row.type === "progress") return readProgress(row, caller)
  return { signals: readCalls(row, caller), problem: missingChildCounts(row.toolUseResult) }
}

/** Gives what each row of a root's file adds to its details. A title that the user gave beats one that Claude made up. */
function rootDescriber(id: string): (row: Fields) => Array<Signal> {
  let [hasCwd, hasPrompt, hasModel, isNamed] = [false, false, false, false]
  return (row) => {
    const { type } = row
    if (type === "custom-title" || (type === "ai-title" && !isNamed)) {
      isNamed = type === "custom-title"
      return [{ type: "describe", id, title: textOf(row.customTitle) ?? textOf(row.aiTitle) }]
    }
    if (type === "user" ? hasCwd && hasPrompt : type !== "assistant" || hasModel) return []
    const { content, model: author } = fieldsOf(row.message)
    const cwd = hasCwd ? undefined : textOf(row.cwd)
    const prompt = hasPrompt || type !== "user" || row.isMeta === true ? undefined : titleIn(contentText(content))
    const model = author === "<synthetic>" ? undefined : textOf(author)
    hasCwd ||= cwd !== undefined
    hasPrompt ||= prompt !== undefined
    hasModel ||= model !== undefined
    return (cwd ?? prompt ?? model) === undefined ? [] : [{ type: "describe", id, cwd, prompt, model }]
  }
}

function rootReader(threadId: string, family: Kinship, turns: RootTurns): (row: Fields) => Translation {
  const describe = rootDescriber(threadId)
  return (row) => {
    if (row.type === "api-request") turns.noteAttempt(row.id)
    if (!isTelling(row)) return { threadId, signals: describe(row), spawns: spawnsIn(row) }
    // The oldest versions mix children's rows, with no ids, into the root's file.
    if (row.isSidechain === true) return { threadId, signals: [] }
    const at = timeOfRow(row)
    const { signals, problem } = readAsCaller(row, family, threadId, at)
    return {
      threadId,
      at,
      signals: [...describe(row), ...turns.read(row, at), ...signals],
      problem,
      spawns: spawnsIn(row),
    }
  }
}

function childReader(file: SavedFile, threadId: string, family: Kinship): (row: Fields) => Translation {
  const transcript = family.lives.transcriptOf(threadId)
  transcript.beganInBackground = fieldsOf(file.companion).requestShape === "background"
  const fork = new Fork()
  let isFirst = true
  return (line) => {
    const row = fork.ownPartOf(line)
    if (row === undefined) return { threadId, signals: [] }
    const isTold = isTelling(row)
    if (!isTold && row.type !== "api-request") return { threadId, signals: [], spawns: spawnsIn(row) }
    const at = timeOfRow(row)
    const own = transcript.read(row, at)
    if (own instanceof WrongShape)
      return { threadId, at, ...skippedFrame(String(row.type), own), signals: transcript.news() }
    if (!isTold) return own.length === 0 ? { threadId, signals: own } : { threadId, at, signals: own }
    const signals = [...transcript.newFacts(), ...own, ...transcript.holes()]
    if (isFirst) signals.push(...family.introduce({ ...file, id: threadId }, row))
    isFirst = false
    if (own.some(isToolCall)) signals.push(...family.noteToolCall(threadId))
    if (transcript.end !== undefined) signals.push(...family.shells.afterRunOf(threadId))
    const told = readAsCaller(row, family, threadId, at)
    signals.push(...told.signals)
    return { threadId, at, signals, problem: told.problem ?? missingOwnCounts(row), spawns: spawnsIn(row) }
  }
}

function readerOf(file: SavedFile, family: Kinship): RowReader {
  const isRoot = file.parentId === null
  const threadId = isRoot ? file.id : family.teammates.listedIdOf(file)
  const nothing = { threadId, signals: [] }
  const isOfChore = !isRoot && isChore(file.id, file.companion)
  family.hasChore ||= isOfChore
  const turns = isRoot ? new RootTurns(threadId, family) : undefined
  const read = turns
    ? rootReader(threadId, family, turns)
    : isOfChore
      ? () => nothing
      : childReader(file, threadId, family)
  function skim(text: string): Translation | undefined {
    if (isQuiet(text)) return nothing
    const attempt = turns && attemptIn(text)
    if (attempt === undefined) return undefined
    turns?.noteAttempt(attempt)
    return nothing
  }
  return {
    // Not with the root's first row, whose time would pass for each child's start.
    opening: [{ type: "root", id: family.root }, ...(isRoot ? family.reachRoot() : [])],
    isInternal: () => threadId !== file.id || family.isWarmUp(threadId),
    skim,
    translate: (row) => (isRecord(row) ? read(row) : { ...nothing, problem: "This line is JSON, but not an object." }),
  }
}

/** `onOpen` gets what the files of each session know together, before any is read. */
export const savedSessions = (onOpen?: (family: Kinship) => void): SavedSessions => ({
  home,
  folders: ["projects"],
  identify,
  familyFolders,
  elsewhere,
  placeOf,
  cluesIn,
  companionOf,
  hasOwnFile: ({ role }) => role !== "workflow",
  open(_memory, files, wants = NO_WANTS) {
    let family: Kinship | undefined
    return (file) => {
      if (family === undefined) {
        family = new Kinship(file.parentId ?? file.id, files, wants)
        onOpen?.(family)
      }
      return readerOf(file, family)
    }
  },
})

export const saved = savedSessions()

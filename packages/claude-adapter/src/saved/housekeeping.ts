// Claude saves some of its own chores as it saves a child. They are no subagents.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { contentText } from "../messages.ts"

const CHORE_ID = /^a(?:compact|side_question|prompt_suggestion)-/
const EARLY_VERSION = /^(?:1|2\.0)\./

/** A compaction, a side question or a suggested prompt. A child's id can begin with its name, which its meta file then gives. */
export const isChore = (id: string, meta?: unknown): boolean =>
  CHORE_ID.test(id) && fieldsOf(meta).name === undefined && fieldsOf(meta).toolUseId === undefined

/** Early versions saved no prompt. In later ones, an answer that follows a row which is not there has lost its head. */
export const beginsUnprompted = ({ type, parentUuid, version }: Fields): boolean =>
  type === "assistant" && (typeof parentUuid !== "string" || EARLY_VERSION.test(textOf(version) ?? ""))

/** By a file's first row. It is a child after all if a call names it. */
export const looksLikeWarmUp = (first: Fields): boolean =>
  beginsUnprompted(first) || (first.type === "user" && contentText(fieldsOf(first.message).content) === "Warmup")

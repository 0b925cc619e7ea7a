// Takes the secrets, and if asked the prose, out of a frame.

import { fieldsOf, parseJson } from "@agent-rollcall/core/adapter"
import { isSecretName, lastKeyMark } from "@agent-rollcall/core/internal/secrets"
import { isAgentPath, isIdField, isKindField, type Leaf, leavesOf, rewrite, type TextPlace } from "./fields.ts"
import { BLANKED } from "./placeholders.ts"
import type { Secrets } from "./secrets.ts"
import { isStreamedText, type Streams } from "./streams.ts"

// Secrets that span lines which come one by one: on stdout, or in a list, as in a patch.

/** Takes the lines of a field in their order. Undefined for a line that can be judged alone. */
type LineMasker = (text: string, field: string) => string | undefined

/** A private key of 16,384 bits has fewer. */
const KEY_LINES = 256

const OPENS_VALUE = /[:=]\s*$/
const OPENS_BLOCK = /: +[|>][+\d-]{0,2}(?: +#.*|\s*)$/
const BLANK = /^[+-]?\s*$/
/** So much of a line is enough for its name, or for how far it is indented. */
const KEPT = 128

function keyLineMasker(secrets: Secrets): LineMasker {
  let [keyField, linesLeft] = ["", 0]
  return (text, field) => {
    const mark = lastKeyMark(text)
    const isInKey = linesLeft > 0 && field === keyField
    if (mark === "BEGIN" && /-----\s*$/.test(text.slice(-16))) [keyField, linesLeft] = [field, KEY_LINES]
    else if (isInKey) linesLeft = mark === "END" ? 0 : linesLeft - 1
    return isInKey && text !== "" ? secrets.placeholderFor(text) : undefined
  }
}

/** For the line after `"password":`, and those after `password: |`. */
function valueLineMasker(secrets: Secrets): LineMasker {
  let opening: { readonly field: string; readonly name: string; readonly isBlock: boolean } | undefined
  let firstLine = ""
  return (text, field) => {
    if (BLANK.test(text)) return undefined
    const masked = opening?.field === field ? secrets.maskAfter(opening.name + firstLine, text) : undefined
    if (masked !== undefined && opening?.isBlock) {
      firstLine ||= `\n${text.slice(0, KEPT)}`
      return masked
    }
    const name = text.slice(-KEPT)
    const isBlock = OPENS_BLOCK.test(name)
    opening = isBlock || OPENS_VALUE.test(name) ? { field, name, isBlock } : undefined
    firstLine = ""
    return masked
  }
}

function lineMasker(secrets: Secrets): LineMasker {
  const [maskKey, maskValue] = [keyLineMasker(secrets), valueLineMasker(secrets)]
  return (text, field) => maskKey(text, field) ?? maskValue(text, field)
}

// Masks a frame's strings, never its JSON text, so that numbers and syntax cannot be harmed.

const WORD = /^[a-z_/]+$/i
const FLAG = /^--[\w-]+$/
const HEADER = /^(?:[\w-]*authorization|[\w-]*cookie|x-[\w-]+)$/i
/** A shorter word names a field of the wire, even if some password is the same. */
const LONG_NAME = 20

/** The name that a text goes by: its field's, its object's, or the one beside it in a list. */
function nameOf(field: string, { holder, holderName, before }: TextPlace): string {
  if (typeof before === "string" && (FLAG.test(before) || HEADER.test(before)) && isSecretName(before)) return before
  if (field === "value" && isSecretName(holderName)) return holderName
  const name = holder.name ?? holder.key
  return field === "value" && typeof name === "string" ? name : field
}

/** Notes a frame's ids, and the values of its secret fields. Returns its leaves. */
export function learnFrom(secrets: Secrets, frame: unknown): ReadonlyArray<Leaf> {
  const leaves = leavesOf(frame)
  for (const [name, value] of leaves) if (typeof value === "string" && isIdField(name)) secrets.noteId(value)
  for (const [name, value] of leaves) if (typeof value === "string" && isSecretName(name)) secrets.learn(value)
  return leaves
}

/** For the frames of one connection, in their order. */
export function frameMasker(
  secrets: Secrets,
  streams: Pick<Streams, "see">,
  mayBeCut: (field: string) => boolean = isStreamedText,
): (frame: unknown) => unknown {
  const maskLine = lineMasker(secrets)

  return (frame) => {
    // A line that is no JSON may be torn anywhere.
    if (typeof frame === "string") return maskLine(frame, "") ?? secrets.maskCut(frame)
    const maskPiece = streams.see(learnFrom(secrets, frame))
    const maskInList = lineMasker(secrets)
    return rewrite(frame, {
      name: (name) => (/^[a-z_]+$/i.test(name) && name.length < LONG_NAME ? name : secrets.mask(name)),
      text(text, field, place) {
        if (text !== "" && isSecretName(nameOf(field, place))) return secrets.placeholderFor(text)
        if (isKindField(field) && WORD.test(text)) return text
        if (isIdField(field) || isAgentPath(field)) return secrets.maskId(text)
        if (!mayBeCut(field)) return maskInList(text, field) ?? secrets.mask(text)
        return maskPiece?.(field, text) ?? maskInList(text, field) ?? secrets.maskCut(text)
      },
    })
  }
}

// Only what is known to be structure is kept, so prose in a field that nobody has heard of is blanked too.

const TOKEN = /^[\w$./:@[\]-]{1,200}$/
const STRUCTURE =
  /(?:name|tool|model|source|reason|flags|phase|version|behavior|decision|mode|policy|category|cause|effort)$|^(?:jsonrpc|finish|key|runKey|to|recipient|waitingOn|endedWithRun|variant|delivery)$/i
const UUID_OR_TIME = /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+))$/
const FILE_NAME = /^file_?name$/i
const FIELD_NAME = /^[\w$:[\]-]{1,100}$/
/** Its fields are named after models, such as `vendor/model-3.5`, or in ACP's `_meta` after vendors' addresses. */
const BY_TOKEN = /^(?:model_?(?:usage|metrics)|_meta)$/i

/** One word, such as a name or an id, which is no prose. */
export const isToken = (text: string): boolean => TOKEN.test(text)

/** These names are too common to tell by themselves. Undefined for any other. */
function isStructureThere(text: string, field: string, { holder, holderName }: TextPlace): boolean | undefined {
  switch (field) {
    case "by":
      return /^(?:app|guard|goal|timer)$/.test(text)
    // OpenCode says which field of a part a delta adds to.
    case "field":
      return "delta" in holder
    case "currency":
      return /^[A-Z]{3}$/.test(text)
    // ACP tells a session's model and effort as options.
    case "currentValue":
      return holder.category === "model" || holder.category === "thought_level"
    case "alias":
      return holder.type === "root"
    case "counter":
      return holderName === "bill"
    // In a frame it is a kind of message, and in a signal a title that somebody wrote.
    case "phase":
      return holder.type !== "describe" && holder.type !== "register"
    default:
      return undefined
  }
}

function isStructure(text: string, field: string, place: TextPlace): boolean {
  if (text === "" || UUID_OR_TIME.test(text) || isIdField(field) || isAgentPath(field)) return true
  if (!isToken(text)) return false
  return (
    isStructureThere(text, field, place) ?? (isKindField(field) || (STRUCTURE.test(field) && !FILE_NAME.test(field)))
  )
}

/** `phrases` are the adapter's. */
export function blank(value: unknown, phrases: ReadonlyArray<RegExp>): unknown {
  let names = 0
  return rewrite(value, {
    // A name may be a file's path, or a question.
    name: (name, holderName) =>
      (BY_TOKEN.test(holderName) ? TOKEN : FIELD_NAME).test(name) ? name : `${BLANKED}${++names}`,
    text(text, field, place) {
      if (isStructure(text, field, place)) return text
      // Copilot tells of a task in a text that is JSON.
      if (field === "taskJson") return JSON.stringify(blank(fieldsOf(parseJson(text)), phrases))
      if (field === "userAgent") return text.replace(/\s.*/s, "")
      // Two dialects may look for the same word, which would not be one if it stood twice.
      return [...new Set(phrases.map((phrase) => text.match(phrase)?.[0] ?? ""))].join("") + BLANKED
    },
  })
}

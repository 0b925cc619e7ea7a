// Masks a frame's strings, never its JSON text, so that numbers and syntax cannot be harmed.

import { isSecretName, lastKeyMark } from "@agent-rollcall/core/internal/secrets"
import { isAgentPath, isIdField, isKindField } from "./fields.ts"
import { leavesOf, rewrite } from "./rewrite.ts"
import type { Secrets } from "./secrets.ts"
import { isStreamedText, type Streams } from "./streams.ts"

const WORD = /^[a-z_/]+$/i
const FLAG = /^--[\w-]+$/
const HEADER = /^(?:[\w-]*authorization|[\w-]*cookie|x-[\w-]+)$/i
/** A shorter word names a field of the wire, even if some password is the same. */
const LONG_NAME = 20
/** A private key of 16,384 bits has fewer. */
const KEY_LINES = 256

/** Masks the lines of a private key that come one by one, as in a patch. Undefined for any other text. */
function keyLineMasker(secrets: Secrets): (text: string, field: string) => string | undefined {
  let [keyField, linesLeft] = ["", 0]
  return (text, field) => {
    const mark = lastKeyMark(text)
    const isInKey = linesLeft > 0 && field === keyField
    if (mark === "BEGIN" && /-----\s*$/.test(text.slice(-16))) [keyField, linesLeft] = [field, KEY_LINES]
    else if (isInKey) linesLeft = mark === "END" ? 0 : linesLeft - 1
    return isInKey && text !== "" ? secrets.placeholderFor(text) : undefined
  }
}

/** The name that a text goes by: its field's, or the one beside it in a list of variables, headers or arguments. */
function nameOf(field: string, holder: Readonly<Record<string, unknown>>, before: unknown): string {
  if (typeof before === "string" && (FLAG.test(before) || HEADER.test(before)) && isSecretName(before)) return before
  const name = holder.name ?? holder.key
  return field === "value" && typeof name === "string" ? name : field
}

/** For the frames of one connection, in their order. */
export function frameMasker(secrets: Secrets, streams: Streams): (frame: unknown) => unknown {
  const maskKeyInLines = keyLineMasker(secrets)

  return (frame) => {
    // A line that is no JSON may be torn anywhere.
    if (typeof frame === "string") return maskKeyInLines(frame, "") ?? secrets.maskCut(frame)
    const leaves = leavesOf(frame)
    for (const [name, value] of leaves) if (typeof value === "string" && isIdField(name)) secrets.noteId(value)
    for (const [name, value] of leaves) if (typeof value === "string" && isSecretName(name)) secrets.learn(value)
    const maskPiece = streams.see(leaves)
    const maskKeyInList = keyLineMasker(secrets)
    return rewrite(frame, {
      name: (name) => (/^[a-z_]+$/i.test(name) && name.length < LONG_NAME ? name : secrets.mask(name)),
      text(text, field, holder, before) {
        if (text !== "" && isSecretName(nameOf(field, holder, before))) return secrets.placeholderFor(text)
        if (isKindField(field) && WORD.test(text)) return text
        if (isIdField(field) || isAgentPath(field)) return secrets.maskId(text)
        if (!isStreamedText(field)) return maskKeyInList(text, field) ?? secrets.mask(text)
        return maskPiece?.(field, text) ?? maskKeyInList(text, field) ?? secrets.maskCut(text)
      },
    })
  }
}

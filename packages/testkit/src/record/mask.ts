// Masks a frame's strings, never its JSON text, so that numbers and syntax cannot be harmed.

import { isSecretName } from "@agent-rollcall/core/internal/secrets"
import { isAgentPath, isIdField, isKindField } from "./fields.ts"
import { lineMasker } from "./lines.ts"
import { leavesOf, type Place, rewrite } from "./rewrite.ts"
import type { Secrets } from "./secrets.ts"
import { isStreamedText, type Streams } from "./streams.ts"

const WORD = /^[a-z_/]+$/i
const FLAG = /^--[\w-]+$/
const HEADER = /^(?:[\w-]*authorization|[\w-]*cookie|x-[\w-]+)$/i
/** A shorter word names a field of the wire, even if some password is the same. */
const LONG_NAME = 20

/** The name that a text goes by: its field's, its object's, or the one beside it in a list. */
function nameOf(field: string, { holder, holderName, before }: Place): string {
  if (typeof before === "string" && (FLAG.test(before) || HEADER.test(before)) && isSecretName(before)) return before
  if (field === "value" && isSecretName(holderName)) return holderName
  const name = holder.name ?? holder.key
  return field === "value" && typeof name === "string" ? name : field
}

/** For the frames of one connection, in their order. */
export function frameMasker(secrets: Secrets, streams: Streams): (frame: unknown) => unknown {
  const maskLine = lineMasker(secrets)

  return (frame) => {
    // A line that is no JSON may be torn anywhere.
    if (typeof frame === "string") return maskLine(frame, "") ?? secrets.maskCut(frame)
    const leaves = leavesOf(frame)
    for (const [name, value] of leaves) if (typeof value === "string" && isIdField(name)) secrets.noteId(value)
    for (const [name, value] of leaves) if (typeof value === "string" && isSecretName(name)) secrets.learn(value)
    const maskPiece = streams.see(leaves)
    const maskInList = lineMasker(secrets)
    return rewrite(frame, {
      name: (name) => (/^[a-z_]+$/i.test(name) && name.length < LONG_NAME ? name : secrets.mask(name)),
      text(text, field, place) {
        if (text !== "" && isSecretName(nameOf(field, place))) return secrets.placeholderFor(text)
        if (isKindField(field) && WORD.test(text)) return text
        if (isIdField(field) || isAgentPath(field)) return secrets.maskId(text)
        if (!isStreamedText(field)) return maskInList(text, field) ?? secrets.mask(text)
        return maskPiece?.(field, text) ?? maskInList(text, field) ?? secrets.maskCut(text)
      },
    })
  }
}

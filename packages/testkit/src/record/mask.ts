// Masks a frame's strings, never its JSON text, so that numbers and syntax cannot be harmed.

import { isAgentPath, isIdField, isKindField, isSecretField } from "./fields.ts"
import { leavesOf, rewrite } from "./rewrite.ts"
import type { Secrets } from "./secrets.ts"

const STREAMS = 256
const STREAM_TAIL = 4096
const SHORTEST_LEARNED = 16
const WORD = /^[a-z_/]+$/i
const STREAMED_TEXT = /^(?:delta|text|thinking|partial_json|chunk)$/
const NAMES_A_STREAM = /^(?:(?:thread|session|item|part|message|parent_tool_use|tool_?call)_?id|index)$/i

/** What tells the stream of which this frame carries a piece from all others. Undefined if it is no delta. */
function streamOf(fields: ReadonlyArray<readonly [string, unknown]>): string | undefined {
  if (!fields.some(([name, value]) => isKindField(name) && /delta|chunk/i.test(String(value)))) return undefined
  return JSON.stringify(fields.filter(([name]) => NAMES_A_STREAM.test(name)))
}

/** For the frames of one connection, in their order. */
export function frameMasker(secrets: Secrets): (frame: unknown) => unknown {
  const tails = new Map<string, string>()

  function maskPiece(stream: string, piece: string): string {
    const before = tails.get(stream) ?? ""
    tails.delete(stream)
    tails.set(stream, (before + piece).slice(-STREAM_TAIL))
    const [oldest] = tails.keys()
    if (oldest !== undefined && tails.size > STREAMS) tails.delete(oldest)
    return secrets.maskPiece(before, piece)
  }

  return (frame) => {
    const fields = [...leavesOf(frame)]
    for (const [name, value] of fields) {
      if (typeof value === "string" && value.length >= SHORTEST_LEARNED && isSecretField(name)) secrets.add(value)
    }
    const stream = streamOf(fields)
    return rewrite(frame, {
      name: (name) => (/^[a-z_]+$/i.test(name) ? name : secrets.mask(name)),
      text(text, field, holder) {
        // A list of variables or headers has the form { name, value }.
        const name = field === "value" && typeof holder.name === "string" ? holder.name : field
        if (text !== "" && isSecretField(name)) return secrets.placeholderFor(text)
        if (isKindField(field) && WORD.test(text)) return text
        if (stream !== undefined && STREAMED_TEXT.test(field)) return maskPiece(stream + field, text)
        return isIdField(field) || isAgentPath(field) ? secrets.maskId(text) : secrets.mask(text)
      },
    })
  }
}

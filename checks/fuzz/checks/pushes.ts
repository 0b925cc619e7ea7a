import type { Adapter } from "@agent-rollcall/core"
import { parseJson } from "@agent-rollcall/core/adapter"
import { withoutShortcuts } from "../adapters.ts"
import { type Lines } from "../input.ts"
import { expectSame } from "./fault.ts"
import { expectAgreement, expectSound, observe, type Way } from "./observe.ts"

const ENVELOPE = /^\{"(?:rollcall|type)":"(?:emit_|expect_)?(in|out)bound",.*?"frame":(.*)\}$/s

/** Gives a frame, from its bytes, in one of the forms that `push` takes. */
type Form = (bytes: Buffer) => unknown

const decoder = new TextDecoder()
const asText = (bytes: Buffer) => decoder.decode(bytes)
const withLoneSurrogates = (bytes: Buffer) => asText(bytes).replaceAll("\ufffd", "\ud800")

/** A string would be taken for JSON text, so it stays so. */
function parsed(text: string): unknown {
  const value = parseJson(text)
  return value === undefined || typeof value === "string" ? text : value
}

/** The frames are cut out of their envelopes as text, to keep the way that they are written. */
const pushing =
  (adapter: Adapter, lines: Lines, form: Form): Way =>
  (rollcall) => {
    const connection = rollcall.attach(adapter, { time: "wire" })
    const tags = lines.map((line, index) => {
      const [, direction, inner = line] = ENVELOPE.exec(line) ?? []
      const frame = form(Buffer.from(inner, "latin1"))
      return direction === "out" ? connection.sent(frame, index + 1) : connection.push(frame, index + 1)
    })
    connection.end()
    return tags
  }

export async function checkPushes(adapter: Adapter, lines: Lines): Promise<void> {
  const plain = withoutShortcuts(adapter)
  const slowly = (textOf: typeof asText) =>
    observe(
      pushing(plain, lines, (bytes) => parsed(textOf(bytes))),
      "all",
    )
  const slow = await slowly(asText)
  expectSound(slow)
  await expectAgreement("Text means what its parsed frame does", pushing(adapter, lines, asText), slow)
  expectSame("Bytes mean what their parsed frame does", await observe(pushing(adapter, lines, (bytes) => bytes)), slow)
  expectSame("Text means the same with no shortcut", await observe(pushing(plain, lines, asText)), slow)
  if (!lines.some((line) => /[\x80-\xff]/.test(line))) return
  const fast = await observe(pushing(adapter, lines, withLoneSurrogates))
  expectSame("Text with lone surrogates means what its parsed frame does", fast, await slowly(withLoneSurrogates))
}

import { readFileSync } from "node:fs"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"
import { parseEntries } from "@agent-rollcall/node/internal"
import { builtIn } from "./adapters.ts"

/** As many rows as a reader of saved sessions gives to `identify`. */
const HEAD_ROWS = 200

function framesIn(path: string): Array<unknown> {
  const text = readFileSync(path, "utf8")
  const whole = parseJson(text)
  if (whole !== undefined) return [whole]
  return parseEntries(text).flatMap((entry) => (entry.kind === "inbound" && isRecord(entry.frame) ? [entry.frame] : []))
}

/** What the built-in adapters other than `owner` claim of a file of JSON, in words. */
export function wrongClaimsOn(path: string, owner: string, adapters = builtIn): Array<string> {
  const frames = framesIn(path)
  const heads = frames.slice(0, HEAD_ROWS).map((_, last) => frames.slice(0, last + 1))
  return adapters
    .filter(({ name }) => name !== owner)
    .flatMap(({ name, detect, saved }) => {
      const frame = frames.find((one) => detect(one))
      const head = heads.find((rows) => saved?.identify(rows, path) ?? saved?.identify(rows, null))
      return [
        ...(frame === undefined ? [] : [`${name} detects ${JSON.stringify(frame).slice(0, 200)}`]),
        ...(head === undefined ? [] : [`${name} takes the first ${head.length} row(s) for a saved session`]),
      ]
    })
}

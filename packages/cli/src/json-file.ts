// Reads a small JSON file that an option names, however an editor saved it.

import { type Fields, isRecord, secretMasker } from "@agent-rollcall/core/adapter"
import { decodeWhole } from "@agent-rollcall/node/internal"
import { createReadStream } from "node:fs"
import { buffer } from "node:stream/consumers"
import { plainMessageOf, usageFailure } from "./failure.ts"

const MOST_BYTES = 4 * 1024 * 1024

async function readText(path: string): Promise<string> {
  const bytes = await buffer(createReadStream(path, { end: MOST_BYTES }))
  if (bytes.length > MOST_BYTES) throw new Error(`it is longer than ${MOST_BYTES} bytes`)
  const decoded = decodeWhole(bytes)
  // The decoder drops a byte order mark.
  return typeof decoded === "string" ? decoded : new TextDecoder().decode(decoded)
}

function parse(path: string, text: string): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    throw usageFailure(`${path} is not JSON: ${secretMasker()(plainMessageOf(error))}`)
  }
}

/** Any fault is a usage failure that names the file. */
export async function readJsonObject(path: string): Promise<Fields> {
  const text = await readText(path).catch((error) => {
    throw usageFailure(`Cannot read ${path}: ${plainMessageOf(error).replace(/\.$/, "")}.`)
  })
  const json = parse(path, text)
  if (isRecord(json)) return json
  throw usageFailure(`${path} must hold a JSON object.`)
}

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { basename, join, relative } from "node:path"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"
import { adapters } from "./adapters.ts"
import { type Input, type Lines, linesOf } from "./input.ts"

const isFile = (path: string) => statSync(path).isFile()

/** By the start of the file's name, as in `found/`, or else by its first frame that tells. */
function providerOf(path: string, lines: Lines): string | undefined {
  const named = adapters.find(({ name }) => basename(path).startsWith(`${name}-`))
  if (named) return named.name
  for (const value of lines.map(parseJson).filter(isRecord)) {
    const adapter = adapters.find(({ name, detect }) => value.provider === name || detect(value.frame ?? value))
    if (adapter) return adapter.name
  }
  return undefined
}

function recordingAt(path: string): Array<Input> {
  const lines = linesOf(readFileSync(path))
  const provider = providerOf(path, lines)
  if (provider === undefined) return []
  return [{ name: path, kind: "recording", provider, files: new Map([[basename(path), lines]]) }]
}

function savedAt(home: string, provider: string): Input {
  const paths = readdirSync(home, { recursive: true, encoding: "utf8" }).map((name) => join(home, name))
  const files = paths.filter(isFile).toSorted()
  const entries = files.map((path) => [relative(home, path), linesOf(readFileSync(path))] as const)
  return { name: home, kind: "saved", provider, files: new Map(entries) }
}

/** A folder of files that are each one whole thread. Each becomes one line, so that its fields can be mutated. */
function documentsAt(folder: string): Input | undefined {
  const names = readdirSync(folder).filter((name) => name.endsWith(".json") && isFile(join(folder, name)))
  const rows = names.toSorted().map((name) => [name, parseJson(readFileSync(join(folder, name), "utf8"))] as const)
  const saver = adapters.find(({ saved }) => rows.length > 0 && rows.every(([, row]) => saved?.framesIn?.(row)))
  const files = new Map(rows.map(([name, row]) => [name, linesOf(Buffer.from(`${JSON.stringify(row)}\n`))]))
  return saver && { name: folder, kind: "saved", provider: saver.name, files }
}

/** Every recording and saved session at or under a path. */
export function samplesAt(path: string): Array<Input> {
  if (isFile(path)) return /\.(?:jsonl|ndjson)$/.test(path) ? recordingAt(path) : []
  const saver = adapters.find(({ saved }) => saved?.folders.some((folder) => existsSync(join(path, folder))))
  if (saver) return [savedAt(path, saver.name)]
  const documents = documentsAt(path)
  if (documents) return [documents]
  return readdirSync(path)
    .toSorted()
    .flatMap((name) => samplesAt(join(path, name)))
}

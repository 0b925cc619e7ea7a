// The events of every recording, and of every case of the corpus if there is one.

import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { createRollcall, type SubagentEvent } from "@agent-rollcall/core"
import { replay, replayPath } from "@agent-rollcall/node"
import { ROOT } from "../../scripts/checkout.ts"
import { builtIn as adapters } from "../support/adapters.ts"

const corpus = resolve(ROOT, process.env.ROLLCALL_CORPUS ?? "../shared/corpus")

function recordingsIn(folder: string) {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = `${folder}/${entry.name}`
    const isHome = entry.isDirectory() && /^recordings\/saved\/\w+$/.test(folder)
    if (entry.isDirectory() && !isHome) return recordingsIn(name)
    return /\.(?:md|sql)$|expected\.json$/.test(name) ? [] : [{ name, path: join(ROOT, name) }]
  })
}

function corpusCases() {
  if (process.env.ROLLCALL_CORPUS === undefined && !existsSync(corpus)) return []
  const cases = JSON.parse(readFileSync(join(corpus, "cases.json"), "utf8"))
  return cases.map((entry) => ({ ...entry, name: `corpus/${entry.name}`, path: join(corpus, entry.path) }))
}

const bytesOf = (lines: Array<string>) => [Buffer.from(lines.join("\n"))]

async function delivered(lines: Array<string>, delivery: string | undefined) {
  if (delivery === undefined) return lines
  if (delivery === "doubled") return lines.flatMap((line) => [line, line])
  const rollcall = createRollcall()
  const registering = new Set()
  rollcall.onTrace(({ signal, line }) => signal === "register" && registering.add(line - 1))
  await replay(rollcall, bytesOf(lines), { adapters })
  return [...lines.filter((_, n) => !registering.has(n)), ...lines.filter((_, n) => registering.has(n)).reverse()]
}

async function streamOf({ name, path, lines, delivery, keepOpen }) {
  const rollcall = createRollcall()
  const events: Array<SubagentEvent> = []
  rollcall.subscribe((event) => events.push(event))
  if (lines || delivery) {
    const kept = readFileSync(path, "utf8").split("\n").filter(Boolean).slice(0, lines)
    await replay(rollcall, bytesOf(await delivered(kept, delivery)), { adapters, keepOpen })
  } else await replayPath(rollcall, path, { adapters, keepOpen })
  return { name, events: [...events], subagents: rollcall.list() }
}

export const streams = await Promise.all([...recordingsIn("recordings"), ...corpusCases()].map(streamOf))

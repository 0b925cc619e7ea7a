// Real recordings, one after another on one connection, each copy under fresh ids and later times.

import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import type { Subagent } from "@agent-rollcall/core"
import { pathOf } from "./measure.ts"
import { START } from "./workload.ts"

type Expected = Pick<Subagent, "id" | "status"> & Partial<Pick<Subagent, "parentId" | "run">> & { result?: string }
type Expectations = Record<string, { subagents: Array<Expected>; mayAlsoList?: Array<string> }>

const DELTA = /^\{"(?:method":"[\w/]+[dD]elta|type":"stream_event)"/
/** The end of an id: the last digits of a UUID or an agent's id, or the place after any other. */
const ID_END = String.raw`(?<=-[0-9a-f]{4}-[0-9a-f]{6}|\ba[0-9a-f]{10})[0-9a-f]{6}\b|(?<=":"(?:toolu|msg|req|call)_\w+|(?:task_id|askId)":"[bw]\w{8})(?=")`
const TIME = String.raw`\b1\d{12}\b|\d{4}-\d\d-\d\dT[\d:.]{12}Z`
const VARYING = new RegExp(`(${ID_END}|${TIME})`)
const MINUTE = 60_000

const millisOf = (time: string) => (time.endsWith("Z") ? Date.parse(time) : Number(time))
const isTime = (part: string) => part.length > 6

/** Gives the `copy`th version of a text. It begins `copy` minutes after the first. */
function copier(text: string): (copy: number) => string {
  const parts = text.split(VARYING)
  const begin = Math.min(...parts.filter((part, index) => index % 2 === 1 && isTime(part)).map(millisOf))
  function vary(part: string, copy: number): string {
    if (!isTime(part)) return copy.toString(16).padStart(6, "0")
    const at = millisOf(part) - begin + START + copy * MINUTE
    return part.endsWith("Z") ? new Date(at).toISOString() : String(at)
  }
  return (copy) => parts.map((part, index) => (index % 2 === 0 ? part : vary(part, copy))).join("")
}

const read = (provider: string, name: string) => readFileSync(pathOf(`recordings/${provider}/${name}`), "utf8")
const expectationsOf = (provider: string): Expectations => JSON.parse(read(provider, "expected.json"))
const linesOf = (provider: string, name: string) => read(provider, `${name}.jsonl`).trimEnd().split("\n")

const templateOf = (lines: ReadonlyArray<string>, subagents: ReadonlyArray<Expected> = []) => ({
  lines: lines.length,
  text: copier(`${lines.join("\n")}\n`),
  expected: copier(JSON.stringify(subagents)),
})

/** Each of a provider's recordings, without deltas. One that leaves a child open is left out: only an end closes it. */
export function repeatRecordings(provider: string, lines: number) {
  const templates = Object.entries(expectationsOf(provider))
    .filter(([, { subagents, mayAlsoList }]) => !mayAlsoList && subagents.every(({ status }) => status !== "unknown"))
    .map(([name, { subagents }]) =>
      templateOf(
        linesOf(provider, name).filter((line) => !DELTA.test(line)),
        subagents,
      ),
    )
  return repeat(templates, lines)
}

/** The notifications of a Codex turn with three short-lived children. Its deltas are repeated to make up their share. */
export function repeatParallel(lines: number, deltaShare: number) {
  const notifications = linesOf("codex", "v2-parallel").filter((line) => line.startsWith('{"method"'))
  const deltas = notifications.filter((line) => DELTA.test(line)).length
  const times = Math.round(((notifications.length - deltas) * deltaShare) / (1 - deltaShare) / deltas)
  const template = notifications.flatMap((line) => (DELTA.test(line) ? Array<string>(times).fill(line) : line))
  return repeat([templateOf(template, expectationsOf("codex")["v2-parallel"]?.subagents)], lines)
}

/** At least so many lines, and a check that throws unless it is given their subagents. */
function repeat(recordings: ReadonlyArray<ReturnType<typeof templateOf>>, lines: number) {
  const rounds = Math.ceil(lines / recordings.reduce((sum, recording) => sum + recording.lines, 0))
  const copies = Array.from({ length: rounds }, () => recordings).flat()
  const expected = copies.flatMap((recording, copy): Array<Expected> => JSON.parse(recording.expected(copy)))

  function* chunks(): Generator<string> {
    for (const [copy, recording] of copies.entries()) yield recording.text(copy)
  }

  function checkAnswer(subagents: ReadonlyArray<Subagent>): void {
    const byId = new Map(subagents.map((subagent) => [subagent.id, subagent]))
    assert.equal(subagents.length, expected.length)
    for (const { id, status, parentId, run, result } of expected) {
      const found = byId.get(id)
      assert.equal(found?.status, status, id)
      if (parentId !== undefined) assert.equal(found.parentId, parentId, id)
      if (run !== undefined) assert.equal(found.run, run, id)
      if (result !== undefined) assert.ok(found.result?.includes(result), id)
    }
  }

  return { recordings: recordings.length, children: expected.length, chunks, checkAnswer }
}

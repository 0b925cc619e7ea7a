import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import type * as Testkit from "@agent-rollcall/testkit"
import { check } from "./support/check.ts"
import { built, judge } from "./support/measure.ts"

const TEXT_LENGTH = 100_000
const FRAMES = 2000
const FRAMES_FOR_MEMORY = 200_000
/** Ten times the input would take a hundred times as long if the cost were quadratic. */
const GOALS = { time: 20, retainedMiB: 64 }
const GIVEN = [`${"a".repeat(5000)}b`, "/aaaa".repeat(1000)]

/** Each is repeated to fill one text, and makes some rule begin again and again. */
const TEXTS = {
  prose: 'The test "parses a header" failed in src/http.ts:12, so I will look at it.\n',
  "one word": "a",
  "a known path's start": `${"/aaaa".repeat(12)} `,
  "JWT starts": "eyJ-",
  "short tokens": "sk-a ",
  backslashes: "\\",
  escapes: '\\n%41\\"\x1b[1m',
  "names with code": "token:a(",
  "open quotes": "token='\"",
  URLs: "://a:",
  "names with types": "token: a[b, ",
  "typed values": 'token: a = "',
  "nested objects": 'token:{a:"b",',
  "quoted cookies": 'Cookie: a="b"; ',
  "YAML blocks": " token: |\n",
  "start tags": "<token>a ",
  "character data": "<token><![CDATA[",
  "Dockerfile variables": "ENV A_TOKEN $( ",
  "netrc entries": "machine a login b password ",
  "users in URLs": `https://${"a1".repeat(40)}:`,
  "private key starts": "-----BEGIN PRIVATE KEY-----",
}

const delta = (itemId: string, text: string) => ({ method: "item/agentMessage/delta", params: { itemId, delta: text } })

/** Each gives the frame of this number. */
const TRAFFIC: Record<string, (index: number) => object> = {
  "deltas of prose": (index) => delta("m", TEXTS.prose.substring((index * 5) % 75, ((index * 5) % 75) + 5)),
  "a new secret in each frame": (index) => ({ token: `page-token-${String(index).padStart(12, "0")}`, text: "Hello." }),
  "one endless secret in deltas": (index) => delta("m", index === 0 ? "sk-" : "Z"),
  "a new stream in each frame": (index) => delta(`m${index}`, "It begins with sk-"),
}

function* times(count: number, frameAt: (index: number) => object): Generator<object> {
  for (let index = 0; index < count; index++) yield frameAt(index)
}

export async function secretsBenchmark(): Promise<boolean> {
  const { createRecorder }: typeof Testkit = await built("testkit")
  const folder = await mkdtemp(join(tmpdir(), "rollcall-bench-"))
  const path = join(folder, "recording.jsonl")
  setFlagsFromString("--expose-gc")
  const collectGarbage: () => void = runInNewContext("gc")

  function heapMiB(): number {
    collectGarbage()
    return process.memoryUsage().heapUsed / 2 ** 20
  }

  function record(frames: Iterable<object>): { ms: number; retainedMiB: number } {
    const recorder = createRecorder(path, { overwrite: true, secrets: GIVEN })
    const tell = recorder.open({})
    const [heap, start] = [heapMiB(), process.cpuUsage()]
    for (const frame of frames) tell({ kind: "inbound", frame })
    const { user, system } = process.cpuUsage(start)
    const retainedMiB = heapMiB() - heap
    recorder.close()
    if (recorder.error) throw recorder.error
    return { ms: (user + system) / 1000, retainedMiB }
  }

  function compare(name: string, size: number, framesOf: (size: number) => Iterable<object>): boolean {
    const best = (each: number) => Math.min(...[1, 2, 3].map(() => record(framesOf(each)).ms))
    const [large, small] = [best(10 * size), best(size)]
    return judge(`${name}: ${large.toFixed(0)} ms against ${small.toFixed(1)} ms`, large / small, GOALS.time)
  }

  try {
    console.log(`  The recorder's CPU time, best of 3: a text of ${10 * TEXT_LENGTH} characters against a tenth`)
    const met = Object.entries(TEXTS).map(([name, unit]) =>
      compare(name, TEXT_LENGTH, (length) => [{ output: unit.repeat(length / unit.length) }]),
    )
    console.log(`  ${10 * FRAMES} frames against a tenth, and the heap that is kept after ${FRAMES_FOR_MEMORY}`)
    for (const [name, frameAt] of Object.entries(TRAFFIC)) {
      met.push(compare(name, FRAMES, (count) => times(count, frameAt)))
      const { retainedMiB } = record(times(FRAMES_FOR_MEMORY, frameAt))
      const figures = `${name}: ${retainedMiB.toFixed(1)} MiB (goal: at most ${GOALS.retainedMiB})`
      met.push(check(retainedMiB <= GOALS.retainedMiB, figures))
    }
    return met.every(Boolean)
  } finally {
    await rm(folder, { recursive: true })
  }
}

import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { createRollcall } from "@agent-rollcall/core"
import { listSessions, replayPath, savedTranscripts } from "@agent-rollcall/node"
import { expect, onTestFinished, test } from "vitest"
import { copilot } from "../src/index.ts"
import { RECORDINGS } from "./events.ts"

const homeOf = (name: string): string => fileURLToPath(new URL(`saved/copilot/${name}`, RECORDINGS))
const RESUMED = "fb778408-70b1-4fd2-8875-3da71d3437b5"

async function read(path: string) {
  const rollcall = createRollcall()
  await replayPath(rollcall, path, { adapters: [copilot] })
  const children = rollcall
    .list()
    .map(({ name, status, run, usage }) => `${name} ${status} ${run} ${usage.inputTokens} ${usage.complete}`)
  return { children, roots: rollcall.roots() }
}

test.each([
  ["cancel-nested", ["a interrupted 1 1200 false", "b interrupted 1 1300 false"]],
  ["resume", ["a completed 1 1200 true", "b completed 1 1500 true"]],
  ["sdk-runtime-followup", ["a completed 2 2900 true"]],
  ["sigkill", ["a unknown 1 1200 false", "b completed 1 1300 true"]],
])("%s", async (name, expected) => {
  expect((await read(homeOf(name))).children.toSorted()).toEqual(expected)
})

test.each([
  ["resume", "Parent done again.", 5400],
  ["sdk-runtime-followup", "Parent done again.", 6900],
])("the root of %s has its last turn and its own spend", async (name, result, inputTokens) => {
  expect((await read(homeOf(name))).roots).toMatchObject([
    {
      title: "Delegate the work to subagents.",
      cwd: "/tmp/demo-copilot/app",
      turn: { status: "completed", result },
      usage: { inputTokens, complete: true },
    },
  ])
})

test("COPILOT_HOME moves the sessions", async () => {
  const sessions = await listSessions({ adapters: [copilot], env: { COPILOT_HOME: homeOf("resume") } })
  expect(sessions).toMatchObject([
    { provider: "copilot", id: RESUMED, title: "Delegate the work to subagents.", subagents: 2 },
  ])
})

/** A home with that session, as `edit` leaves its file. */
function editedHome(edit: (text: string) => string): string {
  const home = mkdtempSync(join(tmpdir(), "rollcall-test-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  cpSync(homeOf("resume"), home, { recursive: true })
  const path = join(home, "session-state", RESUMED, "events.jsonl")
  writeFileSync(path, edit(readFileSync(path, "utf8")))
  return home
}

test.each([
  ["no child", (text: string) => text.slice(0, text.indexOf('{"type":"subagent.started"')), []],
  ["each row twice", (text: string) => text + text, [2]],
  [
    "only the word",
    (text: string) => text.replaceAll('"type":"subagent.started"', '"type":"a.b","c":"subagent.started"'),
    [],
  ],
])("a listing counts the children of a file with %s", async (_, edit, counts) => {
  const sessions = await listSessions({ adapters: [copilot], env: { COPILOT_HOME: editedHome(edit) } })
  expect(sessions.map(({ subagents }) => subagents)).toEqual(counts)
})

test("a file whose first row is torn is known by its path", async () => {
  expect((await read(editedHome((text) => text.slice(40)))).roots).toMatchObject([{ id: RESUMED, subagentCount: 2 }])
})

test.each(["the replayed file", "the home"])("each child has its own whole transcript, from %s", async (source) => {
  const home = homeOf("resume")
  const rollcall = createRollcall()
  if (source === "the home") {
    const connection = rollcall.attach(copilot, { transcriptSource: savedTranscripts(copilot, { home }) })
    const rows = readFileSync(join(home, "session-state", RESUMED, "events.jsonl"), "utf8")
    for (const row of rows.split("\n")) connection.push(row)
  } else await replayPath(rollcall, home, { adapters: [copilot] })
  const transcripts = await Promise.all(rollcall.list().map(({ id }) => rollcall.transcript(id)))
  expect(transcripts).toMatchObject(
    ["a", "b"].map((name) => ({
      items: [{ role: "user", text: expect.stringContaining(`Task ${name}`) }, { text: `Report from ${name}.` }],
      complete: true,
    })),
  )
})

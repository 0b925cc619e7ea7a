import { once } from "node:events"
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { connectFeed } from "@agent-rollcall/feed/client"
import { expect, onTestFinished, test, vi } from "vitest"
import { WebSocket } from "ws"
import { codex, jsonl, NESTED, PARALLEL, read, rollcall, ROOT, start } from "./support.ts"

const PATIENCE = { timeout: 20_000 }
const FAKE = ["--bin", "packages/cli/test/fake-claude.mjs"]

function scratch(name) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-serve-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, name)
}

function started(args, env = {}) {
  const child = start(args, { PATH: process.env.PATH, PID_FILE: scratch("pid"), ...env })
  const output = { stdout: "", stderr: "" }
  for (const name of Object.keys(output)) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text))
  const ended = once(child, "close").then(([code]) => ({ code, ...output }))
  onTestFinished(async () => void (child.kill(), await ended))
  return { child, output, ended }
}

async function served(args, { env, from = "stdout" } = {}) {
  const command = started(args, env)
  const url = await vi.waitUntil(() => /^(http:\S+)\n/.exec(command.output[from])?.[1], PATIENCE)
  const feed = connectFeed(url, { WebSocket })
  onTestFinished(feed.close)
  await vi.waitUntil(() => feed.getState().status === "live", PATIENCE)
  const shows = (statuses) =>
    vi.waitFor(() => expect(feed.getState().subagents.map(({ status }) => status)).toEqual(statuses), PATIENCE)
  return { ...command, url, feed, shows }
}

const replayed = async (...paths) => JSON.parse((await rollcall(["replay", "--json", ...paths])).stdout).subagents

test("serves what replay prints, with what each child did, until a signal", async () => {
  const { child, ended, url, feed } = await served(["serve", NESTED, PARALLEL])
  const { subagents, canStop } = feed.getState()
  expect({ subagents, canStop }).toEqual({ subagents: await replayed(NESTED, PARALLEL), canStop: false })
  expect((await feed.items(subagents[0].id)).items.at(-1).item).toMatchObject({ text: "alpha finished." })
  expect((await fetch(url)).status).toBe(200)
  expect((await fetch(new URL("/", url))).status).toBe(403)
  child.kill("SIGINT")
  expect(await ended).toEqual({ code: 130, stdout: `${url}\n`, stderr: "" })
})

test("stdin is shown as it comes", async () => {
  const { child, shows, ended } = await served(["serve", "-"])
  child.stdin.write(jsonl([codex.root(), codex.spawn("root", "a"), codex.say("a", "Hello.")]))
  await shows(["running"])
  child.stdin.write(jsonl([codex.end("a")]))
  await shows(["completed"])
  child.kill("SIGTERM")
  expect((await ended).code).toBe(130)
})

test("a path goes into the store, all of which is served", async () => {
  const db = scratch("agents.db")
  await rollcall(["replay", NESTED, "--db", db])
  const { feed } = await served(["serve", PARALLEL, "--db", db])
  expect(feed.getState().subagents).toEqual(await replayed(NESTED, PARALLEL))
})

test.each([[false], [true]])("transcripts are served, and no input is taken (store: %s)", async (isStored) => {
  const { feed } = await served(["serve", NESTED, ...(isStored ? ["--db", scratch("agents.db")] : [])])
  const { id } = feed.getState().subagents.at(-1)
  expect(await feed.transcript(id)).toMatchObject({ complete: true, items: [{ text: "deep finished." }] })
  await expect(feed.send(id, "More.")).rejects.toThrow("may not send")
})

test("a store is not written to by being served, and Stop reaches the host that runs the child", async () => {
  const db = scratch("agents.db")
  await rollcall(["replay", "recordings/claude/sigkill-background.jsonl", "--keep-open", "--db", db])
  const { feed, shows } = await served(["serve", "--db", db])
  await shows(["running"])
  started(["run", "claude", "hang", ...FAKE, "--db", db])
  await shows(["cancelled", "running", "running"])
  expect(await feed.stop("b")).toEqual({ confirmed: ["b"], unconfirmed: [] })
  await shows(["cancelled", "running", "interrupted"])
})

test("run --serve shows the run, and its Stop ends it", async () => {
  const { feed, shows, ended } = await served(["run", "claude", "hang", ...FAKE, "--serve"])
  await shows(["running", "running"])
  expect(feed.getState().canSend).toBe(true)
  expect((await feed.stop(feed.getState().subagents[0].rootId)).unconfirmed).toEqual([])
  await shows(["interrupted", "interrupted"])
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("The run was stopped from the page.") })
})

test("run --serve shows only its own run, whatever else its store holds", async () => {
  const db = scratch("agents.db")
  await rollcall(["replay", NESTED, "--db", db])
  const { shows } = await served(["run", "claude", "hang", ...FAKE, "--serve", "--db", db])
  await shows(["running", "running"])
})

test("beside --json, the URL goes to stderr", async () => {
  const { child, shows, ended } = await served(["run", "claude", "hang", ...FAKE, "--serve", "--json"], {
    from: "stderr",
  })
  await shows(["running", "running"])
  child.kill("SIGINT")
  expect(JSON.parse((await ended).stdout).subagents).toHaveLength(2)
})

test("the token is random unless ROLLCALL_TOKEN gives it, and a port in use is one sentence", async () => {
  const [one, other, fixed] = await Promise.all(
    [{}, {}, { ROLLCALL_TOKEN: "mine" }].map((env) => served(["serve", NESTED], { env })),
  )
  expect(new URL(one.url).search).not.toBe(new URL(other.url).search)
  const { port, search } = new URL(fixed.url)
  expect(search).toBe("?token=mine")
  const refusal = { code: 1, stdout: "", stderr: expect.stringMatching(`^rollcall: Port ${port} is in use.*\n$`) }
  expect(await rollcall(["serve", NESTED, "--port", port])).toEqual(refusal)
  expect(await started(["run", "claude", "hang", ...FAKE, "--serve", "--port", port]).ended).toEqual(refusal)
})

test.each([
  [["serve"], 2, "Name what to serve"],
  [["serve", NESTED, "--port", "65536"], 2, "--port takes a whole number"],
  [["serve", "missing.jsonl"], 1, "no such file"],
  [["serve", "--db", "missing.db"], 1, "missing.db"],
  [["run", "claude", "hi", "--port", "1"], 2, "--port needs --serve"],
  [["replay", NESTED, "--html", "-"], 2, "--html needs a file"],
  [["replay", NESTED, "--html", "a.html", "--follow"], 2, "Choose one of --follow and --html"],
])("%j is refused", async (args, code, message) => {
  expect(await rollcall(args)).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) })
})

test.each(["--no-mask", "--blank-prose"])("%s is refused without --html", async (flag) => {
  expect(await rollcall(["replay", NESTED, flag])).toMatchObject({ code: 2, stderr: expect.stringContaining("--html") })
})

test("--html writes the selected children beside the usual output, and the same bytes again", async () => {
  const file = scratch("report.html")
  const args = ["replay", NESTED, PARALLEL, "--root", "14c3"]
  expect(await rollcall([...args, "--html", file])).toEqual(await rollcall(args))
  const html = readFileSync(file, "utf8")
  expect([html.includes("Report from a."), html.includes("alpha finished.")]).toEqual([true, false])
  await rollcall([...args, "--html", file])
  expect(readFileSync(file, "utf8")).toBe(html)
})

test("--html replaces no recording without --overwrite, and writes nothing of an input that it cannot read", async () => {
  const recording = scratch("first.jsonl")
  copyFileSync(join(ROOT, NESTED), recording)
  expect(await rollcall(["replay", "--html", recording, PARALLEL])).toMatchObject({ code: 2, stdout: "" })
  expect(readFileSync(recording, "utf8")).toBe(read(NESTED))
  expect((await rollcall(["replay", "--html", recording, "--overwrite", PARALLEL])).code).toBe(0)
  expect(readFileSync(recording, "utf8")).toMatch(/^<!doctype html/i)
  const file = scratch("report.html")
  expect([(await rollcall(["replay", "missing.jsonl", "--html", file])).code, existsSync(file)]).toEqual([1, false])
  const { code, stderr } = await rollcall(["replay", NESTED, "--html", join(file, "below.html")])
  expect([code, stderr]).toEqual([1, expect.stringContaining("The page cannot be written: no such file")])
})

import { execFile } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex, connectCodex } from "@agent-rollcall/codex-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { priceList } from "@agent-rollcall/prices"
import { createRecorder, fakeProvider } from "@agent-rollcall/testkit"
import { beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { ROOT } from "../../../scripts/checkout.ts"
import { run } from "../../../scripts/run.ts"
import { commandLine, endlessClaude, endlessCodex, isFullGrown } from "../run/scenes.ts"
import { claudeScene, codexScene, KEY } from "./scenes.ts"

beforeAll(() => run("npm", ["run", "build"], ROOT))

/** As a recording has it. Claude also names a folder after the home, with dashes. */
const masked = (text, home) =>
  text
    .replaceAll(KEY, "[masked-1]")
    .replaceAll(home, "~")
    .replaceAll(home.replaceAll(/[^a-z\d]/gi, "-"), "~")

/** The tree and the recorder each read the clock, so their times may differ by a moment. */
const timeless = (subagents) =>
  JSON.parse(JSON.stringify(subagents, (key, value) => (key.endsWith("At") ? undefined : value)))

const comparable = (subagents, { env }) => timeless(JSON.parse(masked(JSON.stringify(subagents), env.HOME)))

/** Claude's exact usage comes from its files, which are not on the wire. */
const onTheWire = (subagents) =>
  subagents.map((each) =>
    each.provider === "claude" ? { ...each, usage: null, steps: null, estimatedCostUsd: null } : each,
  )

async function replayed(path, settings?) {
  const rollcall = createRollcall(settings)
  await replay(rollcall, readFileSync(path), { adapters: [codex, claude] })
  return timeless(rollcall.list())
}

async function prepare(opening) {
  const sandbox = await opening
  onTestFinished(sandbox.close)
  const options = { ...sandbox.options, env: { ...sandbox.options.env, PLANTED_KEY: KEY } }
  return { sandbox, options, path: join(options.cwd, "..", "recording.jsonl") }
}

async function converse(open, options, prompt, beforeStop?) {
  const rollcall = createRollcall()
  const client = await open(rollcall, options)
  try {
    const thread = await client.start({ cwd: options.cwd, rootId: "chat" })
    const turn = thread.send(prompt)
    if (beforeStop) await beforeStop(rollcall).then(() => thread.stop())
    await turn
    await thread.settled()
  } finally {
    await client.close()
  }
  return rollcall.list()
}

describe.each([
  ["Codex v1", codexScene("v1"), () => endlessCodex("v1", 0)],
  ["Codex v2", codexScene("v2"), () => endlessCodex("v2", 0)],
  ["Claude", claudeScene, () => endlessClaude(0)],
])("%s", (_, { provider, spawn, prompt, open }, endless) => {
  it("replays as it ran, with no key and no home, and the fake serves it to the same client", async () => {
    const { options, path } = await prepare(open())
    const record = createRecorder(path)
    const live = await converse(spawn, { ...options, record }, prompt)
    record.close()
    expect(live).toMatchObject([{ status: "completed" }, { status: "completed", result: `The key is ${KEY}.` }])
    for (const secret of [KEY, options.env.HOME]) expect(readFileSync(path, "utf8")).not.toContain(secret)
    expect(await replayed(path)).toEqual(comparable(live, options))

    for (const client of provider === "codex" ? [spawn, connectCodex] : [spawn]) {
      const fake = await fakeProvider(path)
      const served = await converse(client, { bin: fake.bin, url: fake.url }, prompt).finally(fake.close)
      expect(onTheWire(timeless(served))).toEqual(onTheWire(comparable(live, options)))
    }
  })

  it("replays a run that was stopped", async () => {
    const { sandbox, options, path } = await prepare(endless())
    const record = createRecorder(path)
    const grown = () => expect.poll(() => isFullGrown(sandbox), { timeout: 30_000 }).toBe(true)
    const live = await converse(spawn, { ...options, record }, prompt, grown)
    record.close()
    expect(live.filter(({ status }) => status === "interrupted")).toHaveLength(3)
    expect(await replayed(path)).toEqual(comparable(live, options))
  })

  it("is recorded by run --record, and by record between the command and the binary", async () => {
    const { sandbox, options, path } = await prepare(open())
    const [command, ...args] = commandLine(provider, { ...sandbox, options: { ...options, bin: `${path}.sh` } })
    const between = `exec "${process.execPath}" "${command}" record -o "${path}.between" -- "${options.bin}" "$@"`
    writeFileSync(`${path}.sh`, `#!/bin/sh\n${between}\n`, { mode: 0o700 })
    const line = [command, ...args, "--json", "--record", path]
    const { stdout } = await promisify(execFile)(process.execPath, line, { env: options.env })
    expect(stdout).toContain(KEY)
    for (const file of [path, `${path}.between`]) expect(readFileSync(file, "utf8")).not.toContain(KEY)
    const printed = comparable(JSON.parse(stdout).subagents, options)
    const priced = { prices: priceList() }
    expect(await replayed(path, priced)).toEqual(printed)
    expect(onTheWire(await replayed(`${path}.between`, priced))).toEqual(onTheWire(printed))
  })
})

// The built packages under a bundler, under `require`, and under the conditions that other tools set.

import { once } from "node:events"
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { build } from "esbuild"
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { zstd } from "../packages/node/test/transcript/zstd-frames.ts"
import { readManifest, ROOT } from "../scripts/checkout.ts"
import { linkedProject } from "../scripts/examples/project.ts"
import { run } from "../scripts/run.ts"

const NESTED = join(ROOT, "recordings/demo/codex-nested.jsonl")
const TREE = "alpha completed\ndeep completed\n"

const project = linkedProject(3)
afterAll(() => rmSync(project, { recursive: true }))

describe.each(["cjs", "esm"])("an app bundled as the manual says, in the format %s", (format) => {
  const manual = readFileSync(join(ROOT, "docs/install.md"), "utf8")
  const command = manual
    .split("\n")
    .find((line) => line.startsWith("npx esbuild") && line.includes(`--format=${format}`))
  const external = [...command.matchAll(/--external:(\S+)/g)].map(([, name]) => name)
  const folder = mkdtempSync(join(tmpdir(), "rollcall-bundle-"))
  const outfile = join(folder, format === "esm" ? "app.mjs" : "app.cjs")
  const runApp = (...args) => run(process.execPath, [outfile, ...args], folder)

  beforeAll(async () => {
    mkdirSync(join(folder, "node_modules"))
    for (const name of external) {
      symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name), "junction")
    }
    const entryPoints = [join(ROOT, "integration/store/bundled-app.ts")]
    await build({ entryPoints, outfile, external, format, bundle: true, platform: "node", logLevel: "silent" })
  })

  afterAll(() => rmSync(folder, { recursive: true }))

  test("replays a compressed file into SQLite, and serves it", async () => {
    writeFileSync(join(folder, "nested.jsonl.zst"), zstd(readFileSync(NESTED)))
    expect(await runApp("nested.jsonl.zst", "app.db")).toBe(TREE)
  })

  test("speaks to Postgres", async () => {
    const refusal = Buffer.from("E\0\0\0\0SFATAL\0C28P01\0MNot you.\0\0")
    refusal.writeInt32BE(refusal.length - 1, 1)
    const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(refusal)))
    onTestFinished(() => void server.close())
    await once(server.listen(0, "127.0.0.1"), "listening")
    expect(await runApp(NESTED, `postgres://app@127.0.0.1:${server.address().port}/app`)).toContain("Not you.")
  })
})

describe.each(["agent-rollcall", "agent-rollcall-core"])("%s", (name) => {
  const replaying = `const { createRollcall, replayPath } = require("${name}")
    const rollcall = createRollcall()
    replayPath(rollcall, ${JSON.stringify(NESTED)}, { adapters: [require("${name}/codex").codex] })
      .then(() => rollcall.list().forEach(({ name, status }) => console.log(name, status)))`
  // A Node that is too old for this flag cannot require an ES module anyway.
  const asOldNode = process.features.require_module ? ["--no-experimental-require-module"] : []

  test("can be required by a Node that cannot require an ES module", async () => {
    expect(await run(process.execPath, [...asOldNode, "--eval", replaying], project)).toBe(TREE)
  })

  test.each([
    ["a bundler for a browser", ["browser", "module"], false],
    ["a bundler for Electron", ["browser", "module", "node"], true],
    ["Jest's jsdom", ["browser"], true],
  ])("gives Node's parts, or not, under the conditions of %s", async (_, conditions, hasNodesParts) => {
    const reached = []
    const contents = `import "${name}"; import "${name}/codex"`
    const plugin = {
      name: "resolve-only",
      setup: ({ onLoad }) => onLoad({ filter: /dist/ }, ({ path }) => (reached.push(path), { contents: "" })),
    }
    const stdin = { contents, resolveDir: project }
    await build({ stdin, conditions, plugins: [plugin], platform: "neutral", bundle: true, write: false })
    const expected = hasNodesParts
      ? ["codex-adapter/index.js", "node/index.js"]
      : ["codex-adapter/browser.js", "core/index.js"]
    expect(reached.map((path) => path.split(/[\\/]/).slice(-2).join("/")).sort()).toEqual(expected)
  })

  test("ends each set of conditions with a default, without which Jest finds nothing", () => {
    const setsIn = (target) => (typeof target === "string" ? [] : [target, ...Object.values(target).flatMap(setsIn)])
    const sets = Object.values(readManifest(join(project, "node_modules", name)).exports).flatMap(setsIn)
    expect(new Set(sets.map((conditions) => Object.keys(conditions).at(-1)))).toEqual(new Set(["default"]))
  })

  test("has a model that imports nothing", async () => {
    const code = readFileSync(join(project, "node_modules", name, "dist/core/model.js")).toString("base64")
    const { isOpen } = await import(`data:text/javascript;base64,${code}`)
    expect([isOpen("waiting"), isOpen("unknown")]).toEqual([true, false])
  })
})

test.each(["agent-rollcall", "agent-rollcall-core"])(
  "%s loads no Effect for its tree and its adapters",
  async (name) => {
    const subpaths = ["", "/adapter", "/acp", "/claude", "/codex", "/copilot", "/gemini", "/opencode", "/pi", "/qwen"]
    const contents = subpaths.map((subpath) => `export * from "${name}${subpath}"`).join("\n")
    const stdin = { contents, resolveDir: project }
    const options = { external: ["libsql"], platform: "node", format: "esm", logLevel: "silent" }
    const { metafile, outputFiles } = await build({ ...options, stdin, bundle: true, metafile: true, write: false })
    expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules/effect/"))).toEqual([])
    expect(outputFiles[0].text).not.toContain("effect/Schema")
  },
)

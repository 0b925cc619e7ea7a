// The built packages in a page of the app's own, as each bundler serves it.

import { readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as esbuild from "esbuild"
import * as vite from "vite"
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { acp } from "../../packages/acp-adapter/src/index.ts"
import { claude } from "../../packages/claude-adapter/src/index.ts"
import { codex } from "../../packages/codex-adapter/src/index.ts"
import { copilot } from "../../packages/copilot-adapter/src/index.ts"
import { createRollcall } from "../../packages/core/src/index.ts"
import { opencode } from "../../packages/opencode-adapter/src/index.ts"
import { pi } from "../../packages/pi-adapter/src/adapter.ts"
import { ROOT } from "../../scripts/checkout.ts"
import { linkedProject } from "../../scripts/examples/project.ts"
import { launchChromium } from "./support/chromium.ts"

const ADAPTERS = { codex, claude, opencode, acp, copilot, pi }
const RECORDINGS = {
  codex: "v2-nested",
  claude: "nested",
  opencode: "child-completes",
  acp: "v2-nested",
  copilot: "cancel-nested",
  pi: "nested",
}

/** Each frame of a recording, after the method that takes it. */
function framesOf(provider) {
  const text = readFileSync(join(ROOT, `recordings/${provider}/${RECORDINGS[provider]}.jsonl`), "utf8")
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .flatMap((row) => {
      const method = { inbound: "push", outbound: "sent" }[row.rollcall ?? "inbound"]
      return method ? [[method, row.rollcall ? row.frame : row]] : []
    })
}

/** It runs both here and in the page. */
function replayed(create, adapter, frames) {
  const rollcall = create()
  const connection = rollcall.attach(adapter, { time: "wire" })
  for (const [method, frame] of frames) connection[method](frame)
  connection.end("process_exited")
  return rollcall.list()
}

const appOf = (name) => `
  import { createRollcall, isOpen } from "${name}"
  import { parseJson } from "${name}/adapter"
  import * as model from "${name}/model"
  ${Object.keys(ADAPTERS)
    .map((provider) => `import { ${provider} } from "${name}/${provider}"`)
    .join("\n")}
  window.replay = (provider, frames) => (${replayed})(createRollcall, { ${Object.keys(ADAPTERS)} }[provider], frames)
  document.title = [isOpen("running"), model.isOpen("failed"), parseJson("1")].join()`

const LOOPBACK = { host: "127.0.0.1", port: 0 }
// A linked package is not pre-bundled in dev, as an installed one is. Both ways must work.
const viteIn = (root, rest) => ({ root, configFile: false, logLevel: "error", ...rest })

async function viteDev(root, include) {
  const server = await vite.createServer(
    viteIn(root, { server: { ...LOOPBACK, fs: { strict: false } }, optimizeDeps: { include } }),
  )
  onTestFinished(() => server.close())
  return (await server.listen()).resolvedUrls.local[0]
}

const SERVERS = {
  async esbuild(root) {
    const entryPoints = [join(root, "app.js")]
    const context = await esbuild.context({
      entryPoints,
      outdir: root,
      allowOverwrite: true,
      write: false,
      bundle: true,
      platform: "browser",
    })
    onTestFinished(() => context.dispose())
    return `http://127.0.0.1:${(await context.serve({ ...LOOPBACK, servedir: root })).port}/`
  },
  async "Vite, built"(root) {
    await vite.build(viteIn(root))
    const server = await vite.preview(viteIn(root, { preview: LOOPBACK }))
    onTestFinished(() => server.close())
    return server.resolvedUrls.local[0]
  },
  "Vite in dev, file by file": (root) => viteDev(root, []),
  "Vite in dev, pre-bundled": (root, name) =>
    viteDev(root, [name, ...["adapter", "model", ...Object.keys(ADAPTERS)].map((subpath) => `${name}/${subpath}`)]),
}

let browser
beforeAll(async () => void (browser = await launchChromium()))
afterAll(() => browser?.close())

describe.each(["agent-rollcall", "agent-rollcall-core"])("%s replays each provider's frames in a page", (name) => {
  test.each(Object.keys(SERVERS))("through %s", async (bundler) => {
    const root = linkedProject(3)
    onTestFinished(() => rmSync(root, { recursive: true }))
    writeFileSync(join(root, "app.js"), appOf(name))
    writeFileSync(join(root, "index.html"), '<script type="module" src="/app.js"></script>')
    const url = await SERVERS[bundler](root, name)
    const page = await browser.newPage()
    onTestFinished(() => page.close())
    const faults = []
    page.on("pageerror", ({ message }) => faults.push(message))
    await page.goto(url)
    expect([faults, await page.title()]).toEqual([[], "true,false,1"])

    for (const [provider, adapter] of Object.entries(ADAPTERS)) {
      const frames = framesOf(provider)
      const expected = replayed(createRollcall, adapter, frames)
      expect(expected.length).toBeGreaterThan(0)
      expect(await page.evaluate((args) => window.replay(...args), [provider, frames])).toEqual(expected)
    }
  })
})

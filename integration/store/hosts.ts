import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync } from "node:fs"
import { join } from "node:path"
import { build } from "esbuild"
import { afterAll, beforeAll, onTestFinished } from "vitest"
import { ROOT } from "../../scripts/checkout.ts"
import { removeDatabases } from "../../checks/systems.ts"

function start(program, options) {
  const child = spawn(process.execPath, [program, JSON.stringify(options)], { stdio: ["pipe", "pipe", "inherit"] })
  const closed = once(child, "close")
  const reports = []
  const waiters = new Set<() => void>()
  let torn = ""
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = (torn + text).split("\n")
    torn = lines.pop()
    for (const line of lines) reports.push(JSON.parse(line))
    for (const check of waiters) check()
  })

  async function kill() {
    child.kill("SIGKILL")
    await closed
  }
  onTestFinished(kill)

  const all = (kind) => reports.flatMap((report) => (kind in report ? [report[kind]] : []))
  return {
    all,
    kill,
    signal: (name) => child.kill(name),
    send: (command) => child.stdin.write(`${JSON.stringify(command)}\n`),
    /** The `count`th report of a kind, once it has come. */
    said: (kind, count = 1) =>
      new Promise((resolve, reject) => {
        function check() {
          const found = all(kind)
          if (found.length < count) return
          waiters.delete(check)
          resolve(found[count - 1])
        }
        waiters.add(check)
        check()
        closed.then(() => reject(new Error(`The host ended before it reported "${kind}".`)))
      }),
  }
}

/** Gives a function that starts host.ts. It is bundled first, since loading it file by file takes over a second. */
export function useHosts() {
  let folder = ""
  beforeAll(async () => {
    // Under node_modules, so that the database drivers resolve.
    const cache = join(ROOT, "node_modules/.cache")
    mkdirSync(cache, { recursive: true })
    folder = mkdtempSync(join(cache, "rollcall-host-"))
    await build({
      entryPoints: [join(ROOT, "integration/store/host.ts")],
      outdir: folder,
      outExtension: { ".js": ".mjs" },
      external: ["libsql", "pg", "ws"],
      banner: { js: `import{createRequire as __r}from"node:module";const require=__r(import.meta.url);` },
      bundle: true,
      splitting: true,
      format: "esm",
      platform: "node",
    })
  })
  afterAll(() => removeDatabases(folder))
  return (options) => start(join(folder, "host.mjs"), options)
}

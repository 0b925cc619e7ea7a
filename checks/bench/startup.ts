import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import type { Subagent } from "@agent-rollcall/core"
import { judge, median, pathOf } from "./support/measure.ts"

const ROUNDS = 31
const GOAL = 2
const OTHER_NODES = [22, 24]
const REPLAY = [pathOf("dist/bin/rollcall.js"), "replay", pathOf("recordings/demo/codex-nested.jsonl")]

function checkTree(stdout: string): void {
  assert.match(stdout, /✓ alpha +completed .* alpha finished\.\n.*✓ deep +completed .* deep finished\.\n/)
}

function checkJson(stdout: string): void {
  const { subagents }: { subagents: Array<Subagent> } = JSON.parse(stdout)
  const answers = subagents.map(({ name, status, result }) => `${name} ${status}: ${result}`)
  assert.deepEqual(answers, ["alpha completed: alpha finished.", "deep completed: deep finished."])
}

type Run = readonly [args: ReadonlyArray<string>, check: (stdout: string) => void]

const prints = (expected: string) => (stdout: string) => assert.equal(stdout, expected)

/** The command is CommonJS and the library is not, so each is held against an empty script of its own kind. */
function runsIn(folder: string) {
  function script(name: string, text: string): Array<string> {
    writeFileSync(join(folder, name), text)
    return [join(folder, name)]
  }
  const from = (path: string) => `from ${JSON.stringify(pathToFileURL(pathOf(`dist/${path}/index.js`)))}\n`
  const library = `import { createRollcall } ${from("node")}import { codex } ${from("codex-adapter")}createRollcall().attach(codex)`
  const prices = `import { priceList } ${from("prices")}if (!priceList()("gpt-5", { inputTokens: 1, at: null })) process.exit(1)`
  return {
    empty: [script("empty.cjs", ""), prints("")],
    tree: [REPLAY, checkTree],
    json: [[...REPLAY, "--json"], checkJson],
    emptyModule: [script("empty.mjs", ""), prints("")],
    library: [script("library.mjs", library), prints("")],
    prices: [script("prices.mjs", prices), prints("")],
  } satisfies Record<string, Run>
}

/** With no preloaded module, which would pad both sides of so short a comparison. */
function milliseconds(node: string, [args, check]: Run, env: NodeJS.ProcessEnv): number {
  const start = performance.now()
  const { status, stdout, stderr } = spawnSync(node, args, { env, encoding: "utf8" })
  const elapsed = performance.now() - start
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" })
  check(stdout)
  return elapsed
}

function compare(node: string, runs: ReturnType<typeof runsIn>, env: NodeJS.ProcessEnv): boolean {
  const rounds = Array.from(
    { length: ROUNDS },
    () => new Map(Object.values(runs).map((run) => [run, milliseconds(node, run, env)])),
  )
  const of = (name: keyof typeof runs) => median(rounds.map((round) => round.get(runs[name]) ?? NaN))
  const met = (["tree", "json"] as const).map((name) =>
    judge(`${name}: ${of(name).toFixed(0)} ms, empty Node ${of("empty").toFixed(0)} ms`, of(name) / of("empty"), GOAL),
  )
  const added = (name: keyof typeof runs) => `${(of(name) - of("emptyModule")).toFixed(0)} ms more than an empty module`
  console.log(`         importing the library and Codex's adapter: ${added("library")}`)
  console.log(`         importing the price list and pricing a model: ${added("prices")}`)
  return met.every(Boolean)
}

/** This Node, and those that `npm run test:node -- 22 24` has left in npm's cache. Each path is under its version. */
function nodesAtHand(): Map<string, string> {
  const others = OTHER_NODES.flatMap((major) => {
    const command = `npm exec --offline --yes --package=node@${major} -- node --print "JSON.stringify([process.version,process.execPath])"`
    const { status, stdout } = spawnSync(command, { shell: true, cwd: tmpdir(), encoding: "utf8" })
    return status === 0 ? [JSON.parse(stdout)] : []
  })
  return new Map([[process.version, process.execPath], ...others])
}

export async function startupBenchmark(): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-bench-"))
  try {
    const runs = runsIn(folder)
    // Its own temporary folder, so that Node's compile cache is that of the first round.
    const own = { TMPDIR: folder, TEMP: folder, NO_COLOR: "1", COLUMNS: "120" }
    // Certificates would slow every start of Node, and so flatter the ratio.
    const env = { ...process.env, ...own, NODE_EXTRA_CA_CERTS: undefined }
    const met = [...nodesAtHand()].map(([version, node]) => {
      console.log(`  Node ${version}: replay of a recording with two children; medians of ${ROUNDS} interleaved runs`)
      return compare(node, runs, env)
    })
    return met.every(Boolean)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

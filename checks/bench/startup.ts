import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Subagent } from "@agent-rollcall/core"
import { judge, median, pathOf } from "./support/measure.ts"

const ROUNDS = 31
const GOAL = 2
const REPLAY = [pathOf("dist/bin/rollcall.js"), "replay", pathOf("recordings/demo/codex-nested.jsonl")]

function checkTree(stdout: string): void {
  assert.match(stdout, /✓ alpha +completed .* alpha finished\.\n.*✓ deep +completed .* deep finished\.\n/)
}

function checkJson(stdout: string): void {
  const { subagents }: { subagents: Array<Subagent> } = JSON.parse(stdout)
  const answers = subagents.map(({ name, status, result }) => `${name} ${status}: ${result}`)
  assert.deepEqual(answers, ["alpha completed: alpha finished.", "deep completed: deep finished."])
}

/** With no preloaded module, which would pad both sides of so short a comparison. */
function milliseconds(args: ReadonlyArray<string>, env: NodeJS.ProcessEnv, check: (stdout: string) => void): number {
  const start = performance.now()
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" })
  const elapsed = performance.now() - start
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" })
  check(stdout)
  return elapsed
}

function compare(env: NodeJS.ProcessEnv, emptyScript: string): boolean {
  const rounds = Array.from({ length: ROUNDS }, () => ({
    empty: milliseconds([emptyScript], env, (stdout) => assert.equal(stdout, "")),
    tree: milliseconds(REPLAY, env, checkTree),
    json: milliseconds([...REPLAY, "--json"], env, checkJson),
    uncached: milliseconds(REPLAY, { ...env, NODE_DISABLE_COMPILE_CACHE: "1" }, checkTree),
  }))
  const of = (name: keyof (typeof rounds)[number]) => median(rounds.map((round) => round[name]))
  const met = (["tree", "json"] as const).map((name) =>
    judge(`${name}: ${of(name).toFixed(0)} ms, empty Node ${of("empty").toFixed(0)} ms`, of(name) / of("empty"), GOAL),
  )
  const ratio = (of("uncached") / of("empty")).toFixed(2)
  console.log(`         tree with no cached bytecode: ${of("uncached").toFixed(0)} ms: ${ratio}×`)
  return met.every(Boolean)
}

export async function startupBenchmark(): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-bench-"))
  try {
    const emptyScript = join(folder, "empty.cjs")
    writeFileSync(emptyScript, "")
    // Its own temporary folder, so that the bytecode is that of the first round.
    const own = { TMPDIR: folder, TEMP: folder, NO_COLOR: "1", COLUMNS: "120" }
    const { NODE_EXTRA_CA_CERTS, ...env }: NodeJS.ProcessEnv = { ...process.env, ...own }
    console.log(`  replay of a recording with two children; medians of ${ROUNDS} interleaved runs`)
    const met = compare(env, emptyScript)
    if (!NODE_EXTRA_CA_CERTS) return met
    console.log("  the same with this machine's NODE_EXTRA_CA_CERTS, which slows every start of Node")
    return compare({ ...env, NODE_EXTRA_CA_CERTS }, emptyScript) && met
  } finally {
    rmSync(folder, { recursive: true })
  }
}

import { execFile } from "node:child_process"
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import type { JsonTestResults } from "vitest/reporters"
import { ROOT, VITEST } from "../scripts/checkout.ts"
import type { Mutation } from "./mutation.ts"

export interface Suite {
  /** Parts of the paths of its files. */
  readonly filters: ReadonlyArray<string>
  readonly testTimeoutMs: number
}

/** Not the test of the manual's diagram, which sees any change of the table and no behaviour. */
export const TESTS: Suite = {
  filters: ["lifecycle", "clauses", "tree", "stop", "snapshot", "app-owned"].map((name) => `core/test/${name}`),
  testTimeoutMs: 5000,
}

export const SIMULATOR: Suite = { filters: ["simulation/"], testTimeoutMs: 120_000 }

const WATCHDOG_MS = 300_000

/** The first test that fails, or null. It rejects if the tests could not run, since that shows nothing about them. */
export async function firstFailure(suite: Suite, mutation?: Mutation): Promise<string | null> {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-mutation-"))
  const file = join(folder, "report.json")
  const flags = ["--config=mutation/vitest.config.ts", "--reporter=json", `--testTimeout=${suite.testTimeoutMs}`]
  const args = [VITEST, "run", ...flags, `--outputFile=${file}`, ...suite.filters]
  const env = { ...process.env, ROLLCALL_MUTATION: mutation?.name }
  try {
    const error = await new Promise<Error | null>((resolve) =>
      execFile(process.execPath, args, { cwd: ROOT, env, timeout: WATCHDOG_MS, killSignal: "SIGKILL" }, resolve),
    )
    if (error === null) return null
    const files = existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as JsonTestResults).testResults : []
    for (const { name, assertionResults } of files) {
      const failed = assertionResults.find(({ status }) => status === "failed")
      if (failed) return [basename(name), ...failed.ancestorTitles, failed.title].join(" > ")
    }
    const reason = files.find(({ message }) => message)?.message ?? error.message
    throw new Error(`The tests did not run with ${mutation?.name ?? "no mutation"}: ${reason}`)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

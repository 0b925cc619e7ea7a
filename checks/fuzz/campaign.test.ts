import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { expect, onTestFinished, test } from "vitest"
import { runCampaign } from "./campaign.ts"

test.each([
  ["hangs", "for (;;);", 100, "It hangs"],
  ["dies", "process.exit(3)", 30_000, "The process ended with 3."],
])("a case that %s is a fault, and is named", async (_, then, watchdogMs, told) => {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-watchdog-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const worker = pathToFileURL(join(folder, "worker.mjs"))
  writeFileSync(worker, `process.send({ type: "working", label: "Case 7" }, () => { ${then} })`)
  const { faults } = await runCampaign({ paths: [], seed: 1, from: 0, count: 1 }, { worker, watchdogMs })
  expect(faults).toEqual([expect.stringContaining(`Case 7\n  ${told}`)])
})

// Shares the seeds of a batch among the cores.

import { availableParallelism } from "node:os"
import { fileURLToPath } from "node:url"
import { Worker } from "node:worker_threads"
import { buildSync } from "esbuild"
import type { Batch, Outcome } from "./batch.ts"

/** Fewer are not worth a thread. */
const LEAST_SHARE = 1000

/** Under tsx, which names every closure as it is made, a schedule takes half as long again. */
function bundleWorker(): string {
  const entryPoints = [fileURLToPath(new URL("worker.ts", import.meta.url))]
  const { outputFiles } = buildSync({
    entryPoints,
    bundle: true,
    platform: "node",
    format: "cjs",
    external: ["libsql"],
    write: false,
  })
  return outputFiles.map(({ text }) => text).join("")
}

const inWorker = (code: string, workerData: Batch): Promise<Outcome> =>
  new Promise((resolve, reject) => {
    const resourceLimits = { maxYoungGenerationSizeMb: 96 }
    const worker = new Worker(code, { eval: true, execArgv: [], workerData, resourceLimits })
    worker.once("message", resolve)
    worker.once("error", reject)
    worker.once("exit", () => reject(new Error(`The thread for the seeds from ${workerData.seed} gave no outcome.`)))
  })

export function runInWorkers(batch: Batch): Promise<Array<Outcome>> {
  const code = bundleWorker()
  const share = Math.max(LEAST_SHARE, Math.ceil(batch.count / availableParallelism()))
  const outcomes: Array<Promise<Outcome>> = []
  for (let done = 0; done < batch.count; done += share) {
    outcomes.push(inWorker(code, { ...batch, seed: batch.seed + done, count: Math.min(share, batch.count - done) }))
  }
  return Promise.all(outcomes)
}

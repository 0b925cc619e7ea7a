// Shares the seeds of a batch among the cores.

import { availableParallelism } from "node:os"
import { fileURLToPath } from "node:url"
import { Worker } from "node:worker_threads"
import { build, type Plugin } from "esbuild"
import type { Batch, Outcome } from "./batch.ts"
import { pathOf, undone, type UndoneFix } from "./store/undone.ts"

/** Fewer are not worth a thread. */
const LEAST_SHARE = { plain: 1000, store: 50 }

/** The fix is undone as the file is bundled, and never on disk. */
const undoing = (fix: UndoneFix): Plugin => ({
  name: "undo",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
      path === pathOf(fix) ? { contents: undone(fix), loader: "ts" } : undefined,
    ),
})

/** Under tsx, which names every closure as it is made, a schedule takes half as long again. */
export async function bundleWorker(fix?: UndoneFix): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("worker.ts", import.meta.url))],
    bundle: true,
    platform: "node",
    format: "cjs",
    external: ["libsql"],
    // Only the driver for files reads `import.meta`, and the simulator opens none.
    logOverride: { "empty-import-meta": "silent" },
    plugins: fix === undefined ? [] : [undoing(fix)],
    write: false,
  })
  return outputFiles.map(({ text }) => text).join("")
}

export const inWorker = (code: string, workerData: Batch): Promise<Outcome> =>
  new Promise((resolve, reject) => {
    const resourceLimits = { maxYoungGenerationSizeMb: 96 }
    const worker = new Worker(code, { eval: true, execArgv: [], workerData, resourceLimits })
    worker.once("message", resolve)
    worker.once("error", reject)
    worker.once("exit", () => reject(new Error(`The thread for the seeds from ${workerData.seed} gave no outcome.`)))
  })

export async function runInWorkers(batch: Batch): Promise<Array<Outcome>> {
  const code = await bundleWorker()
  const share = Math.max(LEAST_SHARE[batch.store ? "store" : "plain"], Math.ceil(batch.count / availableParallelism()))
  const outcomes: Array<Promise<Outcome>> = []
  for (let done = 0; done < batch.count; done += share) {
    outcomes.push(inWorker(code, { ...batch, seed: batch.seed + done, count: Math.min(share, batch.count - done) }))
  }
  return Promise.all(outcomes)
}

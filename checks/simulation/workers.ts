// Shares the seeds of a batch among the cores.

import { availableParallelism } from "node:os"
import { fileURLToPath } from "node:url"
import { Worker } from "node:worker_threads"
import { build, type Plugin } from "esbuild"
import type { Batch, Outcome } from "./batch.ts"
import { pathOf, undone, type UndoneFix } from "./store/undone.ts"

/** Fewer are not worth a thread. One that plays schedules of the store grows with each, so it is replaced. */
const SHARES = { plain: { least: 1000, most: Infinity }, store: { least: 50, most: 1000 } }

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
  const cores = availableParallelism()
  const { least, most } = SHARES[batch.store ? "store" : "plain"]
  const share = Math.min(most, Math.max(least, Math.ceil(batch.count / cores)))
  const starts = Array.from({ length: Math.ceil(batch.count / share) }, (_, index) => index * share).entries()
  const outcomes: Array<Outcome> = []
  const work = async (): Promise<void> => {
    for (const [index, done] of starts) {
      const count = Math.min(share, batch.count - done)
      outcomes[index] = await inWorker(code, { ...batch, seed: batch.seed + done, count })
    }
  }
  await Promise.all(Array.from({ length: cores }, work))
  return outcomes
}

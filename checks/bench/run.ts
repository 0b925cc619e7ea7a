import { cpus } from "node:os"
import { blockingBenchmark } from "./blocking.ts"
import { delegationBenchmark } from "./delegation.ts"
import { layerBenchmark } from "./layer.ts"
import { pageBenchmark } from "./page.ts"
import { peerBenchmark } from "./peer.ts"
import { feedBenchmark } from "./feed.ts"
import { memoryBenchmark } from "./memory.ts"
import { parallelBenchmark, recordingsBenchmark, replayBenchmark } from "./replay.ts"
import { scaleBenchmark } from "./scale.ts"
import { secretsBenchmark } from "./secrets.ts"
import { sessionsBenchmark } from "./sessions.ts"
import { startupBenchmark } from "./startup.ts"
import { storeBenchmark } from "./store.ts"

/** Each prints its figures, and resolves to whether it met its goals. */
const benchmarks = new Map<string, () => Promise<boolean>>([
  ["replay", replayBenchmark],
  ["parallel", parallelBenchmark],
  ["recordings", recordingsBenchmark],
  ["scale", scaleBenchmark],
  ["memory", memoryBenchmark],
  ["layer", layerBenchmark],
  ["peer", peerBenchmark],
  ["startup", startupBenchmark],
  ["sessions", sessionsBenchmark],
  ["secrets", secretsBenchmark],
  ["store", storeBenchmark],
  ["blocking", blockingBenchmark],
  ["delegation", delegationBenchmark],
  ["feed", feedBenchmark],
  ["page", pageBenchmark],
])

const names = process.argv.length > 2 ? process.argv.slice(2) : [...benchmarks.keys()]
const unknown = names.find((name) => !benchmarks.has(name))
if (unknown !== undefined) {
  console.error(`There is no benchmark named ${unknown}. The benchmarks are: ${[...benchmarks.keys()].join(", ")}.`)
  process.exit(2)
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`)
for (const name of names) {
  console.log(`\n${name}`)
  if (!(await benchmarks.get(name)?.())) process.exitCode = 1
}

import { parentPort, workerData } from "node:worker_threads"
import { runBatch } from "./batch.ts"

void runBatch(workerData).then((outcome) => parentPort?.postMessage(outcome))

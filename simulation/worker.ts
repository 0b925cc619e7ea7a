import { runBatch } from "./batch.ts"

process.send?.(await runBatch(JSON.parse(process.argv[2] ?? "")))

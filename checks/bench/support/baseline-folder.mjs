// The least that an app does with a home: read each line of each file and parse it.
import { createReadStream, readdirSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { once } from "node:events"

let rows = 0
for (const name of readdirSync(process.argv[2], { recursive: true })) {
  if (!name.endsWith(".jsonl")) continue
  const lines = createInterface({ input: createReadStream(join(process.argv[2], name)), crlfDelay: Infinity })
  lines.on("line", (line) => {
    if (JSON.parse(line)) rows++
  })
  await once(lines, "close")
}
console.log(rows)

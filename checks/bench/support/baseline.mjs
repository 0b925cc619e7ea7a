// The least that an app does with a recording: read each line and parse it.
import { createReadStream } from "node:fs"
import { createInterface } from "node:readline"

let frames = 0
createInterface({ input: createReadStream(process.argv[2]), crlfDelay: Infinity })
  .on("line", (line) => {
    if (JSON.parse(line)) frames++
  })
  .on("close", () => console.log(frames))

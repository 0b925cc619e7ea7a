// What the plain app and the Effect app share, so that they differ only in the API.
import { createReadStream } from "node:fs"
import { createInterface } from "node:readline"

export const way = process.argv[2]
export const fake = JSON.parse(process.argv[3])

const latest = new Map()

export const seen = {
  events: 0,
  ended: 0,
  items: 0,
  frames: 0,
  take({ type, subagent }) {
    // The Effect app reads no further, so it does not see what closing the client does to each child's `can`.
    if (seen.ended === fake.children) return
    seen.events++
    if (type === "ended") seen.ended++
    latest.set(subagent.id, subagent)
  },
}

/** The records are those that the events brought. */
export const report = () => console.log(JSON.stringify({ ...seen, subagents: [...latest.values()] }))

/** `readline` drops the lines that come before it is iterated, so it is made only then. */
export const linesOf = (file) => ({
  [Symbol.asyncIterator]: () => createInterface({ input: createReadStream(file) })[Symbol.asyncIterator](),
})

/** The whole lines of each read. */
export async function* batchesOf(file) {
  let rest = ""
  for await (const text of createReadStream(file, "utf8")) {
    const lines = (rest + text).split("\n")
    rest = lines.pop()
    yield lines
  }
}

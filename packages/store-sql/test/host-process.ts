// A host with one child at work. It neither flushes nor closes. With "stay" it prints each event and does not exit.

import { openRollcall } from "../src/index.ts"
import { adapter, root, spawn } from "./provider.ts"

const [options = "", mode] = process.argv.slice(2)
const rollcall = await openRollcall(JSON.parse(options))
if (mode === "stay") {
  rollcall.subscribe(({ type }) => console.log(type))
  process.stdin.resume()
}
const connection = rollcall.attach(adapter)
connection.push(root())
connection.push(spawn("a"))

// An app with a SQLite store in its folder. It prints a word once a child is flushed, and then does as its mode says.

import { writeSync } from "node:fs"
import { openRollcall } from "agent-rollcall/store-sql"
import { adapter, report, root, spawn } from "../../packages/store-sql/test/provider.ts"

async function main(mode) {
  const rollcall = await openRollcall({ db: "store.db", onError: ({ reason }) => console.log(reason) })
  const connection = rollcall.attach(adapter)
  connection.push([root(), ...spawn("a")])
  await rollcall.flush()
  process.on("SIGINT", async () => {
    connection.push(report("a"))
    await rollcall.close()
    process.exit()
  })
  console.log("flushed")
  if (mode === "stay") process.stdin.resume()
  if (mode === "pause") {
    // A record's status is encoded inside the transaction that stores it.
    const { stringify } = JSON
    JSON.stringify = (value, ...rest) => {
      if (value === "completed") {
        JSON.stringify = stringify
        writeSync(1, "pausing\n")
        process.kill(process.pid, "SIGSTOP")
      }
      return stringify(value, ...rest)
    }
    connection.push(report("a"))
    await rollcall.close()
  }
}

main(process.argv[2]).catch((error) => console.log(error.reason, error.message))

import { deepEqual, equal, match, notEqual } from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import fs from "node:fs"
import { join } from "node:path"
import { describe, test } from "node:test"
import { codex } from "../../dist/codex-adapter/index.js"
import { replay } from "../../dist/node/index.js"
import { openRollcall } from "../../dist/store-sql/index.js"
import { COMMAND, folder, IS_WINE, node, onShare, rollcall, write } from "./support.mjs"

const NESTED = "recordings/demo/codex-nested.jsonl"
const { ROLLCALL_REFERENCE } = process.env

async function json(args, options) {
  const { code, stdout, stderr } = await rollcall([...args, "--json"], options)
  equal(code, 0, stderr)
  return JSON.parse(stdout)
}

function endsOf(subagents) {
  notEqual(subagents.length, 0)
  return subagents.map(({ id, status, usage }) => [id, status, usage]).sort()
}

test("replay gives what it gives on Linux", { skip: !ROLLCALL_REFERENCE && "only wine has both" }, async () => {
  for (const [path, printed] of Object.entries(JSON.parse(fs.readFileSync(ROLLCALL_REFERENCE, "utf8")))) {
    deepEqual(await json(["replay", path]), JSON.parse(printed), path)
  }
})

for (const [where, place] of Object.entries({ "on a drive": folder, "at a UNC path": onShare })) {
  describe(where, () => {
    const home = place()

    test("a file with CRLF is replayed into a store, which shows the same", async () => {
      const file = write(join(home, "run.jsonl"), fs.readFileSync(NESTED, "utf8").replaceAll("\n", "\r\n"))
      const db = join(home, "command.db")
      const { subagents } = await json(["replay", file, "--db", db])
      deepEqual(
        subagents.map(({ status }) => status),
        ["completed", "completed"],
      )
      deepEqual(endsOf((await json(["show", "--db", db])).subagents), endsOf(subagents))
    })

    test("an app's store, which another process holds, is kept, and let go of when it closes", async () => {
      const db = join(home, "app.db")
      const first = await openRollcall({ db })
      await replay(first, fs.createReadStream(NESTED), { adapters: [codex] })
      const ends = endsOf(first.list())
      await first.close()
      deepEqual(endsOf((await json(["show", "--db", db])).subagents), ends)
      fs.rmSync(db)
    })

    test("saved sessions are found in the user's profile", async () => {
      fs.cpSync("recordings/saved/codex/v2-nested", join(home, ".codex"), { recursive: true })
      const env = { SystemRoot: process.env.SystemRoot, USERPROFILE: home }
      const { subagents } = await json(["replay", "--last"], { env })
      deepEqual(endsOf(subagents), endsOf((await json(["replay", "recordings/saved/codex/v2-nested"])).subagents))
    })

    test("OpenCode's database is read", async () => {
      const made = join(folder(), "opencode.db")
      const make = `new (require("libsql"))(process.argv[1]).exec("PRAGMA synchronous = OFF;" + fs.readFileSync(0, "utf8"))`
      await node(["--eval", make, made], { input: fs.readFileSync("recordings/saved/opencode/database.sql") })
      fs.copyFileSync(made, join(home, "opencode.db"))
      const { subagents } = await json(["replay", join(home, "opencode.db")])
      equal(subagents.find(({ name }) => name === "broken").status, "failed")
    })
  })
}

test("a store that closes lets go of its file, though another stays open", async (t) => {
  const [db, other] = [join(folder(), "closes.db"), await openRollcall({ db: join(folder(), "stays.db") })]
  t.after(() => other.close())
  const closes = await openRollcall({ db })
  await replay(closes, fs.createReadStream(NESTED), { adapters: [codex] })
  await closes.close()
  fs.renameSync(db, `${db}.old`)
  equal((await json(["show", "--db", `${db}.old`])).subagents.length, 2)
})

test("a reader that leaves ends the command quietly", async () => {
  const child = spawn(process.execPath, [COMMAND, "replay", NESTED, "--events"])
  child.stdout.destroy()
  deepEqual(await once(child, "exit"), [0, null])
})

test("on Arm, the store names the build that libsql lacks, and replay needs none", async () => {
  const asArm = write(join(folder(), "arm.cjs"), 'Object.defineProperty(process, "arch", { value: "arm64" })')
  const command = ["--require", asArm, COMMAND, "replay", NESTED]
  const { code, stderr } = await node([...command, "--db", join(folder(), "store.db")])
  match(stderr, /libsql has no build for Windows on Arm\. Use the x64 build of Node/)
  deepEqual([code, (await node(command)).code], [1, 0])
})

test("a holder and a reader name a missing build too", { skip: !IS_WINE && "here libsql finds its own" }, async () => {
  const env = { ...process.env, NODE_PATH: "" }
  const app = 'import("agent-rollcall/store-sql").then(({ openRollcall }) => openRollcall({ db: process.argv[1] }))'
  const [db, cause] = [join(folder(), "store.db"), /libsql has no build for win32-x64, or was installed for another/]
  match((await node(["--eval", app, db], { env })).stderr, cause)
  await rollcall(["replay", NESTED, "--db", db])
  fs.renameSync(db, join(db, "../opencode.db"))
  match((await rollcall(["replay", join(db, "../opencode.db")], { env })).stderr, cause)
})

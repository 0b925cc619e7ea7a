// The two programs behind a holder. They are text, since an app's bundler would leave a file behind, and may rewrite
// the source of a function.

import type { SqliteValue } from "../api.ts"
import type { Row } from "../drivers/driver.ts"
import { CACHED_STATEMENTS } from "../drivers/sqlite.ts"

/** How long the host's process may stand still inside a transaction. */
const STALL_MS = 10_000
const HEARTBEAT_MS = 1000

/**
 * SQLite copies its WAL into the file as part of some commit, for which the host's thread waits. So a holder does that
 * first, between transactions: in a lull once so many rows were written, and at once after many more.
 */
const CHECKPOINT = { lullMs: 10, rowsInLull: 2000, rowsAtOnce: 5000, sqlitesOwnPages: 8000 }

/** `text` is the URL for `open`, and SQL for the others. */
export interface Request {
  readonly op: "open" | "close" | "exec" | "run" | "all"
  readonly file: number
  readonly text?: string
  readonly params?: ReadonlyArray<SqliteValue>
}

export type HolderAnswer =
  | { readonly type: "rows"; readonly rows: Array<Row> }
  | { readonly type: "fault"; readonly code: string | undefined; readonly message: string }

export type Reply = HolderAnswer | { readonly type: "pong" } | { readonly type: "end"; readonly how: string }

/**
 * The process that has the files open. Its argument lists the folders from which libsql is sought. A request that is not
 * awaited gets no answer: if it fails, the requests after it are skipped, and the next answer is its fault.
 */
export const HOLDER = `
let Libsql
try {
  Libsql = require(require.resolve("libsql", { paths: JSON.parse(process.argv.at(-1)) }))
} catch (error) {
  require("node:fs").writeSync(2, error.message.split("\\n")[0])
  process.exit(1)
}
process.title = "rollcall-sqlite"
// A signal to a whole service must leave the host time to flush.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {})
process.on("disconnect", () => process.exit())

const files = new Map()
let fault

function perform({ op, file, text, params }) {
  if (op === "open") {
    return void files.set(file, { database: new Libsql(text, { timeout: 0 }), statements: new Map(), written: 0 })
  }
  const held = files.get(file)
  const { database, statements } = held
  if (op === "close") return void (files.delete(file), database.close())
  if (op === "exec") return void database.exec(text)
  if (!statements.has(text)) {
    if (statements.size >= ${CACHED_STATEMENTS}) statements.clear()
    statements.set(text, database.prepare(text))
  }
  if (op === "all") return statements.get(text).all(params)
  held.written += statements.get(text).run(params).changes
}

// libsql keeps a closed file open until its statements are collected, and Windows lets nobody delete an open file.
function collect(then) {
  require("node:v8").setFlagsFromString("--expose-gc")
  require("node:vm").runInNewContext("gc")()
  setImmediate(then)
}

function checkpoint(leastRows) {
  for (const held of files.values()) {
    if (held.written < leastRows || held.database.inTransaction) continue
    held.written = 0
    try {
      held.database.exec("PRAGMA wal_autocheckpoint = ${CHECKPOINT.sqlitesOwnPages}; PRAGMA wal_checkpoint(PASSIVE)")
    } catch {
      // The WAL still has it all, and the next commit meets the same fault.
    }
  }
}

const lull = setTimeout(checkpoint, ${CHECKPOINT.lullMs}, ${CHECKPOINT.rowsInLull})

// The host is paused. Ending rolls its transaction back, and frees the lock for others.
const stall = setTimeout(() => {
  if ([...files.values()].some(({ database }) => database.inTransaction)) process.exit()
}, ${STALL_MS})

process.on("message", (message) => {
  if (message.type === "ping") process.send({ type: "pong" })
  if (message.type === "request") {
    let rows = []
    try {
      if (fault === undefined || message.text === "ROLLBACK") rows = perform(message) ?? rows
    } catch (error) {
      fault = { type: "fault", code: message.op === "open" ? "SQLITE_CANTOPEN" : error.code, message: error.message }
    }
    if (message.isAwaited) {
      const answer = fault ?? { type: "rows", rows }
      if (message.op === "close" && process.platform === "win32") collect(() => process.send(answer))
      else process.send(answer)
      fault = undefined
      checkpoint(${CHECKPOINT.rowsAtOnce})
    }
  }
  lull.refresh()
  stall.refresh()
})
`

/** A thread of the host. It starts the holder and carries the messages, also while the main thread waits for one. */
export const RELAY = `
const { port, replies, program, args, options } = require("node:worker_threads").workerData
const holder = require("node:child_process").spawn(program, args, options)
const send = (message) => holder.send?.(message, () => {})
const heartbeat = setInterval(send, ${HEARTBEAT_MS}, { type: "heartbeat" })
let said = ""

function reply(message) {
  port.postMessage(message)
  Atomics.add(replies, 0, 1)
  Atomics.notify(replies, 0)
}

function end(how) {
  reply({ type: "end", how })
  clearInterval(heartbeat)
  port.unref()
}

holder.on("message", reply)
holder.on("error", (error) => end(error.message))
holder.on("close", (code, signal) => end(said.trim() || (signal ?? "exit code " + code)))
holder.stderr?.on("data", (text) => (said = (said + text).slice(0, 300)))
port.on("message", (message) => (message.type === "kill" ? holder.kill("SIGKILL") : send(message)))
`

// Reads another program's SQLite file, as it was at one moment, and changes no file. It does so in a process of its own,
// so that the app loads no SQLite, its own locks stay as they are, and a file that crashes SQLite ends only that process.

import { type Fields, messageOf, type QueryDatabase } from "@agent-rollcall/core/adapter"
import { spawn } from "node:child_process"
import { existsSync, realpathSync, statSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { UnreadableInput } from "../transcript/error.ts"
import { launchOfScript } from "./launch.ts"

const LOCK_WAIT_MS = 2000
const BATCH_LENGTH = 256 * 1024

/** It is text, since an app's bundler would leave a file behind. libsql aborts on text that is no UTF-8, but not on a blob. */
const READER = `
process.on("disconnect", () => process.exit())
const cursors = new Map()
const spare = new Map()
let database

function open(url, setup) {
  const Libsql = require(require.resolve("libsql", { paths: JSON.parse(process.argv.at(-1)) }))
  database = new Libsql(url, { timeout: ${LOCK_WAIT_MS} })
  database.exec(setup)
}

function fetch({ cursor, sql, params }) {
  if (!cursors.has(cursor)) {
    const statement = spare.get(sql) ?? database.prepare(sql)
    spare.delete(sql)
    cursors.set(cursor, { statement, iterator: statement.iterate(params) })
  }
  const { statement, iterator } = cursors.get(cursor)
  const rows = []
  for (let length = 0; length < ${BATCH_LENGTH}; ) {
    const { done, value: row } = iterator.next()
    if (done) {
      cursors.delete(cursor)
      spare.set(sql, statement)
      return { rows, isDone: true }
    }
    for (const [name, value] of Object.entries(row)) {
      if (typeof value === "object" && value !== null) row[name] = Buffer.from(value).toString()
      length += 8 + (row[name]?.length ?? 0)
    }
    rows.push(row)
  }
  return { rows }
}

process.on("message", (request) => {
  try {
    if (database === undefined) open(request.url, request.setup)
    process.send(fetch(request))
  } catch (error) {
    process.send({ fault: { code: String(error.code), message: error.message.split("\\n")[0] } })
  }
})
`

interface Reply {
  readonly rows?: ReadonlyArray<Fields>
  readonly isDone?: boolean
  readonly fault?: { readonly code: string; readonly message: string }
}

/** Nothing more can be read from the database. Any other fault may be that of one query. */
export class DatabaseLost extends UnreadableInput {
  constructor(message: string) {
    super("unsupported_format", message)
  }
}

function errorOf({ code, message }: NonNullable<Reply["fault"]>): UnreadableInput {
  if (code === "MODULE_NOT_FOUND") {
    const advice = "Install it beside the app, or use agent-rollcall, which has it"
    return new DatabaseLost(`Reading a SQLite database needs the package libsql. ${advice} (${message}).`)
  }
  if (/BUSY|LOCKED/.test(code)) return new DatabaseLost("This database is locked by another program. Try again later.")
  const cause = /CORRUPT|NOTADB/.test(code) || /malformed/.test(message) ? "is damaged" : "cannot be read"
  return new UnreadableInput("unsupported_format", `This database ${cause}: ${message}.`)
}

/**
 * Even to read a database in WAL mode, SQLite would make a log and an index beside it, and write to that index. If the two
 * are not both there, no program has the database open, so it is read with no lock.
 */
function accessTo(path: string, isWal: boolean) {
  const hasLog = (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0) > 0
  if (!isWal && !hasLog) return { options: "", setup: "BEGIN", isLocked: true }
  if (existsSync(`${path}-wal`) && existsSync(`${path}-shm`)) {
    return { options: "&readonly_shm=1", setup: "BEGIN", isLocked: true }
  }
  if (!hasLog) return { options: "&immutable=1", setup: "BEGIN", isLocked: false }
  // In this mode the index is kept in memory.
  const vfs = process.platform === "win32" ? "win32-none" : "unix-none"
  return { options: `&vfs=${vfs}`, setup: "PRAGMA locking_mode = EXCLUSIVE; BEGIN", isLocked: false }
}

function stampOf(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return `${stats?.size} ${stats?.mtimeNs}`
}

function startReader() {
  try {
    const { program, args, options } = launchOfScript(READER)
    return spawn(program, args, { ...options, stdio: ["ignore", "ignore", "ignore", "ipc"] })
  } catch (error) {
    throw new DatabaseLost(`No process could be started to read this database: ${messageOf(error)}.`)
  }
}

/** `isWal` is what the file's header says. The queries of `use` reject with `UnreadableInput`. */
export async function readSqlite<A>(given: string, isWal: boolean, use: (query: QueryDatabase) => Promise<A>) {
  // The log lies beside the file that a link leads to.
  const path = realpathSync(given)
  const stamp = stampOf(path)
  const { options, setup, isLocked } = accessTo(path, isWal)
  const url = `${pathToFileURL(path).href}?mode=ro${options}`
  const reader = startReader()
  const waiting: Array<(reply: Reply) => void> = []
  let lost: DatabaseLost | undefined
  let cursors = 0

  const ended = new Promise<string>((resolve) => {
    reader.on("message", (reply: Reply) => waiting.shift()?.(reply))
    reader.on("error", (error) => resolve(error.message))
    reader.on("exit", (code, signal) => resolve(signal ?? `exit code ${code}`))
  }).then((how) => {
    lost = new DatabaseLost(`This database may be damaged: the process that read it has ended (${how}).`)
    for (const answer of waiting.splice(0)) answer({})
  })

  async function fetch(request: object): Promise<Reply> {
    if (lost !== undefined) throw lost
    const reply = await new Promise<Reply>((resolve) => {
      waiting.push(resolve)
      reader.send({ ...request, url, setup }, () => {})
    })
    if (!isLocked && stampOf(path) !== stamp) throw new DatabaseLost("This database changed as it was read. Try again.")
    if (reply.rows === undefined) throw reply.fault ? errorOf(reply.fault) : lost
    return reply
  }

  async function* query(sql: string, ...params: ReadonlyArray<string>): AsyncGenerator<Fields> {
    for (const cursor = cursors++; ;) {
      const { rows = [], isDone } = await fetch({ cursor, sql, params })
      yield* rows
      if (isDone) return
    }
  }

  try {
    return await use(query)
  } finally {
    // To close the database in good order could be to tidy its files.
    reader.kill("SIGKILL")
    await ended
  }
}

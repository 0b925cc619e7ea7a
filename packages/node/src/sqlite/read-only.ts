// Reads another program's SQLite file, as it was at one moment, and changes no file. It does so in a process of its own,
// so that the app loads no SQLite, its own locks stay as they are, and a file that crashes SQLite ends only that process.

import { type Fields, messageOf, type QueryDatabase } from "@agent-rollcall/core/adapter"
import { spawn } from "node:child_process"
import { existsSync, realpathSync, statSync } from "node:fs"
import { SQLITE_HEADER } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { launchOfScript } from "./launch.ts"
import { missingBuildIn, sqliteUrlOf } from "./libsql.ts"

const LOCK_WAIT_MS = 2000
const BATCH_LENGTH = 256 * 1024
/** The byte of the header that is 2 in WAL mode. */
const WRITE_VERSION = 18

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

function headerOf(path) {
  const fs = require("node:fs")
  const [file, header] = [fs.openSync(path), Buffer.alloc(100)]
  const length = fs.readSync(file, header)
  fs.closeSync(file)
  return { rows: [{ header: header.toString("latin1", 0, length) }] }
}

function fetch({ url, setup, cursor, sql, params }) {
  if (database === undefined) open(url, setup)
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
    process.send(request.path ? headerOf(request.path) : fetch(request))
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
  const missingBuild = missingBuildIn(message)
  if (missingBuild) return new DatabaseLost(`This database cannot be read: ${missingBuild}.`)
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
function accessTo(path: string, header: string) {
  if (header === "") throw new UnreadableInput("empty", "This database is an empty file.")
  if (!header.startsWith(SQLITE_HEADER)) {
    throw new UnreadableInput("unsupported_format", "This is not a SQLite database, or its start is damaged.")
  }
  const isWal = header.charCodeAt(WRITE_VERSION) === 2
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

function spawnReader() {
  try {
    const { program, args, options } = launchOfScript(READER)
    return spawn(program, args, { ...options, stdio: ["ignore", "ignore", "ignore", "ipc"] })
  } catch (error) {
    throw new DatabaseLost(`No process could be started to read this database: ${messageOf(error)}.`)
  }
}

function startReader() {
  const reader = spawnReader()
  const waiting: Array<(reply: Reply) => void> = []
  let lost: DatabaseLost | undefined

  const ended = new Promise<string>((resolve) => {
    reader.on("message", (reply: Reply) => waiting.shift()?.(reply))
    reader.on("error", (error) => resolve(`No process could be started to read this database: ${error.message}.`))
    reader.on("exit", (code, signal) => {
      resolve(`This database may be damaged: the process that read it has ended (${signal ?? `exit code ${code}`}).`)
    })
  }).then((message) => {
    lost = new DatabaseLost(message)
    for (const answer of waiting.splice(0)) answer({})
  })

  return {
    async ask(request: object) {
      if (lost !== undefined) throw lost
      const { rows, isDone, fault } = await new Promise<Reply>((resolve) => {
        waiting.push(resolve)
        reader.send?.(request, () => {})
      })
      if (rows === undefined) throw fault ? errorOf(fault) : lost
      return { rows, isDone }
    },
    /** To close the database in good order could be to tidy its files. */
    async kill(): Promise<void> {
      reader.kill("SIGKILL")
      await ended
    },
  }
}

/** Rejects with `UnreadableInput`, as do the queries of `use`. */
export async function readSqlite<A>(given: string, use: (query: QueryDatabase) => Promise<A>): Promise<A> {
  // The log lies beside the file that a link leads to.
  const path = realpathSync(given)
  const reader = startReader()
  try {
    const [first] = (await reader.ask({ path })).rows
    const stamp = stampOf(path)
    const { options, setup, isLocked } = accessTo(path, String(first?.header))
    const url = `${sqliteUrlOf(path)}?mode=ro${options}`
    let cursors = 0

    function assertUnchanged(): void {
      if (!isLocked && stampOf(path) !== stamp)
        throw new DatabaseLost("This database changed as it was read. Try again.")
    }

    return await use(async function* (sql, ...params) {
      for (const cursor = cursors++; ;) {
        const { rows, isDone } = await reader.ask({ url, setup, cursor, sql, params }).finally(assertUnchanged)
        yield* rows
        if (isDone) return
      }
    })
  } finally {
    await reader.kill()
  }
}

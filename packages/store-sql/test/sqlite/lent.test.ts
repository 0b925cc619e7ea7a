import Libsql from "libsql"
import { expect, it } from "vitest"
import { refusal } from "../sql/support.ts"
import { describeLending } from "./lending.ts"

describeLending("libsql", (path, { bigints = false } = {}) => new Libsql(path).defaultSafeIntegers(bigints))

it.each([undefined, null, 7, {}, { prepare() {} }])("refuses %j as a database", async (db) => {
  expect(await refusal({ db })).toMatchObject({ reason: "cannot_open", message: expect.stringContaining("lend") })
})

it.each([
  ["SQLite 3.9.2", (connection, text) => connection.prepare(text.replace("sqlite_version()", "'3.9.2'"))],
  ["each row as an object", (connection, text) => connection.prepare(text).raw()],
])("refuses a connection, and says: %s", async (cause, prepare) => {
  const connection = new Libsql(":memory:")
  const db = { prepare: (text) => prepare(connection, text), exec: (text) => connection.exec(text) }
  expect(await refusal({ db })).toMatchObject({ reason: "cannot_open", message: expect.stringContaining(cause) })
})

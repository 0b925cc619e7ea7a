// The marks by which a replay knows the frames that a thread has taken: one row for each batch that added some.

import { MARK_BYTES, type StoredRow, type ThreadRow } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type { Database, Work } from "./database.ts"
import { selectIn } from "./select-in.ts"
import { threadKeyOf } from "./threads.ts"

function encode(marks: ReadonlyArray<number>): string {
  const bytes = Buffer.alloc(marks.length * MARK_BYTES)
  for (const [index, mark] of marks.entries()) bytes.writeUIntBE(mark, index * MARK_BYTES, MARK_BYTES)
  return bytes.toString("base64")
}

function decode(text: string): Array<number> {
  const bytes = Buffer.from(text, "base64")
  return Array.from({ length: bytes.length / MARK_BYTES }, (_, index) =>
    bytes.readUIntBE(index * MARK_BYTES, MARK_BYTES),
  )
}

export const addMarks = ({ prefix, insert }: Database, rows: ReadonlyArray<ThreadRow>) =>
  insert(
    (values) => `INSERT INTO ${prefix}marks (thread_key, marks) VALUES ${values}`,
    rows.flatMap((row) => (row.marks?.length ? [[threadKeyOf(row), encode(row.marks)]] : [])),
  )

export const withMarks = (database: Database, rows: ReadonlyArray<StoredRow>): Work<Array<StoredRow>> =>
  Effect.gen(function* () {
    type Batch = { thread_key: string; marks: string }
    const found = yield* selectIn<Batch>(database, "thread_key, marks", "marks", "thread_key", rows.map(threadKeyOf))
    const texts = new Map<string, string>()
    // A mark is a whole number of base64 groups, so the texts can be joined.
    for (const { thread_key: key, marks } of found) texts.set(key, (texts.get(key) ?? "") + marks)
    return rows.map((row) => {
      const text = texts.get(threadKeyOf(row))
      return text === undefined ? row : { ...row, marks: decode(text) }
    })
  })

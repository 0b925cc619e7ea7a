import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import type { Database } from "./database.ts"
import { escaped, unescaped } from "./text.ts"

export const makeMessages = ({
  sql,
  messages,
  now,
  run,
  write,
}: Database): Pick<Tables, "post" | "inbox" | "answer" | "takeAnswer"> => ({
  post: (writerId, { id, body }) =>
    write(sql`
        INSERT INTO ${messages} (id, writer_id, posted_at, body)
        VALUES (${escaped(id)}, ${escaped(writerId)}, ${now}, ${escaped(body)}) ON CONFLICT DO NOTHING`).pipe(
      Effect.asVoid,
    ),

  inbox: (writerId) =>
    sql<{ id: string; body: string }>`
      SELECT id, body FROM ${messages} WHERE writer_id = ${escaped(writerId)} AND answer IS NULL
      ORDER BY posted_at, id`.pipe(
      Effect.map((rows) => rows.map(({ id, body }) => ({ id: unescaped(id), body: unescaped(body) }))),
      run,
    ),

  answer: ({ id, body }) =>
    Effect.asVoid(write(sql`UPDATE ${messages} SET answer = ${escaped(body)} WHERE id = ${escaped(id)}`)),

  takeAnswer: (id, giveUp) =>
    Effect.gen(function* () {
      const [row] = yield* run(sql<{ answer: string | null }>`SELECT answer FROM ${messages} WHERE id = ${escaped(id)}`)
      const answer = row?.answer ?? null
      if (answer !== null || giveUp) yield* write(sql`DELETE FROM ${messages} WHERE id = ${escaped(id)}`)
      return answer === null ? undefined : unescaped(answer)
    }),
})

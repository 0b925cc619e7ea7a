import assert from "node:assert/strict"
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type * as Core from "@agent-rollcall/core"
import type * as StoreSql from "@agent-rollcall/store-sql"
import { bareInsert } from "./support/bare-insert.ts"
import { built, judge, median } from "./support/measure.ts"
import { EVENTS_PER_CHILD, work } from "./support/store-workload.ts"

const { createRollcall, defaultLimits }: typeof Core = await built("core")
const { openRollcall }: typeof StoreSql = await built("store-sql")

const WRITTEN = 50_000
const SIZES = { small: 10_000, large: 1_000_000 }
const OPEN = 100
const ROUNDS = 5
const GOALS = { write: 2, open: 2 }

const count = (value: number) => Math.round(value).toLocaleString("en")

/** The seconds from the first frame to the last event's delivery. A null `db` is no store. */
async function write(db: string | null, events: number): Promise<number> {
  const rollcall = db === null ? createRollcall() : await openRollcall({ db })
  let delivered = 0
  rollcall.subscribe(() => delivered++)
  const start = performance.now()
  await work(rollcall, { finished: events / EVENTS_PER_CHILD })
  const seconds = (performance.now() - start) / 1000
  await rollcall.close()
  assert.equal(delivered, events)
  return seconds
}

async function compareWriting(folder: string): Promise<boolean> {
  const durable: Array<number> = []
  const bare: Array<number> = []
  const unstored: Array<number> = []
  for (let round = 0; round < ROUNDS; round++) {
    const db = join(folder, `durable-${round}.db`)
    unstored.push(await write(null, WRITTEN))
    durable.push(await write(db, WRITTEN))
    bare.push(bareInsert(db, join(folder, `bare-${round}.db`), WRITTEN / defaultLimits.uncommitted))
  }
  console.log(`         with no store: ${count(WRITTEN / median(unstored))} events a second`)
  const rates = `${count(WRITTEN / median(durable))} durable events a second, bare insert ${count(WRITTEN / median(bare))}`
  return judge(`writing time: ${rates}`, median(durable) / median(bare), GOALS.write)
}

/** Leaves new children open, as a crash would, and gives the milliseconds of the opening that closes them. */
async function crashAndOpen(db: string, round: number): Promise<number> {
  const crashed = await openRollcall({ db })
  await work(crashed, { first: SIZES.large + round * OPEN, open: OPEN })
  await crashed.close({ keepOpen: true })
  const start = performance.now()
  const rollcall = await openRollcall({ db })
  const ms = performance.now() - start
  await rollcall.close()
  assert.equal(rollcall.store.recovered.length, OPEN)
  return ms
}

async function compareOpening(folder: string): Promise<boolean> {
  const [smallDb, largeDb] = [join(folder, "small.db"), join(folder, "large.db")]
  await write(smallDb, SIZES.small)
  await write(largeDb, SIZES.large)
  const small: Array<number> = []
  const large: Array<number> = []
  for (let round = 0; round < ROUNDS; round++) {
    small.push(await crashAndOpen(smallDb, round))
    large.push(await crashAndOpen(largeDb, round))
  }
  const times = `${median(large).toFixed(1)} ms with ${count(SIZES.large)} events, ${median(small).toFixed(1)} ms with ${count(SIZES.small)}`
  return judge(`opening and recovering ${OPEN} children: ${times}`, median(large) / median(small), GOALS.open)
}

export async function storeBenchmark(): Promise<boolean> {
  console.log(`  SQLite, ${EVENTS_PER_CHILD} events a child; medians of ${ROUNDS} runs`)
  const folder = await mkdtemp(join(tmpdir(), "rollcall-bench-"))
  try {
    return [await compareWriting(folder), await compareOpening(folder)].every(Boolean)
  } finally {
    await rm(folder, { recursive: true })
  }
}

import { expect, test } from "vitest"
import { isLong } from "../long.ts"
import { tellFailure } from "./failure.ts"
import { PROVIDER_NAMES } from "./providers/index.ts"
import { scheduleOf } from "./schedule.ts"
import { simulate } from "./simulate.ts"

const SCHEDULES_EACH = isLong ? 100 : 20

/** If any of these never came up, the schedules would prove little. */
const MUST_OCCUR = [
  ...["lag", "late", "twice", "again", "lost"].map((fault) => `frames: ${fault}`),
  ...["spawn", "resume", "ask", "fail", "stop", "exit", "reconnect", "restart"].map((kind) => `steps: ${kind}`),
  ...["reported", "stop_unconfirmed", "process_exited", "connection_lost"].map((cause) => `ends: ${cause}`),
  ...["parent and root", "run, exactly", "status and cause, as reported", "result", "error"].map(
    (fact) => `children checked: ${fact}`,
  ),
  "stop: child confirmed",
  "stop: child unconfirmed",
]

test.each(PROVIDER_NAMES)("simulated schedules keep every promise: %s", async (provider) => {
  const counts = {}
  const first = PROVIDER_NAMES.indexOf(provider) * SCHEDULES_EACH
  for (let seed = first; seed < first + SCHEDULES_EACH; seed++) {
    const schedule = scheduleOf(seed, provider)
    const broken = await simulate(schedule, counts)
    if (broken !== null) expect.fail(await tellFailure(schedule, broken))
  }
  if (isLong) expect(Object.keys(counts)).toEqual(expect.arrayContaining(MUST_OCCUR))
})

test("a seed gives the same frames and events every time", async () => {
  const [first, second] = [[], []]
  await simulate(scheduleOf(7), {}, first)
  await simulate(scheduleOf(7), {}, second)
  expect(first.length).toBeGreaterThan(20)
  expect(second).toEqual(first)
})

import { Context } from "./context.ts"
import { Host } from "./host.ts"
import { PROVIDERS } from "./providers/index.ts"
import type { Schedule } from "./schedule.ts"
import { ACTS, takeStep } from "./steps.ts"
import { playStore } from "./store/play.ts"
import type { StoreSchedule } from "./store/schedule.ts"
import type { Counts } from "./tally.ts"

export type AnySchedule = Schedule | StoreSchedule

/** Plays one schedule. Returns the first promise that was broken, or null. `lines` gets the story. */
export async function simulate(
  schedule: AnySchedule,
  counts: Counts = {},
  lines?: Array<string>,
): Promise<string | null> {
  const context = new Context(counts, lines)
  await ("settings" in schedule ? playStore(schedule, context) : play(schedule, context)).catch(context.onThrown)
  return context.failure
}

async function play(schedule: Schedule, context: Context): Promise<void> {
  const { time } = context
  const provider = PROVIDERS[schedule.provider]
  const host = new Host(context, provider, schedule)
  const check = (): void => host.check()
  const pass = (ms: number) => time.pass(ms, check, () => host.stops.isStopping)
  context.count("schedules")

  for (const step of schedule.steps) {
    takeStep(context, step, () => {
      const server = context.random.pick(host.servers)
      return server && ACTS[step.kind]({ context, provider, host, server, world: server.world })
    })
    await pass(step.kind === "sleep" ? context.random.between(300, 4000) : context.random.between(3, 60))
    if (context.failure !== null) return
  }

  context.log?.("the rest is delivered")
  context.faults = []
  for (const server of host.servers.filter(({ line }) => !line.isUp)) host.reconnect(server, false, true)
  await pass(Infinity)
  host.check(true)
  context.log?.("the connections end")
  host.finish()
}

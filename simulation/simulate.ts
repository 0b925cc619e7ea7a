import { Context } from "./context.ts"
import { Host } from "./host.ts"
import { PROVIDERS } from "./providers/index.ts"
import { Random } from "./random.ts"
import type { Schedule } from "./schedule.ts"
import { ACTS } from "./steps.ts"
import type { Counts } from "./tally.ts"

/** Plays one schedule. Returns the first promise that was broken, or null. `lines` gets the story. */
export async function simulate(schedule: Schedule, counts: Counts = {}, lines?: Array<string>): Promise<string | null> {
  const context = new Context(counts, lines)
  await play(schedule, context, lines).catch((error) => context.fail("nothing throws", error?.stack ?? String(error)))
  return context.failure
}

async function play(schedule: Schedule, context: Context, lines: Array<string> | undefined): Promise<void> {
  const { time } = context
  const provider = PROVIDERS[schedule.provider]
  const host = new Host(context, provider, schedule)
  const check = (): void => host.check()
  const pass = (ms: number) => time.pass(ms, check, () => host.stops.isStopping)
  context.count("schedules")

  for (const { kind, dice, faults } of schedule.steps) {
    const random = new Random(dice)
    Object.assign(context, { random, faults })
    const server = random.pick(host.servers)
    const heading = lines?.length ?? 0
    context.log?.(kind)
    const said = server && ACTS[kind]({ context, provider, host, server, world: server.world })
    if (said !== undefined) context.count(`steps: ${kind}`)
    if (lines) lines[heading] += said === undefined ? " (nobody can)" : ` ${said}`
    await pass(kind === "sleep" ? random.between(300, 4000) : random.between(3, 60))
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

import { fork } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import type * as Client from "@agent-rollcall/feed/client"
import { WebSocket } from "ws"
import { check } from "./support/check.ts"
import type { Load, Served } from "./support/feed-server.ts"
import { built, median, pathOf } from "./support/measure.ts"

const CLIENTS = 200
const LOAD: Load = { children: 100, perSecond: 2000, seconds: 25 }
const LARGE: Load = { children: 100_000, perSecond: 2000, seconds: 3 }
const GOALS = { lateSeconds: 1, growthMiB: 2, peakMiB: 256 }
const EVENT = Buffer.from('{"seq":')
const COMMA = 0x2c
const ZERO = 0x30

/** Gives how many seconds it took for `condition` to hold, or Infinity. */
async function secondsUntil(condition: () => boolean): Promise<number> {
  const start = performance.now()
  for (; !condition(); await sleep(5)) if (performance.now() - start > 30_000) return Infinity
  return (performance.now() - start) / 1000
}

async function withServer(load: Load, use: (url: string, run: () => Promise<Served>) => Promise<boolean>) {
  const execArgv = [...process.execArgv, "--expose-gc"]
  const server = fork(pathOf("checks/bench/support/feed-server.ts"), [JSON.stringify(load)], { execArgv })
  const died = once(server, "exit").then(() => Promise.reject(new Error("The feed's server ended early.")))
  const next = async () => (await Promise.race([once(server, "message"), died]))[0]
  try {
    return await use(await next(), () => (server.send("run"), next()))
  } finally {
    server.kill()
  }
}

/** Checks the `seq` of every event but parses no more, since one core cannot parse for 200. */
function counter(url: string) {
  const own = { socket: new WebSocket(url), seq: -1, events: 0, gaps: 0 }
  own.socket.on("message", (data: Buffer) => {
    if (data.toString("latin1", 0, 16) !== '{"type":"events"') {
      const message = JSON.parse(String(data))
      if (message.type === "current" && own.seq < 0) own.seq = message.seq
      return
    }
    for (let at = data.indexOf(EVENT); at >= 0; at = data.indexOf(EVENT, at)) {
      let seq = 0
      for (at += EVENT.length; data[at] !== COMMA; at++) seq = seq * 10 + data.readUInt8(at) - ZERO
      if (seq !== own.seq + 1) own.gaps++
      own.seq = seq
      own.events++
    }
  })
  return own
}

/** Our client, with how long it took over each batch of events. */
async function follower(url: string) {
  const { connectFeed }: typeof Client = await built("feed/client")
  const own = { connections: 0, batchMs: [] as Array<number> }
  let arrival = 0
  class Timed extends WebSocket {
    constructor(target: string) {
      super(target)
      own.connections++
      this.on("message", () => (arrival = performance.now()))
    }
  }
  const client = connectFeed(url, { WebSocket: Timed })
  const secondsToLive = await secondsUntil(() => client.getState().status === "live")
  client.subscribe(() => own.batchMs.push(performance.now() - arrival))
  return Object.assign(own, client, { secondsToLive })
}

async function crowd(url: string, run: () => Promise<Served>): Promise<boolean> {
  const stalled = counter(url)
  const counters = Array.from({ length: CLIENTS - 2 }, () => counter(url))
  const ours = await follower(url)
  await secondsUntil(() => [stalled, ...counters].every(({ seq }) => seq >= 0))
  stalled.socket.pause()
  const cpuBefore = process.cpuUsage()
  const { lastSeq, seconds, cpuSeconds, errors, heldMiB, peakMiB } = await run()
  const { user, system } = process.cpuUsage(cpuBefore)
  const share = (used: number) => `${Math.round((used / seconds) * 100)}%`
  const wait = await secondsUntil(() => [ours.getState(), ...counters].every(({ seq }) => seq === lastSeq))
  const late = seconds - LOAD.seconds + wait
  const total = LOAD.perSecond * LOAD.seconds
  const isOursWhole = ours.connections === 1 && ours.getState().seq === lastSeq
  const whole = counters.filter(({ events, gaps }) => events === total && gaps === 0).length + Number(isOursWhole)
  ours.close()
  for (const { socket } of [stalled, ...counters]) socket.terminate()
  // The ring is full after 5 s. What the stalled client held must be free again by the end.
  const [early = NaN, last = NaN] = [heldMiB[6], heldMiB.at(-1)]
  const mib = (value: number) => `${value.toFixed(1)} MiB`
  return [
    check(whole === CLIENTS - 1, `${whole} of ${CLIENTS - 1} reading clients got all ${total} events in order`),
    check(
      late <= GOALS.lateSeconds,
      `the last had them ${late.toFixed(2)} s after they were due (goal: ${GOALS.lateSeconds}); the server used ${share(cpuSeconds)} of a core, the clients ${share((user + system) / 1e6)}`,
    ),
    check(
      errors.length === 1 && /bytes waited/.test(errors.join()),
      `${errors.length} dropped (goal: the stalled one). ${errors[0] ?? ""}`,
    ),
    check(
      last - early <= GOALS.growthMiB,
      `held ${mib(early)} after 6 s, ${mib(Math.max(...heldMiB))} at most, ${mib(last)} at the end (goal: at most ${GOALS.growthMiB} more)`,
    ),
    check(peakMiB <= GOALS.peakMiB, `peak memory of the server ${mib(peakMiB)} (goal: ${GOALS.peakMiB})`),
  ].every(Boolean)
}

async function largeTree(url: string, run: () => Promise<Served>): Promise<boolean> {
  const ours = await follower(url)
  const { lastSeq, errors } = await run()
  await secondsUntil(() => ours.getState().seq === lastSeq)
  const { seq, subagents } = ours.getState()
  const figures = `${subagents.length} children reached a client in ${ours.secondsToLive.toFixed(1)} s; a batch then took it ${median(ours.batchMs).toFixed(1)} ms`
  ours.close()
  return check(subagents.length === LARGE.children && seq === lastSeq && ours.connections === 1 && !errors[0], figures)
}

export async function feedBenchmark(): Promise<boolean> {
  return [await withServer(LOAD, crowd), await withServer(LARGE, largeTree)].every(Boolean)
}

// What each kind of step does. It returns a few words on that, or nothing if nobody could take it.

import type { Backend } from "./backend.ts"
import type { Context } from "./context.ts"
import type { Host } from "./host.ts"
import type { Provider } from "./providers/provider.ts"
import { Random } from "./random.ts"
import type { Step, StepKind, WorkKind } from "./schedule.ts"
import type { Server } from "./server.ts"
import { type Agent, idOf, type World } from "./truth.ts"

const MOST_AGENTS = 9
const MOST_DEPTH = 3

/** All that a provider needs for its work. */
export interface WorkScene {
  readonly context: Context
  readonly provider: Provider
  readonly server: Backend
  readonly world: World
}

interface Scene extends WorkScene {
  readonly host: Host
  readonly server: Server
}

export type Act<Given> = (scene: Given) => string | undefined

const isChild = (agent: Agent): boolean => agent.parent !== null
const isFree = (agent: Agent): boolean => agent.isWorking && agent.run.openCall === null
export const isFreeChild = (agent: Agent): boolean => isChild(agent) && isFree(agent)
const isAtRest = (agent: Agent): boolean => !agent.isWorking && !agent.isLingering

export const withOne =
  <Given extends WorkScene>(
    canAct: (agent: Agent, scene: Given) => boolean,
    act: (agent: Agent, scene: Given) => string | void,
  ): Act<Given> =>
  (scene) => {
    const agent = scene.context.random.pick(scene.world.agents.filter((one) => canAct(one, scene)))
    return agent && `${agent.name} ${act(agent, scene) ?? ""}`
  }

/** A root at rest is prompted first. One that waits for children can only start more of that kind. */
const canDelegate = (agent: Agent, isBackground: boolean): boolean =>
  agent.isWorking ? isFree(agent) || (!isBackground && !agent.run.isAsking) : !isChild(agent)

function delegate(world: World, parent: Agent, child: Agent, isBackground: boolean): void {
  if (!parent.isWorking) world.prompt(parent)
  world.delegate(parent, child, isBackground)
}

function stop(target: Agent, { context, provider, host, server, world }: Scene): string {
  const id = server.connection?.turn(target.id)?.id
  const run = target.runs.find(({ serial }) => id?.endsWith(idOf(serial)))
  const turn = provider.stopsOneTurn && id && context.random.chance(0.3) ? { id, serial: run?.serial ?? 0 } : undefined
  context.log?.(`  Stop ${target.name}`)
  host.stops.begin(target, world.agents, turn)
  return turn ? "(one turn)" : ""
}

function restart({ context, host }: Scene): string {
  const kind = context.random.weighted({ "providers died": 2, "carries on": 2, "recovers first": 1 })
  const isDead = kind === "providers died"
  const wereEnded = host.servers.filter(({ connection }) => connection === null)
  const servers = [...host.servers.filter((server) => !wereEnded.includes(server)), ...wereEnded]
  for (const server of servers) {
    server.drop()
    if (isDead) server.kill()
  }
  host.restart()
  if (kind !== "carries on") host.recover()
  for (const server of servers) host.reconnect(server, isDead, !isDead || context.random.chance(0.5))
  context.count(`upsets: restart, ${kind}`)
  return kind
}

export const WORK_ACTS: Record<WorkKind, Act<WorkScene>> = {
  spawn: withOne(
    (agent, { world, provider }) =>
      world.agents.length < MOST_AGENTS && agent.depth < MOST_DEPTH && canDelegate(agent, provider.isBackground.first),
    (parent, { world, provider }) => {
      const child = world.add(parent)
      delegate(world, parent, child, provider.isBackground.first)
      return `spawns ${child.name}`
    },
  ),
  resume: withOne(
    (agent, { provider }) =>
      agent.parent !== null && isAtRest(agent) && canDelegate(agent.parent, provider.isBackground.later),
    (child, { world, provider }) => delegate(world, child.parent ?? child, child, provider.isBackground.later),
  ),
  useTool: withOne(isFreeChild, (agent, { world }) => world.useTool(agent)),
  retry: withOne(isFreeChild, (agent, { world }) => world.retry(agent)),
  ask: withOne(isFreeChild, (agent, { world }) => world.ask(agent)),
  answer: withOne(
    (agent, { server }) => server.line.isUp && agent.isWorking && agent.run.isAsking,
    (agent, { world }) => world.answer(agent),
  ),
  complete: withOne(isFreeChild, (agent, { world, provider, context }) => {
    const lingers = provider.afterLingering !== undefined && agent.run.isBackground && context.random.chance(0.2)
    world.end(agent, "completed", lingers)
    return lingers ? "and leaves background work" : ""
  }),
  fail: withOne(isFreeChild, (agent, { world }) => world.end(agent, "failed")),
  interrupt: withOne(
    (agent) => agent.isWorking,
    (agent, { world }) => world.stop(agent),
  ),
  endTurn: withOne(
    (agent) => !isChild(agent) && isFree(agent),
    (root, { world, context }) => world.end(root, context.random.chance(0.8) ? "completed" : "failed"),
  ),
  endBackgroundWork: withOne(
    (agent) => agent.isLingering,
    (agent, { world, provider }) => world.ceaseToLinger(agent, provider.afterLingering === "wakes"),
  ),
  gossip: withOne(
    (agent) => isChild(agent) && isAtRest(agent),
    (child, { server }) => server.voice.gossip(child),
  ),
  stranger: withOne(
    (agent) => !isChild(agent),
    (root, { server }) => server.voice.stranger(root),
  ),
  sleep: () => "",
}

export const ACTS: Record<StepKind, Act<Scene>> = {
  ...WORK_ACTS,
  stop: withOne(
    (agent, { host, server }) =>
      server.connection !== null &&
      !host.stops.isStoppingTreeOf(agent) &&
      (!isChild(agent) || host.rollcall.get(agent.id) !== undefined),
    stop,
  ),
  exit({ context, host, server }) {
    server.kill()
    host.end(server, "process_exited")
    host.reconnect(server, true, context.random.chance(0.5))
    return ""
  },
  drop({ context, host, server }) {
    if (!server.line.isUp) return undefined
    server.drop()
    if (context.random.chance(0.6)) return ""
    host.end(server, "connection_lost")
    return "and the host gives up"
  },
  reconnect({ host, server }) {
    if (server.line.isUp) return undefined
    host.reconnect(server, false, true)
    return ""
  },
  restart,
}

/** Throws the step's dice, and tells what `act` made of them. Returns whether anybody could take it. */
export function takeStep(
  context: Context,
  { kind, dice, faults }: Step<string>,
  act: () => string | undefined,
): boolean {
  const { lines } = context
  const heading = lines?.length ?? 0
  Object.assign(context, { random: new Random(dice), faults })
  context.log?.(kind)
  const said = act()
  if (said !== undefined) context.count(`steps: ${kind}`)
  if (lines) lines[heading] += said === undefined ? " (nobody can)" : ` ${said}`
  return said !== undefined
}

// Shells that go on in the background. Only the text of a tool's result tells that one has begun.

import { type EndStatus, fieldsOf, type Signal, type TaskSignal, textOf } from "@agent-rollcall/core/adapter"
import { callKey, type Context, recall, type Scene, threadOf } from "./memory.ts"
import type { ToolStart } from "./wire.ts"

const STARTED = /^<command started in (detached )?background with shellId: ([^\n>]{1,200})>/
const STILL_RUNNING = /<command with shellId: ([^\n>]{1,200}) is still running/
const EXITED = /<shellId: ([^\n>]{1,200}) completed with exit code (-?\d+)>/
const STOPPED = /^<command with id: ([^\n>]{1,200}) stopped>/
export const SHELL_PHRASES = [STARTED, STILL_RUNNING, EXITED, STOPPED]

const RUNS_A_SHELL = /^(?:bash|powershell)$/
const READS_A_SHELL = /^(?:read|write|stop)_(?:bash|powershell)$/

export type ShellEnd = Pick<TaskSignal, "source"> & { readonly status: EndStatus }

/** The model may name a shell, and Copilot counts the others from 0 in each process. So a task is named by its call. */
interface Shell {
  readonly ownerId: string
  readonly taskId: string
  readonly since: number
  readonly isDetached: boolean
}

interface Call {
  /** Only of a call that runs a command. */
  readonly command?: string | undefined
  readonly isBackground?: boolean
}

type Place = Context & Pick<Scene, "rootId">

const shellKey = ({ rootId }: Place, shellId: string): string => `shell:${rootId}:${shellId}`
const earlyEndKey = ({ rootId }: Place, shellId: string): string => `shell-end:${rootId}:${shellId}`
const openKey = ({ rootId }: Place): string => `shells:${rootId}`
const shellCallKey = ({ id }: Scene, callId: string): string => `shell-${callKey(id, callId)}`

const openIds = (place: Place): Array<string> => recall(place.local, openKey(place)) ?? []

function noteOpen(place: Place, shellId: string, isOpen: boolean): void {
  const others = openIds(place).filter((id) => id !== shellId)
  place.local.set(openKey(place), JSON.stringify(isOpen ? [...others, shellId] : others))
}

export const openShells = (place: Place): Array<Shell & { readonly shellId: string }> =>
  openIds(place).flatMap((shellId) => {
    const shell = recall<Shell>(place.local, shellKey(place, shellId))
    return shell === undefined ? [] : { ...shell, shellId }
  })

export const isBackgroundCall = (scene: Scene, callId: string): boolean =>
  recall<Call>(scene.local, shellCallKey(scene, callId))?.isBackground ?? false

export function noteShellCall({ toolCallId, toolName, arguments: input }: ToolStart, scene: Scene): void {
  const isRun = RUNS_A_SHELL.test(toolName)
  if ((!isRun && !READS_A_SHELL.test(toolName)) || isBackgroundCall(scene, toolCallId)) return
  const call: Call = isRun ? { command: textOf(fieldsOf(input).command) ?? "" } : {}
  scene.local.set(shellCallKey(scene, toolCallId), JSON.stringify(call))
}

/** `at` is unknown for what was read back just now. */
export function endShell(place: Place, shellId: string, end: ShellEnd, at = Infinity): Array<Signal> {
  const shell = recall<Shell>(place.local, shellKey(place, shellId))
  if (shell === undefined || at < shell.since) return []
  noteOpen(place, shellId, false)
  return [{ type: "task", id: shell.ownerId, taskId: shell.taskId, ...end }]
}

/** The end of a quick command overtakes the result that tells of its start. */
export function readShellEnd(place: Place, shellId: string, end: ShellEnd, at: number | undefined): Array<Signal> {
  if (at !== undefined) place.local.set(earlyEndKey(place, shellId), JSON.stringify({ end, at }))
  return endShell(place, shellId, end, at)
}

/** A detached shell outlives its session. */
export const endAttachedShells = (scene: Scene, end: ShellEnd): Array<Signal> =>
  openShells(scene).flatMap(({ shellId, isDetached }) => (isDetached ? [] : endShell(scene, shellId, end, scene.at)))

export const endOfExit = (code: number): ShellEnd => ({ status: code === 0 ? "completed" : "failed" })

/** Copilot calls a shell `completed` whatever its exit code, which a later frame may tell. */
export function endOfState(status: unknown): ShellEnd | undefined {
  if (status === "completed") return { status, source: "status_patch" }
  return status === "cancelled" ? { status: "interrupted" } : status === "failed" ? { status } : undefined
}

function beginShell(shellId: string, callId: string, call: Call, isDetached: boolean, scene: Scene): Array<Signal> {
  const { id, local } = scene
  const taskId = `${id}:${callId}`
  const since = Math.min(scene.at, threadOf(scene, id).run?.step?.since ?? scene.at)
  const begun: Signal = {
    type: "task",
    id,
    taskId,
    status: "running",
    kind: "shell",
    description: call.command,
    handle: shellId,
  }
  if (call.isBackground) return [begun]
  local.set(shellCallKey(scene, callId), JSON.stringify({ ...call, isBackground: true }))
  local.set(shellKey(scene, shellId), JSON.stringify({ ownerId: id, taskId, since, isDetached } satisfies Shell))
  noteOpen(scene, shellId, true)
  const early = recall<{ end: ShellEnd; at: number }>(local, earlyEndKey(scene, shellId))
  return early === undefined ? [begun] : [begun, ...endShell(scene, shellId, early.end, early.at)]
}

/** Copilot's remark is the last line, after whatever the command printed. */
export function readShellResult(callId: string, output: string, scene: Scene): Array<Signal> {
  const call = recall<Call>(scene.local, shellCallKey(scene, callId))
  if (call === undefined) return []
  const remark = output.slice(output.trimEnd().lastIndexOf("\n") + 1)
  if (call.command !== undefined) {
    const [, detached, shellId = STILL_RUNNING.exec(remark)?.[1]] = STARTED.exec(remark) ?? []
    return shellId === undefined ? [] : beginShell(shellId, callId, call, detached !== undefined, scene)
  }
  const [, shellId, code] = EXITED.exec(remark) ?? STOPPED.exec(remark) ?? []
  const end: ShellEnd = code === undefined ? { status: "interrupted" } : endOfExit(Number(code))
  return shellId === undefined ? [] : endShell(scene, shellId, end, scene.at)
}

import { randomUUID } from "node:crypto"
import { ConnectionClosed, type Rollcall } from "@agent-rollcall/core"
import { Conversation, withGateHook } from "./conversation.ts"
import { findSession, listEarlierChildren, tellOfMissing } from "./earlier-children.ts"
import { projectsOf } from "./child-file.ts"
import type { ClaudeClient, ClaudeProcessOptions, ClaudeThread, ClaudeThreadOptions } from "./options.ts"
import { createSession, type Session } from "./session.ts"

const PROTOCOL = [
  ["--input-format", "stream-json"],
  ["--output-format", "stream-json"],
  ["--permission-prompt-tool", "stdio"],
  ["--verbose"],
].flat()

/** Runs Claude Code, one process for each thread. The first starts with the first thread. */
export async function spawnClaude(rollcall: Rollcall, clientOptions: ClaudeProcessOptions = {}): Promise<ClaudeClient> {
  const { forwardSubagentText, ...options } = clientOptions
  /** How to end each process that is alive. */
  const closers = new Map<Session, () => Promise<unknown>>()
  const opening = new Set<Promise<unknown>>()
  let closing: Promise<void> | undefined

  function assertOpen(): void {
    if (closing !== undefined) throw new ConnectionClosed("This Claude client is closed. Spawn another.")
  }

  async function open(flag: string, sessionId: string, given: ClaudeThreadOptions = {}): Promise<ClaudeThread> {
    assertOpen()
    const { cwd = options.cwd, rootId = options.rootId, model } = given
    // Joined to its flag, a value that begins with a dash is still a value.
    const chosen = [`${flag}=${sessionId}`, ...(model === undefined ? [] : [`--model=${model}`])]
    const args = [...PROTOCOL, ...chosen, ...(options.args ?? []), ...(given.args ?? [])]
    const isResumed = flag === "--resume"
    const conversation = new Conversation(sessionId, isResumed)
    const projects = projectsOf(options.env ?? process.env)
    const path = isResumed ? await findSession(projects, sessionId) : undefined
    const session = createSession(rollcall, conversation, { ...options, rootId })
    const { connection, spawn, closed, close: hangUp } = session.live
    const { threadId } = conversation
    try {
      // Before the process starts, since it writes to these files, and may at once speak of a child in them.
      if (path !== undefined) {
        connection.declareRoot(threadId, rootId)
        await listEarlierChildren(rollcall, path, { ...options, connection, threadId })
      }
      const pid = await spawn({ ...options, cwd, args })
      closers.set(session, hangUp)
      void closed.then(() => closers.delete(session))
      assertOpen()
      await session.request("initialize", {
        forwardSubagentText: forwardSubagentText ?? rollcall.hasItemListeners(),
        ...given.params,
        hooks: withGateHook(given.params?.hooks),
        perTaskStopAffordance: true,
      })
      assertOpen()
      const thread = { ...(await conversation.thread(session, rootId, cwd)), pid }
      closers.set(session, thread.close)
      if (isResumed) conversation.tellOfTimers(connection)
      if (isResumed && path === undefined) {
        tellOfMissing({ connection, threadId }, `no file of this session is in ${projects}.`)
      }
      return thread
    } catch (error) {
      await hangUp()
      throw error
    }
  }

  function tracked(thread: Promise<ClaudeThread>): Promise<ClaudeThread> {
    opening.add(thread)
    return thread.finally(() => opening.delete(thread))
  }

  async function close(): Promise<void> {
    await Promise.allSettled([...opening, ...[...closers.values()].map((end) => end())])
  }

  return {
    start: (given) => tracked(open("--session-id", randomUUID(), given)),
    resume: (sessionId, given) => tracked(open("--resume", sessionId, given)),
    close: () => (closing ??= close()),
  }
}

import { randomUUID } from "node:crypto"
import type { AgentClient, AgentThread, ClientOptions, ProcessOptions, ThreadOptions } from "@agent-rollcall/node"
import { type Connection, ConnectionClosed, type Fields, type Rollcall } from "@agent-rollcall/core"
import { createThread } from "@agent-rollcall/node/adapter"
import { Conversation, withGateHook } from "./conversation.ts"
import { listEarlierChildren, tellOfMissing } from "./earlier-children.ts"
import { findSession, projectsOf } from "./projects.ts"
import { openSession, type Session } from "./session.ts"

/** The options of `spawnClaude`. */
export interface ClaudeProcessOptions extends ClientOptions, ProcessOptions {
  /** Whether children's text is sent. By default it is if `onItem` has a listener when the thread starts. */
  readonly forwardSubagentText?: boolean | undefined
  /** Whether a child's saved file is read when it ends, to make its usage exact. By default it is. */
  readonly exactUsage?: boolean | undefined
}

/** The options of a Claude conversation. */
export interface ClaudeThreadOptions extends ThreadOptions {
  /** More arguments for this thread's process. */
  readonly args?: ReadonlyArray<string> | undefined
  /** More fields for the `initialize` request, such as `agents` or `appendSystemPrompt`. */
  readonly params?: Fields | undefined
}

/** A conversation, and the process that runs it. The `exit` of its `closed` says how that ended. */
export interface ClaudeThread extends AgentThread {
  readonly pid: number
}

/** Claude Code, with one process for each thread. */
export interface ClaudeClient extends AgentClient<ClaudeThreadOptions> {
  readonly start: (options?: ClaudeThreadOptions) => Promise<ClaudeThread>
  readonly resume: (threadId: string, options?: ClaudeThreadOptions) => Promise<ClaudeThread>
}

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
    // Before the process starts, since it writes to these files, and may at once speak of a child in them.
    async function readFiles(connection: Connection): Promise<void> {
      if (path === undefined) return
      const { threadId } = conversation
      connection.declareRoot(threadId, rootId)
      await listEarlierChildren(rollcall, path, { ...options, connection, threadId })
    }
    const session = await openSession(rollcall, conversation, { ...options, cwd, rootId, args }, readFiles)
    closers.set(session, session.close)
    void session.closed.then(() => closers.delete(session))
    try {
      assertOpen()
      await session.request("initialize", {
        forwardSubagentText: forwardSubagentText ?? rollcall.hasItemListeners(),
        ...given.params,
        hooks: withGateHook(given.params?.hooks),
        perTaskStopAffordance: true,
      })
      assertOpen()
      const driver = conversation.driver(session, rootId)
      const thread = { ...(await createThread(rollcall, session.connection, driver)), pid: session.pid }
      closers.set(session, thread.close)
      if (isResumed) conversation.tellOfTimers(session.connection)
      if (isResumed && path === undefined) {
        tellOfMissing(
          { connection: session.connection, threadId: thread.threadId },
          `no file of this session is in ${projects}.`,
        )
      }
      return thread
    } catch (error) {
      await session.close()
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

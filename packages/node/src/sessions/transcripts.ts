// Reads a child's transcript from its saved files: those in the provider's home, or those that a replay has read.

import {
  type Adapter,
  type ChildRef,
  defaultLimits,
  type Environment,
  type History,
  type TranscriptSource,
} from "@agent-rollcall/core"
import type { SavedSessions } from "@agent-rollcall/core/adapter"
import { homedir } from "node:os"
import { join } from "node:path"
import { changedSinceRead } from "../transcript/again.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { historyOf } from "../transcript/history.ts"
import { asInSession } from "../transcript/repeated-ids.ts"
import { databasesInHome, historyInDatabase } from "./databases.ts"
import { breathe, makeWalk } from "./disk.ts"
import { familiesOf, type ThreadFile } from "./family.ts"
import { FamilyReading } from "./family-reading.ts"
import { PathReading, type TranscriptsInFiles } from "./reading.ts"
import { type Found, makeSearch } from "./search.ts"

/** Where `savedTranscripts` looks. */
export interface SavedTranscriptsOptions {
  /** The provider's environment, which names its home. The default is this process's own. */
  readonly env?: Environment | undefined
  /** The provider's home itself, such as a copy of `~/.codex`. */
  readonly home?: string | undefined
}

/** Two sessions may each have a child of a shorter id. */
const UNIQUE_ID_LENGTH = 16

const examine = (adapter: Adapter, paths: ReadonlyArray<string>, lineBytes: number): Promise<Found> =>
  makeSearch({ adapters: [adapter], lineBytes }).among(paths)

async function historyIn(files: ReadonlyArray<ThreadFile>, child: ChildRef, lineBytes: number) {
  const [family] = familiesOf(files)
  if (family === undefined) return undefined
  return historyOf(
    child,
    async (scratch) => {
      const reading = new PathReading(scratch, { adapters: [family.top.adapter] })
      const session = new FamilyReading(reading, family)
      await session.read(family)
      session.player.end()
    },
    { lineBytes },
  )
}

const partial = (history: History | undefined): History | undefined => history && { ...history, isWhole: false }

/** The thread in whose file the whole of this child is saved. */
const holderOf = ({ saved }: Adapter, { threadId, rootThreadId }: ChildRef): string =>
  saved?.childIn === undefined ? threadId : rootThreadId

// ---- In a provider's home

/** An id is only compared with what a path tells, and never made into one. */
async function pathsThatMayHold(saved: SavedSessions, home: string, threadId: string) {
  const named: Array<string> = []
  const nameless: Array<string> = []
  const walk = makeWalk(() => {})
  for (const folder of saved.folders) {
    for (const path of walk.under(join(home, folder))) {
      const { id, parentId } = saved.cluesIn?.(path) ?? {}
      if (id === threadId) named.push(path)
      else if (id === undefined && parentId !== null) nameless.push(path)
      await breathe()
    }
  }
  return { named, nameless }
}

function filesOf({ threadId, rootThreadId }: ChildRef, { threads }: Found): ReadonlyArray<ThreadFile> {
  const namesakes = threads.filter(({ thread }) => thread.id === threadId && thread.parentId !== null)
  const underRoot = namesakes.filter(({ thread }) => (thread.grandparentId ?? thread.parentId) === rootThreadId)
  // A file may name only its parent, and a root may have gone on under another id.
  return underRoot.length > 0 || threadId.length < UNIQUE_ID_LENGTH ? underRoot : namesakes
}

/**
 * Finds children's transcripts in the sessions that a provider has saved, for `transcriptSources`. It lists the home's
 * folders, and reads the files of that one child. It never writes, and finds nothing for a provider that saves none.
 */
export function savedTranscripts(adapter: Adapter, options: SavedTranscriptsOptions = {}): TranscriptSource {
  if (typeof adapter?.open !== "function") {
    throw new TypeError('savedTranscripts takes an adapter, such as { codex } from "agent-rollcall/codex".')
  }
  const { name, saved } = adapter
  const { lineBytes } = defaultLimits
  return async (asked) => {
    if (saved === undefined || asked.provider !== name) return undefined
    const child = saved.repeatsIds ? asInSession(asked) : asked
    const { env = process.env, home = saved.home(env, env.HOME || env.USERPROFILE || homedir()) } = options
    const holderId = holderOf(adapter, child)
    // The environment is about the usual home, and not about a copy.
    for (const path of databasesInHome(saved, home, options.home === undefined ? env : {})) {
      const history = await historyInDatabase(adapter, path, child, lineBytes)
      if (history !== undefined) return history
    }
    const { named, nameless } = await pathsThatMayHold(saved, home, holderId)
    const found = await examine(adapter, named.length > 0 ? named : nameless, lineBytes)
    const files =
      holderId === child.threadId ? filesOf(child, found) : found.threads.filter(({ thread }) => thread.id === holderId)
    const history = await historyIn(files, child, lineBytes)
    const unread = named.length > 0 ? found.others.find(({ kind }) => kind !== "empty") : undefined
    if (unread === undefined) return history
    if (history !== undefined || typeof unread.kind !== "object") return partial(history)
    throw new UnreadableInput("unrecognised", `${unread.path}: ${unread.kind.message}`)
  }
}

// ---- In the files that a replay has read

/** Its file stops at a text and has no end. Only its caller's file can tell whether that text is the answer. */
function mayEndEarly(history: History | undefined): boolean {
  const last = history?.isWhole && history.hasEnded === false ? history.items.at(-1) : undefined
  return last?.kind === "text" && last.role === "assistant"
}

/** The children of a session that is followed keep up with their files, so those may have grown. */
export function transcriptsInFiles(lineBytes: number, isFollowed: boolean): TranscriptsInFiles {
  return (adapter, files) => async (child) => {
    const own = files.read.filter(({ id }) => id === holderOf(adapter, child))
    // A child with no file of its own may be quoted in its relatives'.
    const wanted = own.length > 0 ? own : files.read
    const paths = wanted.map(({ path }) => path)
    const { threads } = await examine(adapter, paths, lineBytes)
    let hasGrown = false
    for (const { id, path, bytes, modifiedAt } of wanted) {
      const now = threads.find((file) => file.path === path && file.thread.id === id)
      // Providers only ever add to a file.
      if (now !== undefined && now.bytes > bytes) hasGrown = true
      else if (now?.bytes !== bytes || now.modifiedAt !== modifiedAt) throw changedSinceRead(path)
    }
    const history = await historyIn(threads, child, lineBytes)
    if (own.length === 0 || (hasGrown && !isFollowed)) return partial(history)
    if (!mayEndEarly(history)) return history
    const family = await examine(
      adapter,
      files.read.map(({ path }) => path),
      lineBytes,
    )
    const heard = await historyIn(family.threads, child, lineBytes)
    return heard?.isWhole === false ? partial(history) : history
  }
}

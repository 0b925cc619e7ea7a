// What the core and an adapter agree on. An adapter translates, and may also act, and read saved sessions.

import type { Clock } from "./clock.ts"
import type { Fields } from "./json.ts"
import type { TranscriptItem, WakeReason } from "./model.ts"
import type { Environment } from "./secrets/names.ts"
import type { RegisterSignal, Signal } from "./signal.ts"

// ---- Translating

/**
 * A sign that a child is being spawned. A `register` accounts for it if it has this `spawnCallId` or `id`, comes in the
 * frame where the call returned, or is of the same parent and names no call. Otherwise it gives `unlisted_child`, one
 * grace after the call returned or at the end of the input, and the usage above it is not complete.
 */
export interface SpawnSign {
  /** The call's id, or else the child's. */
  readonly id: string
  /** `returned` and `refused` count only for an id that was `called`, so they may be given for any tool's call. */
  readonly state: "called" | "returned" | "refused"
}

/** What one frame means. */
export interface Translation {
  /** The provider's id of the thread whose frame this is. Null for a frame of the connection itself. */
  readonly threadId: string | null
  readonly signals: ReadonlyArray<Signal>
  readonly isRequest?: boolean | undefined
  /** The frame's own time, in epoch milliseconds. */
  readonly at?: number | undefined
  /** Why a known frame could not be read. It becomes a diagnostic. */
  readonly problem?: string | undefined
  /** Why children's text does not come, and the remedy. An app that wants items is told once. */
  readonly withheld?: string | undefined
  readonly spawns?: ReadonlyArray<SpawnSign> | undefined
}

/**
 * Identities that an adapter remembers, such as which child a call spawned. It is part of a snapshot, and it is
 * bounded: what has long gone unused is dropped.
 */
export interface Memory {
  readonly get: (key: string) => string | undefined
  readonly set: (key: string, value: string) => void
  readonly delete: (key: string) => void
}

/** What the app has asked for, so that an adapter does no work for the rest. Read it at each frame: it may change. */
export interface Wants {
  /** Reasoning and plans. */
  readonly thoughts: boolean
  readonly deltas: boolean
}

/** Reads the frames of one connection. It is synchronous and does no I/O. */
export interface Translator {
  readonly translate: (frame: unknown) => Translation
  /** Reads a frame that the app sent. */
  readonly sent?: ((frame: unknown) => ReadonlyArray<Signal>) | undefined
  /**
   * A shortcut past `JSON.parse` for frequent frames. It returns undefined for any other text, and must
   * otherwise mean exactly what `translate` would.
   */
  readonly skim?: (text: string) => Translation | undefined
}

/** Translates one provider's frames into signals. It never decides a status. */
export interface Adapter {
  /** The `provider` of its subagents. */
  readonly name: string
  /** Whether this frame can only have come from this provider. */
  readonly detect: (frame: unknown) => boolean
  /** `shared` is the same for all connections of this provider and prefix; `local` ends with the connection. */
  readonly open: (memory: { readonly shared: Memory; readonly local: Memory }, wants?: Wants) => Translator
  /** Stock phrases that it finds in prose and that decide a status. Blanking a recording's prose keeps what they match. */
  readonly phrases?: ReadonlyArray<RegExp> | undefined
  /** How to read the sessions that the provider saves on disk. */
  readonly saved?: SavedSessions | undefined
  /** Used for a connection that has a `request` function. */
  readonly control?: ((context: ControlContext) => Control) | undefined
}

// ---- Acting

/** Sends one request to the provider, and resolves with its result. It rejects if the provider refuses. */
export type SendRequest = (method: string, params: Fields) => Promise<unknown>

/** A thread as its provider knows it. */
export interface ThreadRef {
  /** The provider's id, with no prefix. */
  readonly id: string
  /** Null for a root. */
  readonly parentId: string | null
  readonly runKey: string | null
  /** True also for a thread whose end was only inferred. */
  readonly mayBeOpen: boolean
  /** Set while it will begin another turn by itself. A Stop of more than one turn waits for a `wake` that ends that. */
  readonly willWake?: WakeReason | undefined
}

/** A background task as its provider knows it. */
export interface TaskRef {
  readonly id: string
  readonly owner: ThreadRef
  readonly handle: string | null
}

/** A child's transcript, from its first item to its latest. */
export interface History {
  readonly items: ReadonlyArray<TranscriptItem>
  /** Whether nothing is known or feared to be missing between the two. */
  readonly isWhole: boolean
  /** It is not whole because it was too large to hold. */
  readonly isCut?: boolean | undefined
  /** False if this place does not show the end of the child's last run, as in a file that lags or is torn. */
  readonly hasEnded?: boolean | undefined
}

/** A child whose transcript is looked for. The ids are the provider's, with no prefix. */
export interface ChildRef {
  readonly provider: string
  readonly threadId: string
  readonly rootThreadId: string
}

/** A place that may have a child's transcript, such as the provider's saved files. Undefined if it has none. */
export type TranscriptSource = (child: ChildRef) => Promise<History | undefined>

/** How far the present Stop reaches. */
export interface StopScope {
  /** Set when only what this turn of the root started is to be stopped. */
  readonly turnId: string | undefined
}

/** What the control half is given for one connection. */
export interface ControlContext {
  readonly request: SendRequest
  /** Gives the lifecycle what a response told. */
  readonly signal: (signals: ReadonlyArray<Signal>) => void
  /** As `Connection.room`. Ask it between the parts of a long history. */
  readonly room?: (() => Promise<void> | undefined) | undefined
  /** The Rollcall's own, so that a test's clock drives any wait. */
  readonly clock: Clock
  readonly wants?: Wants | undefined
  readonly shared: Memory
  readonly local: Memory
}

/** The half of an adapter that acts. The core decides whom to ask and when, and keeps the deadlines. */
export interface Control {
  /** Asks one thread to stop, with its tasks. The answer proves nothing: its end does. False means that it cannot be asked. */
  readonly stop: (thread: ThreadRef, scope: StopScope) => Promise<boolean | void>
  /** Whether a root's turn can be stopped while the children of its other turns work on. The default is yes. */
  readonly sparesOtherTurns?: (() => boolean) | undefined
  /** Called before a Stop ends: registers the working descendants that the provider never announced. */
  readonly sweep?: ((thread: ThreadRef, scope: StopScope) => Promise<void>) | undefined
  /** Called with the children that a Stop finds finished: ends what they left running. Stop does not wait for it. */
  readonly cleanUp?: ((children: ReadonlyArray<ThreadRef>) => Promise<void>) | undefined
  /** Called when a child becomes visible: fetches the details that its frames lack. */
  readonly describe?: ((child: ThreadRef) => Promise<void>) | undefined
  /** Steers a child that works, or begins a new run of one that has ended. If it cannot, it rejects with the reason. */
  readonly send?: ((child: ThreadRef, text: string) => Promise<void>) | undefined
  /**
   * Asks one background task to stop. As with `stop`, its end is the proof, and false means that it cannot be asked.
   * A Stop of a tree calls it for each open task, unless there is a `cleanUp` or a `sweep`, which must then end them.
   */
  readonly stopTask?: ((task: TaskRef) => Promise<boolean | void>) | undefined
  /**
   * Reads a child's transcript from the provider: the items that its frames give, with the same ids, oldest first, and
   * with runs counted from 1. It changes nothing, so it must neither resume the child nor call `signal`.
   */
  readonly transcript?: ((child: ThreadRef) => Promise<History | undefined>) | undefined
  /** Reads the state of one root's tree back after a reconnect. `known` has parents first. */
  readonly catchUp?: ((root: ThreadRef, known: ReadonlyArray<ThreadRef>) => Promise<void>) | undefined
}

// ---- Saved sessions. The adapter says what they mean, and does no I/O.

/** What a saved file is, as its first rows and its path tell. */
export interface SavedThread {
  /** The provider's id of the thread whose file it is. */
  readonly id: string
  /** Any ancestor, so that the files of one session can be grouped. Null for a root. */
  readonly parentId: string | null
  /** The parent of that ancestor, which keeps this file in its session when that one's file is missing. */
  readonly grandparentId?: string | undefined
  /** The provider started it for itself, as for a review, so it is no subagent. */
  readonly isInternal?: boolean | undefined
  readonly startedAt: number | null
  readonly cwd: string | null
  /** A line that tells a person which session this is, such as its first prompt. */
  readonly title: string | null
}

/** A saved thread, and the file that holds it. */
export interface SavedFile extends SavedThread {
  /** Null for a stream, such as stdin. */
  readonly path: string | null
  /** The parsed content of the file that `companionOf` named, if that exists. */
  readonly companion: unknown
}

/** Reads the rows of one file, in order. The file may still grow. */
export interface RowReader {
  /** What is known before the first row. */
  readonly opening: ReadonlyArray<Signal>
  readonly translate: (row: unknown) => Translation
  /** As `Translator.skim`: a shortcut past `JSON.parse` for rows that say little. */
  readonly skim?: (text: string) => Translation | undefined
  /** As `SavedThread.isInternal`, where only the rows can tell. It is asked once they have been read. */
  readonly isInternal?: () => boolean
}

/** What a path alone tells of the thread that is saved there. */
export interface PathClues {
  readonly id?: string | undefined
  /** Any ancestor. Null if it is no child's. */
  readonly parentId?: string | null | undefined
  readonly startedBetween?: readonly [earliest: number, latest: number] | undefined
}

/** A frame that is made from what a provider saved. It reaches the thread's `RowReader` as a row. */
export interface SavedFrame {
  /** In epoch milliseconds. The frames of a session's threads are merged by it, and each thread's keep their order. */
  readonly at: number
  readonly frame: Fields
}

/** Runs one `SELECT` on a SQLite database. Rows are fetched as they are taken, and a blob comes as text. */
export type QueryDatabase = (sql: string, ...params: ReadonlyArray<string>) => AsyncIterable<Fields>

/** A thread in a provider's database. */
export interface DatabaseThread extends SavedThread {
  readonly updatedAt: number
  /** Reads its history, oldest first. */
  readonly frames: () => AsyncIterable<SavedFrame>
}

/** How to read the sessions that a provider keeps in SQLite. */
export interface SavedDatabase {
  /** The names of the files that are opened when a folder is searched. */
  readonly fileName: RegExp
  /** The folders beside such a file that the provider keeps for other things. They are not searched. */
  readonly foldersBeside?: ReadonlyArray<string>
  /** One more file that the environment names, absolute or relative to the home. */
  readonly fileIn?: (env: Environment) => string | undefined
  /** Every thread, or the one with this id, with no history read yet. Undefined if these tables are not the provider's. */
  readonly threads: (
    query: QueryDatabase,
    tables: ReadonlySet<string>,
    id?: string,
  ) => AsyncIterable<DatabaseThread> | undefined
}

/** How to find and read the sessions that a provider saves. The core does all the I/O. */
export interface SavedSessions {
  /** The folder in which the provider usually saves. */
  readonly home: (env: Environment, userHome: string) => string
  /** The folders of a home that hold sessions, so that the rest of it is not searched. */
  readonly folders: ReadonlyArray<string>
  /** Given a file's first rows, parsed. Undefined if they are not, or not yet, known as this provider's. */
  readonly identify: (head: ReadonlyArray<unknown>, path: string | null) => SavedThread | undefined
  /** The folders in which the files of this thread's descendants may lie, at any depth. */
  readonly familyFolders: (path: string, thread: SavedThread) => ReadonlyArray<string>
  /** More of the session may lie in any folder of `among`, in a folder or file that has this `name`. */
  readonly elsewhere?: (
    path: string,
    thread: SavedThread,
  ) => { readonly among: string; readonly name: string } | undefined
  /**
   * Files of one thread that have one name are read as one, in the order of `at`, and a row that several hold counts
   * once. Without this, they are read in turn, and a row is known by its text.
   */
  readonly placeOf?: (row: unknown) => { readonly id: string | undefined; readonly at: number | undefined }
  /** For a file or folder that cannot be read. Without clues, it may belong to any session near it. */
  readonly cluesIn?: (path: string) => PathClues | undefined
  /** Two sessions may give their children the same ids. Those of the later one are then listed as `ROOT:ID`. */
  readonly repeatsIds?: boolean
  /** Whether the provider saves a file for this child, so that one which is not found is missing. */
  readonly hasOwnFile?: (child: RegisterSignal) => boolean
  /**
   * For a provider that saves whole children in their root's file: the id of the child that this row begins. A listing
   * asks it of every row, so it gets the text, and can spare the parsing.
   */
  readonly childIn?: (text: string) => string | undefined
  /**
   * For a row that is a whole thread, such as an export: the frames to read in its place. Of several for one thread, the
   * longest counts. Undefined for any other row.
   */
  readonly framesIn?: (row: unknown) => Iterable<SavedFrame> | undefined
  readonly database?: SavedDatabase
  /** A small JSON file that says more about this one. */
  readonly companionOf?: (path: string, thread: SavedThread) => string | undefined
  /**
   * Called once for each session, with all of its files that were found. Children's files are then read before their
   * parents', and in any interleaving when they are followed, where more files may come later.
   */
  readonly open: (memory: Memory, files: ReadonlyArray<SavedFile>, wants?: Wants) => (file: SavedFile) => RowReader
}

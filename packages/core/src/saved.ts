// What an adapter tells the core about the sessions that its provider saves. The core does all the I/O.

import type { Environment } from "./secrets/names.ts"
import type { RegisterSignal, Signal } from "./signal.ts"
import type { Memory, Translation } from "./translation.ts"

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
  /** Whether the provider saves a file for this child, so that one which is not found is missing. */
  readonly hasOwnFile?: (child: RegisterSignal) => boolean
  /** A small JSON file that says more about this one. */
  readonly companionOf?: (path: string, thread: SavedThread) => string | undefined
  /**
   * Called once for each session, with all of its files that were found. Children's files are then read before their
   * parents', and in any interleaving when they are followed, where more files may come later.
   */
  readonly open: (memory: Memory, files: ReadonlyArray<SavedFile>) => (file: SavedFile) => RowReader
}

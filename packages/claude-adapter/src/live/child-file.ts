// The saved file of a child of a live session: where it is, and what it holds so far.

import { fieldsOf } from "@agent-rollcall/core/adapter"
import { splitLines } from "@agent-rollcall/node/internal"
import { createReadStream } from "node:fs"
import { readdir } from "node:fs/promises"
import { homedir } from "node:os"
import { basename, join } from "node:path"
import { home } from "../saved/files.ts"
import { Fork, isQuiet } from "../saved/rows.ts"
import { Transcript } from "../saved/transcript.ts"

/** Where the process that Rollcall runs saves its sessions. */
export const projectsOf = (env: Readonly<Record<string, string | undefined>>): string =>
  join(home(env, env.HOME ?? homedir()), "projects")

export class ChildFile {
  readonly transcript: Transcript
  readonly #path: string
  readonly #lines: ReturnType<typeof splitLines>
  #offset = 0
  #isWhole = true

  constructor(id: string, path: string, lineBytes: number) {
    const fork = new Fork()
    this.transcript = new Transcript(id)
    this.#path = path
    this.#lines = splitLines(lineBytes, {
      onLine: (text) => {
        const row = isQuiet(text) ? undefined : fork.ownPartOf(fieldsOf(JSON.parse(text)))
        if (row !== undefined) this.transcript.read(row, undefined)
      },
      onTooLong: () => (this.#isWhole = false),
    })
  }

  /** Reads the rows that were added since the last call. */
  async readOn(): Promise<void> {
    for await (const chunk of createReadStream(this.#path, { start: this.#offset })) {
      this.#offset += chunk.length
      this.#lines.write(chunk)
    }
  }

  /** Undefined if a row was too long. */
  async readWhole(): Promise<Transcript | undefined> {
    await this.readOn()
    this.#lines.end()
    return this.#isWhole ? this.transcript : undefined
  }
}

export class ChildFiles {
  readonly #projects: string
  readonly #lineBytes: number
  #project: string | undefined

  constructor(projects: string, lineBytes: number) {
    this.#projects = projects
    this.#lineBytes = lineBytes
  }

  /** The name of a project's folder is Claude's own affair, so the session is looked for. */
  async find(id: string, sessionId: string): Promise<ChildFile | undefined> {
    const listed = await readdir(this.#projects)
    for (const project of this.#project === undefined ? listed : [this.#project, ...listed]) {
      const folder = join(this.#projects, project, basename(sessionId), "subagents")
      const names = await readdir(folder, { recursive: true }).catch(() => [])
      const name = names.find((each) => basename(each) === `agent-${id}.jsonl`)
      if (name === undefined) continue
      this.#project = project
      return new ChildFile(id, join(folder, name), this.#lineBytes)
    }
    return undefined
  }
}

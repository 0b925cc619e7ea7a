// Where the process that Rollcall runs saves its sessions.

import { existsSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { homedir } from "node:os"
import { basename, join } from "node:path"
import { home } from "../saved/files.ts"

export const projectsOf = (env: Readonly<Record<string, string | undefined>>): string =>
  join(home(env, env.HOME ?? homedir()), "projects")

/** The name of a project's folder is Claude's own affair, so the session is looked for. */
export async function findSession(projects: string, sessionId: string): Promise<string | undefined> {
  const folders = await readdir(projects).catch(() => [])
  return folders
    .map((folder) => join(projects, folder, `${basename(sessionId)}.jsonl`))
    .find((path) => existsSync(path))
}

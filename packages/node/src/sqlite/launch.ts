// How to start a process that opens SQLite files, from whatever runs the app.

import type { SpawnOptions } from "node:child_process"
import { Module } from "node:module"
import { dirname, parse } from "node:path"
import { fileURLToPath } from "node:url"
import { AS_NODE, isSingleExecutable } from "../process/command.ts"

const MARK = "ROLLCALL_SQLITE_HOLDER"

/** What would run the app's preloads, debugger, coverage or watcher in that process too. */
const NOT_INHERITED = /^(NODE_(?!PATH$)|BUN_|WATCH_REPORT_DEPENDENCIES$)/i

export interface Launch {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly options: SpawnOptions
}

/**
 * The last argument of `script` lists the folders from which libsql is sought. Throws where the executable is the app
 * itself, which would run a second time.
 */
export function launchOfScript(script: string): Launch {
  if (MARK in process.env || isSingleExecutable()) {
    throw new Error("this executable runs no other script")
  }
  const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name))
  // A bundle in CommonJS has no `import.meta`.
  const thisModule = import.meta.url ? fileURLToPath(import.meta.url) : __filename
  // webpack leaves there the path that the module had when it was built.
  const folders = [thisModule, ...process.argv.slice(1, 2)].map((file) => dirname(file))
  // Yarn's Plug'n'Play has no node_modules, and finds packages through a preload.
  const preload = "pnp" in process.versions ? ["--require", Module.createRequire(thisModule).resolve("pnpapi")] : []
  return {
    program: process.execPath,
    args: [...preload, "--eval", script, JSON.stringify(folders)],
    options: {
      env: { ...Object.fromEntries(inherited), [MARK]: "1", ...AS_NODE },
      cwd: parse(process.execPath).root,
      // Out of the terminal's reach. It ends when its channel closes, however the host ends.
      detached: true,
      windowsHide: true,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      serialization: "advanced",
    },
  }
}

import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs"
import { join, sep } from "node:path"
import { isMissing, problemWith } from "./disk.ts"
import type { PathProblem } from "./options.ts"

const JSON_FILE = /\.(?:jsonl?|ndjson)(?:\.(?:gz|zst|txt))?$/i
const NEVER_SEARCHED = new Set(["node_modules", ".git"])

export interface Walk {
  readonly under: (folder: string) => Generator<string>
  /** Looks into each folder of `among` for entries with one of these names, and any extension. */
  readonly named: (among: string, names: ReadonlySet<string>) => Generator<string>
}

/** Gives the JSON files under a folder. Over all calls it enters no folder twice. A missing folder is empty. */
export function makeWalk(onProblem: (problem: PathProblem) => void): Walk {
  const entered = new Set<string>()

  function* visit(folder: string, entry: Dirent, realFolder: string): Generator<string> {
    const path = join(folder, entry.name)
    const kind = entry.isSymbolicLink() ? statSync(path) : entry
    if (kind.isDirectory()) {
      if (NEVER_SEARCHED.has(entry.name)) return
      const real = kind === entry ? join(realFolder, entry.name) : realpathSync.native(path)
      if ((realFolder + sep).startsWith(real.endsWith(sep) ? real : real + sep)) {
        onProblem({ path, message: "This link leads back to a folder that holds it, and is skipped." })
      } else yield* enter(path, real)
    } else if (JSON_FILE.test(entry.name)) {
      if (kind.isFile()) yield path
      else onProblem({ path, message: "This is a pipe, a socket or a device, and is skipped." })
    }
  }

  function* enter(folder: string, real: string): Generator<string> {
    if (entered.has(real)) return
    entered.add(real)
    yield* visitAll(folder, real)
  }

  function* visitAll(folder: string, real: string, isWanted?: (name: string) => boolean): Generator<string> {
    for (const entry of readdirSync(folder, { withFileTypes: true }).toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      try {
        if (isWanted?.(entry.name) ?? true) yield* visit(folder, entry, real)
      } catch (error) {
        if (!isMissing(error) || JSON_FILE.test(entry.name)) onProblem(problemWith(join(folder, entry.name), error))
      }
    }
  }

  function* guarded(folder: string, search: (real: string) => Iterable<string>): Generator<string> {
    try {
      yield* search(realpathSync.native(folder))
    } catch (error) {
      if (!isMissing(error)) onProblem(problemWith(folder, error))
    }
  }

  return {
    under: (folder) => guarded(folder, (real) => enter(folder, real)),
    named: (among, names) =>
      guarded(among, function* (realAmong) {
        if (entered.has(realAmong)) return
        const isWanted = (name: string) => names.has(name.split(".", 1)[0] ?? name)
        for (const folder of readdirSync(among)
          .toSorted()
          .map((name) => join(among, name))) {
          yield* guarded(folder, (real) => (entered.has(real) ? [] : visitAll(folder, real, isWanted)))
        }
      }),
  }
}

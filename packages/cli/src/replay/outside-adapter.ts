import type { Adapter } from "@agent-rollcall/core"
import { existsSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { CommandFailure, plainMessageOf } from "../failure.ts"
import { importModule } from "../launch/import-module.ts"

const isAdapter = (value: unknown): value is Adapter => {
  const { name, detect, open } = Object(value)
  return typeof name === "string" && name !== "" && typeof detect === "function" && typeof open === "function"
}

/** Runs a module, and gives the adapters that it exports, under any name. */
export async function loadAdapters(path: string): Promise<Array<Adapter>> {
  if (!existsSync(path)) throw new CommandFailure(`The adapter ${path} cannot be loaded: there is no such file.`)
  const module = await importModule(pathToFileURL(path)).catch((error) => {
    throw new CommandFailure(`The adapter ${path} cannot be loaded: ${plainMessageOf(error)}`)
  })
  // CommonJS has its exports under `default`.
  const exported = [module.default, ...Object.values(module), ...Object.values(Object(module.default))]
  const adapters = [...new Set(exported.filter(isAdapter))]
  if (adapters.length > 0) return adapters
  throw new CommandFailure(`${path} exports no adapter, which is an object with a name, detect() and open().`)
}

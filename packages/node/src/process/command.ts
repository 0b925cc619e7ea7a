// What to give `spawn` for a command. Windows itself starts only an .exe: it reads no script's first line, and what npm
// installs there is a batch file. It would also look in the working folder first, which may be anybody's repository.

import { lstatSync, readFileSync } from "node:fs"
import { basename, dirname, extname, join, resolve } from "node:path"
import type { Environment } from "@agent-rollcall/core"
import { readShim, type Shim } from "./shim.ts"

export interface Command {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly options: { readonly env: Environment; readonly windowsHide: true; readonly windowsVerbatimArguments?: true }
}

/** With these, an app that is built on Electron or Bun runs a script as Node would. */
export const AS_NODE = { ELECTRON_RUN_AS_NODE: "1", BUN_BE_BUN: "1" }

/** Whether `process.execPath` would start the app a second time, whatever it is given. */
export const isSingleExecutable = (): boolean =>
  "pkg" in process || process.getBuiltinModule?.("node:sea")?.isSea() === true

const PROGRAM = /\.(?:com|exe)$/i
const BATCH = /\.(?:bat|cmd)$/i
const SCRIPT = /\.[cm]?js$/i
const WHOLE_PATH = /^(?:[a-z]:[\\/]|[\\/]{2})/i
/** Yarn's global shim leads to a second one. */
const MOST_SHIMS = 4

/** One of Windows' own programs, which no folder of the PATH can stand in for. */
export const systemProgram = (name: string): string => join(process.env.SystemRoot ?? "C:\\Windows", "System32", name)

/** Of names that differ only in case, Node hands on the one that sorts first. */
const nameIn = (env: Environment, name: string): string =>
  Object.keys(env)
    .sort()
    .find((key) => key.toUpperCase() === name && env[key] !== undefined) ?? name

const variable = (env: Environment, name: string): string | undefined => env[nameIn(env, name)] ?? process.env[name]

function isFile(path: string): boolean {
  try {
    // `stat` fails on the alias of an app from the Microsoft Store.
    return !lstatSync(path).isDirectory()
  } catch {
    return false
  }
}

function find(command: string, env: Environment): string | undefined {
  const canStart = (name: string) => PROGRAM.test(name) || BATCH.test(name)
  const extensions = (variable(env, "PATHEXT") || ".COM;.EXE;.BAT;.CMD").toLowerCase().split(";").filter(canStart)
  // Beside each shim lies a shell script with no extension, so the bare name is not tried.
  const names = canStart(command) || SCRIPT.test(command) ? [command] : extensions.map((each) => command + each)
  if (basename(command) !== command) return [...names, command].map((name) => resolve(name)).find(isFile)
  return (variable(env, "PATH")?.match(/(?:"[^"]*"|[^;])+/g) ?? [])
    .map((entry) => entry.replaceAll('"', ""))
    .filter((folder) => WHOLE_PATH.test(folder))
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(isFile)
}

const direct = (program: string, args: ReadonlyArray<string>, env: Environment): Command => ({
  program,
  args,
  options: { env, windowsHide: true },
})

/** The app comes last, since the variables that make it Node reach everything that the provider starts. */
function throughNode(args: ReadonlyArray<string>, env: Environment, installed = find("node.exe", env)): Command {
  if (installed !== undefined) return direct(installed, args, env)
  if (isSingleExecutable()) throw new Error("it is a script for Node, and node.exe is not on the PATH.")
  return direct(process.execPath, args, isPlainNode() ? env : { ...env, ...AS_NODE })
}

const isPlainNode = (): boolean => !process.versions.electron && !process.versions.bun && !isSingleExecutable()

/** Inside quotes cmd.exe heeds only `%` and `"`. A doubled quote keeps it inside, and a program reads that as one. */
const quoted = (arg: string): string => `"${arg.replace(/(\\*)("|$)/g, "$1$1$2$2")}"`

function throughCmd(file: string, args: ReadonlyArray<string>, env: Environment, cwd: string): Command {
  const refusal = (what: string) =>
    new Error(`${file} is a batch file, which ${what}. Name the program that it starts.`)
  // No escape for these holds through every batch file, which may expand its arguments again.
  if ([file, ...args].some((arg) => /[%\r\n]/.test(arg))) throw refusal("cannot be given a % or a line break")
  // cmd.exe would go on in C:\Windows.
  if (resolve(cwd).startsWith("\\\\")) throw refusal(`cannot run in the network folder ${cwd}`)
  return {
    program: systemProgram("cmd.exe"),
    args: ["/d", "/v:off", "/s", "/c", `"${[file, ...args].map(quoted).join(" ")}"`],
    options: {
      env: { ...env, NoDefaultCurrentDirectoryInExePath: "1" },
      windowsHide: true,
      windowsVerbatimArguments: true,
    },
  }
}

function withNodePath(env: Environment, { nodePath }: Shim): Environment {
  if (nodePath === undefined) return env
  const name = nameIn(env, "NODE_PATH")
  return { ...env, [name]: env[name] ? `${nodePath};${env[name]}` : nodePath }
}

const failure = (code: string, message: string): Error => Object.assign(new Error(message), { code })

function onWindows(bin: string, args: ReadonlyArray<string>, env: Environment, cwd: string, shims = 0): Command {
  const file = find(bin, env)
  if (file === undefined) throw failure("ENOENT", "no such file or directory")
  if (PROGRAM.test(file)) return direct(file, args, env)
  if (SCRIPT.test(file)) return throughNode([file, ...args], env, isPlainNode() ? process.execPath : undefined)
  if (!BATCH.test(file)) throw failure("EACCES", `Windows cannot start a file of the kind "${extname(file)}"`)

  const shim = readShim(readFileSync(file, "utf8"), dirname(file))
  if (shim === undefined) return throughCmd(file, args, env, cwd)
  if (shims === MOST_SHIMS) throw new Error(`${file} leads from one shim to another, and to no program.`)
  const target = resolve(shim.target)
  if (!isFile(target)) throw new Error(`${file} leads to ${target}, which does not exist. Install it again.`)
  if (shim.node === undefined) return onWindows(target, args, withNodePath(env, shim), cwd, shims + 1)
  const node = isFile(shim.node.path) ? shim.node.path : undefined
  return throughNode([...shim.node.flags, target, ...args], withNodePath(env, shim), node)
}

/** A relative `bin` counts from this process's folder. Where `spawn` would fail with a code, this may throw with it. */
export function commandOf(bin: string, args: ReadonlyArray<string>, env: Environment, cwd = "."): Command {
  if (process.platform === "win32") return onWindows(bin, args, env, cwd)
  return direct(basename(bin) === bin ? bin : resolve(bin), args, env)
}

import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, posix, sep } from "node:path"
import { ROOT, TSC } from "../checkout.ts"
import { run } from "../run.ts"
import { distOf, type Output } from "./dist.ts"
import { type Library, outputOf, WORKSPACE_SCOPE } from "./workspaces.ts"

interface Declaration {
  readonly text: string
  /** The modules of this project that it imports. */
  readonly modules: ReadonlyArray<string>
  readonly importsEffect: boolean
}

// Comments come first, so that an example in one is matched whole and left alone.
const COMMENT_OR_IMPORT = /\/\*[^]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"|\b(from |import |import\()["']([^"']+)["']/g

/** Makes a declaration's imports relative or a peer's, since the workspaces' names mean nothing once the package is installed. */
const link = (module: string, emitted: string, { name, entries, borrows }: Library): Declaration => {
  const modules: Array<string> = []
  let importsEffect = false
  const text = emitted.replace(COMMENT_OR_IMPORT, (match, keyword?: string, specifier?: string) => {
    if (specifier === undefined) return match
    importsEffect ||= /^@?effect(\/|$)/.test(specifier)
    if (borrows.has(specifier)) return `${keyword}"${borrows.get(specifier)}"`
    const target = specifier.startsWith(".")
      ? posix.join(posix.dirname(module), specifier.replace(/\.[jt]s$/, ""))
      : entries.find((entry) => entry.specifier === specifier)?.module
    if (target === undefined && specifier.startsWith(WORKSPACE_SCOPE)) {
      throw new Error(`The declarations of ${module} import "${specifier}", which ${name} does not hold.`)
    }
    if (target === undefined) return match
    modules.push(target)
    const path = posix.relative(posix.dirname(outputOf(module)), outputOf(target))
    return `${keyword}"${path.startsWith(".") ? path : `./${path}`}.js"`
  })
  // With this marker, a class of one package would not be assignable to the same class of the other.
  return { text: text.replaceAll(/^ *#private;\n/gm, ""), modules, importsEffect }
}

/** The declarations that these modules reach, each with the chain of imports that leads to it. */
const reach = (modules: ReadonlyArray<string>, read: (module: string) => Declaration) => {
  const chains = new Map(modules.map((module) => [module, module]))
  const reached = []
  for (const [module, chain] of chains) {
    const declaration = read(module)
    reached.push({ chain, ...declaration })
    for (const next of declaration.modules) if (!chains.has(next)) chains.set(next, `${chain} -> ${next}`)
  }
  return reached
}

/** The declarations of every module of the workspaces, as the compiler writes them. */
export const emitDeclarations = async (): Promise<ReadonlyMap<string, string>> => {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-declarations-"))
  try {
    await run(process.execPath, [TSC, "--project", "tsconfig.build.json", "--outDir", folder], ROOT)
    const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".d.ts"))
    const moduleOf = (file: string) => file.replaceAll(sep, "/").replace(/\.d\.ts$/, "")
    return new Map(files.map((file) => [moduleOf(file), readFileSync(join(folder, file), "utf8")]))
  } finally {
    rmSync(folder, { recursive: true })
  }
}

/** The declarations that the published subpaths reach. Fails if those of the plain API import Effect. */
export const buildDeclarations = (library: Library, emitted: ReadonlyMap<string, string>): Array<Output> => {
  const linked = new Map<string, Declaration>()
  const read = (module: string): Declaration => {
    const text = emitted.get(module)
    if (text === undefined) throw new Error(`The compiler wrote no declarations for ${module}.`)
    const declaration = linked.get(module) ?? link(module, text, library)
    linked.set(module, declaration)
    return declaration
  }
  for (const { subpath, module, browser, isPlain } of library.entries) {
    if (subpath === null) continue
    for (const { chain, importsEffect } of reach(browser ? [module, browser] : [module], read)) {
      if (isPlain && importsEffect) throw new Error(`The plain API's declarations import Effect: ${chain}`)
    }
  }
  return [...linked].map(([module, { text }]) => ({ path: join(distOf(library), `${outputOf(module)}.d.ts`), text }))
}

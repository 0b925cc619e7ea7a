import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, posix } from "node:path"
import { ROOT, TSC } from "../checkout.ts"
import { run } from "../run.ts"
import { DIST, type Output } from "./dist.ts"
import { type Entry, type Library, outputOf } from "./workspaces.ts"

interface Declaration {
  readonly text: string
  /** The modules of this project that it imports. */
  readonly modules: ReadonlyArray<string>
  readonly importsEffect: boolean
}

// Comments come first, so that an example in one is matched whole and left alone.
const COMMENT_OR_IMPORT = /\/\*[^]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"|\b(from |import |import\()["']([^"']+)["']/g

/** Makes a declaration's imports relative, since the workspaces' names mean nothing once the package is installed. */
const link = (module: string, emitted: string, entries: ReadonlyArray<Entry>): Declaration => {
  const modules: Array<string> = []
  let importsEffect = false
  const text = emitted.replace(COMMENT_OR_IMPORT, (match, keyword?: string, specifier?: string) => {
    if (specifier === undefined) return match
    importsEffect ||= /^@?effect(\/|$)/.test(specifier)
    const target = specifier.startsWith(".")
      ? posix.join(posix.dirname(module), specifier.replace(/\.[jt]s$/, ""))
      : entries.find((entry) => entry.specifier === specifier)?.module
    if (target === undefined) return match
    modules.push(target)
    const path = posix.relative(posix.dirname(outputOf(module)), outputOf(target))
    return `${keyword}"${path.startsWith(".") ? path : `./${path}`}.js"`
  })
  // With this marker, a class of one package would not be assignable to the same class of the other.
  return { text: text.replaceAll(/^ *#private;\n/gm, ""), modules, importsEffect }
}

/** The declarations that one entry reaches, each with the chain of imports that leads to it. */
const reach = (entry: Entry, read: (module: string) => Declaration) => {
  const chains = new Map([[entry.module, entry.module]])
  const reached = []
  for (const [module, chain] of chains) {
    const declaration = read(module)
    reached.push({ module, chain, ...declaration })
    for (const next of declaration.modules) if (!chains.has(next)) chains.set(next, `${chain} -> ${next}`)
  }
  return reached
}

/** The declarations that the published subpaths reach. Fails if those of the plain API import Effect. */
export const buildDeclarations = async ({ entries }: Library): Promise<Array<Output>> => {
  const emitted = mkdtempSync(join(tmpdir(), "rollcall-declarations-"))
  const read = (module: string) => link(module, readFileSync(join(emitted, `${module}.d.ts`), "utf8"), entries)
  try {
    await run(process.execPath, [TSC, "--project", "tsconfig.build.json", "--outDir", emitted], ROOT)
    const texts = new Map<string, string>()
    for (const entry of entries.filter(({ subpath }) => subpath !== null)) {
      for (const { module, chain, text, importsEffect } of reach(entry, read)) {
        if (entry.isPlain && importsEffect) throw new Error(`The plain API's declarations import Effect: ${chain}`)
        texts.set(module, text)
      }
    }
    return [...texts].map(([module, text]) => ({ path: join(DIST, `${outputOf(module)}.d.ts`), text }))
  } finally {
    rmSync(emitted, { recursive: true })
  }
}

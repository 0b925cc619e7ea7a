// Holds the guards that the build generates equal to the Schemas that they come from.

import { readdirSync } from "node:fs"
import { join, sep } from "node:path"
import { pathToFileURL } from "node:url"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"
import { shapeDecoder, WrongShape } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"
import { build } from "esbuild"
import type { Shape } from "../../../packages/core/src/generated-shapes.ts"
import { generatedGuards, SCHEMA_MODULE } from "../../../scripts/build/guards.ts"
import { ROOT } from "../../../scripts/checkout.ts"
import type { Input } from "../input.ts"
import { expectSame } from "./fault.ts"

export interface Pair {
  /** As in `codex-adapter/src/wire.ts Turn`. */
  readonly name: string
  readonly schema: Schema.Schema<unknown>
  readonly shape: Shape<unknown>
}

const PACKAGES = join(ROOT, "packages")
const MOST_OBJECTS = 50

/** Runs a module as the build would bundle it. */
export async function importBuilt(contents: string) {
  const stdin = { contents, resolveDir: PACKAGES }
  const { outputFiles } = await build({ stdin, plugins: [generatedGuards], bundle: true, format: "esm", write: false })
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0]?.text ?? "").toString("base64")}`)
}

/** Every Schema that the build replaces, with what replaces it. */
export async function builtPairs(): Promise<Array<Pair>> {
  const modules = readdirSync(PACKAGES)
    .flatMap((folder) =>
      readdirSync(join(PACKAGES, folder, "src"), { recursive: true, encoding: "utf8" }).map(
        (file) => `${folder}/src/${file.replaceAll(sep, "/")}`,
      ),
    )
    .filter((path) => SCHEMA_MODULE.test(path))
  const built = await importBuilt(modules.map((path, index) => `export * as m${index} from "./${path}"`).join("\n"))
  const pairs = modules.map(async (path, index) =>
    Object.entries<Pair["schema"]>(await import(pathToFileURL(join(PACKAGES, path)).href))
      .filter(([, schema]) => Schema.isSchema(schema))
      .map(([name, schema]) => ({ name: `${path} ${name}`, schema, shape: built[`m${index}`][name] })),
  )
  return (await Promise.all(pairs)).flat()
}

/** The built code has a `WrongShape` class of its own. */
const plain = (decoded: unknown): unknown =>
  isRecord(decoded) && decoded.constructor?.name === WrongShape.name ? { ...decoded } : decoded

/** Gives whether the value is right. */
export function expectSameVerdict({ name, schema, shape }: Pair, value: unknown): boolean {
  const isRight = Schema.is(schema)(value)
  expectSame(`The guard of ${name} answers as its Schema does`, shape.is(value), isRight)
  expectSame(`${name} is decoded as by Effect`, plain(shape.decode(value)), plain(shapeDecoder(schema)(value)))
  return isRight
}

function objectsIn(frame: unknown): Array<unknown> {
  const objects = [frame]
  for (const each of objects) {
    const inside = Object.values(Object(each)).filter((value) => typeof value === "object" && value !== null)
    objects.push(...inside.slice(0, MOST_OBJECTS - objects.length))
  }
  return objects
}

/** Effect is slow to refuse, so a struct is spared the objects that have fewer than half of its required fields. */
function mayBeMeant({ schema: { ast } }: Pair, value: unknown): boolean {
  const required = ast._tag === "TypeLiteral" ? ast.propertySignatures.filter(({ isOptional }) => !isOptional) : []
  return 2 * required.filter(({ name }) => name in Object(value)).length >= required.length
}

let pairs: Array<Pair> | undefined
/** Most lines of a mutated input are those of its sample. */
const passed = new Set<string>()

/** Puts each object of each line to the guards of the input's provider. */
export async function checkGuards({ provider, files }: Input): Promise<void> {
  const own = (pairs ??= await builtPairs()).filter(({ name }) => name.startsWith(`${provider}-adapter/`))
  if (passed.size > 100_000) passed.clear()
  for (const line of [...files.values()].flat()) {
    if (passed.has(provider + line)) continue
    for (const value of objectsIn(parseJson(line))) {
      for (const pair of own) if (mayBeMeant(pair, value)) expectSameVerdict(pair, value)
    }
    passed.add(provider + line)
  }
}

import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { createRollcall } from "@agent-rollcall/core"
import { parseJson } from "@agent-rollcall/core/adapter"
import * as Schema from "effect/Schema"
import { expect, test } from "vitest"
import { isLong } from "../checks/long.ts"
import { guardsFor } from "../scripts/build/guards.ts"
import { ROOT } from "../scripts/checkout.ts"
import { adapterNamed } from "../checks/fuzz/adapters.ts"
import { builtPairs, expectSameVerdict, importBuilt } from "../checks/fuzz/checks/guards.ts"
import { sweepFields } from "../checks/fuzz/mutate/structure.ts"
import { randomFor } from "../checks/fuzz/random.ts"

const pairs = await builtPairs()
const ODD = [
  undefined,
  null,
  true,
  "",
  "a",
  "{}",
  "2026-01-01",
  "idle",
  "hearsay",
  0,
  1,
  -1,
  0.5,
  1e13,
  NaN,
  [],
  [1],
  {},
]

/** A right value, with every optional field. */
function exampleOf(ast) {
  const fields = () => ast.propertySignatures.map(({ name, type }) => [name, exampleOf(type)])
  const entries = () => ast.indexSignatures.map(({ type }) => ["key", exampleOf(type)])
  if (ast._tag === "Literal") return ast.literal
  if (ast._tag === "Union") return exampleOf(ast.types[0])
  if (ast._tag === "TupleType") return [...ast.elements, ...ast.rest].map(({ type }) => exampleOf(type))
  if (ast._tag === "TypeLiteral") return Object.fromEntries([...fields(), ...entries()])
  return ODD.find(Schema.is(Schema.make(ast)))
}

/** The value with each of its places in turn made odd, dropped, inherited or given a neighbour. */
function* variantsOf(value) {
  yield* ODD
  if (Array.isArray(value)) {
    yield* [value.slice(1), [...value, null], [...value, ...value]]
    for (const [index, each] of value.entries()) for (const odd of variantsOf(each)) yield value.with(index, odd)
  } else if (typeof value === "object" && value !== null) {
    yield { ...value, unknown: 1 }
    for (const [key, each] of Object.entries(value)) {
      const { [key]: _, ...rest } = value
      yield rest
      for (const inherited of [each, []]) yield Object.assign(Object.create({ [key]: inherited }), rest)
      for (const odd of variantsOf(each)) yield { ...value, [key]: odd }
    }
  }
}

function sweep(pair) {
  const example = exampleOf(pair.schema.ast)
  const variants = [...variantsOf(example)]
  const step = isLong ? 1 : Math.ceil(variants.length / 200)
  return new Set(
    [example, ...variants.filter((_, index) => index % step === 0)].map((value) => expectSameVerdict(pair, value)),
  )
}

test.each(pairs)("the generated guard of $name judges, copies and explains as its Schema does", (pair) => {
  expect(sweep(pair)).toEqual(new Set([true, false]))
})

test.each([
  ["a filter", "&& isNonEmpty(field)", ""],
  ["an own field", '&& Object.hasOwn(value, "id")', ""],
  ["a null", "field === null", "false"],
  ["an explanation", String.raw`[\"number\"]`, String.raw`[\"unknown\"]`],
])("the sweep notices a guard that is wrong about %s", async (_, right, wrong) => {
  const schema = Schema.Struct({ id: Schema.NonEmptyString, size: Schema.NullOr(Schema.Number) })
  const { shape } = await importBuilt(guardsFor({ shape: schema }).replace(right, wrong))
  expect(() => sweep({ name: "a Schema", schema, shape })).toThrow(/as its Schema does|as by Effect/)
})

test.each([
  ["a filter with no name", Schema.String.pipe(Schema.filter((text) => text !== "a"))],
  ["a transformation", Schema.NumberFromString],
  ["a union with a tag", Schema.NullOr(Schema.Struct({ type: Schema.Literal("a") }))],
  ["options of its own", Schema.String.annotations({ parseOptions: { exact: true } })],
])("the build refuses a Schema with %s", (_, schema) => {
  expect(() => guardsFor({ schema })).toThrow("No guard can be generated")
})

test.each(["codex", "claude"])("dist/ makes the same of %s's damaged frames as the source does", async (provider) => {
  const published = (path) => import(pathToFileURL(join(ROOT, "dist", path)).href)
  const [core, adapters] = await Promise.all([published("node/index.js"), published(`${provider}-adapter/index.js`)])
  const folder = join(ROOT, "recordings/demo")
  const name = readdirSync(folder).find((file) => file.startsWith(provider))
  const lines = readFileSync(join(folder, name), "utf8").trim().split("\n")
  const frames = lines
    .filter((_, index) => isLong || index % 4 === 0)
    .flatMap((line, index) => sweepFields(line, randomFor(1, index)))
    .map(parseJson)
  const complaints = (rollcall, adapter) => {
    const heard = []
    rollcall.onDiagnostic(({ message }) => heard.push(message))
    const connection = rollcall.attach(adapter)
    for (const frame of frames) connection.push(frame)
    return heard
  }
  const expected = complaints(createRollcall(), adapterNamed(provider))
  expect(expected.join()).toContain("cannot be this")
  expect(complaints(core.createRollcall(), adapters[provider])).toEqual(expected)
})

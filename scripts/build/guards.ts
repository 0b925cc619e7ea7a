// Loading Effect and building Schemas would be most of a short program's time. So each build runs the modules that hold
// the adapters' and core's Schemas, and bundles generated guards in their place. Nothing is kept that could go stale.

import { join, relative, sep } from "node:path"
import { pathToFileURL } from "node:url"
import * as Schema from "effect/Schema"
import type { Plugin } from "esbuild"
import { ROOT } from "../checkout.ts"
import { Outlines } from "./outlines.ts"

const CORE = join(ROOT, "packages/core/src")
const STAND_IN = join(CORE, "generated-shapes.ts")

/** The modules that are replaced, by their paths under packages/. They export Schemas and types alone. */
export const SCHEMA_MODULE = /^(?:[\w-]+-adapter\/src\/(?:.+\/)?wire|core\/src\/projection\/saved-schemas)\.ts$/
/** The last two serve the Effect API, and the plain API reaches neither. */
const WITHOUT_EFFECT = /^(?:[\w-]+-adapter|core)\/src\/(?!(?:schemas|shapes)\.ts$)/

const inPackages = (path: string): string => relative(join(ROOT, "packages"), path).replaceAll(sep, "/")

/** The source of a module that exports a `Shape` under the name of each of these Schemas. */
export function guardsFor(schemas: Readonly<Record<string, unknown>>): string {
  const outlines = new Outlines()
  const shapes = Object.entries(schemas).flatMap(([name, schema]) => {
    // A field that another module's Schemas use.
    if (Schema.isPropertySignature(schema)) return []
    if (!Schema.isSchema(schema)) throw new Error(`${name} is not a Schema, so it belongs in another file.`)
    const position = outlines.add(schema.ast)
    return `export const ${name} = { is: is${position}, decode: (value) => decode(${position}, value) }`
  })
  const filters = [...new Set(outlines.all.flatMap((outline) => (outline[0] === "filter" ? outline[2] : [])))].join()
  const guards = outlines.all.map((_, position) =>
    [`function is${position}(value) {`, ...outlines.statements(position), "return true", "}"].join("\n"),
  )
  return [
    `import { ${filters} } from ${JSON.stringify(join(CORE, "filters.ts"))}`,
    `import { decoderOf } from ${JSON.stringify(STAND_IN)}`,
    `const decode = /* @__PURE__ */ decoderOf(${JSON.stringify(JSON.stringify(outlines.all))}, { ${filters} })`,
    ...guards,
    ...shapes,
  ].join("\n")
}

export const generatedGuards: Plugin = {
  name: "generated-guards",
  setup({ onLoad, onResolve }) {
    onLoad({ filter: /(wire|schemas)\.ts$/ }, async ({ path }) =>
      SCHEMA_MODULE.test(inPackages(path)) ? { contents: guardsFor(await import(pathToFileURL(path).href)) } : null,
    )
    onResolve({ filter: /^(@agent-rollcall\/core\/internal\/shapes|\.\.\/shapes\.ts)$/ }, ({ importer }) =>
      WITHOUT_EFFECT.test(inPackages(importer)) ? { path: STAND_IN, sideEffects: false } : null,
    )
    onResolve({ filter: /^(effect(\/|$)|@agent-rollcall\/core\/internal\/schemas$)/ }, ({ importer }) =>
      WITHOUT_EFFECT.test(inPackages(importer))
        ? { errors: [{ text: "This would load Effect. An adapter's Schemas belong in a wire.ts." }] }
        : null,
    )
  },
}

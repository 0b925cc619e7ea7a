// The price list takes longer to load than the rest of a short command takes to run, and nearly all of that is its data.
// So the command bundles the list's own code, and reads each provider's models from a file when they are first needed.

import { readFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { type Provider, waitForUpdate } from "@pydantic/genai-prices"
import type { Plugin } from "esbuild"
import { ROOT } from "../checkout.ts"
import type { Output } from "./dist.ts"

export const PRICE_LIST = "@pydantic/genai-prices"

const ENTRY = join(dirname(createRequire(import.meta.url).resolve(PRICE_LIST)), "index.js")
/** The first statement of the list's entry. */
const DATA = /^(const \w+ = )\[\n {2}\{\n {4}id: [^]*?\n\]/
/** The list uses it only to give ASCII names a fixed order, and its first call takes a tenth of the command's time. */
const COLLATION = /([\w.]+)\.localeCompare\(([\w.]+)\)/g
const FILE = /^\.\/prices\/[\w-]+\.json$/
const NOT_FOR_PRICING = new Set(["description", "price_comments", "pricing_urls", "extractors"])

const jsonOf = (value: unknown): string =>
  JSON.stringify(value, (name, field) => (NOT_FOR_PRICING.has(name) ? undefined : field))

const fileOf = ({ id }: Provider): string => `./prices/${id}.json`

const lazily = (provider: Provider): string =>
  `{ ...${jsonOf({ ...provider, models: undefined })}, get models() { return require("${fileOf(provider)}") } }`

/** The plugin for the command's bundle, and the files that must lie beside that in `folder`. */
export async function priceDataOnFirstUse(folder: string): Promise<{ plugin: Plugin; files: Array<Output> }> {
  // With no update under way, this is the list that is built in.
  const providers = (await waitForUpdate()) ?? []
  const plugin: Plugin = {
    name: "price-data-on-first-use",
    setup({ onLoad, onResolve }) {
      onResolve({ filter: FILE }, ({ path }) => ({ path, external: true }))
      onResolve({ filter: /^@pydantic\/genai-prices$/ }, ({ path }) => ({ path, namespace: "lazy-prices" }))
      onLoad({ filter: /./, namespace: "lazy-prices" }, () => ({
        contents: `export const calcPrice = (...args) => require(${JSON.stringify(ENTRY)}).calcPrice(...args)`,
        resolveDir: ROOT,
      }))
      onLoad({ filter: /genai-prices.dist.index\.js$/, namespace: "file" }, async ({ path }) => {
        const source = await readFile(path, "utf8")
        if (!DATA.test(source)) throw new Error(`${PRICE_LIST} no longer begins with its data. See ${import.meta.url}.`)
        const code = source.replace(DATA, (_, start) => `${start}[${providers.map(lazily).join(",")}]`)
        return { contents: code.replace(COLLATION, "(($1 > $2) - ($1 < $2))") }
      })
    },
  }
  return { plugin, files: providers.map((each) => ({ path: join(folder, fileOf(each)), text: jsonOf(each.models) })) }
}

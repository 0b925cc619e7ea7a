// The `rollcall` command. Whatever only it needs is bundled, as is Effect, which takes most of a second to load file by
// file. The library's other dependencies are installed anyway, and may be native, so they stay outside.
//
// It is built in two passes. The first splits it into chunks, at each import on demand. The second joins the chunks that
// every replay needs into main.js, since each file costs time, and leaves the others as files that are read when needed.

import { createRequire } from "node:module"
import { basename, join } from "node:path"
import { build, type BuildOptions, type Metafile, type Plugin } from "esbuild"
import { ROOT } from "../checkout.ts"
import type { Output } from "./dist.ts"
import { generatedGuards } from "./guards.ts"
import { noticesFor } from "./notices.ts"
import { trimmedPrices } from "./price-data.ts"
import type { Library } from "./workspaces.ts"

const BIN = join(ROOT, "dist/bin")
const SOURCE = "packages/cli/src"

/** Where a replay's code begins. Each adapter is among them, since each is asked whether the input is its own. */
const REPLAY_ENTRY = /^packages\/(cli\/src\/(main|commands\/replay)|[\w-]+-adapter\/src\/adapter)\.ts$/

const COMMON = {
  absWorkingDir: ROOT,
  outdir: BIN,
  bundle: true,
  platform: "node",
  target: "node20",
  write: false,
  logLevel: "silent",
} as const satisfies BuildOptions

/** zstddec is an ES module, which Node cannot `require` before 20.19. */
const isBundled = (name: string) => name === "effect" || name.startsWith("@effect/") || name === "zstddec"

const importModuleOutside: Plugin = {
  name: "import-module-outside",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/import-module\.ts$/ }, () => ({ path: "./import-module.js", external: true })),
}

/** Its Unicode tables take as long to load as Node does, and most trees have no wide character. */
const stringWidthOnFirstUse: Plugin = {
  name: "string-width-on-first-use",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^string-width$/, namespace: "file" }, ({ path }) => ({ path, namespace: "lazy" }))
    onLoad({ filter: /./, namespace: "lazy" }, () => ({
      contents: `let load; export default (text) => (load ??= require("string-width")).default(text)`,
      resolveDir: join(ROOT, SOURCE),
    }))
  },
}

/** These of Node's own modules take some milliseconds each to load, and few replays use them. */
const builtInsOnFirstUse: Plugin = {
  name: "built-ins-on-first-use",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:(child_process|crypto|fs\/promises|zlib)$/, namespace: "chunk" }, ({ path, importer }) =>
      importer.startsWith("joined:") ? { path, namespace: "lazy" } : null,
    )
    onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => {
      const names = Object.keys(createRequire(import.meta.url)(path))
      return {
        contents: `module.exports = { ${names.map((name) => `get ${name}() { return require("${path}").${name} }`)} }`,
      }
    })
  },
}

/** The names of the chunks that a replay loads. */
function chunksOfReplay({ outputs }: Metafile): Array<string> {
  const reached = new Set(Object.keys(outputs).filter((path) => REPLAY_ENTRY.test(outputs[path]?.entryPoint ?? "")))
  for (const path of reached) {
    for (const { kind, external, path: next } of outputs[path]?.imports ?? []) {
      if (kind === "import-statement" && !external) reached.add(next)
    }
  }
  return [...reached].map((path) => basename(path))
}

/** main.js holds the `joined` chunks and exports each, and the other chunks find them there, so no module exists twice. */
const linking = (chunks: ReadonlyMap<string, string>, joined: ReadonlyArray<string>): Plugin => ({
  name: "linking",
  setup({ onResolve, onLoad }) {
    const inMain = (name: string) => ({ path: `joined:${name}`, namespace: "chunk" })
    onResolve({ filter: /./ }, ({ path, kind, importer, namespace }) => {
      const name = basename(path)
      if (kind === "entry-point") return { path, namespace: path === "main.js" ? "main" : "chunk" }
      if (namespace === "main") return inMain(name)
      if (namespace !== "chunk" || !joined.includes(name)) return { path, external: true }
      return importer.startsWith("joined:") && kind === "import-statement"
        ? inMain(name)
        : { path: name, namespace: "link" }
    })
    onLoad({ filter: /./, namespace: "chunk" }, ({ path }) => ({ contents: chunks.get(path.replace("joined:", "")) }))
    onLoad({ filter: /./, namespace: "main" }, () => ({
      contents: joined.map((name, index) => `export * as chunk${index} from "./${name}"`).join("\n"),
    }))
    onLoad({ filter: /./, namespace: "link" }, ({ path }) => ({
      contents: `module.exports = require("./main.js").chunk${joined.indexOf(path)}`,
    }))
  },
})

export const buildCommand = async ({ dependencies, inlines }: Library): Promise<Array<Output>> => {
  const split = await build({
    ...COMMON,
    entryPoints: [`${SOURCE}/main.ts`],
    external: dependencies.map(([name]) => name).filter((name) => !isBundled(name)),
    plugins: [generatedGuards, trimmedPrices, importModuleOutside, stringWidthOnFirstUse],
    format: "esm",
    splitting: true,
    metafile: true,
  })
  const chunks = new Map(split.outputFiles.map(({ path, text }) => [basename(path), text]))
  const joined = chunksOfReplay(split.metafile)
  // CommonJS starts sooner: it needs no module loader, and leaves the lazy parts of Node's own modules unloaded.
  const built = await Promise.all([
    build({
      ...COMMON,
      entryPoints: ["main.js", ...[...chunks.keys()].filter((name) => !joined.includes(name))],
      plugins: [builtInsOnFirstUse, linking(chunks, joined)],
      format: "cjs",
      // V8 would check each such literal as it parses the file, also in code that never runs.
      supported: { "dynamic-import": false, "regexp-set-notation": false, "regexp-unicode-property-escapes": false },
      minify: true,
    }),
    build({
      ...COMMON,
      entryPoints: { rollcall: `${SOURCE}/launch/launch.ts`, "import-module": `${SOURCE}/launch/import-module.ts` },
      external: ["./main.js"],
      format: "cjs",
    }),
  ])
  return [
    { path: join(BIN, "package.json"), text: '{ "type": "commonjs" }\n' },
    ...built.flatMap(({ outputFiles }) => outputFiles.map(({ path, text }) => ({ path, text }))),
    { path: join(BIN, "THIRD-PARTY-NOTICES.txt"), text: noticesFor(split.metafile, "The rollcall command", inlines) },
  ]
}

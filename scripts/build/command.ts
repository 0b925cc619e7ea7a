import { join } from "node:path"
import { build, type BuildOptions, type Plugin } from "esbuild"
import { ROOT } from "../checkout.ts"
import type { Output } from "./dist.ts"
import { generatedGuards } from "./guards.ts"
import { noticesFor } from "./notices.ts"
import { PRICE_LIST, priceDataOnFirstUse } from "./price-data.ts"
import type { Library } from "./workspaces.ts"

const BIN = join(ROOT, "dist/bin")
const SOURCE = "packages/cli/src"

// CommonJS starts sooner: it needs no module loader, and leaves the lazy parts of Node's own modules unloaded.
const COMMON = {
  absWorkingDir: ROOT,
  outdir: BIN,
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20",
  write: false,
  logLevel: "silent",
} as const satisfies BuildOptions

/** zstddec is an ES module, which Node cannot `require` before 20.19. */
const isBundled = (name: string) =>
  name === "effect" || name.startsWith("@effect/") || name === "zstddec" || name === PRICE_LIST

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

/**
 * The `rollcall` command. Loading Effect file by file takes most of a second, so it is bundled, as is whatever only
 * the command needs. The library's other dependencies are installed anyway, and may be native, so they stay outside.
 * It is one file, in which a module that is imported on demand runs only then.
 */
export const buildCommand = async ({ dependencies }: Library): Promise<Array<Output>> => {
  const priceData = await priceDataOnFirstUse(BIN)
  const [main, launcher] = await Promise.all([
    build({
      ...COMMON,
      entryPoints: [`${SOURCE}/main.ts`],
      external: dependencies.map(([name]) => name).filter((name) => !isBundled(name)),
      plugins: [generatedGuards, importModuleOutside, stringWidthOnFirstUse, priceData.plugin],
      // V8 would check each such literal as it parses the file, also in code that never runs.
      supported: { "dynamic-import": false, "regexp-set-notation": false, "regexp-unicode-property-escapes": false },
      minify: true,
      metafile: true,
    }),
    build({
      ...COMMON,
      entryPoints: { rollcall: `${SOURCE}/launch/launch.ts`, "import-module": `${SOURCE}/launch/import-module.ts` },
    }),
  ])
  return [
    { path: join(BIN, "package.json"), text: '{ "type": "commonjs" }\n' },
    ...[...main.outputFiles, ...launcher.outputFiles].map(({ path, text }) => ({ path, text })),
    ...priceData.files,
    { path: join(BIN, "THIRD-PARTY-NOTICES.txt"), text: noticesFor(main.metafile) },
  ]
}

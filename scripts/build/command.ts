import { join } from "node:path"
import { build } from "esbuild"
import { ROOT } from "../checkout.ts"
import { DIST, type Output } from "./dist.ts"
import { noticesFor } from "./notices.ts"
import type { Library } from "./workspaces.ts"

const BIN = join(DIST, "bin")
const SHEBANG = "#!/usr/bin/env node\n"

// Bundled CommonJS packages call `require` for Node's own modules.
const REQUIRE = `import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);`

/**
 * The `rollcall` command. Loading Effect file by file takes most of a second, so it is bundled, as is whatever only
 * the command needs. The library's other dependencies are installed anyway, and may be native, so they stay outside.
 */
export const buildCommand = async ({ dependencies }: Library): Promise<Array<Output>> => {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { rollcall: "packages/cli/src/main.ts" },
    outdir: BIN,
    external: dependencies.map(([name]) => name).filter((name) => name !== "effect" && !name.startsWith("@effect/")),
    banner: { js: REQUIRE },
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    target: "node20",
    metafile: true,
    write: false,
    logLevel: "silent",
  })
  return [
    ...outputFiles.map(({ path, text }) => ({
      path,
      text: path === join(BIN, "rollcall.js") && !text.startsWith("#!") ? SHEBANG + text : text,
    })),
    { path: join(BIN, "THIRD-PARTY-NOTICES.txt"), text: noticesFor(metafile) },
  ]
}

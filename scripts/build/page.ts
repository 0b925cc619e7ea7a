import { renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { build } from "esbuild"
import { ROOT } from "../checkout.ts"
import { noticesFor } from "./notices.ts"

const PAGE = join(ROOT, "packages/feed/src/page")

/** One file of the page with all that it imports, fit to stand inside a `<script>` or `<style>`. */
const inline = async (entry: string) => {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [join(PAGE, "browser", entry)],
    bundle: true,
    minify: true,
    platform: "browser",
    target: "es2023",
    metafile: true,
    write: false,
    logLevel: "silent",
  })
  const text = outputFiles.map((file) => file.text).join("")
  if (/<!--|<\/(script|style)/i.test(text)) throw new Error(`The bundle of ${entry} would break out of its element.`)
  return { text, metafile }
}

/** Writes the page's script and style as a module of strings, for the library and the command to import. */
export const buildPage = async (): Promise<void> => {
  const [script, style] = await Promise.all([inline("main.tsx"), inline("style.css")])
  // The licences go in the script, so that every saved page carries them. A browser hashes it with no CR.
  const notices = noticesFor(script.metafile, "This page").replaceAll("\r", "")
  const draft = join(PAGE, `bundle.js.${process.pid}.tmp`)
  writeFileSync(
    draft,
    `export const script = ${JSON.stringify(`/*\n${notices}*/\n${script.text}`)}\n` +
      `export const style = ${JSON.stringify(style.text)}\n`,
  )
  // Another build may be reading it.
  renameSync(draft, join(PAGE, "bundle.js"))
}

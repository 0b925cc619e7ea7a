// Runs `npm test` on other versions of Node: npm run test:node -- 22 24 [ARGUMENTS FOR VITEST]
// They come from npm's `node` package and stay in npm's cache, so there is nothing to install first.

import { tmpdir } from "node:os"
import { delimiter, dirname } from "node:path"
import { ROOT } from "./checkout.ts"
import { run, runAloud } from "./run.ts"

const args = process.argv.slice(2)
const firstOther = args.findIndex((arg) => !/^\d+(?:\.\d+){0,2}$/.test(arg))
const versions = args.splice(0, firstOther === -1 ? args.length : firstOther)

async function fetchNode(wanted: string): Promise<{ version: string; execPath: string }> {
  const describe = "JSON.stringify({ version: process.version, execPath: process.execPath })"
  const flags = ["--yes", `--package=node@${wanted}`]
  const node = JSON.parse(await run("npm", ["exec", ...flags, "--", "node", "--print", describe], tmpdir()))
  if (`${node.version}.`.startsWith(`v${wanted}.`)) return node
  throw new Error(
    `npm ran Node ${node.version} in place of ${wanted}, so the package's install script did not run. Is ignore-scripts set?`,
  )
}

try {
  if (versions.length === 0) throw new Error("Name the versions of Node first: npm run test:node -- 22 24")
  const failed: Array<string> = []
  for (const wanted of versions) {
    const { version, execPath } = await fetchNode(wanted)
    console.log(`\nOn Node ${version}`)
    // Windows spells it `Path`, and a second spelling would not replace the first.
    const name = Object.keys(process.env).find((key) => key.toUpperCase() === "PATH") ?? "PATH"
    const env = { ...process.env, [name]: [dirname(execPath), process.env[name]].join(delimiter) }
    if (!runAloud("npm", ["test", "--", ...args], ROOT, env)) failed.push(version)
  }
  if (failed.length > 0) throw new Error(`The tests failed on Node ${failed.join(" and ")}.`)
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}

import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { buildLibrary } from "../scripts/build/library.ts"
import { facadeEdits } from "../scripts/build/manifests.ts"
import { readLibraries } from "../scripts/build/workspaces.ts"
import { readManifest, ROOT } from "../scripts/checkout.ts"
import { extractExamples } from "../scripts/examples/extract.ts"

describe("the root package.json", () => {
  const root = readManifest(ROOT)

  it("is told of a missing subpath, an internal one, a wrong version and a needless dependency", () => {
    const { "./codex/effect": _, ...exports } = root.exports
    const drifted = {
      ...root,
      exports: { ...exports, "./internal": "./dist/core/internal.js" },
      dependencies: { ...root.dependencies, effect: "3.0.0", unused: "1.0.0" },
    }
    expect(facadeEdits(drifted, readLibraries().full)).toEqual([
      `exports: set "./codex/effect": ${JSON.stringify(root.exports["./codex/effect"])}`,
      `exports: remove "./internal", which no library workspace lists`,
      `dependencies: set "effect": "${root.dependencies.effect}"`,
      `dependencies: remove "unused", which no library workspace lists`,
    ])
  })
})

describe("the build refuses", () => {
  const { full, effect } = readLibraries()
  const mainOf = ({ entries }) => entries.find(({ subpath }) => subpath === ".")

  it("an entry for browsers that reaches Node", async () => {
    const entries = [{ ...mainOf(full), browser: "node/src/adapter" }]
    await expect(buildLibrary({ ...full, entries })).rejects.toThrow(
      /adapter.ts is for browsers, but it reaches "node:/,
    )
  })

  it("an import of what no peer publishes", async () => {
    const borrows = new Map([...effect.borrows].filter(([name]) => name !== "@agent-rollcall/core"))
    await expect(buildLibrary({ ...effect, entries: [mainOf(effect)], borrows })).rejects.toThrow(
      'imports "@agent-rollcall/core", which none of its peers publishes',
    )
  })
})

it("builds the feed's client as one file", async () => {
  const code = readFileSync(join(ROOT, "dist/feed/client/index.js")).toString("base64")
  expect(await import(`data:text/javascript;base64,${code}`)).toHaveProperty("connectFeed")
})

describe("finding examples in a page", () => {
  const fence = (info, body) => `\`\`\`${info}\n${body}\n\`\`\`\n\n`

  it("takes as output only a text block that follows directly", () => {
    const page = [
      fence("ts", "one()"),
      fence("text", "1"),
      fence("sh", "npm test"),
      fence("ts no-run", `import * as Stream from "effect/Stream"`),
      "Prose.\n\n",
      fence("text", "unrelated"),
    ].join("")
    expect(extractExamples("page.md", page)).toMatchObject([
      { name: "page.md:1", code: "one()\n", runs: true, stdout: "1\n", effect: undefined },
      { name: "page.md:13", runs: false, stdout: undefined, effect: 4 },
    ])
  })
})

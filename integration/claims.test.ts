// No adapter claims a frame or a saved file of another provider.

import { readdirSync } from "node:fs"
import { join } from "node:path"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { expect, test } from "vitest"
import { ROOT } from "../scripts/checkout.ts"
import { builtIn } from "./support/adapters.ts"
import { wrongClaimsOn } from "./support/claims.ts"

const RECORDINGS = join(ROOT, "recordings")
const OVER_ACP = ["grok", "cursor"]

/** The first word of the path that names a provider, as in `saved/codex/…` or `demo/claude-parallel.jsonl`. */
function ownerOf(file) {
  const words = file.split(/[^a-z]+/).map((word) => (OVER_ACP.includes(word) ? "acp" : word))
  return words.find((word) => builtIn.some(({ name }) => name === word)) ?? "nobody"
}

const files = readdirSync(RECORDINGS, { recursive: true, encoding: "utf8" }).filter(
  (file) => /\.jsonl?$/.test(file) && !file.endsWith("expected.json"),
)

test.each([...new Set(files.map(ownerOf))])("no other adapter claims a file of %s", (owner) => {
  const claims = files
    .filter((file) => ownerOf(file) === owner)
    .flatMap((file) => wrongClaimsOn(join(RECORDINGS, file), owner).map((claim) => `${file}: ${claim}`))
  expect(claims).toEqual([])
})

test("an adapter that does claim another's is found out", () => {
  const claimsOn = (file, adapter) => wrongClaimsOn(join(RECORDINGS, file), "other", [adapter])
  expect(claimsOn("recorded/codex.jsonl", codex)).toEqual([expect.stringMatching(/^codex detects \{/)])
  const saved = files.filter((file) => file.startsWith(join("saved", "claude")))
  expect(saved.flatMap((file) => claimsOn(file, claude))).toContainEqual(expect.stringMatching(/for a saved session$/))
})

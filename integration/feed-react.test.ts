import { build } from "esbuild"
import { Window } from "happy-dom"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished, vi } from "vitest"
import { client, mounted, tree, until } from "../packages/feed/test/feed-harness.ts"
import { ROOT } from "../scripts/checkout.ts"

it("runs the manual's React example, which shows a child and stops it", async () => {
  const [, example] = /^```tsx\n([^]*?)^```/m.exec(readFileSync(join(ROOT, "docs/panel.md"), "utf8"))
  const contents = `${example}
    import { createRoot } from "react-dom/client"
    createRoot(element).render(<Subagents feed={feed} />)`
  const stdin = { contents, loader: "tsx", resolveDir: ROOT }
  const { outputFiles } = await build({ stdin, bundle: true, write: false, jsx: "automatic" })

  const window = new Window()
  onTestFinished(() => window.happyDOM.close())
  const element = window.document.body.appendChild(window.document.createElement("div"))
  const errors = vi.spyOn(console, "error")
  const { rollcall, spawn } = tree()
  const feed = client((await mounted(rollcall)).url)
  const globals = { window, document: window.document, navigator: window.navigator, element, feed }
  new Function(...Object.keys(globals), outputFiles[0].text)(...Object.values(globals))

  await until(() => element.querySelector('[aria-busy="false"]'))
  spawn("a", "root", { name: "Reviewer" })
  await until(() => element.textContent === "Reviewer: runningStop")
  element.querySelector("button").click()
  await until(() => element.textContent === "Reviewer: interrupted")
  expect([rollcall.get("a").status, errors.mock.calls]).toEqual(["interrupted", []])
})

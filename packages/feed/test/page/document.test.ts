import { createRollcall, manualClock } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { livePage, recordPage } from "../../src/page/document.ts"

function recorded() {
  const rollcall = createRollcall({ clock: manualClock() })
  const page = recordPage(rollcall)
  const { signal } = rollcall.attach({ name: "test", detect: () => false, open: () => ({ translate: () => null }) })
  const say = (id, text) => signal([{ type: "output", id, item: { kind: "text", id: text, role: "assistant", text } }])
  signal([{ type: "root", id: "root" }])
  for (const id of ["kept", "private"]) {
    signal([{ type: "register", id, parentId: "root" }])
    say(id, `Words of ${id}`)
  }
  return { rollcall, page, say, signal }
}

it("gives the same bytes for the same input", () => {
  expect(recorded().page.html()).toBe(recorded().page.html())
})

it("holds nothing of a child that is left out, or of what comes after close", () => {
  const { page, say } = recorded()
  page.close()
  say("kept", "Too late")
  const html = page.html({ include: ({ id }) => id === "kept" })
  expect(html.match(/Words of \w+|Too late/g)).toEqual(["Words of kept", "Words of kept"])
})

it("holds neither the app's data nor a folder of this machine", () => {
  const { rollcall, page, signal } = recorded()
  rollcall.setAppData("kept", { ticket: "PRIVATE" })
  signal([{ type: "describe", id: "kept", cwd: "/PRIVATE/shop", outputFile: "/PRIVATE/out", name: "Shown" }])
  expect(rollcall.get("kept").cwd).toBe("/PRIVATE/shop")
  for (const mask of [true, false])
    expect(page.html({ mask }).match(/PRIVATE|"name":"Shown"|"cwd":"shop"/g)).toEqual([
      '"name":"Shown"',
      '"cwd":"shop"',
    ])
})

it("lets a file connect nowhere, and a live page only to its own server", () => {
  const [, policy] = /Content-Security-Policy" content="(.*?)"/.exec(recorded().page.html())
  expect(policy).toMatch(/^default-src 'none'/)
  expect(policy).not.toMatch(/connect-src|unsafe/)
  expect(livePage().contentSecurityPolicy).toContain("connect-src 'self';")
})

it("carries the licence of the library in it", () => {
  expect(livePage().html).toMatch(/preact [^]*Permission is hereby granted/)
})

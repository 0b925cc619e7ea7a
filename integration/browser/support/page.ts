import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { type ServeOptions, serveFeed } from "@agent-rollcall/feed"
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core"
import { afterAll, beforeAll, expect, onTestFinished } from "vitest"
import { launchChromium } from "./chromium.ts"
import type { Stage } from "./stage.ts"

let browser: Browser

/** One browser for the tests of a file. */
export function useBrowser() {
  beforeAll(async () => {
    browser = await launchChromium()
  })
  afterAll(() => browser?.close())
}

/** Opens a page. The test fails if it throws, breaks its policy, opens a dialog, or asks for anything but itself. */
export async function open(url: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options })
  const faults: Array<string> = []
  page.on("pageerror", (error) => faults.push(error.message))
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`))
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  )
  page.on(
    "request",
    (request) => request.url().split("#")[0] === url.split("#")[0] || faults.push(`request: ${request.url()}`),
  )
  page.on("websocket", (socket) => new URL(socket.url()).host === new URL(url).host || faults.push(socket.url()))
  onTestFinished(async () => {
    await page.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)
  return page
}

export async function serve({ rollcall }: Stage, options: ServeOptions = {}) {
  const server = await serveFeed(rollcall, { items: true, ...options })
  onTestFinished(() => server.close())
  return server
}

export function temporaryFile(name: string) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-page-"))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, name)
}

export function saved(html: string) {
  const file = temporaryFile("page.html")
  writeFileSync(file, html)
  return pathToFileURL(file).href
}

export const row = (page: Page, name: string) =>
  page.getByRole("treeitem").filter({ has: page.locator(".name").getByText(name, { exact: true }) })

export const details = (page: Page) => page.getByRole("region", { name: "Details" })

export const expectDetails = (page: Page) => expect.poll(() => details(page).textContent())

export const expectTexts = (locator: Locator) => expect.poll(() => locator.allTextContents())

/** "name status" of each child in sight. */
export const expectChildren = (page: Page) =>
  expect.poll(() =>
    page.$$eval(".child", (rows) =>
      rows.map((row) => `${row.querySelector(".name").textContent} ${row.querySelector(".status").firstChild.data}`),
    ),
  )

export const expectConnection = (page: Page) => expect.poll(() => page.locator(".connection").textContent())

/** The name in the row that a screen reader is told has the focus. */
export const expectFocused = (page: Page) =>
  expect.poll(() =>
    page.evaluate(() => {
      const row = document.getElementById(document.activeElement.getAttribute("aria-activedescendant"))
      return row?.querySelector(".name, .title").textContent
    }),
  )

// Makes docs/images/page.png from a scripted scenario: npx tsx integration/browser/screenshot.ts

import { join } from "node:path"
import { buildPage } from "../../scripts/build/page.ts"
import { ROOT } from "../../scripts/checkout.ts"
import { launchChromium } from "./support/chromium.ts"
import { showcase } from "./support/showcase.ts"

await buildPage()
const { serveFeed } = await import("@agent-rollcall/feed")
const { rollcall, clock, play } = showcase()
const server = await serveFeed(rollcall, { items: true, transcripts: true, canStop: true, canSend: true })
const browser = await launchChromium()
try {
  play()
  const page = await browser.newPage({ viewport: { width: 1440, height: 750 }, locale: "en-US", timezoneId: "UTC" })
  await page.clock.setFixedTime(clock.now())
  await page.goto(`${server.url}#child=flaky`)
  await page.getByRole("region", { name: "Details" }).getByText("Called Bash").waitFor()
  await page.screenshot({ path: join(ROOT, "docs/images/page.png") })
} finally {
  await browser.close()
  await server.close()
  rollcall.close()
}

// Makes recordings/recorded/ again: npx tsx integration/live/record/keep.ts

import { readFileSync, writeFileSync } from "node:fs"
import { hostname } from "node:os"
import { join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { createRecorder } from "@agent-rollcall/testkit"
import { ROOT } from "../../../scripts/checkout.ts"
import { claudeScene, codexScene, KEY } from "./scenes.ts"

for (const { provider, spawn, prompt, open } of [codexScene("v2"), claudeScene]) {
  const path = join(ROOT, "recordings", "recorded", `${provider}.jsonl`)
  const { options, close } = await open()
  const record = createRecorder(path, { overwrite: true, secrets: [KEY] })
  const client = await spawn(createRollcall(), { ...options, record })
  const thread = await client.start()
  await thread.send(prompt)
  await thread.settled()
  await client.close()
  record.close()
  close()
  writeFileSync(path, readFileSync(path, "utf8").replaceAll(`"${hostname()}"`, '"demo-host"'))
}

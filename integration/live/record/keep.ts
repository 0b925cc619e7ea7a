// Makes recordings/recorded/ again: npx tsx integration/live/record/keep.ts

import { readFileSync, writeFileSync } from "node:fs"
import { hostname } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { createRollcall } from "@agent-rollcall/core"
import { createRecorder } from "@agent-rollcall/testkit"
import { ROOT } from "../../../scripts/checkout.ts"
import { claudeScene, codexScene, endlessScenes, KEY } from "./scenes.ts"

for (const scene of [codexScene("v2"), claudeScene, ...endlessScenes]) {
  const { provider, spawn, prompt, open } = scene
  const isEndless = endlessScenes.includes(scene)
  const path = join(ROOT, "recordings", "recorded", `${provider}${isEndless ? "-stop" : ""}.jsonl`)
  const { options, model, close } = await open()
  const record = createRecorder(path, { overwrite: true, secrets: [KEY] })
  const client = await spawn(createRollcall(), { ...options, record })
  const thread = await client.start()
  const turn = thread.send(prompt)
  if (isEndless) {
    while (model.open().length < 3) await sleep(500)
    await thread.stop()
  }
  await turn
  await thread.settled()
  await client.close()
  record.close()
  close()
  writeFileSync(path, readFileSync(path, "utf8").replaceAll(`"${hostname()}"`, '"demo-host"'))
}

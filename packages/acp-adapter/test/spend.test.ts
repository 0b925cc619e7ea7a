import { expect, test } from "vitest"
import { idle, running, setUp } from "./support.ts"

type Scene = ReturnType<typeof setUp>

const usage = { inputTokens: 10, outputTokens: 5, totalTokens: 15 }
const done = idle("end_turn", { usage })
const tell = ({ update }: Scene, id: string, ...states: Array<object>) => {
  for (const state of states) update(id, "state_update", state)
}

const UNSEEN: Record<string, (scene: Scene, id: string) => void> = {
  "a compaction": (scene, id) => {
    tell(scene, id, running)
    scene.update(id, "compaction_update", { compactionId: "c", status: "completed" })
    tell(scene, id, done)
  },
  "words between runs": (scene, id) => {
    tell(scene, id, running, done)
    scene.say(id, "One more thing.", "m")
  },
  "a time out of sight": (scene, id) => tell(scene, id, running, { state: "unknown" }, running, done),
  "a run from before it was first seen": (scene, id) => tell(scene, id, idle("end_turn"), running, done),
  "a cancelled run": (scene, id) => tell(scene, id, running, idle("cancelled", { usage }), running, done),
  "a last run with no figure": (scene, id) => tell(scene, id, running, done, running, idle("end_turn")),
  "a total above its parts": (scene, id) =>
    tell(scene, id, running, idle("end_turn", { usage: { ...usage, totalTokens: 99 } })),
}

function usageAfter(id: string, play: (scene: Scene, id: string) => void) {
  const scene = setUp("v2-unstable")
  scene.respond(0, "NewSessionResponse", { sessionId: "root" })
  scene.patch()
  play(scene, id)
  const thread = id === "kid" ? scene.child() : scene.connection.turn(id)
  expect(thread?.status).toBe("completed")
  return thread?.usage
}

test.each(["root", "kid"])("ordinary runs of %s are complete", (id) => {
  const spent = usageAfter(id, (scene) => {
    tell(scene, id, idle(), running)
    scene.say(id, "Done.", "m")
    tell(scene, id, done, done, idle(), running, done)
  })
  expect(spent).toMatchObject({ inputTokens: 20, complete: true })
})

test.each(Object.keys(UNSEEN))("usage is not complete after %s", (name) => {
  for (const id of ["root", "kid"]) expect(usageAfter(id, UNSEEN[name])?.complete, id).toBe(false)
})

test.each([
  ["it was resumed", "session/resume"],
  ["a prompt joined its turn", "session/prompt"],
])("a root's usage is not complete after %s", (_name, method) => {
  const spent = usageAfter("root", (scene) => {
    tell(scene, "root", running)
    scene.connection.sent({ id: 2, method, params: { sessionId: "root" } })
    tell(scene, "root", done)
  })
  expect(spent).toMatchObject({ inputTokens: 10, incompleteReason: "partly_reported" })
})

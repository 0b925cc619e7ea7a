import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { describe, expect, it, onTestFinished } from "vitest"
import { isKnownDead, newWriter } from "../src/lease.ts"

const self = newWriter()

describe("a writer's process", () => {
  it("is not dead while it runs", () => {
    expect(isKnownDead(newWriter(), self)).toBe(false)
  })

  it("is dead once it has exited, but only to its own machine", async () => {
    const child = spawn(process.execPath, ["-e", ""])
    await once(child, "exit")
    expect(isKnownDead({ ...self, pid: child.pid }, self)).toBe(true)
    expect(isKnownDead({ ...self, pid: child.pid, machine: "another" }, self)).toBe(false)
  })

  it.runIf(process.platform === "linux")("is dead if a later process has its id", () => {
    expect(isKnownDead({ ...self, birth: String(Number(self.birth) - 1) }, self)).toBe(true)
  })

  it.runIf(process.platform === "linux")("is dead as a zombie", async () => {
    // `sleep` never reaps the child that it inherits from the shell.
    const parent = spawn("sh", ["-c", "sleep 60 & echo $!; exec sleep 60"])
    onTestFinished(() => void parent.kill())
    const pid = Number(String(await once(parent.stdout, "data")))
    const writer = { ...self, pid, birth: "" }
    await expect.poll(() => readFileSync(`/proc/${parent.pid}/comm`, "utf8")).toBe("sleep\n")
    expect(isKnownDead(writer, self)).toBe(false)
    process.kill(pid, "SIGKILL")
    await expect.poll(() => isKnownDead(writer, self)).toBe(true)
    expect(process.kill(pid, 0)).toBe(true)
  })
})

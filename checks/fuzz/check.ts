import { adapterNamed } from "./adapters.ts"
import { Fault } from "./checks/fault.ts"
import { checkGuards } from "./checks/guards.ts"
import { checkLines } from "./checks/lines.ts"
import { checkPushes } from "./checks/pushes.ts"
import { checkReplay } from "./checks/replay.ts"
import { checkSaved } from "./checks/saved.ts"
import type { Input } from "./input.ts"
import type { Random } from "./random.ts"

/** The first promise that an input breaks. `random` says where it is cut into chunks, and picks limits. */
export async function faultOf(input: Input, random: Random): Promise<Fault | undefined> {
  const adapter = adapterNamed(input.provider)
  try {
    await checkGuards(input)
    if (input.kind === "saved") await checkSaved(input)
    else {
      for (const lines of input.files.values()) {
        checkLines(lines, random)
        await checkPushes(adapter, lines)
        await checkReplay(adapter, lines, random)
      }
    }
    return undefined
  } catch (error) {
    if (error instanceof Fault) return error
    return new Fault(`Nothing throws (${String(error)})`, error instanceof Error ? String(error.stack) : "")
  }
}

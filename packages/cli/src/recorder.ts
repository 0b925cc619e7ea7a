import { createRecorder, type Recorder } from "@agent-rollcall/testkit/internal"
import { hasCode } from "./failure.ts"
import type { Flags } from "./usage/flags.ts"

export type RecordingFlags = Flags<"blankProse" | "overwrite">

export const openRecorder = (
  path: string,
  { blankProse, overwrite }: RecordingFlags,
  note: (text: string) => void,
): Recorder =>
  createRecorder(path, {
    blankProse,
    overwrite,
    onError: ({ message, cause }) =>
      note(`rollcall: ${message}${hasCode(cause, "EEXIST") ? " Pass --overwrite to replace it." : ""}`),
  })

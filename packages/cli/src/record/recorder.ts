import { createRecorder, type Recorder } from "@agent-rollcall/testkit/internal"
import { hasCode } from "../failure.ts"

export interface RecordingFlags {
  readonly blankProse: boolean
  readonly overwrite: boolean
}

export const openRecorder = (path: string, flags: RecordingFlags, note: (text: string) => void): Recorder =>
  createRecorder(path, {
    ...flags,
    onError: ({ message, cause }) =>
      note(`rollcall: ${message}${hasCode(cause, "EEXIST") ? " Pass --overwrite to replace it." : ""}`),
  })

import type { Connection } from "./api.ts"
import { messageOf } from "./errors.ts"
import type { FrameTag } from "./model.ts"

/** Wraps an app's `onFrame`, so that a throw or a rejection is a diagnostic of the connection and stops nothing. */
export function guardOnFrame<Frame>(
  connection: Connection,
  onFrame: ((frame: Frame, tag: FrameTag) => unknown) | undefined,
): (frame: Frame, tag: FrameTag) => void {
  const failed = (error: unknown): void => connection.warn("listener_failed", `onFrame threw: ${messageOf(error)}`)
  return (frame, tag) => {
    try {
      const returned = onFrame?.(frame, tag)
      if (returned instanceof Promise) returned.catch(failed)
    } catch (error) {
      failed(error)
    }
  }
}

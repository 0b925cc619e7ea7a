import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import type { AttachOptions, ConnectionEnd } from "../api.ts"
import { roomIn } from "../durable/pace.ts"
import { messageOf } from "../errors.ts"
import { guardOnFrame } from "../live/on-frame.ts"
import type { FrameTag } from "../model.ts"
import type { Adapter } from "../translation.ts"
import { Subagents } from "./subagents.ts"

/** The options of `layerFrames`. */
export interface FramesOptions<Frame> extends AttachOptions {
  /** Gets every frame with its tag, once the tree has taken it. If it throws, that is a diagnostic. */
  readonly onFrame?: ((frame: Frame, tag: FrameTag) => void) | undefined
  /** What the end of the stream means, by default `connection_lost`. A stream that fails is always a lost connection. */
  readonly endsAs?: ConnectionEnd | undefined
}

/** `layerFrames` for one provider: it feeds the frames of a connection that the app keeps into `Subagents`. */
export type FramesLayer = <Frame, E, R>(
  frames: Stream.Stream<Frame, E, R>,
  options?: FramesOptions<Frame>,
) => Layer.Layer<never, never, Subagents | R>

/** Feeds a stream of one provider's frames into `Subagents`, in the background, for as long as the Layer lives. */
export function layerFrames<Frame, E, R>(
  adapter: Adapter,
  frames: Stream.Stream<Frame, E, R>,
  options: FramesOptions<Frame> = {},
): Layer.Layer<never, never, Subagents | R> {
  return Layer.scopedDiscard(
    Effect.gen(function* () {
      const { attach, plain } = yield* Subagents
      const connection = yield* attach(adapter, options)
      const show = guardOnFrame(connection, options.onFrame)
      const end = (exit: Exit.Exit<void, E>): void => {
        if (Exit.isSuccess(exit)) connection.end(options.endsAs)
        else if (Cause.isInterruptedOnly(exit.cause)) connection.end("connection_lost")
        else connection.end("connection_lost", { detail: messageOf(Cause.squash(exit.cause)) })
      }
      yield* frames.pipe(
        Stream.runForEachChunk((chunk) =>
          Effect.gen(function* () {
            for (const frame of chunk) {
              show(frame, connection.push(frame))
              const room = roomIn(plain)
              if (room !== undefined) yield* Effect.promise(() => room)
            }
          }),
        ),
        Effect.exit,
        Effect.map(end),
        Effect.interruptible,
        Effect.forkScoped,
      )
    }),
  )
}

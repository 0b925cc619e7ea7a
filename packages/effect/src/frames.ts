import type { Adapter, AttachOptions, ConnectionEnd, FrameTag } from "@agent-rollcall/core"
import { guardOnFrame, messageOf } from "@agent-rollcall/core/adapter"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { Subagents } from "./subagents.ts"

/** The options of `layerFrames`. */
export interface FramesOptions<Frame> extends AttachOptions {
  /** Gets every frame with its tag, once the tree has taken it. If it throws, that is a diagnostic. */
  readonly onFrame?: ((frame: Frame, tag: FrameTag) => void) | undefined
  /** What the end of the stream means, by default `connection_lost`. A stream that fails is always a lost connection. */
  readonly endsAs?: ConnectionEnd | undefined
}

/** `layerFrames` for one provider: it feeds the frames of a connection that the app keeps into `Subagents`. */
export type FramesLayer = <Frame, E = never, R = never>(
  frames: Stream.Stream<Frame, E, R> | AsyncIterable<Frame>,
  options?: FramesOptions<Frame>,
) => Layer.Layer<never, never, Subagents | Exclude<R, Scope.Scope>>

/** Takes a frame. The next must wait for the promise, if there is one. */
type Take<Frame> = (frame: Frame) => Promise<void> | undefined

const drainStream = <Frame, E, R>(frames: Stream.Stream<Frame, E, R>, take: Take<Frame>): Effect.Effect<void, E, R> =>
  Stream.runForEach(frames, (frame) => {
    const room = take(frame)
    return room === undefined ? Effect.void : Effect.promise(() => room)
  })

/** `Stream.fromAsyncIterable` would hold the scope open until a silent generator gives its next frame. */
const drainIterable = <Frame>(frames: AsyncIterable<Frame>, take: Take<Frame>): Effect.Effect<void> =>
  Effect.promise(async (signal) => {
    const iterator = frames[Symbol.asyncIterator]()
    signal.addEventListener("abort", () => (async () => iterator.return?.())().catch(() => {}))
    while (!signal.aborted) {
      const { done, value } = await iterator.next()
      if (done || signal.aborted) return
      const room = take(value)
      if (room !== undefined) await room
    }
  })

/** Feeds one provider's frames into `Subagents`, in the background, for as long as the Layer lives. */
export const layerFrames = <Frame, E = never, R = never>(
  adapter: Adapter,
  frames: Stream.Stream<Frame, E, R> | AsyncIterable<Frame>,
  options: FramesOptions<Frame> = {},
): Layer.Layer<never, never, Subagents | Exclude<R, Scope.Scope>> =>
  Layer.effectDiscard(
    Effect.gen(function* () {
      const subagents = yield* Subagents
      const connection = yield* subagents.attach(adapter, options)
      const show = guardOnFrame(connection, options.onFrame)
      const take: Take<Frame> = (frame) => {
        show(frame, connection.push(frame))
        return connection.room()
      }
      const end = (exit: Exit.Exit<void, E>): void => {
        if (Exit.isSuccess(exit)) connection.end(options.endsAs)
        else if (Cause.hasInterruptsOnly(exit.cause)) connection.end("connection_lost")
        else connection.end("connection_lost", { detail: messageOf(Cause.squash(exit.cause)) })
      }
      const drain = Symbol.asyncIterator in frames ? drainIterable(frames, take) : drainStream(frames, take)
      yield* Effect.forkScoped(Effect.map(Effect.exit(drain), end))
    }),
  )

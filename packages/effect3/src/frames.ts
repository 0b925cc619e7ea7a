import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import type { Adapter, AttachOptions, ConnectionEnd, FrameTag } from "@agent-rollcall/core"
import { guardOnFrame, messageOf } from "@agent-rollcall/core/adapter"
import { Subagents } from "./subagents.ts"

/** The options of `layerFrames`. */
export interface FramesOptions<Frame> extends AttachOptions {
  /** Gets every frame with its tag, once the tree has taken it. If it throws, that is a diagnostic. */
  readonly onFrame?: ((frame: Frame, tag: FrameTag) => void) | undefined
  /** What the end of the stream means, by default `connection_lost`. A stream that fails is always a lost connection. */
  readonly endsAs?: ConnectionEnd | undefined
}

/**
 * `layerFrames` for one provider: it feeds the frames of a connection that the app keeps into `Subagents`. Give it an
 * async iterable as it is, since `Stream.fromAsyncIterable` costs more than the frames do.
 */
export type FramesLayer = <Frame, E = never, R = never>(
  frames: Stream.Stream<Frame, E, R> | AsyncIterable<Frame>,
  options?: FramesOptions<Frame>,
) => Layer.Layer<never, never, Subagents | R>

/** Takes a frame. The next must wait for the promise, if there is one. */
type Take<Frame> = (frame: Frame) => Promise<void> | undefined

const drainStream = <Frame, E, R>(frames: Stream.Stream<Frame, E, R>, take: Take<Frame>): Effect.Effect<void, E, R> =>
  Stream.runForEachChunk(frames, (chunk) =>
    Effect.gen(function* () {
      for (const frame of chunk) {
        const room = take(frame)
        if (room !== undefined) yield* Effect.promise(() => room)
      }
    }),
  )

/** Before the fiber starts, since a source such as `readline` keeps nothing for an iterator that comes later. */
const iteratorOf = <Frame>(frames: AsyncIterable<Frame>) =>
  Effect.acquireRelease(
    Effect.sync(() => frames[Symbol.asyncIterator]()),
    // Not awaited: a generator returns only once its present `next` has.
    (iterator) => Effect.sync(() => void (async () => iterator.return?.())().catch(() => {})),
  )

/** In plain code, since `Stream.fromAsyncIterable` spends more on each element than a frame costs. */
const drainIterable = <Frame>(iterator: AsyncIterator<Frame>, take: Take<Frame>): Effect.Effect<void> =>
  Effect.promise(async (signal) => {
    while (!signal.aborted) {
      const { done, value } = await iterator.next()
      if (done || signal.aborted) return
      const room = take(value)
      if (room !== undefined) await room
    }
  })

/** Feeds one provider's frames into `Subagents`, in the background, for as long as the Layer lives. */
export function layerFrames<Frame, E = never, R = never>(
  adapter: Adapter,
  frames: Stream.Stream<Frame, E, R> | AsyncIterable<Frame>,
  options: FramesOptions<Frame> = {},
): Layer.Layer<never, never, Subagents | R> {
  // `readline` drops its lines until it is first iterated, and the Layers below may take a while to build.
  if (Symbol.asyncIterator in frames && "prompt" in frames) frames[Symbol.asyncIterator]()
  return Layer.scopedDiscard(
    Effect.gen(function* () {
      const { attach } = yield* Subagents
      const connection = yield* attach(adapter, options)
      const show = guardOnFrame(connection, options.onFrame)
      const end = (exit: Exit.Exit<void, E>): void => {
        if (Exit.isSuccess(exit)) connection.end(options.endsAs)
        else if (Cause.isInterruptedOnly(exit.cause)) connection.end("connection_lost")
        else {
          const detail = messageOf(Cause.squash(exit.cause))
          connection.warn("listener_failed", `The source of the frames failed: ${detail}`)
          connection.end("connection_lost", { detail })
        }
      }
      const take: Take<Frame> = (frame) => {
        show(frame, connection.push(frame))
        return connection.room()
      }
      const drain =
        Symbol.asyncIterator in frames
          ? Effect.flatMap(yield* Effect.exit(iteratorOf(frames)), (iterator) => drainIterable(iterator, take))
          : drainStream(frames, take)
      yield* drain.pipe(Effect.exit, Effect.map(end), Effect.interruptible, Effect.forkScoped)
    }),
  )
}

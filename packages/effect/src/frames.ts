import type { Adapter, AttachOptions, ConnectionEnd, FrameTag } from "@agent-rollcall/core"
import { guardOnFrame, messageOf } from "@agent-rollcall/core/adapter"
import * as Arr from "effect/Array"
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

/** Readers wake on a turn of the event loop, which a source of promises that are already resolved would never allow. */
const FRAMES_PER_TURN = 256

/**
 * A generator returns only after its next frame. Effect 4.0's own function awaits that, and so holds its scope open.
 * The iterator is taken before the Stream runs, since a source such as `readline` keeps nothing for a later one.
 */
const fromAsyncIterable = <Frame>(
  frames: AsyncIterable<Frame>,
): Effect.Effect<Stream.Stream<Frame>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const iterator = frames[Symbol.asyncIterator]()
    const letGo = Effect.promise(async () => iterator.return?.())
    yield* Effect.addFinalizer(() => Effect.forkDetach(letGo, { startImmediately: true }))
    const next = Effect.promise(() => iterator.next())
    const pull = Effect.flatMap(next, ({ done, value }) => (done ? Cause.done() : Effect.succeed(Arr.of(value))))
    return Stream.fromPull(Effect.succeed(pull))
  })

/**
 * Feeds one provider's frames into `Subagents`, in the background, for as long as the Layer lives. If the frames fail,
 * that is logged, and is a `listener_failed` diagnostic.
 */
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
      let taken = 0
      const take = (frame: Frame): Effect.Effect<void> => {
        show(frame, connection.push(frame))
        const room = connection.room()
        if (room !== undefined) return Effect.promise(() => room)
        return ++taken % FRAMES_PER_TURN === 0 ? Effect.yieldNow : Effect.void
      }
      const end = Effect.fnUntraced(function* (exit: Exit.Exit<void, E>) {
        if (Exit.isSuccess(exit)) return connection.end(options.endsAs)
        if (Cause.hasInterruptsOnly(exit.cause)) return connection.end("connection_lost")
        const detail = messageOf(Cause.squash(exit.cause))
        connection.warn("listener_failed", `The source of the frames failed: ${detail}`)
        connection.end("connection_lost", { detail })
        // It may fail before anybody reads the diagnostics, and would then look like a session with no subagents.
        yield* Effect.logError(`The source of ${adapter.name}'s frames failed.`, exit.cause)
      })
      const stream: Stream.Stream<Frame, E, R> =
        Symbol.asyncIterator in frames ? Stream.unwrap(yield* Effect.exit(fromAsyncIterable(frames))) : frames
      yield* Stream.runForEach(stream, take).pipe(Effect.exit, Effect.flatMap(end), Effect.forkScoped)
    }),
  )

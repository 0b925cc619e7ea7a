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

/** Readers wake on a turn of the event loop, which a source of promises that are already resolved would never allow. */
const FRAMES_PER_TURN = 256

/** Gives a promise if the next frame must wait for it. */
type Take<Frame> = (frame: Frame) => Promise<void> | undefined

function drainStream<Frame, E, R>(frames: Stream.Stream<Frame, E, R>, take: Take<Frame>): Effect.Effect<void, E, R> {
  let taken = 0
  return Stream.runForEachArray(frames, (chunk) => {
    const rest = chunk.values()
    const takeOn = (): Effect.Effect<void> => {
      for (let next = rest.next(); !next.done; next = rest.next()) {
        const room = take(next.value)
        if (room !== undefined)
          return Effect.flatMap(
            Effect.promise(() => room),
            takeOn,
          )
        if (++taken % FRAMES_PER_TURN === 0) return Effect.flatMap(Effect.yieldNow, takeOn)
      }
      return Effect.void
    }
    return takeOn()
  })
}

/** A plain loop takes each turn's frames, since to suspend a fiber for a frame costs more than to push it. */
function drainIterator<Frame>(iterator: AsyncIterator<Frame>, take: Take<Frame>): Effect.Effect<void> {
  let isOver = false
  async function takeTurn(): Promise<void> {
    for (let taken = 0; taken < FRAMES_PER_TURN && !isOver; taken++) {
      const next = await iterator.next()
      if (next.done || isOver) return void (isOver = true)
      const room = take(next.value)
      if (room !== undefined) await room
    }
  }
  const turns = Effect.gen(function* () {
    for (yield* Effect.promise(takeTurn); !isOver; yield* Effect.promise(takeTurn)) yield* Effect.yieldNow
  })
  return Effect.ensuring(
    turns,
    Effect.sync(() => (isOver = true)),
  )
}

/**
 * A generator returns only after its next frame, so that is not awaited: it would hold the scope open.
 * The iterator is taken before the fiber runs, since a source such as `readline` keeps nothing for a later one.
 */
const iteratorOf = <Frame>(frames: AsyncIterable<Frame>): Effect.Effect<AsyncIterator<Frame>, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => frames[Symbol.asyncIterator]()),
    (iterator) =>
      Effect.forkDetach(
        Effect.promise(async () => iterator.return?.()),
        { startImmediately: true },
      ),
  )

/**
 * Feeds one provider's frames into `Subagents`, in the background, for as long as the Layer lives. If the frames fail,
 * that is logged, and is a `listener_failed` diagnostic.
 */
export const layerFrames = <Frame, E = never, R = never>(
  adapter: Adapter,
  frames: Stream.Stream<Frame, E, R> | AsyncIterable<Frame>,
  options: FramesOptions<Frame> = {},
): Layer.Layer<never, never, Subagents | Exclude<R, Scope.Scope>> => {
  // `readline` drops its lines until it is first iterated, and the Layers below may take a while to build.
  if (Symbol.asyncIterator in frames && "prompt" in frames) frames[Symbol.asyncIterator]()
  return Layer.effectDiscard(
    Effect.gen(function* () {
      const subagents = yield* Subagents
      const connection = yield* subagents.attach(adapter, options)
      const show = guardOnFrame(connection, options.onFrame)
      const take: Take<Frame> = (frame) => {
        show(frame, connection.push(frame))
        return connection.room()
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
      const drain: Effect.Effect<void, E, R> =
        Symbol.asyncIterator in frames
          ? Effect.flatMap(yield* Effect.exit(iteratorOf(frames)), (iterator) => drainIterator(iterator, take))
          : drainStream(frames, take)
      yield* drain.pipe(Effect.exit, Effect.flatMap(end), Effect.forkScoped)
    }),
  )
}

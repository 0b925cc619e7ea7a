// The Effect face of a live client. The scope owns it: closing the scope stops its children and ends its processes.

import {
  type ConnectionClosed,
  type Fields,
  isProviderError,
  type ProviderError,
  type Rollcall,
  type StopOptions,
  type StopRefused,
  type StopResult,
  type Turn,
  type UnknownId,
} from "@agent-rollcall/core"
import type {
  AgentClient,
  AgentRequest,
  AgentThread,
  Answer,
  ClientOptions,
  ConnectedClient,
  ThreadOptions,
} from "@agent-rollcall/node"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { failIf } from "./bridge.ts"
import { Subagents, type SubagentsService } from "./subagents.ts"

/** An `AgentThread`, whose methods say what each of these does. */
export interface ThreadService {
  readonly id: string
  readonly threadId: string
  readonly send: (prompt: string) => Effect.Effect<Turn, ProviderError>
  readonly interrupt: Effect.Effect<void, ProviderError>
  readonly stop: (options?: StopOptions) => Effect.Effect<StopResult, StopRefused | UnknownId>
  readonly settled: Effect.Effect<Turn>
  readonly request: (method: string, params?: Fields) => Effect.Effect<unknown, ProviderError>
  readonly closed: Effect.Effect<ConnectionClosed>
  readonly close: Effect.Effect<void>
}

/** The Effect face of an `AgentClient`. */
export interface ClientService<Options extends ThreadOptions, Client> {
  /** The same client through the plain API. */
  readonly plain: Client
  readonly start: (options?: Options) => Effect.Effect<ThreadService, ProviderError>
  readonly resume: (threadId: string, options?: Options) => Effect.Effect<ThreadService, ProviderError>
}

/** The Effect face of a `ConnectedClient`. */
export interface ConnectedClientService<Options extends ThreadOptions, Client> extends ClientService<Options, Client> {
  /** Sends one of the provider's own requests. */
  readonly request: (method: string, params?: Fields) => Effect.Effect<unknown, ProviderError>
  /** Waits until the connection has ended for good. */
  readonly closed: Effect.Effect<ConnectionClosed>
}

/** A client's options, with a request handler that is an Effect. It is interrupted if the request is withdrawn. */
export type LayerOptions<Options extends ClientOptions, R = never> = Omit<Options, "onRequest"> & {
  readonly onRequest?: ((request: AgentRequest) => Effect.Effect<Answer, unknown, R>) | undefined
}

/** Runs one of a client's promises. A `ProviderError` is a failure, and any other rejection a defect. */
export const tryProvider = <A>(run: () => Promise<A>): Effect.Effect<A, ProviderError> =>
  Effect.promise(run).pipe(failIf(isProviderError))

const threadService = (subagents: SubagentsService, thread: AgentThread): ThreadService => ({
  id: thread.id,
  threadId: thread.threadId,
  send: (prompt) =>
    tryProvider(() => thread.send(prompt)).pipe(Effect.withSpan("Thread.send", { attributes: { id: thread.id } })),
  interrupt: tryProvider(thread.interrupt),
  stop: (options) => subagents.stop(thread.id, options),
  settled: Effect.promise(thread.settled),
  request: (method, params) => tryProvider(() => thread.request(method, params)),
  closed: Effect.promise(() => thread.closed),
  close: Effect.promise(thread.close),
})

/** The body of a provider's Layer: calls a plain `spawn…` or `connect…` function, and closes its client with the scope. */
export const scopedClient = <
  Given extends ClientOptions,
  Options extends ThreadOptions,
  Client extends AgentClient<Options>,
  R,
>(
  connect: (
    rollcall: Rollcall,
    options: Omit<Given, "onRequest"> & Pick<ClientOptions, "onRequest">,
  ) => Promise<Client & AgentClient<Options>>,
  given: LayerOptions<Given, R>,
): Effect.Effect<ClientService<Options, Client>, ProviderError, Subagents | Scope.Scope | R> =>
  Effect.gen(function* () {
    const subagents = yield* Subagents
    const runPromise = Effect.runPromiseWith(yield* Effect.context<R>())
    const handler = given.onRequest
    const onRequest = handler && ((request: AgentRequest) => runPromise(handler(request), { signal: request.signal }))
    const plain = yield* Effect.acquireRelease(
      tryProvider(() => connect(subagents.plain, { ...given, onRequest })),
      (client) => Effect.promise(client.close),
    )
    const serve = (open: () => Promise<AgentThread>) =>
      Effect.map(tryProvider(open), (thread) => threadService(subagents, thread))
    return {
      plain,
      start: (options) => serve(() => plain.start(options)),
      resume: (threadId, options) => serve(() => plain.resume(threadId, options)),
    }
  })

/** Adds `request` and `closed` to what `scopedClient` gave, for a client that has them. */
export const connectedService = <Options extends ThreadOptions, Client extends ConnectedClient<Options>>(
  service: ClientService<Options, Client>,
): ConnectedClientService<Options, Client> => ({
  ...service,
  request: (method, params) => tryProvider(() => service.plain.request(method, params)),
  closed: Effect.promise(() => service.plain.closed),
})

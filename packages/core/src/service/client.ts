// The Effect face of a live client. The scope owns it: closing the scope stops its children and ends its processes.

import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import type { Rollcall, StopOptions, StopResult } from "../api.ts"
import type { StopRefused, UnknownId } from "../errors.ts"
import type { AgentClient, AgentRequest, AgentThread, Answer, ClientOptions, ThreadOptions } from "../live/client.ts"
import { isProviderError, type ProviderError } from "../live/errors.ts"
import type { Turn } from "../model.ts"
import { Subagents, type SubagentsService } from "./subagents.ts"

/** An `AgentThread`, whose methods say what each of these does. */
export interface ThreadService {
  readonly id: string
  readonly threadId: string
  readonly send: (prompt: string) => Effect.Effect<Turn, ProviderError>
  readonly interrupt: Effect.Effect<void, ProviderError>
  readonly stop: (options?: StopOptions) => Effect.Effect<StopResult, StopRefused | UnknownId>
  readonly settled: Effect.Effect<Turn>
  readonly request: (
    method: string,
    params?: Readonly<Record<string, unknown>>,
  ) => Effect.Effect<unknown, ProviderError>
  readonly close: Effect.Effect<void>
}

export interface ClientService<Options extends ThreadOptions, Client> {
  /** The same client through the plain API. */
  readonly plain: Client
  readonly start: (options?: Options) => Effect.Effect<ThreadService, ProviderError>
  readonly resume: (threadId: string, options?: Options) => Effect.Effect<ThreadService, ProviderError>
}

/** A client's options, with a request handler that is an Effect. It is interrupted if the request is withdrawn. */
export type LayerOptions<Options extends ClientOptions, R = never> = Omit<Options, "onRequest"> & {
  readonly onRequest?: (request: AgentRequest) => Effect.Effect<Answer, unknown, R>
}

export const tryProvider = <A>(run: () => Promise<A>): Effect.Effect<A, ProviderError> =>
  Effect.promise(run).pipe(
    Effect.catchAllDefect((error) => (isProviderError(error) ? Effect.fail(error) : Effect.die(error))),
  )

const threadService = (subagents: SubagentsService, thread: AgentThread): ThreadService => ({
  id: thread.id,
  threadId: thread.threadId,
  send: (prompt) => tryProvider(() => thread.send(prompt)),
  interrupt: tryProvider(thread.interrupt),
  stop: (options) => subagents.stop(thread.id, options),
  settled: Effect.promise(thread.settled),
  request: (method, params) => tryProvider(() => thread.request(method, params)),
  close: Effect.promise(thread.close),
})

/** What a provider's Layer is made of. `connect` gets the shared tree, and the handler as a plain function. */
export const scopedClient = <Options extends ThreadOptions, Client extends AgentClient<Options>, R>(
  connect: (rollcall: Rollcall, onRequest: ClientOptions["onRequest"]) => Promise<Client & AgentClient<Options>>,
  handler: LayerOptions<ClientOptions, R>["onRequest"],
): Effect.Effect<ClientService<Options, Client>, ProviderError, Subagents | Scope.Scope | R> =>
  Effect.gen(function* () {
    const subagents = yield* Subagents
    const run = Runtime.runPromise(yield* Effect.runtime<R>())
    const onRequest =
      handler && ((request: AgentRequest) => run(Effect.interruptible(handler(request)), { signal: request.signal }))
    const plain = yield* Effect.acquireRelease(
      tryProvider(() => connect(subagents.plain, onRequest)),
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

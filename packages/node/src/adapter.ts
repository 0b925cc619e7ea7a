// What the author of an adapter needs, with the parts of a live client.

export * from "@agent-rollcall/core/adapter"
export { Answers, type Asked } from "./live/answers.ts"
export { Calls, DEFAULT_REQUEST_TIMEOUT_MS, type OpenCall } from "./live/calls.ts"
export type { Framing } from "./live/framing.ts"
export { Intake } from "./live/intake.ts"
export {
  JsonRpc,
  type JsonRpcOptions,
  type RpcId,
  type RpcMessage,
  type RpcReply,
  type RpcRequestOptions,
} from "./live/json-rpc.ts"
export { createLiveClient } from "./live/live-client.ts"
export { type ProviderProcess, startProcess, type StartProcessOptions } from "./live/process.ts"
export type { Channel, LiveClient, OpenChannel, Protocol } from "./live/protocol.ts"
export { type Link, Reconnector } from "./live/reconnect.ts"
export { createThread, type ThreadDriver } from "./live/thread.ts"

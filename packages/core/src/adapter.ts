// What the author of an adapter needs. It shows no Effect type.

export type * from "./control.ts"
export { messageOf } from "./errors.ts"
export { type Fields, fieldsOf, parseJson, textOf } from "./fields.ts"
export { isRecord } from "./json.ts"
export type { EndStatus, Item, Tokens, WaitReason } from "./model.ts"
export type * from "./scenario.ts"
export type * from "./saved.ts"
export type * from "./signal.ts"
export type { Adapter, Memory, Translation, Translator } from "./translation.ts"

// The parts of a live client.
export { Answers, type Asked } from "./live/answers.ts"
export { Calls, DEFAULT_REQUEST_TIMEOUT_MS } from "./live/calls.ts"
export { JsonRpc, type RequestOptions, type RpcId, type RpcMessage, type RpcReply } from "./live/json-rpc.ts"
export { exitError, type ProviderProcess, startProcess } from "./live/process.ts"
export { masker, secretsIn } from "./live/secrets.ts"
export { makeThread, type ThreadDriver } from "./live/thread.ts"
export { type LineHandlers, type LineSplitter, splitLines } from "./transcript/lines.ts"
export { roomIn } from "./durable/pace.ts"

// For the other packages of this workspace. It is not published.

export { checker, handler, isRecord, JSON_STRING, maybe, SKIM_LENGTH, skipped, WrongShape } from "./decode.ts"
export { messageOf } from "./errors.ts"
export { subtractTokens } from "./lifecycle/spend.ts"
export { Answers, type Asked } from "./live/answers.ts"
export { Calls, DEFAULT_REQUEST_TIMEOUT_MS } from "./live/calls.ts"
export { JsonRpc, type RequestOptions, type RpcId, type RpcMessage, type RpcReply } from "./live/json-rpc.ts"
export { exitError, type ProviderProcess, startProcess } from "./live/process.ts"
export { masker, secretsIn } from "./live/secrets.ts"
export { makeThread, type ThreadDriver } from "./live/thread.ts"

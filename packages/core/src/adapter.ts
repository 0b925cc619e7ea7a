// What the author of an adapter needs. It shows no Effect type.

export type { EndStatus, Item, Tokens, WaitReason } from "./model.ts"
export type * from "./signal.ts"
export type { Adapter, Memory, Translation, Translator } from "./translation.ts"
export type * from "./control.ts"

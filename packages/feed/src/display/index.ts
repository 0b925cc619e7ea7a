// How the command and the page show a tree. It is not published, and a browser runs it: no Effect and no Node.

export { isOpen } from "@agent-rollcall/core"
export * from "./sanitise.ts"
export * from "./tree-order.ts"
export * from "./words.ts"

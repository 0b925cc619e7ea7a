import { isObject, type JsonObject } from "./json.ts"

/** What a recorder wrote on one line. */
export type Entry =
  | { readonly kind: "inbound" | "outbound"; readonly frame: JsonObject }
  | { readonly kind: "exit" | "header" }
  | { readonly kind: "invalid"; readonly message: string }

/** Reads a line of T3 Code's envelope. Undefined for any other line, such as a bare frame. */
export function unwrap({ type, frame }: JsonObject): Entry | undefined {
  switch (type) {
    case "emit_inbound":
    case "expect_outbound":
      if (!isObject(frame)) return { kind: "invalid", message: `The ${type} entry has no frame object.` }
      return { kind: type === "emit_inbound" ? "inbound" : "outbound", frame }
    case "runtime_exit":
      return { kind: "exit" }
    case "transcript_start":
      return { kind: "header" }
    default:
      return undefined
  }
}

import { fileURLToPath } from "node:url"

export const RECORDINGS = fileURLToPath(new URL("../../recordings", import.meta.url))

/** Inputs that once showed a fault. */
export const FOUND = fileURLToPath(new URL("found", import.meta.url))

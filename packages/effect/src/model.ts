// The model as Schemas, each of which shares its name with its type. At run time this module imports nothing but Effect,
// so that a contract which a browser loads may use it.

export * from "./errors.ts"
export * from "./schemas/roots.ts"
export * from "./schemas/transcripts.ts"
export * from "./schemas/tree.ts"

import { describe } from "vitest"
import { describeLending } from "./lending.ts"
import { describeSharing } from "./sharing.ts"

const builtin = process.getBuiltinModule?.("node:sqlite")

const connect = (path, { bigints = false } = {}) => new builtin.DatabaseSync(path, { readBigInts: bigints })

describe.runIf(builtin)("from Node 22", () => {
  describeLending("node:sqlite", connect)
  describeSharing("node:sqlite", connect)
})

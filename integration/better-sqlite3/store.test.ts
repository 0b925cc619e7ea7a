import Database from "better-sqlite3"
import { describeLending } from "../../packages/store-sql/test/sqlite/lending.ts"
import { describeSharing } from "../../packages/store-sql/test/sqlite/sharing.ts"

const connect = (path, { bigints = false } = {}) => new Database(path).defaultSafeIntegers(bigints)

describeLending("better-sqlite3", connect)
describeSharing("better-sqlite3", connect)

import { databases } from "../databases.ts"
import { postgresPools, sqlitePool } from "../pools.ts"
import { describeTables } from "./tables.ts"
import "../quick-sqlite.ts"

describeTables([...databases, sqlitePool, ...postgresPools])

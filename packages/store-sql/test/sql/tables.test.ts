import { databases } from "../databases.ts"
import { postgresPools, sqlitePool } from "../pools.ts"
import { describeTables } from "./tables.ts"

describeTables([...databases, sqlitePool, ...postgresPools])

// Imported by suites that open many stores. Starting a holder for each takes longer than the tests, so only the long
// run does. The holder's own tests always do.

import { isLong } from "../../../checks/long.ts"
import { declareSoleUserOfSqlite } from "../src/sole-user.ts"

if (!isLong) declareSoleUserOfSqlite()

import { cpSync, mkdtempSync } from "node:fs"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { join } from "node:path"
import Libsql from "libsql"
import { afterAll } from "vitest"
import { isLong } from "../../../../checks/long.ts"
import { describeSharing } from "./sharing.ts"
import { removeDatabases } from "../../../../checks/systems.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-libsql-"))
afterAll(() => removeDatabases(folder))
for (const name of ["libsql", "@libsql", "@neon-rs", "detect-libc"]) {
  const installed = new URL(`../../../../node_modules/${name}`, import.meta.url)
  cpSync(installed, join(folder, "node_modules", name), { recursive: true })
}
const SecondLibsql = createRequire(join(folder, "app.js"))("libsql")

if (isLong) describeSharing("the same libsql", (path) => new Libsql(path))
describeSharing("a second copy of libsql", (path) => new SecondLibsql(path))

// A throwaway PgBouncer on loopback, in transaction mode and otherwise with its defaults.

import { existsSync, writeFileSync } from "node:fs"
import { delimiter, join } from "node:path"
import { freePort, withHome, withServer } from "./local-server.ts"

function findProgram(): string {
  const folders = [...(process.env["PATH"] ?? "").split(delimiter), "/usr/sbin"]
  const found = folders.map((folder) => join(folder, "pgbouncer")).find(existsSync)
  if (found !== undefined) return found
  throw new Error("There is no PgBouncer. Install Debian's pgbouncer, or set ROLLCALL_POSTGRES_URL.")
}

export function withPgBouncer<A>(postgresUrl: string, use: (url: string) => Promise<A>): Promise<A> {
  const program = findProgram()
  const postgres = new URL(postgresUrl)
  return withHome(async (home) => {
    const port = await freePort()
    const settings = [
      "[databases]",
      `${postgres.pathname.slice(1)} = host=${postgres.hostname} port=${postgres.port}`,
      "[pgbouncer]",
      "pool_mode = transaction",
      "listen_addr = 127.0.0.1",
      `listen_port = ${port}`,
      "unix_socket_dir =",
      "auth_file = users.txt",
    ]
    writeFileSync(join(home.cwd, "pgbouncer.ini"), `${settings.join("\n")}\n`)
    writeFileSync(join(home.cwd, "users.txt"), `"${postgres.username}" "${postgres.password}"\n`)
    const url = Object.assign(new URL(postgres), { port }).href
    return withServer({ program, args: ["pgbouncer.ini"], home, url, stop: "SIGQUIT" }, () => use(url))
  })
}

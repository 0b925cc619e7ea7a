// A throwaway Postgres server on loopback. It offers TLS, with a certificate from an authority of its own.

import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { existsSync, readdirSync, writeFileSync } from "node:fs"
import { delimiter, join } from "node:path"
import { freePort, type Home, withHome, withServer } from "./local-server.ts"

const DEBIAN = "/usr/lib/postgresql"

function findPrograms(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : []
  const folders = [
    ...(process.env["PATH"] ?? "").split(delimiter),
    ...versions.map((name) => join(DEBIAN, name, "bin")),
  ]
  const found = folders.find((folder) => ["initdb", "postgres"].every((name) => existsSync(join(folder, name))))
  if (found !== undefined) return found
  throw new Error("There is no Postgres. Install Debian's or conda-forge's postgresql, or set ROLLCALL_POSTGRES_URL.")
}

/** The server's certificate names 127.0.0.1, and not localhost. */
function makeCertificates(home: Home): void {
  const request = (flags: string) =>
    execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes -days 2 ${flags}`.split(" "), { ...home, stdio: "pipe" })
  request("-subj /CN=authority -keyout ca.key -out ca.crt")
  request(
    "-subj /CN=server -keyout data/server.key -out data/server.crt -CA ca.crt -CAkey ca.key " +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  )
}

/** `use` also gets the path of the authority's certificate. The server and its files are gone, however `use` ends. */
export function withPostgres<A>(use: (url: string, authority: string) => Promise<A>): Promise<A> {
  const programs = findPrograms()
  const password = randomBytes(12).toString("hex")
  return withHome(async (home) => {
    writeFileSync(join(home.cwd, "password"), password)
    const settings = [
      "--username=rollcall",
      "--pwfile=password",
      "--auth=scram-sha-256",
      "--encoding=UTF8",
      "--no-sync",
    ]
    execFileSync(join(programs, "initdb"), ["-D", "data", ...settings], home)
    makeCertificates(home)

    const port = await freePort()
    const url = `postgres://rollcall:${password}@127.0.0.1:${port}/postgres`
    const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", "-c", "ssl=on"]
    return withServer({ program: join(programs, "postgres"), args, home, url, stop: "SIGQUIT" }, () =>
      use(url, join(home.cwd, "ca.crt")),
    )
  })
}

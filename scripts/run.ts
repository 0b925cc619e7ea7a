import { execFile } from "node:child_process"

/** Runs a program and gives its stdout. A failure carries both streams, since tsc and npm each use a different one. */
export const run = (program: string, args: ReadonlyArray<string>, cwd: string, timeout = 600_000): Promise<string> =>
  new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd, timeout, maxBuffer: 64 * 2 ** 20 }, (error, stdout, stderr) => {
      if (error === null) return resolve(stdout)
      const how = error.killed ? `did not end within ${timeout / 1000} s` : `failed (${error.code ?? error.signal})`
      reject(new Error(`${[program, ...args].join(" ")} ${how} in ${cwd}\n${stdout}${stderr}`))
    })
    child.stdin?.end()
  })

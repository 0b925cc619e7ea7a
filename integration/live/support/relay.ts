import { once } from "node:events"
import { connect, createServer, type ListenOptions, type NetConnectOpts, type Socket } from "node:net"

export const LOOPBACK = { host: "127.0.0.1", port: 0 }

/** Passes connections on, until it is cut. */
export async function relay(from: ListenOptions, to: NetConnectOpts) {
  const sockets = new Set<Socket>()
  const answering = new Set<Socket>()
  let isCut = false
  const server = createServer((near) => {
    if (isCut) return void near.destroy()
    const far = connect(to)
    answering.add(far.on("close", () => answering.delete(far)))
    for (const [one, other] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(one)
      one.pipe(other)
      one.on("error", () => other.destroy())
      one.on("close", () => {
        sockets.delete(one)
        other.end()
      })
    }
  })
  await once(server.listen(from), "listening")
  const address = server.address()
  const port = typeof address === "object" ? (address?.port ?? 0) : 0
  const cut = (): void => {
    isCut = true
    for (const socket of sockets) socket.destroy()
  }
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    cut,
    /** Delays what comes back on the present connections. Returns what lets it through. */
    hold(): () => void {
      const held = [...answering].map((far) => far.pause())
      return () => held.forEach((far) => far.resume())
    },
    mend: (): void => void (isCut = false),
    close(): void {
      cut()
      server.close()
    },
  }
}

import type { Server } from "node:http"
import type { Feed } from "./api.ts"
import { refuseUpgrade, targetOf } from "./guard.ts"

/** The path of each feed's upgrade listener. */
const paths = new WeakMap<object, string>()

/** Takes the upgrades at `path`, and leaves all others to the server's other listeners. Returns how to undo it. */
export function mount(server: Server, path: string, handleUpgrade: Feed["handleUpgrade"]): () => void {
  const takenPaths = () => server.listeners("upgrade").map((other) => paths.get(other))
  if (!/^\/[^?#]*$/.test(path)) throw new TypeError(`A path looks like "/rollcall", not ${JSON.stringify(path)}.`)
  if (takenPaths().includes(path)) throw new TypeError(`This server already has a feed at ${path}.`)

  const listener: Feed["handleUpgrade"] = (request, socket, head) => {
    const wanted = targetOf(request).path
    if (wanted === path) return handleUpgrade(request, socket, head)
    // Node leaves an upgrade open for good if there are listeners and none takes it.
    const isUnclaimed = takenPaths().every((taken) => taken !== undefined && taken !== wanted)
    if (isUnclaimed && socket.writable) refuseUpgrade(socket, 404, "There is no WebSocket at this path.")
  }
  paths.set(listener, path)
  server.on("upgrade", listener)
  return () => void server.off("upgrade", listener)
}

import { type FeedServer, type FeedSource, serveFeed } from "@agent-rollcall/feed"
import { messageOf } from "../failure.ts"
import { warn } from "../terminal/output.ts"

/** The token is not a flag, since other users can read a process's arguments. */
export const servePage = (source: FeedSource, port: number, canStop: boolean): Promise<FeedServer> =>
  serveFeed(source, {
    port,
    canStop,
    token: process.env.ROLLCALL_TOKEN || undefined,
    items: true,
    onError: (error) => warn(`rollcall: ${messageOf(error)}`),
  })

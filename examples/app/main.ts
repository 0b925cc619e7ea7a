import { openChats } from "./chats.ts"
import { serve } from "./server.ts"

const [project = ".", db = "chats.db"] = process.argv.slice(2)

const chats = await openChats(db, project)
for (const { name, status, cause } of chats.rollcall.store.recovered) {
  console.log(`Recovered: ${name} is ${status} (${cause})`)
}

const server = await serve(chats)
console.log(`Open ${server.url}`)

// The providers run in process groups of their own, so Ctrl-C reaches only the app, which stops them in order.
process.on("SIGINT", async () => {
  await server.close()
  await chats.close()
})

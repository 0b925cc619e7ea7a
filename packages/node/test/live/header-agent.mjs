// A JSON-RPC server behind Content-Length headers, which it reads and writes with code of its own.

const framed = (message) => {
  const body = Buffer.from(JSON.stringify({ jsonrpc: "2.0", ...message }))
  return Buffer.concat([Buffer.from(`Content-Length: ${body.length}\r\n\r\n`), body])
}
const write = (bytes) => new Promise((resolve) => process.stdout.write(bytes, resolve))

async function serve({ id, method, params }) {
  if (method === "fail") return write(framed({ id, error: { code: 1, message: `Bad key ${params.key}.` } }))
  if (method === "print") await write(params.text)
  for (const byte of framed({ id, result: params })) await write(Buffer.of(byte))
}

let unread = Buffer.alloc(0)
for await (const chunk of process.stdin) {
  unread = Buffer.concat([unread, chunk])
  for (let head; (head = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString("latin1")));) {
    const end = head[0].length + Number(head[1])
    if (unread.length < end) break
    await serve(JSON.parse(unread.subarray(head[0].length, end).toString()))
    unread = unread.subarray(end)
  }
}

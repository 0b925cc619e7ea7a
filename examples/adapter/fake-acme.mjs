// Stands in for Acme. A prompt starts a child, which asks to run a command, and works on until it is cancelled.

import { createInterface } from "node:readline"

const say = (frame) => console.log(JSON.stringify(frame))

const methods = {
  hello() {},
  open: ({ agent }) => say({ acme: "session", agent }),
  prompt({ agent }) {
    say({ acme: "turn", agent, turn: 1 })
    say({ acme: "spawned", agent, child: "a1", name: "scout" })
    say({ acme: "turn", agent: "a1", turn: 1 })
    say({ acme: "asked", agent: "a1", question: "q1", command: "npm test" })
  },
  answer({ question, allow }) {
    say({ acme: "answered", agent: "a1", question })
    say({ acme: "said", agent: "a1", turn: 1, message: "m1", text: allow ? "Testing." : "I may not test." })
  },
  cancel: ({ agent }) => say({ acme: "done", agent, turn: 1, outcome: "cancelled" }),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id !== undefined) say({ jsonrpc: "2.0", id, result: null })
  methods[method](params)
}

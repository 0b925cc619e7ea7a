// The box in which a person writes to a child.

import { isOpen, type Subagent } from "@agent-rollcall/core"
import { useEffect, useState } from "preact/hooks"
import type { PanelClient } from "../../client/api.ts"
import { messageOf } from "./hooks.ts"
import { lineOf } from "./parts.tsx"

interface Letter {
  readonly text: string
  readonly outcome?: "sending" | "sent" | { readonly error: string }
}

/** By the child's id. What was typed, and what became of it, outlast the selection. */
const letters = new Map<string, Letter>()
const watchers = new Set<(value: object) => void>()

function useLetter(id: string) {
  const [, redraw] = useState({})
  useEffect(() => {
    watchers.add(redraw)
    return () => void watchers.delete(redraw)
  }, [])
  const put = (letter: Letter) => {
    letters.set(id, letter)
    for (const tell of watchers) tell({})
  }
  return [letters.get(id) ?? { text: "" }, put] as const
}

function Outcome({ outcome, canSend }: Pick<Letter, "outcome"> & { canSend: boolean }) {
  if (typeof outcome === "object") return <span class="failed">Sending failed: {lineOf(outcome.error)}</span>
  if (outcome === "sending") return <>Sending…</>
  if (outcome === "sent") return <>Sent.</>
  return canSend ? null : <>It cannot be given a message now.</>
}

export function MessageBox({ client, subagent, isLive }: { client: PanelClient; subagent: Subagent; isLive: boolean }) {
  const { id, can, status } = subagent
  const [{ text, outcome }, put] = useLetter(id)
  const canSend = isLive && can.send
  if (!canSend && text === "") return null
  const isSending = outcome === "sending"
  const isOff = !canSend || isSending || text.trim() === ""

  function send() {
    if (isOff) return
    put({ text, outcome: "sending" })
    client.send(id, text).then(
      () => put({ text: "", outcome: "sent" }),
      (error) => put({ text, outcome: { error: messageOf(error) } }),
    )
  }

  function onKeyDown(event: KeyboardEvent) {
    // The page's own keys, such as "/", are text here.
    if (event.key !== "Escape") event.stopPropagation()
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return
    event.preventDefault()
    send()
  }

  return (
    <div class="message">
      <textarea
        aria-label="Message"
        rows={2}
        placeholder={isOpen(status) ? "Write to it while it works" : "Give it more to do"}
        value={text}
        readOnly={isSending}
        onInput={({ currentTarget }) => put({ text: currentTarget.value })}
        onKeyDown={onKeyDown}
      />
      <button aria-disabled={isOff} onClick={send}>
        Send
      </button>
      <p class="note" role="status">
        <Outcome outcome={outcome} canSend={canSend} />
      </p>
    </div>
  )
}

import { useEffect, useState } from "preact/hooks"
import type { PanelClient, PanelState, SearchResult } from "../../client/api.ts"
import { wordsOf } from "../../words.ts"
import { messageOf } from "./hooks.ts"

const PAUSE_MS = 250
/** While children work, a search that stays in the box is made again this often. */
const AGAIN_MS = 5000

export interface TranscriptSearch {
  /** Null until there is one for this text. */
  readonly result: SearchResult | null
  /** What the reader must know to trust the rows. */
  readonly note: string | null
  readonly isPending?: boolean
}

/** Searches the transcripts once the typing pauses. */
export function useTranscriptSearch(client: PanelClient, { status }: PanelState, typed: string): TranscriptSearch {
  const text = wordsOf(typed).join(" ")
  const canAsk = status === "live" || status === "closed"
  const [answer, setAnswer] = useState<TranscriptSearch & { readonly text: string }>()

  useEffect(() => {
    if (text === "" || !canAsk) return
    let isCurrent = true
    let asked: PanelState | undefined
    const ask = async () => {
      if (asked !== client.getState()) {
        asked = client.getState()
        const next = await client.search(text).then(
          (result) => ({ result, note: result.complete ? null : "Not every transcript could be searched in full." }),
          (error) => ({ result: null, note: `Transcripts were not searched. ${messageOf(error)}` }),
        )
        if (!isCurrent) return
        setAnswer({ text, ...next })
      }
      timer = setTimeout(ask, AGAIN_MS)
    }
    let timer = setTimeout(ask, PAUSE_MS)
    return () => {
      isCurrent = false
      clearTimeout(timer)
    }
  }, [client, text, canAsk])

  if (text === "") return { result: null, note: null }
  if (answer?.text === text) return answer
  if (canAsk) return { result: null, note: "Searching transcripts…", isPending: true }
  return { result: null, note: "Transcripts cannot be searched without the server." }
}

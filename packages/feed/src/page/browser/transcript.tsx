// What a child said and did, and its plan. Only a window of the lines is drawn, which follows the end until the reader
// scrolls away from it.

import type { PlanStep, Subagent } from "@agent-rollcall/core"
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import type { Draft, PanelClient, PanelState } from "../../client/api.ts"
import { safeLines, WAITS } from "../../display.ts"
import { counted, lineOf, LongText, Section } from "./parts.tsx"
import { type Line, type Reading, useReading } from "./reading.ts"

const PAGE = 50
const MOST_LINES = 3 * PAGE
const MOST_STEPS = 100
/** Of a text that is being written, only the end is drawn. */
const DRAFT_TAIL = 4000
/** In pixels: this near the end counts as at it. */
const NEAR_END = 8

function describe(line: Line): { readonly title: string; readonly text: string; readonly kind: string } {
  switch (line.kind) {
    case "text":
      return { title: line.role === "user" ? "Was told" : "Said", text: line.text, kind: "" }
    case "reasoning":
      return { title: line.text === "" ? "Thought, with no text given" : "Thought", text: line.text, kind: "thought" }
    case "plan":
      return { title: "Wrote its plan", text: "", kind: "" }
    case "tool_call": {
      const text = typeof line.input === "string" ? line.input : JSON.stringify(line.input ?? null, null, 2)
      return { title: `Called ${lineOf(line.name)}`, text, kind: "code" }
    }
    case "tool_result":
      // A command that was stopped is reported as an error too.
      if (line.output.trim() === "") {
        const title = line.isError ? "The tool failed or was stopped, with no output" : "The tool returned nothing"
        return { title, text: "", kind: "" }
      }
      return line.isError
        ? { title: "The tool failed", text: line.output, kind: "code error" }
        : { title: "The tool returned", text: line.output, kind: "code" }
    case "request":
      return { title: `Asked: ${WAITS[line.reason]}`, text: line.summary ?? "", kind: "code" }
  }
}

function Said({ line, showsRun }: { line: Line; showsRun: boolean }) {
  return useMemo(() => {
    const { title, text, kind } = describe(line)
    return (
      <li>
        <p class="note">
          {title}
          {showsRun && ` · run ${line.run}`}
        </p>
        {text !== "" && <LongText text={text} kind={kind} />}
      </li>
    )
  }, [line, showsRun])
}

const DRAFTS = {
  text: { title: "Is writing", kind: "" },
  reasoning: { title: "Is thinking", kind: "thought" },
  tool_result: { title: "The tool is printing", kind: "code" },
} satisfies Record<Draft["kind"], { title: string; kind: string }>

function Writing({ draft, isFollowed }: { draft: Draft; isFollowed: boolean }) {
  const { title, kind } = DRAFTS[draft.kind]
  // Its start moves on only while nobody reads further up.
  const start = useRef<number>(undefined)
  if (isFollowed || start.current === undefined) start.current = Math.max(0, draft.text.length - DRAFT_TAIL)
  return (
    <li class="draft">
      <p class="note">{title}…</p>
      <div class={`block ${kind}`}>
        <pre>
          {(draft.mayLackStart || start.current > 0) && "… "}
          {safeLines(draft.text.slice(start.current)).join("\n")}
        </pre>
      </div>
    </li>
  )
}

function Lines({ reading: { lines, dropped, drafts }, showsRun }: { reading: Reading; showsRun: boolean }) {
  const box = useRef<HTMLDivElement>(null)
  /** The number of the first line that is drawn, counting the dropped. Null while the end is followed. */
  const [held, hold] = useState<number | null>(null)
  /** A line that must stay where it is while the window moves. */
  const anchor = useRef<{ readonly element: Element; readonly top: number }>(undefined)
  const lastTop = useRef(0)

  const lastPage = Math.max(0, lines.length - PAGE)
  const from = held === null ? lastPage : Math.min(Math.max(0, held - dropped), lastPage)
  const shown = lines.slice(from, from + MOST_LINES)
  const later = lines.length - from - shown.length

  useLayoutEffect(() => {
    const { current: scroller } = box
    if (!scroller) return
    const kept = anchor.current
    anchor.current = undefined
    if (kept) scroller.scrollTop += kept.element.getBoundingClientRect().top - kept.top
    else if (held === null) scroller.scrollTop = scroller.scrollHeight
    else return
    lastTop.current = scroller.scrollTop
  })

  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: { currentTarget: HTMLElement }) {
    const isAtEnd = later === 0 && scrollHeight - scrollTop - clientHeight < NEAR_END
    if (scrollTop !== lastTop.current) hold(isAtEnd ? null : dropped + from)
    lastTop.current = scrollTop
  }

  function turn(by: number) {
    const element = box.current?.querySelector(by < 0 ? "li:first-child" : "li:last-child")
    if (element) anchor.current = { element, top: element.getBoundingClientRect().top }
    hold(dropped + Math.max(0, from + by))
    // The button may be about to go.
    box.current?.focus({ preventScroll: true })
  }

  function follow() {
    hold(null)
    box.current?.focus({ preventScroll: true })
  }

  return (
    <div class="transcript">
      <div class="lines" ref={box} role="group" aria-label="Transcript" tabIndex={0} onScroll={onScroll}>
        {from === 0 && dropped > 0 && <p class="note">Not kept: {counted(dropped, "earlier item")}.</p>}
        {from > 0 && (
          <button class="link" onClick={() => turn(-PAGE)}>
            Show earlier ({from.toLocaleString("en")})
          </button>
        )}
        <ol class="items">
          {shown.map((line) => (
            <Said key={`${line.kind} ${line.run} ${line.id}`} line={line} showsRun={showsRun} />
          ))}
          {later === 0 &&
            drafts.map((draft) => (
              <Writing key={`draft ${draft.kind} ${draft.itemId}`} draft={draft} isFollowed={held === null} />
            ))}
        </ol>
        {later > 0 && (
          <button class="link" onClick={() => turn(PAGE)}>
            Show later ({later.toLocaleString("en")})
          </button>
        )}
      </div>
      {held !== null && (
        <button class="latest" onClick={follow}>
          <span aria-hidden="true">↓</span> Latest
        </button>
      )}
    </div>
  )
}

const STEPS = {
  completed: { symbol: "✓", word: "Done", colour: "completed" },
  in_progress: { symbol: "●", word: "Under way", colour: "running" },
  pending: { symbol: "○", word: "To do", colour: "note" },
} satisfies Record<PlanStep["status"], { symbol: string; word: string; colour: string }>

function Plan({ text, steps }: { text: string | null; steps: ReadonlyArray<PlanStep> }) {
  const done = steps.filter(({ status }) => status === "completed").length
  return (
    <Section title={steps.length === 0 ? "Plan" : `Plan · ${done} of ${steps.length} done`}>
      {text && <LongText text={text} />}
      <ol class="plan">
        {steps.slice(0, MOST_STEPS).map((step) => (
          <li>
            <span class={`mark ${STEPS[step.status].colour}`} role="img" aria-label={STEPS[step.status].word}>
              {STEPS[step.status].symbol}
            </span>
            <bdi>{lineOf(step.text)}</bdi>
          </li>
        ))}
      </ol>
      {steps.length > MOST_STEPS && <p class="note">Not shown: {counted(steps.length - MOST_STEPS, "later step")}.</p>}
    </Section>
  )
}

export function Transcript({
  client,
  state,
  subagent,
}: {
  client: PanelClient
  state: PanelState
  subagent: Subagent
}) {
  const reading = useReading(client, state, subagent)
  const { lines, drafts, dropped, note } = reading
  const plan = useMemo(() => lines.findLast((line) => line.kind === "plan"), [lines])
  return (
    <>
      {plan && (plan.text || plan.steps.length > 0) && <Plan text={plan.text} steps={plan.steps} />}
      <Section title="What it said and did">
        {note !== null && <p class="note">{lineOf(note)}</p>}
        {lines.length + drafts.length + dropped > 0 && <Lines reading={reading} showsRun={subagent.run > 1} />}
      </Section>
    </>
  )
}

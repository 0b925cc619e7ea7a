// A span cannot change once it is ended, but a run can. So the span of an ended run is held for a moment, and what
// comes later still goes on a span of its own.

import type { Subagent } from "@agent-rollcall/core"
import { type Context, ROOT_CONTEXT, type Span, SpanStatusCode, trace, type Tracer } from "@opentelemetry/api"
import { type ChildChange, type Exporter, exporterOf, hasEnded, isSame } from "./exporter.ts"
import {
  type Counted,
  errorTypeOf,
  identityAttributes,
  OPERATION,
  type OtelTextOptions,
  outcomeAttributes,
  spanNameOf,
  spendOf,
  takeSpend,
} from "./otel-attributes.ts"

export type { Exporter } from "./exporter.ts"
export type { OtelTextOptions } from "./otel-attributes.ts"

/** Options of `exportOtel`. */
export interface OtelExportOptions extends OtelTextOptions {
  /** The context of a root's own children, asked at each of their runs. With none, each such run begins a trace. */
  readonly parent?: ((rootId: string) => Context | undefined) | undefined
  /** How long the span of an ended run is held for late usage, a result or a correction. The default is 5,000. */
  readonly holdMs?: number | undefined
}

interface Child {
  subagent: Subagent
  readonly counted: Counted
  /** The span that has not been ended yet. */
  open: { readonly span: Span; readonly from: number; to: number } | null
  /** Where its children's spans go: under its latest run. */
  context: Context | undefined
  hold: ReturnType<typeof setTimeout> | undefined
}

const LONGEST_HOLD = 2 ** 31 - 1

/**
 * Makes an `invoke_agent` span of each run. Call `close` before the tracer's provider shuts down. It has the GenAI
 * conventions' attributes, and the rest under `rollcall.`. What is learned after a span has ended goes on a
 * `rollcall.correction` span, so the tokens of all spans add up to the tree's. Never add `rollcall.cost_usd` to
 * `rollcall.estimated_cost_usd`. A failure or a lost child is an error, and a confirmed Stop is not.
 */
export function exportOtel(tracer: Tracer, options: OtelExportOptions = {}): Exporter {
  const { holdMs = 5000 } = options
  if (!(holdMs >= 0 && holdMs <= LONGEST_HOLD)) {
    throw new RangeError(`holdMs must be from 0 to ${LONGEST_HOLD}, but it is ${holdMs}.`)
  }

  function end(child: Child, at: number): void {
    const { open, subagent } = child
    clearTimeout(child.hold)
    if (open === null) return
    child.open = null
    open.span.updateName(spanNameOf(subagent, options))
    if (subagent.waitingOn !== null) markWait(open.span, "end", subagent, at)
    conclude(open.span, child, Math.max(open.from, hasEnded(subagent) ? open.to : at))
  }

  function conclude(span: Span, { subagent, counted }: Child, at: number): void {
    const { error } = subagent
    span.setAttributes({ ...identityAttributes(subagent, options), ...outcomeAttributes(subagent, options) })
    span.setAttributes(takeSpend(subagent, counted))
    if (errorTypeOf(subagent) !== null) {
      span.setStatus({ code: SpanStatusCode.ERROR, ...(options.content && error !== null && { message: error }) })
    }
    span.end(new Date(at))
  }

  const outside = ({ rootId }: Subagent, parent: Child | undefined): Context =>
    parent?.context ?? options.parent?.(rootId) ?? ROOT_CONTEXT

  function begin(child: Child, parent: Child | undefined, from: number): void {
    const { subagent } = child
    const context = outside(subagent, parent)
    const attributes = { "gen_ai.operation.name": OPERATION, ...identityAttributes(subagent, options) }
    // A small number would be taken for a time since the process began, so times are Dates.
    const span = tracer.startSpan(spanNameOf(subagent, options), { attributes, startTime: new Date(from) }, context)
    child.open = { span, from, to: from }
    // Only its ids, so that an ended span can be freed.
    child.context = trace.setSpanContext(context, span.spanContext())
  }

  function correct(child: Child, parent: Child | undefined, at: number): void {
    const context = child.context ?? outside(child.subagent, parent)
    conclude(tracer.startSpan("rollcall.correction", { startTime: new Date(at) }, context), child, at)
  }

  const newsOf = (subagent: Subagent) => [
    outcomeAttributes(subagent, options),
    subagent.usage,
    spendOf(subagent),
    options.content && subagent.error,
  ]

  function step({ type, at: time, subagent }: ChildChange, known: Child | undefined, parent: Child | undefined): Child {
    const at = time || Date.now()
    const child = known ?? firstSeen(subagent, type === "started")
    const before = child.subagent
    // The run of an ended child also rises when an older run comes to light. That is no new span.
    const isAtWork = !hasEnded(subagent) || type === "ended" || (known !== undefined && !hasEnded(before))
    if (isAtWork && subagent.run !== before.run) end(child, at)
    child.subagent = subagent
    const isNewSpan = isAtWork && child.open === null
    const coversFirstRun = known === undefined && (type === "started" || subagent.run === 1)
    if (isNewSpan) begin(child, parent, (coversFirstRun && subagent.startedAt) || at)

    const { open } = child
    if (open === null) {
      if (!isSame(newsOf(before), newsOf(subagent))) correct(child, parent, at)
      return child
    }
    if (isNewSpan || before.waitingOn !== subagent.waitingOn) {
      if (!isNewSpan && before.waitingOn !== null) markWait(open.span, "end", before, at)
      if (subagent.waitingOn !== null) markWait(open.span, "start", subagent, at)
    }
    if (!isAtWork) open.to = subagent.endedAt || open.to
    else {
      clearTimeout(child.hold)
      open.to = subagent.endedAt || at
      if (hasEnded(subagent)) child.hold = setTimeout(() => end(child, at), holdMs).unref()
    }
    return child
  }

  return exporterOf<Child>({ step, release: (child) => end(child, Date.now()) })
}

/** What a child spent before the exporter joined may be on another exporter's spans, so it is not counted. */
function firstSeen(subagent: Subagent, isFromStart: boolean): Child {
  const counted = isFromStart ? {} : spendOf(subagent)
  return { subagent, counted, open: null, context: undefined, hold: undefined }
}

function markWait(span: Span, edge: "start" | "end", { waitingOn }: Subagent, at: number): void {
  span.addEvent(`rollcall.wait.${edge}`, { "rollcall.wait.reason": waitingOn ?? undefined }, new Date(at))
}

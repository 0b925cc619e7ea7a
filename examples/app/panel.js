// The panel. It draws what the feed's client knows, and nothing in it depends on the provider.

import { connectFeed } from "./feed-client.js"

const feed = connectFeed("feed", { overview: true })
const $ = (selector, within = document) => within.querySelector(selector)

// ---- Drawing. What an agent writes is shown with textContent, never as HTML.

function write(selector, text, within) {
  const element = $(selector, within)
  if (element.textContent !== text) element.textContent = text
}

/** Keeps one copy of a template for each id, so that a button stays in place while it is being clicked. */
function drawList(list, template, records, draw) {
  const rows = new Map([...list.children].map((row) => [row.dataset.id, row]))
  for (const [place, record] of records.entries()) {
    const row = rows.get(record.id) ?? $(template).content.firstElementChild.cloneNode(true)
    row.dataset.id = record.id
    if (list.children[place] !== row) list.insertBefore(row, list.children[place] ?? null)
    draw(row, record)
  }
  while (list.children.length > records.length) list.lastElementChild.remove()
}

const drawEntries = (list, entries) =>
  drawList(list, "#entry", entries, (row, { label, text }) => {
    write(".label", label, row)
    write(".text", text, row)
  })

// ---- Words

const statusOf = ({ status, cause, waitingOn }) => ((cause ?? waitingOn) ? `${status} (${cause ?? waitingOn})` : status)

/** A root's tree says whether each figure is whole. A child's figures are whole when its usage is. */
function costOf({ usage, costUsd, estimatedCostUsd, unpricedModels, ...flags }) {
  const { costComplete = usage.complete, estimateComplete = usage.complete } = flags
  const isReported = costUsd !== null && (costComplete || costUsd >= (estimatedCostUsd ?? 0))
  const [usd, isWhole, kind] = isReported
    ? [costUsd, costComplete, "reported"]
    : [estimatedCostUsd, estimateComplete, "estimated"]
  const amount = usd === null ? "cost unknown" : `${isWhole ? "" : "at least "}$${usd.toFixed(4)} ${kind}`
  return isReported || unpricedModels.length === 0 ? amount : `${amount}, no price for ${unpricedModels.join(", ")}`
}

function entryOf(item) {
  const entry = (label, text) => ({ id: `${item.kind} ${item.id}`, label, text })
  if (item.kind === "tool_call") return entry(item.name, JSON.stringify(item.input) ?? "")
  if (item.kind === "tool_result") return entry(item.isError ? "error" : "output", item.output || "(no output)")
  if (item.kind !== "plan") return entry(item.role ?? item.kind, item.text)
  return entry(
    "plan",
    [item.text ?? [], ...item.steps.map(({ status, text }) => `${status}: ${text}`)].flat().join("\n"),
  )
}

// ---- The tree

/** Says how it went. A refusal carries its reason. */
async function act(action) {
  write("#notice", "")
  const said = await action().catch((error) => error.message)
  if (said) write("#notice", said)
}

function drawStop(row, id, canStop) {
  const button = $(".stop", row)
  button.hidden = !canStop
  button.onclick = () =>
    act(async () => {
      const { confirmed, unconfirmed } = await feed.stop(id)
      return `${confirmed.length} stopped, ${unconfirmed.length} unconfirmed`
    })
}

function drawTree() {
  const { status, roots, subagents, tasks, canStop } = feed.getState()
  const children = Map.groupBy(subagents, ({ parentId, rootId }) => parentId ?? rootId)
  const owned = Map.groupBy(tasks ?? [], ({ ownerId }) => ownerId)

  function drawWorkUnder(owner, id) {
    drawList($(":scope > .children", owner), "#subagent", children.get(id) ?? [], (row, child) => {
      write(".name", child.name ?? child.id, row)
      write(".status", statusOf(child), row)
      write(".cost", costOf(child), row)
      $(".name", row).onclick = () => select(child.id)
      drawStop(row, child.id, child.can.stop)
      drawWorkUnder(row, child.id)
    })
    drawList($(":scope > .tasks", owner), "#task", owned.get(id) ?? [], (row, task) => {
      write(".description", task.description ?? task.kind, row)
      write(".status", statusOf(task), row)
      drawStop(row, task.id, task.can.stop)
    })
  }

  $("#offline").hidden = status === "live"
  drawList($("#roots"), "#root", roots ?? [], (row, { id, provider, title, state, turn, tree }) => {
    $(".badge", row).dataset.state = state
    write(".badge", state.replace("_", " "), row)
    write(".title", `${provider}: ${title ?? "no title"}`, row)
    write(".cost", costOf(tree), row)
    write(".answer", turn?.cause ? `${turn.status}: ${turn.result ?? turn.error ?? "no answer"}` : "", row)
    drawStop(row, id, canStop && state !== "idle")
    drawWorkUnder(row, id)
  })
}

// ---- The selected child

let selected
let unwatch

function select(id) {
  unwatch?.()
  selected = id
  unwatch = feed.watch(id, drawTranscript)
  drawChild()
}

function drawChild() {
  const child = feed.getState().subagents.find(({ id }) => id === selected)
  $("#child").hidden = child === undefined
  if (child === undefined) return
  write("#child .name", child.name ?? child.id)
  const entryOfRun = ({ run, status, result, error }) => ({
    id: `${run}`,
    label: `Run ${run} ${status}`,
    text: error ?? result ?? "",
  })
  drawEntries($("#runs"), child.earlierRuns.map(entryOfRun))
  $("#message").hidden = !child.can.send
}

function drawTranscript({ items, drafts, isCurrent, incompleteReason, error }) {
  const entryOfDraft = ({ kind, itemId, text, mayLackStart }) => ({
    id: `${kind} ${itemId}`,
    label: "writing",
    text: mayLackStart ? `…${text}` : text,
  })
  drawEntries($("#transcript"), [...items.map(entryOf), ...drafts.map(entryOfDraft)])
  const gap = incompleteReason && `Not the whole transcript: ${incompleteReason.replaceAll("_", " ")}.`
  write("#gap", error ?? (isCurrent ? (gap ?? "That is all.") : "Reading…"))
}

// ---- The two forms

$("#prompt").onsubmit = (event) => {
  event.preventDefault()
  const { provider, text } = event.target.elements
  // The answer shows in the root's record, so the response has a text only if it failed.
  act(async () => (await fetch(`prompt/${provider.value}`, { method: "POST", body: text.value })).text())
}

$("#message").onsubmit = (event) => {
  event.preventDefault()
  act(() => feed.send(selected, event.target.elements.text.value).then(() => event.target.reset()))
}

feed.subscribe(drawTree)
feed.subscribe(drawChild)

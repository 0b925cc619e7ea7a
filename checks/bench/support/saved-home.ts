// A provider's home, made of copies of one real saved session under fresh ids. Each file is given more tool calls, so
// that it has the size and the mix of rows of a real one.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import { pathOf } from "./measure.ts"

export const CHILDREN_PER_SESSION = 2
const SESSION_BYTES = 500_000
const OUTPUT = 'export const answer = compute("a line of a file that a tool has read", 42)\n'.repeat(52)

type Row = Record<string, unknown>

export interface Template {
  readonly provider: string
  readonly folder: string
  /** The part of every id that is replaced in each copy. */
  readonly ids: RegExp
  /** The calls go after the first row that holds this text. */
  readonly after: string
  /** The rows of one tool call, given that first row. */
  readonly call: (anchor: Row, step: number) => ReadonlyArray<Row>
}

export const codexTemplate: Template = {
  provider: "codex",
  folder: "recordings/saved/codex/v2-nested",
  ids: /\b[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)/g,
  after: '"type":"turn_context"',
  call({ timestamp, ordinal, payload }, step) {
    const { turn_id } = Object(payload)
    const row = (type: string, body: Row): Row => ({ timestamp, ordinal, type, payload: body })
    const call_id = `call_read_${step}`
    const spent = { input_tokens: step + 1, cached_input_tokens: 0, output_tokens: 1, total_tokens: step + 2 }
    const command = ["bash", "-c", "cat notes.txt"]
    const item = { type: "CommandExecution", id: call_id, command, status: "completed", aggregated_output: OUTPUT }
    return [
      row("response_item", { type: "function_call", name: "exec_command", arguments: '{"cmd":"cat"}', call_id }),
      row("event_msg", { type: "item_completed", turn_id, item }),
      row("response_item", { type: "function_call_output", call_id, output: OUTPUT }),
      row("event_msg", { type: "token_count", info: { total_token_usage: spent, last_token_usage: spent } }),
    ]
  },
}

export const claudeTemplate: Template = {
  provider: "claude",
  folder: "recordings/saved/claude/nested",
  ids: /\b[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)|(?<=\ba)[0-9a-f]{8}(?=[0-9a-f]{8}\b)/g,
  after: '"type":"user"',
  call(anchor, step) {
    const id = `toolu_read_${step}`
    const usage = {
      input_tokens: 3,
      cache_creation_input_tokens: 900,
      cache_read_input_tokens: step,
      output_tokens: 40,
    }
    const use = { type: "tool_use", id, name: "Read", input: { file_path: "/demo/project/notes.txt" } }
    const asked = { id: `msg_read_${step}`, role: "assistant", model: "a-model", content: [use], usage }
    const answered = { role: "user", content: [{ tool_use_id: id, type: "tool_result", content: OUTPUT }] }
    const toolUseResult = { type: "text", file: { content: OUTPUT } }
    return [
      { ...anchor, type: "assistant", message: asked, uuid: `use-${step}` },
      { ...anchor, message: answered, uuid: `result-${step}`, toolUseResult },
    ]
  },
}

function padded({ after, call }: Template, text: string, bytes: number): string {
  const lines = text.split("\n")
  const position = lines.findIndex((line) => line.includes(after))
  const anchor: Row = JSON.parse(lines[position] ?? "")
  const added: Array<string> = []
  for (let step = 0, size = text.length; size < bytes; step++) {
    const rows = call(anchor, step).map((row) => JSON.stringify(row))
    size += rows.join("\n").length
    added.push(...rows)
  }
  return lines.toSpliced(position + 1, 0, ...added).join("\n")
}

/** Returns the bytes written. */
export function writeHome(template: Template, home: string, sessions: number): number {
  const source = pathOf(template.folder)
  const paths = readdirSync(source, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
  const files = paths.map((path) => {
    const text = readFileSync(path, "utf8")
    const share = SESSION_BYTES / (CHILDREN_PER_SESSION + 1)
    return { name: relative(source, path), text: path.endsWith(".jsonl") ? padded(template, text, share) : text }
  })
  let bytes = 0
  for (let session = 0; session < sessions; session++) {
    const fresh = (text: string): string => text.replace(template.ids, session.toString(16).padStart(8, "0"))
    for (const { name, text } of files) {
      const path = join(home, fresh(name))
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, fresh(text))
      bytes += text.length
    }
  }
  return bytes
}

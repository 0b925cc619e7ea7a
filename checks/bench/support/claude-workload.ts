import { MESSAGE, resultOf, ROOT, START, STEP_TOKENS, TOOL_OUTPUT, uuid, type Workload } from "./workload.ts"

const SESSION = `"session_id":"${uuid(1, 0)}"`
const OF_ROOT = `"parent_tool_use_id":null`

let frames = 0
const frameId = () => `"uuid":"${uuid(2, frames++)}"`
const iso = (at: number) => new Date(at).toISOString()

const agentId = (child: number) => `a${child.toString(16).padStart(16, "0")}`
const owner = (child: number) => `"parent_tool_use_id":"toolu_${child}","agent_id":"${agentId(child)}"`
const labels = (child: number) => `,"subagent_type":"general-purpose","task_description":"Job ${child}"`

const { input, cached, output } = STEP_TOKENS
const USAGE = `"usage":{"input_tokens":${input - cached},"cache_creation_input_tokens":0,"cache_read_input_tokens":${cached},"output_tokens":${output}}`
const TASK_USAGE = `"usage":{"total_tokens":${input + output},"tool_uses":1,"duration_ms":128}`

const assistant = (id: string, block: string, whose: string, at: number, tail = "") =>
  `{"type":"assistant","message":{"id":"msg_${id}","type":"message","role":"assistant","model":"claude-sonnet-4-5","stop_sequence":null,"content":[${block}],"stop_reason":null,${USAGE},"context_management":null},${whose},${SESSION},${frameId()},"timestamp":"${iso(at)}","request_id":"req_${id}"${tail}}`

const toolResult = (id: string, content: string, whose: string, at: number, tail: string) =>
  `{"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_${id}","type":"tool_result","content":${content}}]},${whose},${SESSION},${frameId()},"timestamp":"${iso(at)}"${tail}}`

const task = (subtype: string, child: number, fields: string, at: number) =>
  `{"type":"system","subtype":"${subtype}","task_id":"${agentId(child)}","run_id":"0my2ip4ph-${agentId(child).slice(-8)}",${fields},${frameId()},${SESSION},"written_at":"${iso(at)}"}`

const streamEvent = (id: string, event: string) =>
  `{"type":"stream_event","event":{${event}},${SESSION},${OF_ROOT},${frameId()},"api_message_id":"msg_${id}"}`

/** Claude Code streams only the root's text, so the deltas of a step are the root's. */
export const claudeWorkload: Workload = {
  provider: "claude",
  childId: agentId,
  opening: () => [
    `{"type":"system","subtype":"init","cwd":"/demo/project",${SESSION},"tools":["Task","Bash","Read"],"mcp_servers":[],"model":"claude-sonnet-4-5","permissionMode":"default","claude_code_version":"2.1.358",${frameId()}}`,
  ],
  spawn(child, parent) {
    const job = `"description":"Job ${child}","subagent_type":"general-purpose"`
    const call = `{"type":"tool_use","id":"toolu_${child}","name":"Agent","input":{${job},"prompt":"Do the job.","run_in_background":true}}`
    const place = parent === ROOT ? `"spawn_depth":1` : `"spawn_depth":2,"parent_task_id":"${agentId(parent)}"`
    const details = `"is_backgrounded":true,${place},"task_type":"local_agent","prompt":"Do the job."`
    const launched = `"isAsync":true,"status":"async_launched","agentId":"${agentId(child)}","description":"Job ${child}","resolvedModel":"claude-sonnet-4-5","prompt":"Do the job."`
    // A child's call is a block of the message that its first step goes on with, so it adds no usage.
    const [message, whose, tail] =
      parent === ROOT ? ["main_0", OF_ROOT, ""] : [`${parent}_1`, owner(parent), labels(parent)]
    return [
      assistant(message, call, whose, START, tail),
      task("task_started", child, `"tool_use_id":"toolu_${child}",${job},${details}`, START),
      toolResult(
        String(child),
        '"Async agent launched successfully."',
        whose,
        START,
        `,"tool_use_result":{${launched}}${tail}`,
      ),
    ]
  },
  stranger: (child) => [
    assistant(`${child}_1`, `{"type":"text","text":"Looking."}`, owner(child), START, labels(child)),
  ],
  step(child, step, at, deltas) {
    const id = `${child}_${step}`
    const call = `{"type":"tool_use","id":"toolu_${id}","name":"Read","input":{"file_path":"/demo/project/notes.txt"}}`
    const progress = `"tool_use_id":"toolu_${child}","description":"Reading notes.txt","subagent_type":"general-purpose",${TASK_USAGE},"last_tool_name":"Read"`
    const rootEvent = (event: string) => streamEvent(`main_${id}`, event)
    return [
      rootEvent(`"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}`),
      ...deltas.map((text) =>
        rootEvent(`"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":${text}}`),
      ),
      assistant(`main_${id}`, `{"type":"text","text":${MESSAGE}}`, OF_ROOT, at),
      rootEvent(`"type":"content_block_stop","index":0`),
      assistant(id, call, owner(child), at, labels(child)),
      task("task_progress", child, progress, at),
      toolResult(id, TOOL_OUTPUT, owner(child), at, labels(child)),
    ]
  },
  finish: (child, at) => [
    task("task_updated", child, `"patch":{"status":"completed","end_time":${at}}`, at),
    task(
      "task_notification",
      child,
      `"tool_use_id":"toolu_${child}","status":"completed","output_file":"/demo/tmp/${agentId(child)}.output","summary":"${resultOf(child)}","summary_is_report":true,${TASK_USAGE}`,
      at,
    ),
  ],
}

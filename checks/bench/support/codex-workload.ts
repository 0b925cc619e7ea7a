import { MESSAGE, resultOf, ROOT, START, STEP_TOKENS, TOOL_OUTPUT, uuid, type Workload } from "./workload.ts"

const threadId = (child: number) => uuid(1, child + 1)
const turnId = (child: number) => uuid(2, child + 1)
const ids = (child: number) => `"threadId":"${threadId(child)}","turnId":"${turnId(child)}"`

const notice = (method: string, params: string, at: number) =>
  `{"method":"${method}","params":{${params}},"emittedAtMs":${at}}`

const item = (fields: string, at: number, end: number | null) =>
  `{${fields},"startedAtMs":${at},"completedAtMs":${end}}`

const started = (child: number, fields: string, at: number) =>
  notice("item/started", `"item":${item(fields, at, null)},${ids(child)},"startedAtMs":${at}`, at)

const completed = (child: number, fields: string, at: number) =>
  notice(
    "item/completed",
    `"item":${item(fields, at, at)},${ids(child)},"contentTokenCount":null,"completedAtMs":${at}`,
    at,
  )

const status = (child: number, value: string, at: number) =>
  notice("thread/status/changed", `"threadId":"${threadId(child)}","status":${value}`, at)

const turn = (method: string, child: number, state: string, items: string, at: number) =>
  notice(
    method,
    `"threadId":"${threadId(child)}","turn":{"id":"${turnId(child)}","clientTurnId":null,"rootTurnId":"${turnId(ROOT)}","items":[${items}],"itemsView":"summary","status":"${state}","error":null,"startedAt":${START / 1000},"completedAt":${state === "completed" ? at / 1000 : null},"durationMs":null}`,
    at,
  )

const beginTurn = (child: number) => [
  status(child, '{"type":"active","activeFlags":[]}', START),
  turn("turn/started", child, "inProgress", "", START),
]

const message = (id: string, text: string, phase: string) =>
  `"type":"agentMessage","moderation":null,"id":"${id}","text":${text},"phase":"${phase}","memoryCitation":null,"delivery":null,"questions":null`

const command = (id: string, done: boolean) =>
  `"type":"commandExecution","id":"${id}","pluginId":null,"scriptPath":null,"command":"/bin/bash -c 'rg compute src'","cwd":"/demo/project","processId":null,"source":"agent","status":"${done ? "completed" : "inProgress"}","commandActions":[{"type":"unknown","command":"rg compute src"}],"aggregatedOutput":${done ? TOOL_OUTPUT : null},"exitCode":${done ? 0 : null},"durationMs":${done ? 12 : null}`

const { input, cached, output } = STEP_TOKENS
const tokens = (steps: number) =>
  `{"totalTokens":${(input + output) * steps},"inputTokens":${input * steps},"cachedInputTokens":${cached * steps},"cacheWriteInputTokens":0,"outputTokens":${output * steps},"reasoningOutputTokens":${13 * steps}}`

const RATE_LIMITS = `"rateLimits":{"limitId":"codex","limitName":null,"normalModelSlug":null,"primary":null,"secondary":null,"credits":null,"individualLimit":null,"spendControlReached":null,"planType":null,"rateLimitReachedType":null}`

export const codexWorkload: Workload = {
  provider: "codex",
  childId: threadId,
  opening: () => [
    notice(
      "thread/started",
      `"thread":{"id":"${threadId(ROOT)}","sessionId":"${threadId(ROOT)}","forkedFromId":null,"parentThreadId":null,"preview":"","ephemeral":false,"modelProvider":"mock","model":"gpt-6.3-astra","status":{"type":"idle"},"cwd":"/demo/project","cliVersion":"0.177.3","source":"vscode","agentNickname":null,"agentRole":null,"turns":[]}`,
      START,
    ),
    ...beginTurn(ROOT),
  ],
  spawn(child, parent) {
    const activity = `"type":"subAgentActivity","model":"gpt-6.3-astra","reasoningEffort":"low","id":"call_spawn_${child}","kind":"started","agentThreadId":"${threadId(child)}","agentPath":"/root/job_${child}"`
    return [started(parent, activity, START), completed(parent, activity, START), ...beginTurn(child)]
  },
  stranger: beginTurn,
  step(child, step, at, deltas) {
    const messageId = `msg_${child}_${step}`
    const callId = `call_${child}_${step}`
    const delta = `${ids(child)},"itemId":"${messageId}","delta":`
    const usage = `"tokenUsage":{"total":${tokens(step)},"last":${tokens(1)},"modelContextWindow":258400}`
    return [
      started(child, message(messageId, '""', "commentary"), at),
      ...deltas.map((text) => notice("item/agentMessage/delta", delta + text, at)),
      completed(child, message(messageId, MESSAGE, "commentary"), at),
      started(child, command(callId, false), at),
      completed(child, command(callId, true), at),
      notice("thread/tokenUsage/updated", `${ids(child)},${usage}`, at),
      notice("account/rateLimits/updated", RATE_LIMITS, at),
    ]
  },
  finish(child, at) {
    const answer = message(`msg_${child}_final`, `"${resultOf(child)}"`, "final_answer")
    return [status(child, '{"type":"idle"}', at), turn("turn/completed", child, "completed", item(answer, at, at), at)]
  },
}

import { appendFileSync, cpSync, mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import stringWidth from "string-width"
import { expect, onTestFinished, test } from "vitest"
import { jsonl, linesOf, rollcall, ROOT } from "./support.ts"

const PRICES = { small: { input: 1, output: 1 }, large: { input: 10, output: 10 } }

/** A user's home, to which `save` adds sessions of Claude Code. */
function scratchHome() {
  const home = mkdtempSync(join(tmpdir(), "rollcall-spend-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const project = join(home, ".claude/projects/-work")
  const prices = join(home, "prices.json")
  writeFileSync(prices, JSON.stringify(PRICES))
  mkdirSync(project, { recursive: true })

  /** A request is `[time, model, tokens]`. A child begins a minute before its first. */
  function save(sessionId, children, { title = `Task ${sessionId}`, cwd = "/work" } = {}) {
    const folder = join(project, sessionId, "subagents")
    const row = (type, at, message) => ({
      type,
      sessionId,
      cwd,
      uuid: `${type}${at}`,
      timestamp: new Date(at),
      message,
    })
    const startOf = ({ requests }) => Date.parse(requests[0][0]) - 60_000
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(project, `${sessionId}.jsonl`), jsonl([row("user", startOf(children[0]), { content: title })]))
    for (const child of children) {
      const { id, role = "scout", requests } = child
      const replies = requests.map(([time, model, tokens], index) =>
        row("assistant", Date.parse(time), {
          id: `${id}-${index}`,
          model,
          content: [{ type: "text", text: "Done." }],
          stop_reason: index === requests.length - 1 ? "end_turn" : "tool_use",
          usage: { input_tokens: tokens - 10, output_tokens: 10 },
        }),
      )
      const rows = [row("user", startOf(child), { content: "Look." }), ...replies]
      writeFileSync(
        join(folder, `agent-${id}.jsonl`),
        jsonl(rows.map((each) => ({ ...each, agentId: id, isSidechain: true }))),
      )
      writeFileSync(join(folder, `agent-${id}.meta.json`), JSON.stringify({ agentType: role, spawnDepth: 1 }))
    }
    return folder
  }

  const sessions = (args, env = {}) =>
    rollcall(["sessions", "--prices", prices, ...args], { env: { HOME: home, ...env } })
  const json = async (args, env = {}) => JSON.parse((await sessions([...args, "--json"], env)).stdout)
  return { home, prices, save, sessions, json }
}

const one = (id, tokens, time = "2020-03-01T10:00Z", model = "small") => ({ id, requests: [[time, model, tokens]] })

const OVERNIGHT = {
  id: "owl",
  role: "reviewer",
  requests: [
    ["2020-03-01T23:00Z", "small", 1000],
    ["2020-03-02T01:00Z", "small", 2000],
    ["2020-03-02T02:00Z", "large", 4000],
  ],
}

const rowsOf = ({ groups }) => groups.map(({ key, subagents, tokens, usd }) => [key, subagents, tokens, usd])

test("each request counts on its own local day, and at its own model", async () => {
  const { save, sessions, json } = scratchHome()
  save("s1", [one("lark", 50_000), OVERNIGHT])
  expect(linesOf((await sessions(["--by", "day"])).stdout)).toEqual([
    "day         subagents   time  tokens      cost",
    "2020-03-01          2  3h02m   51.0k  ~$0.0510",
    "2020-03-02          1           6.0k  ~$0.0420",
    "total               2  3h02m   57.0k  ~$0.0930",
    "~ estimated from prices",
  ])
  expect(rowsOf(await json(["--by", "day"], { TZ: "America/New_York" }))).toEqual([["2020-03-01", 2, 57_000, 0.093]])
  expect(rowsOf(await json(["--by", "model"]))).toEqual([
    ["small", 2, 53_000, 0.053],
    ["large", 1, 4000, 0.04],
  ])
  expect(rowsOf(await json(["--by", "role", "--sort", "time"]))).toEqual([
    ["reviewer", 1, 7000, 0.043],
    ["scout", 1, 50_000, 0.05],
  ])
})

test("a period takes only the requests and the time that fall in it", async () => {
  const { save, json } = scratchHome()
  save("s1", [one("lark", 50_000), OVERNIGHT])
  const cut = "2020-03-02T01:30"
  const [before, after] = await Promise.all([
    json(["--by", "day", "--until", cut]),
    json(["--sort", "cost", "--since", cut]),
  ])
  expect(before.total).toMatchObject({ subagents: 2, tokens: 53_000, usd: 0.053, timeMs: 152 * 60_000 })
  expect(after.total).toMatchObject({ subagents: 1, tokens: 4000, usd: 0.04, timeMs: 30 * 60_000, usdComplete: true })
  expect(after.sessions).toMatchObject([{ id: "s1", spend: after.total }])
})

test("a child that another session repeats counts once, and one that only has its id counts too", async () => {
  const { save, json } = scratchHome()
  save("first", [{ ...OVERNIGHT, requests: OVERNIGHT.requests.slice(0, 2) }, one("lark", 100)])
  save("fork", [OVERNIGHT, one("lark", 100)])
  save("later", [one("lark", 20, "2020-04-01T10:00Z")])
  const { sessions, total } = await json(["--sort", "tokens"])
  expect(total).toMatchObject({ subagents: 3, tokens: 7120, tokensComplete: true })
  expect(sessions.map(({ id, spend }) => [id, spend.tokens])).toEqual([
    ["fork", 7000],
    ["first", 100],
    ["later", 20],
  ])
})

test("a ranking shows 20 sessions, and its total is of all", async () => {
  const { save, sessions, json } = scratchHome()
  for (let n = 1; n <= 25; n++) save(`s${n}`, [one(`c${n}`, (26 - n) * 1000)])
  const { stdout, stderr } = await sessions(["--sort", "cost"])
  expect(linesOf(stdout).slice(0, 3)).toEqual([
    "2020-03-01 09:59  claude  1 subagent  /work  Task s1",
    "  ~$0.0250 · 25.0k tok · 1m00s",
    expect.stringMatching(/s1\.jsonl$/),
  ])
  expect(stdout.match(/Task/g)).toHaveLength(20)
  expect(stdout).toContain("25 subagents in 25 sessions · ~$0.3250 · 325k tok · 25m00s")
  expect(stderr).toBe("rollcall: these are the first 20, and the total is of all 25; --all lists the rest.\n")
  expect((await json(["--sort", "cost", "--all"])).sessions).toHaveLength(25)
})

test("a session with a damaged row is named once, and one that ran overnight has both its days", async () => {
  const { save, sessions } = scratchHome()
  save("whole", [OVERNIGHT])
  const damaged = join(save("torn", [one("a", 1000)]), "agent-a.jsonl")
  appendFileSync(damaged, '{"type":"assistant","mess\n'.repeat(2))
  const { stdout, stderr } = await sessions(["--sort", "cost"])
  expect(stdout).toMatch(/^2020-03-01 22:59 to 2020-03-02 {2}claude/)
  expect(linesOf(stderr)).toEqual([expect.stringContaining(`${damaged}:3: Session torn may have spent more`)])
})

test("a model with no price is named, and leaves the dollars a lower bound", async () => {
  const { save, sessions } = scratchHome()
  save("s1", [{ id: "a", requests: [OVERNIGHT.requests[0], ["2020-03-01T23:01Z", "brand-new", 500]] }])
  expect(linesOf((await sessions(["--by", "model"])).stdout)).toEqual([
    "model      subagents   time  tokens       cost",
    "small              1  2m00s    1.0k   ~$0.0010",
    "brand-new          1            500   no price",
    "total              1  2m00s    1.5k  ≥~$0.0010",
    "≥ more may have been spent   ~ estimated from prices   no price for brand-new",
  ])
})

test("a file that cannot be read makes the total a lower bound, unless it is older than the period", async () => {
  const { save, sessions, json } = scratchHome()
  save("s1", [one("a", 1000)])
  const broken = join(save("s2", [one("b", 1000, "2019-01-01T10:00Z")]), "agent-c.jsonl")
  writeFileSync(broken, "Not JSON.\n")
  for (const path of [broken, join(broken, "../agent-b.jsonl"), join(broken, "../../../s2.jsonl")])
    utimesSync(path, 1, 1)
  const { stdout, stderr } = await sessions(["--by", "role"])
  expect(stdout).toMatch(/total .* ≥2\.0k +≥~\$0\.0020\n.*subagents may be missing: see the warnings/)
  expect(linesOf(stderr)).toEqual([expect.stringContaining(broken)])
  expect(await json(["--by", "role"])).toMatchObject({ total: { usdComplete: false }, problems: [{ path: broken }] })
  expect(await json(["--by", "role", "--since", "2020-01-01"])).toMatchObject({
    total: { usdComplete: true },
    problems: [],
  })
  expect((await sessions(["--by", "role", "--until", "2001-01-01"])).stdout).toMatch(/^No subagent could be read/)
})

test.each(["Not JSON.", '{"format":"new"}'])(
  "a session that holds its children, and reads %s, is not passed over",
  async (text) => {
    const { home, save, json } = scratchHome()
    const path = join(home, ".copilot/session-state/s2/events.jsonl")
    save("s1", [one("a", 1000)])
    mkdirSync(join(path, ".."), { recursive: true })
    writeFileSync(path, `${text}\n`)
    expect(await json(["--by", "day"])).toMatchObject({
      total: { tokens: 1000, tokensComplete: false },
      problems: [{ path }],
    })
  },
)

test("the total over the providers' homes is the sum of what replay gives", async () => {
  const { home, prices, json } = scratchHome()
  const saved = ["claude/nested", "claude/fork", "codex/v1-forked", "codex/v1-fail-then-followup", "copilot/resume"]
  const homes = [...saved, "qwen/nested", "gemini/killed"].map((path) => {
    const into = join(home, `.${path.split("/")[0]}`)
    cpSync(join(ROOT, "recordings/saved", path), into, { recursive: true })
    return into
  })
  const { subagents } = JSON.parse((await rollcall(["replay", ...new Set(homes), "--json", "--prices", prices])).stdout)
  const sum = (all, read) => all.reduce((total, each) => total + read(each), 0)
  const { total, groups } = await json(["--by", "model"])
  expect(new Set(subagents.map(({ provider }) => provider)).size).toBe(5)
  expect(total).toMatchObject({
    subagents: subagents.length,
    inputTokens: sum(subagents, ({ usage }) => usage.inputTokens),
    outputTokens: sum(subagents, ({ usage }) => usage.outputTokens),
    tokens: sum(groups, ({ tokens }) => tokens),
    tokensComplete: false,
    usd: expect.closeTo(
      sum(subagents, (child) => child.costUsd ?? child.estimatedCostUsd),
      8,
    ),
  })
  const failed = await json(["--by", "day", "--provider", "codex", "--status", "failed", "--any-run"])
  expect(failed.total.subagents).toBe(1)
})

test.each([24, 80])("a provider's text stays text, within %i columns", async (columns) => {
  const { save, sessions } = scratchHome()
  const hostile = "\x1b]0;x\x07\x1b[2J\u202e調査\nline\r".repeat(9)
  const folder = save("s1", [{ ...one("a", 1000, undefined, hostile), role: hostile }], {
    title: hostile,
    cwd: hostile,
  })
  const env = { COLUMNS: String(columns) }
  const outputs = await Promise.all([
    sessions(["--by", "model"], env),
    sessions(["--by", "role"], env),
    sessions(["--sort", "cost"], env),
    rollcall(["replay", join(folder, "../../s1.jsonl")], { env }),
  ])
  for (const { stdout } of outputs) {
    if (columns === 80) expect(stdout).toContain("\ufffd調査 line")
    expect(stdout).toContain("no price")
    for (const line of linesOf(stdout).filter((line) => !line.endsWith("s1.jsonl"))) {
      expect(line).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
      expect(stringWidth(line)).toBeLessThanOrEqual(columns)
    }
  }
})

import { once } from "node:events"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"
import { describe, expect, test } from "vitest"
import { codex, jsonl, LATE, linesOf, NESTED, PARALLEL, read, rollcall, start } from "./support.ts"

const states = ({ stdout }) => JSON.parse(stdout).subagents.map(({ name, status }) => `${name} ${status}`)
const manyChildren = (count) =>
  jsonl([codex.root(), ...Array.from({ length: count }, (_, index) => codex.spawn("root", `child-${index}`))])

describe("--json and --events", () => {
  test("an end that came before its registration is announced once, with its error", async () => {
    const { stdout, stderr, code } = await rollcall(["replay", "--events", LATE])
    const events = linesOf(stdout).map((line) => JSON.parse(line))
    expect(events.map(({ type }) => type).filter((type) => type !== "updated")).toEqual(["started", "ended"])
    expect(events.find(({ type }) => type === "ended").subagent).toMatchObject({
      status: "failed",
      error: "Scripted HTTP 400 (invalid_request_error)",
    })
    expect({ stderr, code }).toEqual({ stderr: "", code: 0 })
  })

  test("each path's provider is detected by itself", async () => {
    const { stdout } = await rollcall(["replay", NESTED, "--json", PARALLEL])
    expect(new Set(JSON.parse(stdout).subagents.map(({ provider }) => provider))).toEqual(new Set(["codex", "claude"]))
  })

  test.each([[["-", "--json"]], [["--json"]], [["--provider=codex", "-", "--keep-open", "--json"]]])(
    "stdin with %j gives the same bytes as the file",
    async (args) => {
      const expected = await rollcall(["replay", "--json", NESTED])
      expect(states(expected)).toHaveLength(2)
      expect(await rollcall(["replay", ...args], { input: read(NESTED) })).toEqual(expected)
    },
  )

  test("--keep-open leaves a child open", async () => {
    const input = jsonl([codex.root(), codex.spawn("root", "a"), codex.say("a", "hello")])
    expect(states(await rollcall(["replay", "--json"], { input }))).toEqual(["a unknown"])
    expect(states(await rollcall(["replay", "--json", "--keep-open"], { input }))[0]).toMatch(/^a (pending|running)$/)
  })

  test("events come while the input is still open", async () => {
    const child = start(["replay", "--events"])
    child.stdin.write(manyChildren(1))
    const [line] = await once(createInterface({ input: child.stdout }), "line")
    child.stdin.end()
    expect(JSON.parse(line)).toMatchObject({ type: "started", subagent: { id: "child-0" } })
    expect(await once(child, "close")).toEqual([0, null])
  })
})

describe("--explain and --transcript", () => {
  test("--explain names the line of the end, and the later line of the registration", async () => {
    const frames = linesOf(read(LATE))
    const end = frames.findIndex((line) => line.includes('"turn/completed"')) + 1
    const { stdout } = await rollcall(["replay", LATE, "--explain", "alpha"])
    expect(stdout).toMatch(new RegExp(`${LATE}:${end} +report +→ failed \\(hidden\\) +rule \\d: \\w`))
    expect(stdout).toMatch(new RegExp(`${LATE}:${end + 1} +register +→ failed +rule 1: \\w`))
  })

  test("--explain answers for a thread that never registered", async () => {
    const input = jsonl([codex.root(), codex.end("stranger")])
    const { stdout } = await rollcall(["replay", "--explain", "stranger"], { input })
    expect(stdout).toMatch(/stdin:2 +report[^]*Not a subagent/)
  })

  const input = jsonl([
    codex.root(),
    codex.spawn("root", "id-100-x", "first"),
    codex.spawn("root", "id-200-y", "second of two"),
    codex.say("id-100-x", "Not this."),
    codex.say("id-200-y", "One line.\n  Another."),
  ])

  test.each(["id-200-y", "id-2", "0-y", "second of two", "second o…"])("%s finds the child", async (id) => {
    const { stdout } = await rollcall(["replay", "--transcript", id], { input })
    expect(stdout).toContain("assistant\n  One line.\n    Another.\n")
    expect(stdout).not.toContain("Not this.")
  })

  test("--transcript shows tool calls and their results", async () => {
    const { subagents } = JSON.parse((await rollcall(["replay", "--json", PARALLEL])).stdout)
    const { stdout } = await rollcall(["replay", "--transcript", subagents[0].id, PARALLEL])
    expect(stdout).toMatch(/→ Read\n {2}\{"file_path":[^]*← Read\n {2}1 +hello/)
  })

  test.each([
    ["--explain", "nobody", /^rollcall: No subagent matches "nobody"; the input has id-100-x \(first\), .*\n$/],
    ["--transcript", "nobody", /^rollcall: No subagent matches/],
    ["--transcript", "id-", /^rollcall: "id-" matches 2 subagents: .*\n$/],
  ])("%s %s is an error", async (flag, id, message) => {
    const expected = { code: 1, stdout: "", stderr: expect.stringMatching(message) }
    expect(await rollcall(["replay", flag, id], { input })).toEqual(expected)
  })
})

describe("bad input", () => {
  test.each([
    ["missing.jsonl", "missing.jsonl: The input cannot be read: no such file or directory."],
    ["1", "1: The input cannot be read: no such file or directory."],
    ["-", "stdin: The input is empty."],
    ["docs", "docs: This folder has no saved session or recording that can be read."],
    [
      ".gitignore",
      ".gitignore: No line is a JSON object, so this is not a recording of codex, claude, opencode, copilot, pi, qwen, gemini or acp.",
    ],
  ])("%s gives one sentence", async (path, sentence) => {
    expect(await rollcall(["replay", "--json", path])).toEqual({ code: 1, stdout: "", stderr: `${sentence}\n` })
  })

  test("the other paths still count", async () => {
    const result = await rollcall(["replay", "--json", "missing.jsonl", LATE])
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^missing.jsonl: .*\n$/) })
    expect(states(result)).toEqual(["alpha failed"])
  })

  test("torn and misshapen lines are named, up to a cap, and an unknown method passes", async () => {
    const misshapen = jsonl([{ method: "turn/completed", params: { threadId: 7 } }, { method: "new/thing" }])
    const result = await rollcall(["replay", "--json"], { input: misshapen + '{"method":\n'.repeat(30) + read(LATE) })
    const lines = linesOf(result.stderr)
    expect(lines.slice(0, 2)).toEqual([expect.stringMatching(/^stdin:1: \w/), expect.stringMatching(/^stdin:3: \w/)])
    expect(lines.slice(20)).toEqual(["stdin: 11 more not shown, of 31 diagnostics."])
    expect([result.code, states(result)]).toEqual([0, ["alpha failed"]])
  })

  test.each([
    [NESTED, PARALLEL, "Frames from claude are ignored"],
    [PARALLEL, NESTED, "Frames from codex are ignored"],
  ])("%s with %s in one stream is pointed out", async (first, second, message) => {
    expect((await rollcall(["replay"], { input: read(first) + read(second) })).stderr).toContain(message)
  })

  test("cycles and odd ids break nothing", async () => {
    const input = jsonl([
      codex.root(),
      codex.spawn("root", "__proto__"),
      codex.spawn("__proto__", "constructor"),
      codex.spawn("self", "self"),
      codex.spawn("x", "y"),
      codex.spawn("y", "x"),
    ])
    const { code, stdout } = await rollcall(["replay"], { input })
    expect(code).toBe(0)
    expect(stdout).toMatch(/└─ \? __proto__ .*\n {3}└─ \? constructor [^]*\n2 subagents/)
  })

  test.each([[[]], [["--json"]], [["--events"]]])("a closed pipe ends %j quietly", async (args) => {
    const child = start(["replay", ...args])
    child.stdin.end(manyChildren(10_000))
    child.stdout.once("data", () => child.stdout.destroy())
    expect(await Promise.all([once(child, "close"), text(child.stderr)])).toEqual([[0, null], ""])
  })

  test.each([
    [[LATE, "--jsn"], "There is no option --jsn"],
    [["--json", "--events", LATE], "Choose one of --json and --events"],
    [
      ["--provider", "acme", LATE],
      "no provider named acme; use codex, claude, opencode, copilot, pi, qwen, gemini or acp",
    ],
    [[LATE, "--explain"], "--explain needs a value"],
    [["-", "-"], "only once"],
  ])("%j is a usage error", async (args, message) => {
    expect(await rollcall(["replay", ...args])).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    })
  })
})

describe("a provider's control codes", () => {
  const noisy = "a\x1b[31mb\x1b]0;title\x07c\x9b2Jd\x1bMe\u202ef\u2066g\x00\x08\x7f\x85h\ri"
  const id = `child${noisy}`
  const frames = [codex.root(noisy), codex.spawn(noisy, id, noisy), codex.say(id, noisy), codex.end(id)]
  const input = `${jsonl(frames)}${noisy}\n`

  test.each([[[]], [["--json"]], [["--events"]], [["--explain", "child"]], [["--transcript", "child"]]])(
    "never reach the output of %j",
    async (args) => {
      const { code, stdout, stderr } = await rollcall(["replay", ...args], { input })
      expect(code).toBe(0)
      expect(stdout).toMatch(/abcd|\\u009b/)
      expect(stderr).toMatch(/^stdin:5: /)
      expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
    },
  )

  test("survive in JSON, escaped", async () => {
    const { stdout } = await rollcall(["replay", "--json"], { input })
    expect(JSON.parse(stdout).subagents[0]).toMatchObject({ id, result: noisy })
  })
})

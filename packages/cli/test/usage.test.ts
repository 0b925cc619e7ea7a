import { once } from "node:events"
import { join } from "node:path"
import { expect, test } from "vitest"
import { parseArguments } from "../src/usage/arguments.ts"
import { COMMANDS } from "../src/usage/commands.ts"
import { FLAGS } from "../src/usage/flags.ts"
import { codex, jsonl, NESTED, read, rollcall, ROOT, start } from "./support.ts"
import { hasSignals } from "../../../checks/systems.ts"

const { version } = JSON.parse(read("package.json"))

test("every command and flag is as released", async () => {
  const pages: Array<string> = []
  for (const args of [["--help"], ...Object.keys(COMMANDS).map((name) => [name, "--help"])]) {
    const { code, stdout, stderr } = await rollcall(args)
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
    pages.push(`$ rollcall ${args.join(" ")}\n${stdout.replace(version, "VERSION")}`)
  }
  await expect(pages.join("\n")).toMatchFileSnapshot(join(ROOT, "api/cli.txt"))
})

test.each(Object.entries(COMMANDS))("the manual's synopsis has the flags of %s, and no others", (name, { flags }) => {
  const synopsis = /```text\n([^]*?)```/.exec(read("docs/cli.md"))![1]!
  const usage = synopsis.split(/^rollcall /m).filter((line) => line.startsWith(`${name} `))
  expect(new Set(usage.join().match(/--?[a-z][a-z-]*/g))).toEqual(new Set(flags.map((key) => FLAGS[key].name)))
})

test("--version prints the package's", async () => {
  expect(await rollcall(["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" })
})

test.each([
  [[], { kind: "help" }],
  [["replay", "a", "-h"], { kind: "help", name: "replay" }],
  [["replay", "--json", "1", "-", "--root=a=b"], { operands: ["1", "-"], flags: { json: true, root: "a=b" } }],
  [["replay", "--", "--json", "--help", "--"], { operands: ["--json", "--help", "--"], flags: { json: false } }],
  [["replay", "--root", "-7"], { operands: [], flags: { root: "-7" } }],
  [["replay", "--root=--json"], { flags: { root: "--json", json: false } }],
  [["record", "-o", "a", "--", "b", "-o", "c"], { operands: ["b", "-o", "c"], flags: { output: "a" } }],
  [["record", "-oa"], { flags: { output: "a" } }],
  [["record", "-o=a"], { flags: { output: "a" } }],
])("%j is understood", (args, request) => {
  expect(parseArguments(args)).toMatchObject(request)
})

test.each([
  [["constructor"], "There is no command constructor; begin with run, replay, serve,"],
  [["--json", "replay"], "There is no command --json"],
  [["recover", "--events"], "There is no option --events; recover takes --db, --json."],
  [["replay", "-json"], "There is no option -json;"],
  [["replay", "--__proto__=a"], "There is no option --__proto__;"],
  [["record", "--o", "a"], "There is no option --o;"],
  [["replay", "--json", "--json"], "--json is given twice."],
  [["replay", "--json=false"], "--json takes no value."],
  [["replay", "--db="], "--db needs a value."],
  [["replay", "--db", "--json"], "--db needs a value."],
  [["record", "-o", "--", "codex"], "-o needs a value."],
  [["sessions", "codex"], "sessions takes only options, not codex."],
  [["replay", NESTED, "--overwrite"], "--overwrite needs --html."],
])("%j is refused in one sentence", async (args, message) => {
  const { code, stdout, stderr } = await rollcall(args)
  expect([code, stdout, stderr.split("\n")]).toEqual([2, "", [expect.stringContaining(message), ""]])
})

test.runIf(hasSignals).each(["SIGINT", "SIGTERM", "SIGHUP"] as const)(
  "%s ends a command that waits for input",
  async (signal) => {
    const child = start(["replay", "--events"])
    child.stdin.write(jsonl([codex.root(), codex.spawn("root", "a")]))
    await once(child.stdout, "data")
    child.kill(signal)
    expect(await once(child, "close")).toEqual([130, null])
  },
)

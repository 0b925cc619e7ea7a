import * as fc from "effect/FastCheck"
import * as Schema from "effect/Schema"
import { describe, expect, test } from "vitest"
import { secretMasker } from "../src/adapter.ts"
import { shapeChecker } from "../src/shapes.ts"
import { messageOf } from "../src/errors.ts"
import { createRollcall } from "../src/index.ts"
import { replay } from "@agent-rollcall/node"

const VALUE = "Zq7Wx9Kp2Lm4Nb6Vc8Rt1Ys3"
const KNOWN = 'kn"own\\ /é%41-9f8e7d6c5b4a'
const mask = secretMasker([KNOWN, "hunter2"])

/** The secret stands between « and ». */
const SHAPES = [
  `«${KNOWN}»`,
  `?a=«${encodeURIComponent(KNOWN)}»&b`,
  `«${KNOWN.slice(0, 20)}»… was cut`,
  ...["sk-ant-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "npm_", "hf_", "ya29."].flatMap(
    (prefix) => [`key:\n«${prefix}${VALUE}»\n`, `key\x1b[1;32m«${prefix}${VALUE}»\x1b[0m`],
  ),
  `«sk-\x1b[31m\x1b[Kant\x1b[m\x1b[K-${VALUE}» as grep shows it`,
  `C:\\«npm_${VALUE}» x`,
  `a%20«sk-${VALUE}»%20b`,
  "«AKIAABCDEFGHIJ234567»,",
  "«eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl». Next",
  ...["S3_SECRET", "AUTH0_CLIENT_SECRET", "API_KEY_2", "SECRET_KEY_BASE", "db.password", "_authToken", "PAT"].map(
    (name) => `A=1\n${name}=«${VALUE}»\nB=2`,
  ),
  "DB_PASS=«abc» ",
  'export A_TOKEN="«two \\"big\\" words»" && ls',
  `export A_TOKEN='«say "it"»' && ls`,
  `A_TOKEN=«${VALUE},password=»"«x y»"`,
  `aws_secret_access_key = «${VALUE}»\n`,
  `  password: «${VALUE}»\n`,
  `- name: DB_PASSWORD\n  value: «${VALUE}»\n`,
  '{"apiKey": "«a\\nb»", "n": 1}',
  '{"password":"«abc»\\\\","n":1}',
  '[{"name":"X_KEY","value":"«abc»"}]',
  "{'client_secret': '«abc»'}",
  'env["API_KEY"] = "«abc»"',
  '\x1b[34;1m"apiKey"\x1b[0m: \x1b[32m"«abc»"\x1b[0m',
  '{"set-cookie": ["«a=1»", "«b=2»"]}',
  "Cookie: «sid=abc123; theme=dark»\r\nHost: a",
  "Authorization: Basic «dXNlcjpwYXNz»\r\n",
  `curl -H "x-api-key: «${VALUE}»" -u me:«pw1» a`,
  `authorization failed for bearer «${VALUE}» today`,
  `login --password «pw1» --api-key=«${VALUE}» -v`,
  '["--token", "«abc»", "x"]',
  `https://a.test/?access_token=«${VALUE}»&page=2&key=«ab%20cd%20ef»&x`,
  "postgres://me:«p@ss%2Fword»@db/x redis://:«pw1»@cache",
  `«-----BEGIN OPENSSH PRIVATE KEY-----\n 2→${VALUE}\n 3→-----END OPENSSH PRIVATE KEY-----»\n`,
  `cut:«${VALUE}\n${VALUE}==\n-----END PRIVATE KEY-----»\n`,
  ...["str", "Optional[str]", "string | undefined", "&'static str", "String?", "SecretStr"].map(
    (type) => `API_KEY: ${type} = "«${VALUE}»"\n`,
  ),
  'const apiKey: string =\n  "«abc»"; f(token:str="«abc»")',
  'var apiKey string = "«abc»"; char password[] = "«abc»";',
  `curl -H "x-api-key: «${VALUE}=»" "a"`,
  `Cookie: «a=1; sid=${VALUE}»\r\nHost: a`,
  `curl -H 'Cookie: «lang=en; connect.sid=${VALUE}»' a`,
  `Cookie: «a=»"«1»"«; sid=${VALUE}»\n`,
  '{\n  "password":\n    "«abc»",\n  "user": "me"\n}',
  'db:\n  password: |\n    «one "1"»\n\n      «two»\n  user: me\n',
  "token: >- # a note\r\n  «abc»\r\nuser: me",
  "+  password: |\n+    «abc»\n+  user: me",
  "     9→password: |\n    10→  «abc»\n    11→user: me",
  '<user>me</user><password>«a "b" c»</password>',
  '<a:Password Type="text">\n  «abc»\n</a:Password><apiKey><![CDATA[«a<b»]]></apiKey>',
  `FROM a\nENV API_TOKEN «${VALUE}»\nENV DB_PASSWORD "«a b»"\nENV A_SECRET «two long words»\nRUN b`,
  "machine h login u password «pw1»\nmachine a.test\n  password «pw2»\n  login u\ndefault login u password «pw3»\n",
  '{"credentials":{"value":"«abc»"},"token": {\n "type": "plain", "secret": "«abc»",\n "value": "«abc»"}}',
  `password:\n  value: «${VALUE}»\n`,
  `https://«${VALUE}»@a.test/x https://«${VALUE}»:«x-oauth-basic»@a.test`,
]

const HARMLESS = [
  "task-0123456789abcdefgh toolu_01A09q90qw90lq917835lq9 0199c0de-1111-4222-8333-444455556666",
  '{"input_tokens":12345678,"token":12345678,"apiKeySource":"none","password":null,"secret":"","key":"some-name"}',
  '{"prompt":"Your password:","next":"A_TOKEN=","id":"a"}',
  "MAX_TOKENS=12345678 PATH=/opt/plain/bin PWD=/opt/plain SSH_KEY_PATH=/opt/plain/id npm_config_user_agent",
  "cursor eyJwYXJlbnRJRCI6InNlc19kNDhmM2EifQ",
  "--- PASS: TestSomethingLong (0.00s)",
  'const token = await fetchToken(); password: string; apiKey: process.env.API_KEY, token == "abcdefghij"',
  'A_TOKEN=$OTHER_TOKEN B_TOKEN="${OTHER}" C_TOKEN=[masked-1] Bearer authentication',
  "http://localhost:3000/a@b http://[::1]:80/ git@a.test:a/b docker run -u 1000:1000 C:\\temp\\new 100% \x1b[1mx",
  'function f(token: string, name = "abcdefghij") {}\nif not token:\n    return "abcdefghij"\nlet apiKey: string = other',
  "Use --token <token> to log in, or Promise<Token> in code. <password>${env.PASSWORD}</password> <token></token>",
  "The default login and password are yours. The machine root password expires. Set the ENV API_TOKEN variable.",
  "ENV NODE_ENV production\nENV API_TOKEN $API_TOKEN\nCookie: a sweet biscuit\npassword: |\nuser: me",
  '{"password":{"type":"string"},"token":{"value":12345678},"env":[{"name":"X_KEY","value":12345678}]}',
  '{"a":"<password>","b":"</password>"} https://someone@a.test/x https://build-server-0123456:8080/a',
]

const unmarked = (text) => text.replaceAll(/[«»]/g, "")
const nested = (text, depth) => (depth === 0 ? text : JSON.stringify({ text: nested(text, depth - 1), n: 1 }))

describe.each([0, 1, 2, 4])("in JSON text %i deep", (depth) => {
  test("only the secret is masked", () => {
    const expected = SHAPES.map((shape) => nested(shape.replaceAll(/«[^»]*»/g, "[masked]"), depth))
    expect(SHAPES.map((shape) => mask(nested(unmarked(shape), depth)))).toEqual(expected)
  })

  test("ids, counts and code stay", () => {
    const texts = HARMLESS.map((text) => nested(text, depth))
    expect(texts.map(mask)).toEqual(texts)
  })
})

test("JSON text stays valid, wherever the texts in it were cut", () => {
  const text = fc
    .tuple(fc.constantFrom(...SHAPES.map(unmarked), ...HARMLESS), fc.nat(), fc.nat())
    .map(([whole, from, to]) => whole.slice(from % 3, to % (whole.length + 1)))
  const property = fc.property(fc.array(text), (texts) => {
    const json = JSON.stringify(texts.map((text) => ({ text, n: 1 })))
    expect(JSON.parse(mask(json))).toBeInstanceOf(Array)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test("a value whose quote is never closed ends with its JSON string, also after a backslash", () => {
  const json = JSON.stringify([`password='a"b\\`, "next"])
  expect(JSON.parse(mask(json))).toEqual(["password='[masked]\\", "next"])
})

test.each([
  ['{"apiKey":"«Zq»'],
  ["A_TOKEN=«Zq7»"],
  ["«sk-ant-Zq7»"],
  [`«${KNOWN.slice(0, 7)}»`],
  ["ftp://me:«Zq7»"],
  ["<password>«Zq7»</pass"],
  ["password: |\n  «Zq7»"],
  ["«-----BEGIN PRIVATE KEY-----\nZq7»"],
])("the text %j is torn in a secret", (shape) => {
  expect(mask(unmarked(shape))).toBe(shape.replace(/«[^»]*»/, "[masked]"))
})

test("known values are found as a search for each of them finds them", () => {
  const word = (maxLength) =>
    fc.array(fc.constantFrom("x", "y"), { minLength: 1, maxLength }).map((all) => all.join(""))
  const property = fc.property(fc.array(word(8), { minLength: 1 }), word(40), (values, text) => {
    const isHidden = [...text].map((_, index) =>
      values.some((value) => text.slice(Math.max(0, index - value.length + 1), index + value.length).includes(value)),
    )
    const shown = [...text].filter((_, index) => !isHidden[index]).join("")
    expect(secretMasker(values)(`${text}.`).replaceAll("[masked]", "")).toBe(`${shown}.`)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

describe("no message quotes a piece of a secret", () => {
  const toy = { name: "toy", detect: () => true, open: () => ({ translate: () => ({ threadId: null, signals: [] }) }) }

  function listening() {
    const [rollcall, messages] = [createRollcall(), []]
    rollcall.onDiagnostic(({ message }) => messages.push(message))
    return { rollcall, messages }
  }

  test.each([
    ["Warning: not logged in.", '"Warning: not logged in."'],
    [`sk-ant-${VALUE}`, '"[masked]"'],
    [`Using ${VALUE} now`, '"Using [masked]"'],
    ["Bad password: swordfish", '"Bad password: [masked]"'],
    [`{"a":${VALUE}}`, "its 30 characters are torn or damaged."],
    [`{"a":1 "${VALUE}"}`, "it goes wrong at character 8 of 34."],
  ])("the line %s", (line, told) => {
    const { rollcall, messages } = listening()
    rollcall.attach(toy).push(line)
    expect(messages).toEqual([`This line is not JSON, and is skipped: ${told}`])
  })

  test.each([VALUE, `${VALUE} ${VALUE}`, `{"a":\n${VALUE}}`, `{"${VALUE}":x,"${VALUE}":1}`])(
    "a parser's, of %j",
    (text) => {
      const thrown = Promise.resolve(text).then(JSON.parse).catch(messageOf)
      return expect(thrown.then((message) => mask(`It failed: ${message}`))).resolves.toBe(
        "It failed: A text is not valid JSON",
      )
    },
  )

  test("an adapter's, or a connection's with an environment of its own", () => {
    const { rollcall, messages } = listening()
    const parsing = { ...toy, open: () => ({ translate: ({ inner }) => JSON.parse(inner) }) }
    const connection = rollcall.attach(parsing, { env: { A_PASSWORD: "correct horse b4ttery" } })
    connection.push({ inner: VALUE })
    connection.push("Trying correct horse b4ttery")
    connection.warn("request_failed", "Refused correct horse b4ttery.")
    expect(messages).toEqual([
      "The toy adapter failed on this frame: A text is not valid JSON",
      'This line is not JSON, and is skipped: "Trying [masked]"',
      "Refused [masked].",
    ])
  })

  test("a damaged recording's", async () => {
    const { rollcall, messages } = listening()
    const play = (...lines) =>
      replay(rollcall, lines.map((line) => JSON.stringify(line)).join("\n"), { adapters: [toy] })
    await play({ rollcall: "recording", version: 1, provider: "toy" }, { rollcall: VALUE })
    expect(messages).toEqual(['A recording has no entry of the kind "[masked]".'])
    await expect(play({ rollcall: "recording", version: VALUE })).rejects.toThrow(/version: it is no number\.$/)
  })

  test("a schema's, of a record's key", () => {
    const check = shapeChecker(Schema.Record({ key: Schema.String, value: Schema.Number }))
    expect(check({ [`sk-${VALUE}`]: VALUE }).problem).toBe("[masked] cannot be this string.")
  })
})

// What only the Effect 4 Schemas have. The suite in integration/effect holds what they share with Effect 3's.

import { fileURLToPath } from "node:url"
import * as Plain from "@agent-rollcall/core"
import { SpawnRefused } from "@agent-rollcall/delegation"
import { DeleteRefused, LeaseLost, StoreFailed } from "@agent-rollcall/store-sql"
import { Ajv2020 } from "ajv/dist/2020.js"
import * as Schema from "effect/Schema"
import { build } from "esbuild"
import { expect, it } from "vitest"
import { heardInRecordings } from "../../../integration/effect/heard.ts"
import * as Model from "../src/model.ts"

const heard = await heardInRecordings()

function validatorOf(model) {
  const { schema, definitions } = Schema.toJsonSchemaDocument(model)
  return new Ajv2020().compile({ ...schema, $defs: definitions })
}

/** Sends a value as JSON that its JSON Schema accepts. A field that the Schema lacks would be lost on the way. */
function sent(model, value) {
  const codec = Schema.toCodecJson(model)
  const json = JSON.parse(JSON.stringify(Schema.encodeSync(codec)(value)))
  const validate = validatorOf(model)
  expect(validate(json) || validate.errors).toBe(true)
  return Schema.decodeSync(codec)(json)
}

it.each(["SubagentEvent", "ItemEvent", "Turn", "View", "RootRecord", "TranscriptEvent", "TranscriptPage", "GuardTrip"])(
  "every %s of every recording fits its JSON Schema",
  (name) => {
    expect(heard[name].length).toBeGreaterThan(100)
    expect(sent(Schema.Array(Model[name]), heard[name])).toEqual(heard[name])
    expect(validatorOf(Model[name])({})).toBe(false)
  },
)

it("diagnostics go through JSON and back", () => {
  const diagnostics = [...heard.Diagnostic]
  const rollcall = Plain.createRollcall()
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  rollcall.attach({ name: "toy", open: () => ({}) }, { file: () => "a.jsonl" }).push("{")
  expect(diagnostics.at(-1)).toMatchObject({ code: "invalid_json", file: "a.jsonl" })
  expect(sent(Schema.Array(Model.Diagnostic), diagnostics)).toEqual(diagnostics)
})

it.each(Object.entries(Model).filter(([name]) => name !== "Json"))(
  "%s has a JSON Schema that refuses a number",
  (_, model) => {
    expect(validatorOf(model)(1)).toBe(false)
  },
)

const EXIT = { code: null, signal: "SIGKILL", wasClosed: false, stderr: "" }

it.each(
  [
    new Plain.UnknownId("a"),
    new Plain.StopRefused("No."),
    new Plain.SendRefused("No."),
    new Plain.InvalidCursor("No."),
    new Plain.InvalidSnapshot("No."),
    new Plain.ProviderUnavailable("No."),
    new Plain.Unauthorized("No."),
    new Plain.RequestRejected("Codex", "turn/start", "No.", -32600),
    new Plain.RequestTimeout("Codex", "turn/start", 50),
    new Plain.ConnectionClosed("Gone.", EXIT),
    new SpawnRefused("too_deep", "No."),
    new StoreFailed("locked", "No."),
    new LeaseLost(),
    new DeleteRefused("No."),
    new Model.AppDataRefused({ message: "No." }),
    new Model.Lagged({ message: "Behind." }),
  ].map((error) => [error._tag, error]),
)("%s goes through JSON and back, and its Schema takes no other error", (tag, error) => {
  const decoded = sent(Model[tag], error)
  expect(decoded).toBeInstanceOf(error.constructor)
  expect(decoded).toMatchObject({ ...error, name: tag, message: error.message })
  expect(decoded.isPassing).toBe(error.isPassing)
  expect(sent(Model[tag], decoded).message).toBe(error.message)
  expect(Schema.is(Model[tag])(new Error(error.message))).toBe(false)
})

it.each([
  ["model", /^effect\//],
  ...["index", "adapter"].map((entry) => [entry, /^(effect\/|@agent-rollcall\/core)/]),
  ...["acp", "claude", "codex", "opencode"].map((entry) => [
    entry,
    RegExp(`^(effect/|@agent-rollcall/(core|${entry}-))`),
  ]),
])("%s.ts loads only %s", async (entry, allowed) => {
  const entryPoints = [fileURLToPath(new URL(`../src/${entry}.ts`, import.meta.url))]
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    format: "esm",
    packages: "external",
    metafile: true,
    write: false,
  })
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports.map(({ path }) => path))
  expect(imports).toContain("effect/Schema")
  expect(imports.filter((path) => !allowed.test(path))).toEqual([])
})

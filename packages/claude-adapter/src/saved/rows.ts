// Loose readings of a saved row. Most rows say nothing of a child, so they are not held to a Schema.

import type { Fields, RunKey } from "@agent-rollcall/core/adapter"

export const countOf = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : undefined

export function timeOf({ timestamp }: Fields): number | undefined {
  const at = typeof timestamp === "string" ? Date.parse(timestamp) : NaN
  return Number.isNaN(at) ? undefined : at
}

/** Run ids are not saved, so a child's file and its parent's both count runs from 1. */
export const nthRun = (count: number): RunKey => ({ key: String(Math.max(count, 1)).padStart(6, "0"), sorts: true })

const QUIET_TYPE = String.raw`"type":"(?:api-request-(?:shape|blob|route)|file-history-snapshot|last-prompt|tools-used)"`
const QUIET_ATTACHMENT =
  String.raw`"parentUuid":(?:null|"[\w-]+"),"isSidechain":(?:true|false),(?:"agentId":"[\w-]+",)?` +
  String.raw`"attachment":\{"type":"(?!queued_command")\w+"`
const QUIET = new RegExp(String.raw`^\{(?:${QUIET_TYPE}|${QUIET_ATTACHMENT})[,}]`)

/** Copies of the system prompt and of each request's content: most of a file's bytes. */
export const isQuiet = (text: string): boolean => QUIET.test(text) && text.endsWith("}")

/** Only a child's attempts at a request are counted. */
export const isQuietInRoot = (text: string): boolean =>
  isQuiet(text) || (text.startsWith('{"type":"api-request",') && text.endsWith("}"))

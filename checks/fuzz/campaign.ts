import { fork } from "node:child_process"
import { fileURLToPath } from "node:url"

export interface Plan {
  /** Files and folders of samples. From case 0, each is first checked as it is. */
  readonly paths: ReadonlyArray<string>
  readonly seed: number
  readonly from: number
  /** How many mutated inputs. */
  readonly count: number
}

export type Message =
  | { readonly type: "working"; readonly label: string }
  | { readonly type: "checked"; readonly isFaulty: boolean }
  | { readonly type: "fault"; readonly text: string }

export interface Outcome {
  inputs: number
  faultyInputs: number
  /** One for each provider and broken promise. */
  readonly faults: Array<string>
}

interface Options {
  readonly onFault?: (text: string) => void
  /** An input takes some milliseconds, so one that takes this long hangs. */
  readonly watchdogMs?: number
  readonly worker?: URL
}

export function runCampaign(plan: Plan, options: Options = {}): Promise<Outcome> {
  const { onFault, watchdogMs = 45_000, worker = new URL("worker.ts", import.meta.url) } = options
  const child = fork(fileURLToPath(worker), [JSON.stringify(plan)], { execArgv: ["--import", "tsx"] })
  const outcome: Outcome = { inputs: 0, faultyInputs: 0, faults: [] }
  let label = "The start"
  let watchdog: NodeJS.Timeout | undefined

  function fail(text: string): void {
    outcome.faults.push(text)
    onFault?.(text)
  }

  child.on("message", (message: Message) => {
    clearTimeout(watchdog)
    watchdog = setTimeout(() => child.kill("SIGKILL"), watchdogMs)
    if (message.type === "working") label = message.label
    else if (message.type === "fault") fail(message.text)
    else {
      outcome.inputs++
      if (message.isFaulty) outcome.faultyInputs++
    }
  })
  return new Promise((resolve, reject) => {
    child.on("error", reject)
    child.on("close", (code, signal) => {
      clearTimeout(watchdog)
      if (child.killed) fail(`${label}\n  It hangs: there was no answer for ${watchdogMs / 1000} s.`)
      else if (code !== 0) fail(`${label}\n  The process ended with ${code ?? signal}.`)
      resolve(outcome)
    })
  })
}

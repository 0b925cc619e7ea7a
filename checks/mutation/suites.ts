// Runs tests with a mutation. It is applied as Vite loads the file, and never on disk.

import { basename, normalize } from "node:path"
import { createVitest, type TestCase } from "vitest/node"
import { ROOT } from "../../scripts/checkout.ts"
import { apply, type Mutation, pathOf } from "./mutation.ts"

export interface Suite {
  readonly include: Array<string>
  readonly testTimeout: number
}

/** Not the test of the manual's diagram, which sees any change of the table and no behaviour. */
export const TESTS: Suite = {
  include: [
    "packages/core/test/{lifecycle,clauses,tree,stop,snapshot,app-owned}*.test.ts",
    "packages/core/test/{guard,roots,send,tasks,transcripts,untold}.test.ts",
  ],
  testTimeout: 5000,
}

export const SIMULATOR: Suite = { include: ["checks/simulation/quick.test.ts"], testTimeout: 120_000 }

/** Gives the first test that fails and why, or null. It rejects if the tests could not run, which shows nothing about them. */
export type FirstFailure = (mutation?: Mutation) => Promise<string | null>

function describe(test: TestCase): string {
  const [why = ""] = test.result().errors?.[0]?.message.split("\n") ?? []
  return `${basename(test.module.moduleId)} > ${test.fullName} (${why.slice(0, 100)})`
}

/** One Vitest for all mutations, so that only the mutated file is transformed again. */
export async function openSuite(suite: Suite): Promise<FirstFailure> {
  let current: Mutation | undefined
  const transform = (source: string, id: string) =>
    current && normalize(id) === pathOf(current) ? apply(current, source) : undefined
  const oneWorker = { pool: "threads", isolate: false, fileParallelism: false } as const
  const env = { ROLLCALL_LONG: "true" }
  const vitest = await createVitest(
    "test",
    { ...suite, ...oneWorker, env, root: ROOT, config: false, watch: false, cache: false, bail: 1, reporters: [{}] },
    { plugins: [{ name: "mutation", enforce: "pre", transform }] },
  )
  await vitest.init()
  const files = await vitest.globTestSpecifications()
  if (files.length === 0) throw new Error(`No test file matches ${suite.include.join(" or ")}.`)

  return async (mutation) => {
    for (const changed of [current, mutation]) if (changed) vitest.invalidateFile(pathOf(changed).replaceAll("\\", "/"))
    current = mutation
    vitest.state.filesMap.clear()
    const { testModules, unhandledErrors } = await vitest.runTestSpecifications(files)
    const [failed] = testModules.flatMap((file) => [...file.children.allTests("failed")])
    if (failed) return describe(failed)
    const [error] = [...testModules.flatMap((file) => file.errors()), ...unhandledErrors]
    if (error === undefined) return null
    throw new Error(`The tests did not run with ${mutation?.name ?? "no mutation"}.`, { cause: error })
  }
}

// One suite holds both Effect APIs to the same behaviour.

import { setImmediate as nextTurn } from "node:timers/promises"
import { describe } from "vitest"
import * as four from "../../packages/effect/test/harness.ts"
import * as three from "../../packages/effect3/test/harness.ts"

const MAJORS = [
  { version: 3, workspace: "effect3", ...three },
  { version: 4, workspace: "effect", ...four },
]

/** Effect 4 hands work from fiber to fiber over turns of the event loop. No test here needs as many as these. */
async function turns() {
  for (let turn = 0; turn < 10; turn++) await nextTurn()
}

function helpersOf({ modules: { Effect }, spelling }) {
  const scoped = (body, ...layers) =>
    layers.reduce((effect, layer) => Effect.provide(effect, layer), Effect.scoped(Effect.gen(body)))
  return {
    /** Lets every fiber do what it can without I/O or time. */
    rest: Effect.promise(turns),
    /** Runs a generator in a scope, with each Layer provided to those before it. */
    run: (body, ...layers) => Effect.runPromise(scoped(body, ...layers)),
    /** As `run`, on `TestClock`. */
    runOnTestClock: (body, ...layers) => Effect.runPromise(scoped(body, ...layers, spelling.testClock)),
  }
}

const describeIn = (majors) => (subpaths, suite) =>
  describe.each(majors)("Effect $version", async (major) => {
    const paths = ["", ...subpaths.map((subpath) => `/${subpath}`)]
    const ours = await Promise.all(paths.map((path) => import(`@agent-rollcall/${major.workspace}${path}`)))
    suite(Object.assign({ version: major.version }, major.modules, major.spelling, helpersOf(major), ...ours))
  })

/** Calls `suite` for each major with its modules, the helpers above, and the exports of our root and of `subpaths`. */
export const describeBoth = describeIn(MAJORS)

/** The same for what the frozen Effect 3 API lacks. */
export const describeFour = describeIn(MAJORS.filter(({ version }) => version === 4))

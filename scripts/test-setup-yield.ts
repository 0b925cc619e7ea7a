// Tests that await no I/O never let the event loop turn. After a minute of them, Vitest takes its own reporter for dead.

import { setImmediate } from "node:timers/promises"
import { afterEach } from "vitest"

afterEach(() => setImmediate())

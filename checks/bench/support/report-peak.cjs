// Preloaded into a measured process, to write its peak resident memory in KiB to descriptor 3.
const { existsSync, readFileSync, writeSync } = require("node:fs")

process.on("exit", () => {
  // On Linux, maxRSS starts from the size of the process that spawned this one.
  const status = existsSync("/proc/self/status") ? readFileSync("/proc/self/status", "utf8") : ""
  writeSync(3, /VmHWM:\s*(\d+)/.exec(status)?.[1] ?? String(process.resourceUsage().maxRSS))
})

// What libsql must be told, and what it fails to say, on the systems where it differs.

import { resolve } from "node:path"
import { pathToFileURL } from "node:url"

/** SQLite refuses a URL with a host, so a path such as `\\server\share\file` goes in whole, escaped. */
export function sqliteUrlOf(path: string): string {
  const whole = resolve(path)
  return whole.startsWith("\\\\") ? `file:${encodeURIComponent(whole)}` : pathToFileURL(path).href
}

/** The cause in plain words, if this is the message of a libsql that is installed but has no binary to load. */
export function missingBuildIn(message: string): string | undefined {
  if (!/Cannot find module '@libsql\/|Neon: unsupported/.test(message)) return undefined
  const system = `${process.platform}-${process.arch}`
  return system === "win32-arm64"
    ? "libsql has no build for Windows on Arm. Use the x64 build of Node, which Windows emulates"
    : `libsql has no build for ${system}, or was installed for another system or without its optional dependencies`
}

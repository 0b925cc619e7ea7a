#!/usr/bin/env node
// The built command's entry, in CommonJS. It runs the bundle of ../main.ts, which lies beside it, from cached bytecode.

import { closeSync, fstatSync, openSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { Script } from "node:vm"
import { codeCache } from "./code-cache.ts"

const filename = join(__dirname, "main.js")
const descriptor = openSync(filename, "r")
const { ino, size, ctimeMs } = fstatSync(descriptor)
const source = `(function (require, __filename) {${readFileSync(descriptor, "utf8")}\n})`
closeSync(descriptor)

// Each command runs other code, and its help next to none of it.
const [name = "", ...args] = process.argv.slice(2)
const isCached =
  /^[a-z]+$/.test(name) && !args.includes("--help") && !args.includes("-h") && !process.env.NODE_DISABLE_COMPILE_CACHE
const cache = isCached ? codeCache(name, `${process.version} ${process.arch} ${ino} ${size} ${ctimeMs};`) : undefined

const cachedData = cache?.read()
const script = new Script(source, { filename, ...(cachedData && { cachedData }) })
if (cachedData === undefined || script.cachedDataRejected) {
  process.on("exit", (code) => code === 0 && cache?.write(script.createCachedData()))
}
script.runInThisContext()(require, filename)

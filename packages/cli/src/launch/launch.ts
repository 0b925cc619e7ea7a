#!/usr/bin/env node
// The built command's entry, in CommonJS. Node's compile cache, which came with 22.8, keeps only what is loaded after it
// is turned on, so the command itself lies in another file.

const nodeModule: { enableCompileCache?: () => unknown } = require("node:module")

nodeModule.enableCompileCache?.()
require("./main.js")

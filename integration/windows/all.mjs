// These run in Windows' Node, on the built package, with Node's own runner. One process is much quicker under wine.

import "./commands.mjs"
import "./files.mjs"
import "./providers.mjs"

// Reads the batch files that npm, pnpm and Yarn write for a package's command on Windows. To start what one leads to
// spares the arguments from cmd.exe, which cannot carry them all, and makes the provider this process's own child.

export interface Shim {
  readonly target: string
  /** For a script: the Node that the shim tries before the PATH's, and its flags. */
  readonly node: { readonly path: string; readonly flags: ReadonlyArray<string> } | undefined
  /** What pnpm puts at the front of NODE_PATH. */
  readonly nodePath: string | undefined
}

/** The lines that only find the shim's folder and choose a Node. */
const FRAME = new RegExp(
  String.raw`^(?:|ECHO off|SETLOCAL|ENDLOCAL|GOTO start|:start|(?:CALL )?:find_dp0|SET dp0=%~dp0|EXIT /b(?: %errorlevel%)?|` +
    String.raw`IF EXIST "%(?:~dp0|dp0%)\\node\.exe" \(|IF NOT DEFINED NODE_PATH \(|\) ELSE \(|\)|` +
    String.raw`SET "_prog=(?:%(?:~dp0|dp0%)\\node\.exe|node)"|SET PATHEXT=%PATHEXT:;\.JS;=;%|SET "NODE_PATH=[^"]*")$`,
  "i",
)
const BEFORE_START = /^endLocal & goto #_undefined_# 2>NUL \|\| title %COMSPEC% & (?:set PATHEXT=\S+ & )?/i
const START =
  /^(?:(node|"%_prog%"|"(?<node>[^"]*\\node\.exe)") +(?<flags>(?:-[^\s"%&|<>^]+ +)*))?"(?<target>[^"]+)" +%\*$/i
const NODE_PATH = /SET "NODE_PATH=([^"]*)"/i
const OWN_FOLDER = /%~dp0|%dp0%/gi

/** Undefined for a batch file that does anything more, such as set a variable, since only cmd.exe can do that. */
export function readShim(text: string, folder: string): Shim | undefined {
  const lines = text.split("\n").map((line) => line.trim().replace(/^@/, "").replace(BEFORE_START, ""))
  const starts = lines.filter((line) => !FRAME.test(line)).map((line) => START.exec(line))
  const start = starts.at(-1)
  const { node = "%~dp0node.exe", flags = "", target = "" } = start?.groups ?? {}
  if (!start || starts.some((other) => other?.groups?.target !== target)) return undefined
  const nodePath = NODE_PATH.exec(text)?.[1]
  const isFixed = (path: string) => /^(?:%~dp0|%dp0%|[a-z]:\\|\\\\)[^%]*$/i.test(path)
  if (![node, target, ...(nodePath?.split(";") ?? [])].every(isFixed)) return undefined

  const expand = (path: string) => path.replace(OWN_FOLDER, () => `${folder}\\`).replace(/(?<=[^;])\\+/g, "\\")
  return {
    target: expand(target),
    node: start[1] === undefined ? undefined : { path: expand(node), flags: flags.split(" ").filter(Boolean) },
    nodePath: nodePath && expand(nodePath),
  }
}

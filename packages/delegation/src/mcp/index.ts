export { type Grant, type HttpOptions, type HttpServer, serveHttp } from "./http.ts"
export { serveStdio, type StdioOptions, type StdioServer } from "./stdio.ts"

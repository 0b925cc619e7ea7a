// For the Effect 3 face. It is not published.

export { openHost, openReading, type Reading, type StoreReaderService, type StoreService } from "./host.ts"
export type { Cursor } from "./log.ts"
export { plainRollcall } from "./promises.ts"

// For the Effect 3 face. It is not published.

export { type Reading, openHost, openReading } from "./host.ts"
export { type Cursor } from "./log.ts"
export { plainRollcall } from "./promises.ts"
export { type StoreReaderService, type StoreService } from "./service.ts"

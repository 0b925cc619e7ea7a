export { FakeProvider, type FakeService } from "./fake/layer.ts"

export {
  BrokenPromise,
  type ConformanceOptions,
  type ConformanceRecording,
  type ExpectedSubagent,
  type ExpectedTask,
  type Owners,
  type PromiseName,
} from "./conformance/case.ts"
export { orderFaults } from "./conformance/order.ts"
export { assertConformance, conformance, type ConformanceCheck } from "./conformance/suite.ts"
export { checkDeliveries, type Delivered, DeliveryFailed, type DeliveryOptions, play } from "./deliveries/search.ts"
export type { Delivery, Seeded } from "./deliveries/kinds.ts"
export type { Played, PlayLog } from "./play/play.ts"
export { type ChildFields, type ChildState, ExpectationFailed, type Stepper, stepThrough } from "./play/stepper.ts"
export type { RecordingSource, RecordingStep } from "./play/steps.ts"
export type { BuildOptions, BuiltScenario } from "./scenario/build.ts"
export { InvalidScenario } from "./scenario/cast.ts"
export { type Scenario, scenario, type SpawnOptions } from "./scenario/scenario.ts"
export { ClientStrayed, type Fake, type FakeOptions, fakeProvider, type FakeSource } from "./fake/provider.ts"
export { createRecorder, type Recorder, type RecorderOptions } from "./record/recorder.ts"

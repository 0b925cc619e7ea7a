// Runs in the page, before the page's own script. Each time ends once the frame that shows the change is painted.

const painted = () =>
  new Promise((resolve) =>
    requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel()
      port1.onmessage = () => resolve(performance.now())
      port2.postMessage(null)
    }),
  )

const until = async (holds) => {
  while (!holds()) await new Promise(requestAnimationFrame)
}

window.firstRows = until(() => document.querySelector(".child")).then(painted)

const SHOWN = {
  key: () => document.querySelector('[aria-selected="true"]')?.id,
  // The selected row is drawn wherever it is.
  scroll: () => document.querySelector('.child[aria-selected="false"]')?.style.top,
  sort: () => document.querySelector('.columns [aria-pressed="true"]')?.ariaLabel,
  search: () => document.querySelector('.filters [role="status"]').textContent,
}

/** Sets `window.latency` to the time from the next input of this kind, its wait in the queue included. */
window.arm = (kind) => {
  const before = SHOWN[kind]()
  window.latency = new Promise((resolve) => {
    let start
    addEventListener(kind === "scroll" ? "wheel" : "keydown", ({ timeStamp }) => (start = timeStamp), {
      once: true,
      capture: true,
      passive: true,
    })
    const observer = new MutationObserver(() => {
      if (start === undefined || SHOWN[kind]() === before) return
      observer.disconnect()
      painted().then((end) => resolve(end - start))
    })
    observer.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true })
    setTimeout(() => resolve(Infinity), 5000)
  })
}

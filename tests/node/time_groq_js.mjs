// Times groq-js at its best: documents already parsed and sorted, references resolved through a Map, code already
// optimised by the JIT compiler, and the faster of its two evaluators.
//
//   node time_groq_js.mjs DATA.ndjson CAP_SECONDS < queries.json        (an object of query texts by name)
//
// Prints {name, ms, result} for each query. One that is stopped at the cap prints {name, ms, capped: true}.
import {once} from 'node:events'
import fs from 'node:fs'
import {Worker, isMainThread, parentPort, workerData} from 'node:worker_threads'

import {evaluate, evaluateSync, parse, toJS} from 'groq-js'

const MOST_RUNS = 200
const TIMED_MS = 200

const milliseconds = ({user, system}) => (user + system) / 1000

// Neither evaluator can be interrupted, so they run in a worker that is replaced when it overruns.
async function coordinate([dataPath, capSeconds]) {
  const capMs = Number(capSeconds) * 1000
  let worker

  async function measure(evaluator, query) {
    if (!worker) {
      worker = new Worker(new URL(import.meta.url), {workerData: dataPath, resourceLimits: {maxOldGenerationSizeMb: 8192}})
      await once(worker, 'message')
    }
    const started = await worker.cpuUsage()
    const reply = once(worker, 'message').then(([message]) => message)
    worker.postMessage({evaluator, query})
    while (milliseconds(await worker.cpuUsage(started)) < capMs + TIMED_MS) {
      const outcome = await Promise.race([reply, new Promise((resolve) => setTimeout(resolve, 50))])
      if (outcome !== undefined) return outcome
    }
    await worker.terminate()
    worker = undefined
  }

  for (const [name, query] of Object.entries(JSON.parse(fs.readFileSync(0, 'utf8')))) {
    const outcomes = [await measure('eager', query), await measure('lazy', query)]
    const [best] = outcomes.filter(Boolean).sort((a, b) => a.ms - b.ms)
    if (outcomes.every((outcome) => outcome === null)) throw new Error(`groq-js cannot run ${name}`)
    console.log(JSON.stringify({name, ...(best ?? {ms: capMs, capped: true})}))
  }
  await worker?.terminate()
}

function work(dataPath) {
  const lines = fs.readFileSync(dataPath, 'utf8').trimEnd().split('\n')
  const dataset = lines.map((line) => JSON.parse(line)).sort((a, b) => (a._id < b._id ? -1 : 1))
  const byId = new Map(dataset.map((document) => [document._id, document]))
  const lookup = ({_ref}) => byId.get(_ref) ?? null
  const evaluators = {
    eager: (tree) => toJS(evaluateSync(tree, {dataset, dereference: lookup})),
    lazy: async (tree) => (await evaluate(tree, {dataset, dereference: async (ref) => lookup(ref)})).get(),
  }

  parentPort.on('message', async ({evaluator, query}) => {
    const times = []
    const started = process.threadCpuUsage()
    const used = () => milliseconds(process.threadCpuUsage(started))
    let result
    try {
      while (times.length < MOST_RUNS && used() < TIMED_MS) {
        const start = performance.now()
        result = await evaluators[evaluator](parse(query))
        times.push(performance.now() - start)
      }
    } catch {
      return parentPort.postMessage(null) // the eager evaluator lacks some functions
    }
    // The processor's clock is too coarse for one run, and a busy machine stretches the other. The lower figure counts.
    const median = times.sort((a, b) => a - b)[(times.length - 1) >> 1]
    parentPort.postMessage({ms: Math.min(median, used() / times.length || median), result})
  })
  parentPort.postMessage('ready')
}

await (isMainThread ? coordinate(process.argv.slice(2)) : work(workerData))

// A stand-in for Sanity's query, export and listen APIs on loopback, which evaluates with groq-js.
// Tests set it up through /control. It prints its port, and ends when its standard input does.
import {createServer} from 'node:http'
import {json} from 'node:stream/consumers'
import {evaluate, parse} from 'groq-js'

const token = process.argv[2]
const datasets = new Map()
const listeners = new Set()
const counts = {query: 0, export: 0, listen: 0}
let down = false

function inPerspective(documents, perspective) {
  if (perspective === 'raw') return documents
  const shown = new Map(documents.filter((d) => !/^(drafts|versions)\./.test(d._id)).map((d) => [d._id, d]))
  const prefix = perspective === 'drafts' ? 'drafts.' : `versions.${perspective}.`
  for (const document of perspective === 'published' ? [] : documents.filter((d) => d._id.startsWith(prefix))) {
    const _id = document._id.slice(prefix.length)
    if (perspective !== 'drafts' && document._system?.delete) shown.delete(_id)
    else shown.set(_id, {...document, _id, _originalId: document._id})
  }
  return [...shown.values()].sort(byId)
}

const byId = (a, b) => (a._id < b._id ? -1 : a._id > b._id ? 1 : 0)

async function query(request, url, documents) {
  const fields = [...url.searchParams].filter(([name]) => name.startsWith('$'))
  const {query, params} =
    request.method === 'POST'
      ? await json(request)
      : {
          query: url.searchParams.get('query'),
          params: Object.fromEntries(fields.map(([name, value]) => [name.slice(1), JSON.parse(value)])),
        }
  try {
    const dataset = inPerspective(documents, url.searchParams.get('perspective'))
    const dereference = ({_ref}) => dataset.find((document) => document._id === _ref) ?? null
    const options = {dataset, params, dereference, timestamp: new Date('2025-01-01T00:00:00Z')}
    return [200, {ms: 1, result: await (await evaluate(parse(query, {params}), options)).get()}]
  } catch (error) {
    return [400, {error: {type: 'queryParseError', description: `${error.message} in ${query}`, query}}]
  }
}

function control({dataset, documents, events = [], drop, ...rest}) {
  if (documents) datasets.set(dataset, documents.toSorted(byId))
  down = rest.down ?? down
  for (const listener of listeners) {
    for (const event of events) listener.write(`event: mutation\ndata: ${JSON.stringify(event)}\n\n`)
    if (drop) listener.destroy()
  }
  return [200, counts]
}

async function answer(request, response) {
  const url = new URL(request.url, 'http://127.0.0.1')
  if (url.pathname === '/control') return control(await json(request))
  const [, api, name] = url.pathname.match(/^\/v\d{4}-\d\d-\d\d\/data\/(query|export|listen)\/(.+)$/) ?? []
  if (down) return [500, {error: 'Internal Server Error', message: 'down'}]
  if (request.headers.authorization !== `Bearer ${token}`) return [401, {error: 'Unauthorized', message: 'No session'}]
  if (!datasets.has(name)) return [404, {error: 'Dataset not found', message: `No dataset ${name}`}]
  counts[api]++
  if (api === 'query') return query(request, url, datasets.get(name))
  if (api === 'export') return void response.end(datasets.get(name).map((d) => JSON.stringify(d) + '\n').join(''))
  response.writeHead(200, {'content-type': 'text/event-stream'})
  response.write(':\n\nevent: welcome\ndata: {"listenerName": "stand-in"}\n\n')
  listeners.add(response)
  response.on('close', () => listeners.delete(response))
}

const server = createServer(async (request, response) => {
  const [status, body] = (await answer(request, response)) ?? []
  if (status) response.writeHead(status, {'content-type': 'application/json'}).end(JSON.stringify(body))
})
server.listen(0, '127.0.0.1', () => console.log(server.address().port))
process.stdin.on('end', () => process.exit()).resume()

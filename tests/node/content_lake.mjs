// A stand-in for Sanity's query, export and listen APIs on loopback, which evaluates with groq-js.
// Tests set it up through /control. It prints its port, and ends when its standard input does.
import {createServer} from 'node:http'
import {json} from 'node:stream/consumers'
import {evaluate, parse} from 'groq-js'

const token = process.argv[2]
const datasets = new Map()
const listeners = new Set()
const counts = {query: 0, export: 0, listen: 0, queries: []}
const sent = [] // every event so far. An event's id is its position, from 1

// Sanity closes a listener after 30 minutes, and an export after 5. Tests shorten both. An export's time is counted in
// documents: it is cut after `exportDocuments`, and by cursor each reply has `pageDocuments`.
const settings = {down: false, resumable: true, listenerSeconds: 1800, exportDocuments: Infinity, pageDocuments: 1000}

// A stack's layers are laid over the published documents from the last to the first, so that the first wins.
function inPerspective(documents, perspective) {
  if (perspective === 'raw') return documents
  const published = documents.filter((d) => !/^(drafts|versions)\./.test(d._id))
  if (perspective === 'published') return published
  const shown = new Map(published.map((d) => [d._id, {...d, _originalId: d._id}]))
  for (const layer of perspective.split(',').reverse()) {
    const prefix = layer === 'drafts' ? 'drafts.' : `versions.${layer}.`
    for (const document of documents.filter((d) => d._id.startsWith(prefix))) {
      const _id = document._id.slice(prefix.length)
      if (layer !== 'drafts' && document._system?.delete) shown.delete(_id)
      else shown.set(_id, {...document, _id, _originalId: document._id})
    }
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
  counts.queries = [...counts.queries.slice(-19), query]
  try {
    const dataset = inPerspective(documents, url.searchParams.get('perspective'))
    const dereference = ({_ref}) => dataset.find((document) => document._id === _ref) ?? null
    const options = {dataset, params, dereference, timestamp: new Date('2025-01-01T00:00:00Z')}
    return [200, {ms: 1, result: await (await evaluate(parse(query, {params}), options)).get()}]
  } catch (error) {
    return [400, {error: {type: 'queryParseError', description: `${error.message} in ${query}`, query}}]
  }
}

function exportDocuments(url, response, documents) {
  const line = (value) => JSON.stringify(value) + '\n'
  const cursor = url.searchParams.get('nextCursor')
  const rest = documents.filter((d) => d._id > Buffer.from(cursor ?? '', 'base64').toString())
  const page = cursor === null ? rest : rest.slice(0, settings.pageDocuments)
  const text = page.slice(0, settings.exportDocuments).map(line).join('')
  if (page.length > settings.exportDocuments) response.write(text, () => response.destroy())
  else if (page.length === rest.length) response.end(text)
  else response.end(text + line({nextCursor: Buffer.from(page.at(-1)._id).toString('base64')}))
}

function listen(request, url, response) {
  const resumes = settings.resumable && url.searchParams.get('enableResume') === 'true'
  const last = resumes ? request.headers['last-event-id'] : undefined
  response.writeHead(200, {'content-type': 'text/event-stream'})
  response.write(`:\n\nevent: ${last ? 'welcomeback' : 'welcome'}\ndata: {"listenerName": "stand-in"}\n\n`)
  if (last) response.write(sent.slice(Number(last)).join(''))
  listeners.add(response)
  const timer = setTimeout(() => close(response), settings.listenerSeconds * 1000)
  response.on('close', () => (clearTimeout(timer), listeners.delete(response)))
}

function close(listener) {
  listeners.delete(listener)
  listener.end()
}

// `close` ends the listeners before the events are sent, as their time running out does. `drop` cuts them afterwards.
function control({dataset, documents, events = [], close: closing, drop, ...rest}) {
  if (documents) datasets.set(dataset, documents.toSorted(byId))
  Object.assign(settings, rest)
  if (closing) listeners.forEach(close)
  for (const event of events) {
    sent.push(`id: ${sent.length + 1}\nevent: mutation\ndata: ${JSON.stringify(event)}\n\n`)
    for (const listener of listeners) listener.write(sent.at(-1))
  }
  if (drop) for (const listener of listeners) listener.destroy()
  return [200, counts]
}

async function answer(request, response) {
  const url = new URL(request.url, 'http://127.0.0.1')
  if (url.pathname === '/control') return control(await json(request))
  const [, api, name] = url.pathname.match(/^\/v\d{4}-\d\d-\d\d\/data\/(query|export|listen)\/(.+)$/) ?? []
  if (settings.down) return [500, {error: 'Internal Server Error', message: 'down'}]
  if (request.headers.authorization !== `Bearer ${token}`) return [401, {error: 'Unauthorized', message: 'No session'}]
  if (!datasets.has(name)) return [404, {error: 'Dataset not found', message: `No dataset ${name}`}]
  counts[api]++
  if (api === 'query') return query(request, url, datasets.get(name))
  if (api === 'export') return exportDocuments(url, response, datasets.get(name))
  listen(request, url, response)
}

const server = createServer(async (request, response) => {
  const [status, body] = (await answer(request, response)) ?? []
  if (status) response.writeHead(status, {'content-type': 'application/json'}).end(JSON.stringify(body))
})
server.listen(0, '127.0.0.1', () => console.log(server.address().port))
process.stdin.on('end', () => process.exit()).resume()

// node baseline_server.mjs DATA.ndjson TOOLS.json TOKEN: the gateway that one would write with the TypeScript SDK
// (a server per request) and groq-js. It prints its URL; the path, /eager or /lazy, chooses groq-js's evaluator.
// It is at its best: documents are parsed and sorted once, references go through a Map, and schemas are compiled
// once. It checks a token, and has no View, revision check, warnings, rate limit or audit log.
import {createHash, timingSafeEqual} from 'node:crypto'
import {readFileSync} from 'node:fs'
import http from 'node:http'
import {toNodeHandler} from '@modelcontextprotocol/node'
import {McpServer, createMcpHandler, fromJsonSchema} from '@modelcontextprotocol/server'
import {evaluate, evaluateSync, parse, toJS} from 'groq-js'

const [dataPath, toolsPath, token] = process.argv.slice(2)
const dataset = readFileSync(dataPath, 'utf8')
  .split('\n')
  .filter(Boolean)
  .map((line) => JSON.parse(line))
  .sort((a, b) => (a._id < b._id ? -1 : 1))
const byId = new Map(dataset.map((document) => [document._id, document]))
const dereference = (reference) => byId.get(reference._ref) ?? null
const tools = JSON.parse(readFileSync(toolsPath, 'utf8')).map((tool) => ({
  ...tool,
  inputSchema: fromJsonSchema(tool.inputSchema),
  outputSchema: tool.outputSchema && fromJsonSchema(tool.outputSchema),
}))

function handler(run) {
  async function groqQuery({query, params = {}}) {
    const result = await run(parse(query, {params}), params)
    return {content: [{type: 'text', text: JSON.stringify({meta: {executedQuery: query}, result})}]}
  }
  return toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({name: 'baseline', version: '1'})
      // The other tools are only ever listed.
      for (const {name, ...definition} of tools) server.registerTool(name, definition, groqQuery)
      return server
    }),
  )
}

const handlers = {
  '/eager': handler((tree, params) => toJS(evaluateSync(tree, {dataset, params, dereference}))),
  '/lazy': handler(async (tree, params) => {
    const value = await evaluate(tree, {dataset, params, dereference: async (reference) => dereference(reference)})
    return value.get()
  }),
}

const digest = (text) => createHash('sha256').update(text).digest()
const expected = digest(`Bearer ${token}`)
const server = http.createServer((request, response) => {
  if (timingSafeEqual(digest(request.headers.authorization ?? ''), expected)) handlers[request.url](request, response)
  else response.writeHead(401).end()
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))

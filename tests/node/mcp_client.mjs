// node mcp_client.mjs CLIENT PLAN: makes the plan's calls with one of the JavaScript clients, and prints what it saw.
const [name, plan] = process.argv.slice(2)
const {url, token, calls} = JSON.parse(plan)
const headers = {Authorization: `Bearer ${token}`}

async function official({Client}, {StreamableHTTPClientTransport}, options) {
  const client = new Client({name: 'test', version: '1'}, options)
  const transport = new StreamableHTTPClientTransport(new URL(url), {requestInit: {headers}})
  await client.connect(transport)
  return {
    version: transport.protocolVersion,
    tools: (await client.listTools()).tools.map((tool) => tool.name),
    call: (name, args) => client.callTool({name, arguments: args}),
    close: () => client.close(),
  }
}

async function typescript2(options) {
  const sdk = await import('@modelcontextprotocol/client')
  return official(sdk, sdk, options)
}

const clients = {
  'typescript-2': () => typescript2({versionNegotiation: {mode: 'auto'}}),
  'typescript-2-handshake': () => typescript2({}),
  'typescript-1': async () =>
    official(
      await import('@modelcontextprotocol/sdk/client/index.js'),
      await import('@modelcontextprotocol/sdk/client/streamableHttp.js'),
    ),
  'ai-sdk': async () => {
    const {createMCPClient} = await import('@ai-sdk/mcp')
    const client = await createMCPClient({transport: {type: 'http', url, headers}})
    const tools = await client.tools()
    return {
      version: client.protocolVersion,
      tools: Object.keys(tools),
      call: (name, args) =>
        tools[name]?.execute(args, {toolCallId: name, messages: []}) ?? client.callTool({name, arguments: args}),
      close: () => client.close(),
    }
  },
}

const {version, tools, call, close} = await clients[name]()
const answers = []
for (const [tool, args] of calls) {
  answers.push(
    await call(tool, args).then(
      ({content, isError}) => ({text: content[0].text, failed: isError}),
      (error) => ({code: error.code ?? error.message}),
    ),
  )
}
await close()
console.log(JSON.stringify({version, tools, answers}))

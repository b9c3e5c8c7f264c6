// node token_proxy.mjs URL TOKEN: a loopback proxy that adds the token, which the conformance runner cannot send.
// It prints its own URL. Every other header, Host included, passes as it came.
import http from 'node:http'

const [target, token] = process.argv.slice(2)

const proxy = http.createServer((request, response) => {
  const headers = [...request.rawHeaders, 'Authorization', `Bearer ${token}`]
  const forwarded = http.request(target, {method: request.method, headers}, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode, answer.rawHeaders))
  })
  forwarded.on('error', () => response.destroy())
  response.on('close', () => response.writableFinished || forwarded.destroy())
  request.pipe(forwarded)
})
proxy.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${proxy.address().port}/mcp`))

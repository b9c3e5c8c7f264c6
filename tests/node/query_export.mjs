// What `vitrine query GROQ EXPORT` does, with groq-js: node query_export.mjs GROQ EXPORT
import {readFileSync} from 'node:fs'
import {gunzipSync} from 'node:zlib'
import {evaluate, parse} from 'groq-js'

const [query, path] = process.argv.slice(2)
const tar = gunzipSync(readFileSync(path))
const files = {}
for (let at = 0; tar[at]; ) {
  const name = tar.toString('utf8', at, at + 100).split('\0')[0]
  const size = parseInt(tar.toString('utf8', at + 124, at + 136), 8)
  files[name.split('/').pop()] = tar.toString('utf8', at + 512, at + 512 + size)
  at += 512 + Math.ceil(size / 512) * 512
}

const details = JSON.parse(files['assets.json'])
const assets = new Map()
function restore(_, value) {
  const marker = value?._sanityAsset?.match(/^(\w+)@.*\/([0-9a-f]{40})(.*)\.(\w+)$/)
  if (!marker) return value
  const [, kind, sha1, size, extension] = marker
  const _id = `${kind}-${sha1}${size}-${extension}`
  assets.set(_id, {...details[`${kind}-${sha1}`], _id, _type: `sanity.${kind}Asset`})
  return {...value, _sanityAsset: undefined, asset: {_type: 'reference', _ref: _id}}
}

const documents = files['data.ndjson'].split('\n').filter(Boolean).map((line) => JSON.parse(line, restore))
const dataset = [...documents, ...assets.values()].sort((a, b) => (a._id < b._id ? -1 : 1))
console.log(JSON.stringify(await (await evaluate(parse(query), {dataset})).get(), null, 2))

// Wait for Directus, seed it once through its REST API, and write ready.json. Run by start.sh.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [magazineFile, serverPid] = process.argv.slice(2);
const { PUBLIC_URL: url, ADMIN_TOKEN: adminToken } = process.env;
const BATCH = 20; // articles, which stays within the 1 MB that Directus accepts
const CONTENT = ["authors", "categories", "articles", "articles_categories"];

async function api(path, body, method = "POST") {
  const headers = { authorization: `Bearer ${adminToken}`, "content-type": "application/json" };
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
  return response.status === 204 ? null : (await response.json()).data;
}

function write(file, value) {
  fs.writeFileSync(`${file}.new`, JSON.stringify(value));
  fs.renameSync(`${file}.new`, file);
}

async function createModel() {
  const field = (name, type, meta = { interface: "input" }, schema = {}) => ({ field: name, type, meta, schema });
  const id = field("id", "integer", { hidden: true }, { is_primary_key: true, has_auto_increment: true });
  const stamp = (when) => field(`date_${when}`, "timestamp", { special: [`date-${when}`], interface: "datetime", readonly: true });
  const common = [id, stamp("created"), stamp("updated"), field("slug", "string", { interface: "input" }, { is_unique: true })];
  const choices = ["published", "draft", "archived"].map((value) => ({ text: value, value }));
  const create = (collection, fields, meta = {}) => api("/collections", { collection, fields, meta, schema: {} });

  await create("authors", [...common, field("name", "string"), field("country", "string")]);
  await create("categories", [...common, field("name", "string"), field("articles", "alias", { special: ["m2m"] }, null)]);
  await create(
    "articles",
    [
      ...common,
      field("status", "string", { interface: "select-dropdown", options: { choices } }, { default_value: "draft", is_nullable: false }),
      field("title", "string"),
      field("date", "timestamp", { interface: "datetime" }),
      field("views", "integer"),
      field("author", "integer", { interface: "select-dropdown-m2o", special: ["m2o"] }),
      field("categories", "alias", { interface: "list-m2m", special: ["m2m"] }, null),
      field("body", "text", { interface: "input-rich-text-html" }),
    ],
    { versioning: true, archive_field: "status", archive_value: "archived", unarchive_value: "draft" },
  );
  const keys = ["articles_id", "categories_id"].map((name) => field(name, "integer", { hidden: true }));
  await create("articles_categories", [id, ...keys], { hidden: true });
  for (const [collection, name, related_collection, meta] of [
    ["articles", "author", "authors", {}],
    ["articles_categories", "articles_id", "articles", { one_field: "categories", junction_field: "categories_id" }],
    ["articles_categories", "categories_id", "categories", { one_field: "articles", junction_field: "articles_id" }],
  ]) {
    await api("/relations", { collection, field: name, related_collection, meta, schema: { on_delete: "SET NULL" } });
  }
}

function html({ heading, paragraph, bullets, link, href }) {
  const escape = (text) => text.replace(/[&<>"]/g, (c) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" })[c]);
  if (heading) return `<h2>${escape(heading)}</h2>`;
  if (bullets) return `<ul>\n${bullets.map((item) => `<li>${escape(item)}</li>\n`).join("")}</ul>`;
  if (link) return `<p><a href="${escape(href)}">${escape(link)}</a></p>`;
  return `<p>${escape(paragraph)}</p>`;
}

async function seed(magazine) {
  const ids = {};
  for (const collection of ["authors", "categories"]) {
    const items = await api(`/items/${collection}?limit=-1`, magazine[collection]);
    ids[collection] = Object.fromEntries(items.map((item) => [item.slug, item.id]));
  }
  for (let start = 0; start < magazine.articles.length; start += BATCH) {
    const batch = magazine.articles.slice(start, start + BATCH);
    const items = batch.map(({ pendingTitle, author, categories, body, ...rest }) => ({
      ...rest,
      author: ids.authors[author],
      categories: categories.map((slug) => ({ categories_id: ids.categories[slug] })),
      body: body.map(html).join("\n"),
    }));
    for (const { id, slug } of await api("/items/articles?fields=id,slug", items)) {
      const { pendingTitle } = batch.find((article) => article.slug === slug);
      if (!pendingTitle) continue;
      const version = await api("/versions", { key: "draft", name: "Draft", collection: "articles", item: String(id) });
      await api(`/versions/${version.id}/save`, { title: pendingTitle });
    }
  }
}

// A user with a static token, no access to the app, and nothing but these read permissions.
async function reader(name, collections, filters = {}) {
  const permissions = collections.map((collection) => ({ collection, action: "read", fields: ["*"], permissions: filters[collection] }));
  const policy = await api("/policies", { name, permissions });
  const token = randomBytes(24).toString("hex");
  await api("/users", { first_name: name, token, policies: [{ policy: policy.id }] });
  return token;
}

async function setUp() {
  await createModel();
  await seed(JSON.parse(fs.readFileSync(magazineFile)));
  await api("/settings", { mcp_enabled: true }, "PATCH");
  const schema = ["directus_collections", "directus_fields", "directus_relations"];
  return {
    readToken: await reader("integration", [...CONTENT, ...schema, "directus_versions", "directus_activity"]),
    mcpToken: await reader("agent", [...CONTENT, ...schema], { articles: { status: { _eq: "published" } } }),
  };
}

while (!(await fetch(`${url}/server/ping`).catch(() => null))?.ok) {
  process.kill(Number(serverPid), 0); // Throws if the server has gone.
  await sleep(500);
}
try {
  if (!fs.existsSync("tokens.json")) write("tokens.json", await setUp());
  write("ready.json", { url, mcpUrl: `${url}/mcp`, adminToken, ...JSON.parse(fs.readFileSync("tokens.json")) });
} catch (error) {
  console.error(error);
  process.kill(Number(serverPid));
}

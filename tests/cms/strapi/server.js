// Writes a Strapi project into the current folder, seeds it once, and serves it. Run by start.sh.
const fs = require("node:fs");
const path = require("node:path");
const { createStrapi } = require("@strapi/strapi");
const { errors } = require("@strapi/utils");
const { COMPONENTS, TYPES, uid } = require("./model.js");

function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}.new`, text);
  fs.renameSync(`${file}.new`, file);
}

function writeProject() {
  const { SECRET: secret, PORT: port } = process.env;
  const config = {
    server: {
      host: "127.0.0.1",
      port: Number(port),
      app: { keys: [secret] },
      mcp: { enabled: true },
      logger: { updates: { enabled: false } },
    },
    logger: { level: "warn" },
    admin: {
      serveAdminPanel: false,
      ai: { enabled: false },
      auth: { secret },
      apiToken: { salt: secret },
      transfer: { token: { salt: secret } },
      secrets: { encryptionKey: secret },
    },
    database: { connection: { client: "sqlite", connection: { filename: path.resolve("data.db") }, useNullAsDefault: true } },
    api: { rest: { defaultLimit: 25, maxLimit: 100, withCount: true } }, // As in a new project.
  };
  for (const [name, value] of Object.entries(config)) write(`config/${name}.json`, JSON.stringify(value));
  fs.mkdirSync("public/uploads", { recursive: true });
  const title = (name) => name[0].toUpperCase() + name.slice(1);
  for (const [name, attributes] of Object.entries(COMPONENTS)) {
    const schema = { collectionName: `components_${name}`, info: { displayName: title(name) }, attributes };
    write(`src/components/shared/${name}.json`, JSON.stringify(schema));
  }
  for (const [type, { plural, description, ...rest }] of Object.entries(TYPES)) {
    const info = { singularName: type, pluralName: plural, displayName: title(type), description };
    const schema = { kind: "collectionType", collectionName: plural, info, options: {}, ...rest };
    write(`src/api/${type}/content-types/${type}/schema.json`, JSON.stringify(schema, null, 2));
    for (const [folder, part] of Object.entries({ controllers: "Controller", routes: "Router", services: "Service" })) {
      const code = `module.exports = require("@strapi/strapi").factories.createCore${part}("${uid(type)}");\n`;
      write(`src/api/${type}/${folder}/${type}.js`, code);
    }
  }
}

// The admin panel can do these, and the REST API cannot.
function addEditorsRoutes(strapi) {
  const post = (path, act) => ({ method: "POST", path, config: { auth: false }, handler: async (ctx) => (ctx.body = await act(ctx)) });
  const articles = () => strapi.documents(uid("article"));
  strapi.server.routes([
    post("/api/articles/:id/unpublish", (ctx) => articles().unpublish({ documentId: ctx.params.id })),
    post("/api/articles/:id/discard", (ctx) => articles().discardDraft({ documentId: ctx.params.id })),
    post("/api/categories/:id/relink", (ctx) =>
      strapi.documents(uid("category")).update({ documentId: ctx.params.id, data: { articles: ctx.request.body.data } }),
    ),
  ]);
}

// The Public role, which the Users & Permissions plugin registers in this way. It may read all but memos.
function addPublicRole(strapi) {
  const allowed = Object.keys(TYPES).filter((type) => type !== "memo").map((type) => `${uid(type)}.find`);
  strapi.get("auth").register("content-api", {
    name: "public",
    authenticate: async (ctx) => ({ authenticated: !ctx.request.header.authorization }),
    verify: async (_, { scope }) => {
      if (![scope].flat().every((action) => allowed.includes(action))) throw new errors.ForbiddenError();
    },
  });
}

function block({ heading, paragraph, bullets, link, href }) {
  const text = (value) => ({ type: "text", text: value });
  if (heading) return { type: "heading", level: 2, children: [text(heading)] };
  if (bullets) return { type: "list", format: "unordered", children: bullets.map((item) => ({ type: "list-item", children: [text(item)] })) };
  if (link) return { type: "paragraph", children: [text(""), { type: "link", url: href, children: [text(link)] }, text("")] };
  return { type: "paragraph", children: [text(paragraph)] };
}

async function seed(strapi, magazine) {
  await strapi.plugin("i18n").service("locales").create({ code: "de", name: "German" });
  const ids = { author: {}, category: {} };
  for (const type of Object.keys(ids)) {
    for (const data of magazine[TYPES[type].plural]) {
      ids[type][data.slug] = (await strapi.documents(uid(type)).create({ data })).documentId;
    }
  }
  const articles = strapi.documents(uid("article"));
  await strapi.db.transaction(async () => {
    for (const { status, pendingTitle, author, categories, body, ...rest } of magazine.articles) {
      const links = { author: ids.author[author], categories: categories.map((slug) => ids.category[slug]) };
      const { documentId } = await articles.create({ status, data: { ...rest, ...links, body: body.map(block) } });
      if (pendingTitle) await articles.update({ documentId, data: { title: pendingTitle } });
    }
  });
}

async function createTokens(strapi) {
  const services = strapi.admin.services;
  const roles = [(await services.role.getSuperAdmin()).id];
  const login = { email: "admin@example.com", password: process.env.SECRET };
  const owner = await services.user.create({ ...login, firstname: "Admin", isActive: true, registrationToken: null, roles });
  const contentToken = async (name, options) =>
    (await services["api-token-content-api"].create({ name, kind: "content-api", lifespan: null, ...options })).accessKey;
  // The stock "read-only" type cannot read the schema or the locales, so this one is "custom".
  const permissions = [
    ...["author", "category", "article", "page", "homepage"].map((type) => `${uid(type)}.find`),
    "plugin::content-type-builder.content-types.getContentTypes",
    "plugin::content-type-builder.components.getComponents",
    "plugin::i18n.locales.listLocales",
    "plugin::upload.content-api.find",
  ];
  // The MCP server accepts only admin tokens, which carry Content Manager permissions.
  const adminPermissions = ["author", "category", "article"].map((type) => ({
    action: "plugin::content-manager.explorer.read",
    subject: uid(type),
    properties: { fields: Object.keys(TYPES[type].attributes) },
  }));
  const agent = { name: "agent", kind: "admin", lifespan: null, adminPermissions };
  return {
    readToken: await contentToken("integration", { type: "custom", permissions }),
    adminToken: await contentToken("writer", { type: "full-access" }),
    mcpToken: (await services["api-token-admin"].create(agent, owner)).accessKey,
  };
}

async function main() {
  writeProject();
  const strapi = await createStrapi().load();
  if (!fs.existsSync("tokens.json")) {
    const tokens = await createTokens(strapi);
    await seed(strapi, JSON.parse(fs.readFileSync(process.argv[2])));
    write("tokens.json", JSON.stringify(tokens));
  }
  addEditorsRoutes(strapi);
  addPublicRole(strapi);
  await strapi.start();
  if (fs.existsSync("webhook.json")) {
    const events = ["entry.create", "entry.update", "entry.delete", "entry.publish", "entry.unpublish"];
    strapi.get("webhookRunner").add({ ...JSON.parse(fs.readFileSync("webhook.json")), events, isEnabled: true });
  }
  const url = `http://127.0.0.1:${process.env.PORT}`;
  write("ready.json", JSON.stringify({ url, mcpUrl: `${url}/mcp`, ...JSON.parse(fs.readFileSync("tokens.json")) }));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});

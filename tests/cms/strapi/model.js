// The content model: the magazine's three types, and others with every kind of field.
const fs = require("node:fs");

const uid = (type) => `api::${type}.${type}`;
const relation = (kind, target, side) => ({ type: "relation", relation: kind, target: uid(target), ...side });
const named = { name: { type: "string", required: true }, slug: { type: "uid", targetField: "name" } };
const i18n = { i18n: { localized: true } };
const translated = (attributes) =>
  Object.fromEntries(Object.entries(attributes).map(([name, each]) => [name, { ...each, pluginOptions: i18n }]));

const COMPONENTS = {
  seo: { metaTitle: { type: "string" }, image: { type: "media" }, keywordBudget: { type: "string", private: true } },
  quote: { text: { type: "text" }, by: relation("oneToOne", "author") },
  gallery: { files: { type: "media", multiple: true }, quotes: { type: "component", component: "shared.quote", repeatable: true } },
  prose: { markdown: { type: "richtext" } },
};

const TYPES = {
  author: {
    plural: "authors",
    attributes: { ...named, country: { type: "string" }, articles: relation("oneToMany", "article", { mappedBy: "author" }) },
  },
  category: {
    plural: "categories",
    attributes: { ...named, articles: relation("manyToMany", "article", { mappedBy: "categories" }) },
  },
  article: {
    plural: "articles",
    options: { draftAndPublish: true },
    attributes: {
      title: { type: "string", required: true },
      slug: { type: "uid", targetField: "title" },
      date: { type: "datetime" },
      views: { type: "integer" },
      author: relation("manyToOne", "author", { inversedBy: "articles" }),
      categories: relation("manyToMany", "category", { inversedBy: "articles" }),
      body: { type: "blocks" },
    },
  },
  page: {
    plural: "pages",
    description: "A page of the site",
    options: { draftAndPublish: true, populateCreatorFields: true, privateAttributes: ["reviewer"] },
    pluginOptions: i18n,
    attributes: translated({
      title: { type: "string" },
      layout: { type: "enumeration", enum: ["wide", "narrow"] },
      visits: { type: "biginteger" },
      settings: { type: "json" },
      notes: { type: "text", private: true },
      reviewer: { type: "string" },
      contact: { type: "email" },
      passcode: { type: "password" },
      seo: { type: "component", component: "shared.seo" },
      sections: { type: "dynamiczone", components: ["shared.quote", "shared.gallery", "shared.prose"] },
      parent: relation("oneToOne", "page"),
      memo: relation("oneToOne", "memo"),
      owner: { type: "relation", relation: "oneToOne", target: "admin::user" },
      related: { type: "relation", relation: "morphToMany" },
    }),
  },
  homepage: {
    plural: "homepages",
    kind: "singleType",
    options: { draftAndPublish: true },
    pluginOptions: i18n,
    attributes: translated({ headline: { type: "string" }, featured: relation("oneToOne", "page") }),
  },
  memo: { plural: "memos", attributes: { text: { type: "string" } } }, // Which the read token may not read.
};

// Strapi changes its model only at a restart.
if (fs.existsSync("extended")) {
  TYPES.article.attributes.subtitle = { type: "string" };
  TYPES.event = { plural: "events", attributes: { name: { type: "string" } } };
}

module.exports = { COMPONENTS, TYPES, uid };

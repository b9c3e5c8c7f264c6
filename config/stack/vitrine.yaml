# The settings of compose.yaml's gateways. All else is in the database, tokens included.
database: ${DATABASE_URL}
endpoints: database
sources:
  shop:
    dataset: shop
  # site:
  #   strapi: https://cms.example.com
  #   token: ${CMS_TOKEN}
  #   webhookSecret: ${CMS_HOOK}

# The settings of compose.yaml's gateways. All else is in the database, tokens included.
database: ${DATABASE_URL}
endpoints: database
sources:
  shop:
    dataset: shop

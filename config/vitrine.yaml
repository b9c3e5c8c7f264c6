# The demo: a small tea shop, seen through the two endpoints in endpoints/.
endpoints: endpoints
sources:
  shop:
    file: shop.ndjson
tokens:
  - name: agent
    secret: ${VITRINE_TOKEN}
    endpoints: ["*"]
  - name: admin
    secret: ${VITRINE_ADMIN_TOKEN}
    endpoints: ["*"]
    role: admin

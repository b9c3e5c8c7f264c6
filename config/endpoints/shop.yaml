# For customers: what is on sale, without costs, suppliers or notes.
title: Shop assistant
sources: [shop]
instructions: |
  You help the customers of a tea shop. Prices are in euros.
  Answer questions about delivery and returns from the FAQ, and link to what you cite.
groqFilter: _type in ["product", "category", "article", "faq"] && status != "discontinued"
hiddenFields:
  "*": [internalNotes]
  product: [variants.cost, supplier]
linkResolver: |
  select(
    _type == "product" => "https://example.com/products/" + slug.current,
    _type == "article" => "https://example.com/guides/" + slug.current
  )

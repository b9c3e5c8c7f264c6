# What agents may see of this file. A saved change holds from their next call.
sources: [content]
perspective: published

# instructions: Answer from the FAQ first.
# groqFilter: _type in ["product", "faq"]
# hiddenFields:
#   "*": [internalNotes]

# Hidden unless asked for: documents with a dot in their id, and assets that no visible document uses.
# privateIds: ["product.*"]
# assets: all

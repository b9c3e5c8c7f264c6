# What agents may see of this file. A saved change holds from their next call.
sources: [content]
perspective: published

# instructions: Answer from the FAQ first.
# groqFilter: _type in ["product", "faq"]
# hiddenFields:
#   "*": [internalNotes]

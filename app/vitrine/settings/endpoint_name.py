"""What an endpoint may be called."""

import re

NAME = re.compile(r"[a-z0-9-]{1,64}")
NAME_RULE = "an endpoint's name is lower-case letters, digits and hyphens, at most 64"

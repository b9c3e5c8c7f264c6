"""What an export shows of membership plugins, which keep published posts from visitors."""

import re
from collections.abc import Iterator

from vitrine.sources.files.wxr.elements import Element

# The custom fields with which a plugin closes one post, and the values that leave it open.
_MEMBERS_FIELDS = re.compile(
    r"_members_access_role|_wpmem_block|_is_paid|rcp_(?:subscription|access|user)_level|_jetpack_newsletter_access"
    r"|groups-read|s2_level|um_content_restriction|_?restrict\w*"
)
_OPEN_VALUES = re.compile(
    r'(?is)|0|no|false|all|none|everybody|a:0:\{\}|.*"_um_custom_access_settings";(?:[bi]:0|N);.*'
)
# Plugins that can close posts by a rule that is not in the post, and how the names of their post types, custom fields,
# shortcodes and blocks start.
_PLUGINS = {
    "leaky-paywall": r"leaky_paywall_|issuem_leaky_paywall",
    "lifterlms": r"llms_membership",
    "memberful": r"memberful",
    "memberpress": r"memberpress|mepr[_-]",
    "paid-member-subscriptions": r"pms-(?:subscription|register|login|account|restrict|content-restrict)",
    "paid-memberships-pro": r"pmpro[_/]",
    "restrict-content": r"rcp_|subscription_details$",
    "s2member": r"s2member",
    "simple-membership": r"swpm_",
    "ultimate-member": r"ultimatemember|um_form$|um_content_restriction",
    "woocommerce-memberships": r"wc_(?:user_)?membership|wcm_restrict",
    "wp-members": r"wpmem_",
}
_PLUGIN_NAME = re.compile("(?i)_?(?:{})".format("|".join(f"({start})" for start in _PLUGINS.values())))
_SHORTCODE = re.compile(r"\[(?<!\[\[)(?<!<code>\[)([\w-]++)[\s/\]]")  # and not an example of one
_BLOCK = re.compile(r"<!-- wp:([\w-]++/)")


def is_for_members(item: Element) -> bool:
    rules = (value for key, values in item.meta.items() if _MEMBERS_FIELDS.fullmatch(key) for value in values)
    return not all(map(_OPEN_VALUES.fullmatch, rules))


def membership_plugins(item: Element) -> Iterator[str]:
    """Those that have left a sign in the item."""
    content = item.values.get("content:encoded", "")
    for name in (item["wp:post_type"], *item.meta, *_SHORTCODE.findall(content), *_BLOCK.findall(content)):
        if found := _PLUGIN_NAME.match(name):
            yield list(_PLUGINS)[(found.lastindex or 1) - 1]

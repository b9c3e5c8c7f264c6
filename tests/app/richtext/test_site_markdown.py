import pytest

from vitrine.richtext.markdown_writer import to_markdown
from vitrine.richtext.site_markdown import from_site_markdown


def read(text, **options):
    return to_markdown(from_site_markdown(text, **options))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import A from 'a';\nimport {\n  B,\n\n} from 'b';\n\nText", "Text"),
        ("export const a = () => {\n  b('}');\n\n  c();\n};\n\nText", "Text"),
        ('```js title="app.js"\nrun()\n```', "app.js\n\n```js\nrun()\n```"),
        ("We\nimport tea.", "We import tea."),
        ("```js\nimport A from 'a';\n\n<A b={c} />\n```", "```js\nimport A from 'a';\n\n<A b={c} />\n```"),
        (
            '<Tabs groupId="os">\n  <TabItem value="mac" label="Mac">\n    Use **brew**.\n  </TabItem>\n'
            '  <TabItem label={"Linux"}>Use apt.</TabItem>\n</Tabs>',
            "**Mac**\n\nUse **brew**.\n\n**Linux**\n\nUse apt.",
        ),
        ("1. One\n\n   <Warning>\n   Hot\n   </Warning>\n2. Two", "1. One\n\n    **Warning**\n\n    Hot\n2. Two"),
        ("It is <Highlight color='red'>hot</Highlight> now", "It is hot now"),
        ("It costs <Price amount={20} /> a month", r"It costs \[Price amount={20}\] a month"),
        ("It costs {price * 2 * 3}{' '}now", r"It costs {price \* 2 \* 3} now"),
        ("10<Sup>5</Sup> and 10<sup className={a}>6</sup>", "10^5 and 10^6"),
        ("<s>$20</s> <span style={{textDecoration: 'line-through'}}>$18</span> $15", "~~$20 $18~~ $15"),
        ("<div style={{color: 'red', display: 'none'}}>staff</div>\n\nText", "Text"),
        ('<iframe src="https://a.test/v" />\n\nText', "[https://a.test/v](https://a.test/v)\n\nText"),
        ("<div>\n```\nList<T>\n```\n</div>", "```\nList<T>\n```"),
        ("## Prices {#prices}\n\n:::danger[Hot]\nStand back\n:::", "## Prices\n\n**Danger · Hot**\n\nStand back"),
        ("a < b, and {unclosed", r"a \< b, and {unclosed"),
    ],
)
def test_mdx_keeps_its_text_and_loses_its_program(source, expected):
    assert read(source, is_mdx=True) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{< warning >}}\nHot\n{{< /warning >}}\nText", "**Warning**\n\nHot\n\nText"),
        ('{{% tab name="Linux" %}}\nUse apt.\n{{% /tab %}}', "**Linux**\n\nUse apt."),
        ('See [it]({{< ref "guide.md" >}})', "See [it](guide.md)"),
        ('Version {{< param "version" >}}.', r'Version \[param "version"\].'),
        ("```\n{{</* note */>}}\n```", "```\n{{< note >}}\n```"),
        ("{{< highlight go >}}\na := <-b * c * d\n\ne\n{{< /highlight >}}", "```go\na := <-b * c * d\n\ne\n```"),
        ("{% highlight html %}\n<b>a</b>\n{% endhighlight %}", "```html\n<b>a</b>\n```"),
        ("{% raw %}\n```\n{{ a }}\n```\n{% endraw %}", "```\n{{ a }}\n```"),
        ("{% if eu %}20{% else %}25{% endif %} days", "{% if eu %}20{% else %}25{% endif %} days"),
        ("[a]({{ site.baseurl }}/a) [b]({{ '/b' | relative_url }}) [c]({% link c.md %})", "[a](/a) [b](/b) [c](c.md)"),
        ("| A | B |\n| - | - |\n| {{ a | upcase }} | 2 |", "| A | B |\n| --- | --- |\n| {{ a \\| upcase }} | 2 |"),
        ("import {A} from './a';\n\nText\n\nimport tea from India", "Text\n\nimport tea from India"),
        ("{{< code-toggle file=a >}}\n[b]\nc = 1\n{{< /code-toggle >}}", "**a**\n\n```\n[b]\nc = 1\n```"),
        ("Text\n{: .note}", "Text"),
        ("A List<String> with <your token><br>10<sup>5</sup>", "A List\\<String> with \\<your token>\n10^5"),
        ("$20<sup>2</sup> or US$ 5", "$20^2 or US$ 5"),
        ("$a*b*c$ costs $5 or **$6**", r"$a\*b\*c$ costs $5 or **$6**"),
    ],
)
def test_templates_keep_their_text_and_what_only_the_site_can_fill_in_stays_visible(source, expected):
    assert read(source) == expected

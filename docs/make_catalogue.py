"""Print the catalogue page: ``python docs/make_catalogue.py > docs/catalogue.md``."""

import sys

from fourfold.api.explanations import explanation, listing
from fourfold.render.blocks import Paragraph, as_markdown

sys.stdout.reconfigure(encoding="utf-8")
print("# The catalogue\n")
print("<!-- make_catalogue.py writes this page. -->\n")
print("Every metric, as `fourfold explain NAME` gives it.")
print("[Choosing a metric](choosing.md) says which to use, and how averages are named.")
table = listing()
for group in dict.fromkeys(table["group"]):
    print(f"\n## {group}")
    for name in (n for n, its in zip(table["name"], table["group"], strict=True) if its == group):
        facts = explanation(name)
        print(f"\n### `{facts.pop('name')}`\n\n{as_markdown([Paragraph(facts.pop('meaning'))])}")
        for key, text in facts.items():
            if text:
                print(
                    "-", as_markdown([Paragraph(text, key.replace("_", " ").capitalize())]), end=""
                )

"""Results as text, Markdown, CSV, figures and pages. Users' text stays text in all of them."""

- id: unstuck-verify
  name: Check figures against their sources
  description: Checks each figure, quotation and sum of the Markdown files against the source that it cites. It calls no model.
  entry: unstuck verify --no-model
  language: rust
  types: [markdown]
  # In one run, the files share one reading of each source.
  require_serial: true

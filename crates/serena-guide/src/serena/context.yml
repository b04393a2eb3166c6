description: Symbol tools only, for DeepSeek Harness
# The plugin's `serena:guide` section does the prompting.
prompt: ""
single_project: true
# The structured answer only repeats the text.
structured_tool_output: false
# Serena refuses to start on a name that it does not know, so list only what every supported version has.
fixed_tools:
  - find_declaration
  - find_implementations
  - find_referencing_symbols
  - find_symbol
  - get_diagnostics_for_file
  - get_symbols_overview
  - insert_after_symbol
  - insert_before_symbol
  - rename_symbol
  - replace_symbol_body
  - safe_delete_symbol

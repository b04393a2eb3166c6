//! Find any past DeepSeek Harness conversation, from a palette, an agent tool or a terminal.

//! Reads names, definitions, calls and configuration keys from text, by patterns and without a parser.

pub mod calls;
pub mod keys;
pub mod naming;
pub mod symbols;
pub mod tokens;

/// Compiles the patterns, which would otherwise use up the time of the first step that needs them.
pub fn compile_patterns() {
    symbols::compile_patterns();
    naming::compile_patterns();
    _ = keys::defined_key("");
    _ = tokens::speaks_of_the_past("");
    _ = tokens::pinned_package("");
}

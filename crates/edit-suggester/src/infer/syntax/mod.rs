//! Reads names, definitions, calls and configuration keys from text, by patterns and without a parser.

pub mod calls;
pub mod keys;
pub mod members;
pub mod naming;
pub mod options;
pub mod symbols;
pub mod tokens;

/// Compiles the patterns, which would otherwise use up the time of the first step that needs them.
pub fn compile_patterns() {
    symbols::compile_patterns();
    members::compile_patterns();
    naming::compile_patterns();
    options::compile_patterns();
    _ = keys::defined_key("");
    _ = tokens::speaks_of_the_past("");
    _ = tokens::pinned_package("");
}

//! Tells which symbol a line of code defines.

use std::sync::LazyLock;

use regex::Regex;

use super::tokens::{is_comment, regex};
use crate::files;
use crate::role::stem_and_extension;

/// In `return total(a)` or `else if (a)`, these stand where a definition has its type or its name.
const STATEMENTS: [&str; 24] = [
    "return",
    "new",
    "else",
    "throw",
    "await",
    "yield",
    "case",
    "delete",
    "goto",
    "co_return",
    "co_await",
    "if",
    "for",
    "foreach",
    "while",
    "switch",
    "catch",
    "using",
    "lock",
    "sizeof",
    "assert",
    "function",
    "do",
    "operator",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    /// JavaScript and TypeScript.
    Script,
    Go,
    /// C and C++.
    C,
    Java,
    CSharp,
    Other,
}

impl Language {
    pub fn of(path: &str) -> Self {
        match stem_and_extension(files::split(path).1).1.to_ascii_lowercase().as_str() {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => Self::Script,
            "go" => Self::Go,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::C,
            "java" => Self::Java,
            "cs" => Self::CSharp,
            _ => Self::Other,
        }
    }

    /// The symbol that a line defines or declares for use elsewhere, as a part of that line.
    pub fn symbol(self, line: &str) -> Option<&str> {
        if is_comment(line) {
            return None;
        }
        match self {
            Self::C | Self::Java | Self::CSharp => after_type(line).or_else(|| after_type(without_annotation(line)?)),
            Self::Script => after_keyword(line).or_else(|| script_method(line)),
            _ => after_keyword(line),
        }
    }

    /// Whether the line only announces a function that is defined elsewhere, as a header does.
    pub fn is_prototype(self, line: &str) -> bool {
        self == Self::C && line.contains('(') && line.trim_end().ends_with([';', ',']) && !line.starts_with('#')
    }
}

pub fn compile_patterns() {
    _ = after_keyword("");
    _ = after_type("");
    _ = script_method("");
    _ = is_import("");
}

/// Whether the line brings in another file or package.
pub fn is_import(line: &str) -> bool {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let statement =
            r#"^\s*(?:import\s|from\s.+\simport\s|(?:pub(?:\(\w+\))?\s)?(?:use|mod)\s|#\s*include|using\s[^(]+;)"#;
        regex(&format!(r#"{statement}|require\(|import\(|\sfrom\s['"]|^\t(?:\w+\s)?"[0-9A-Za-z_./-]+"$"#))
    });
    IMPORT.is_match(line)
}

fn name_in<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    // Most lines define nothing, and that is quicker to tell without the groups.
    if !pattern.is_match(line) {
        return None;
    }
    pattern.captures(line).map(|found| found.extract::<1>().1[0])
}

/// For the languages that start a definition with a word such as `fn` or `def`.
fn after_keyword(line: &str) -> Option<&str> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        let modifiers =
            r"(?:(?:pub(?:\(\w+\))?|export|default|declare|async|unsafe|const|abstract|public|final|static)\s+)*";
        let anywhere = r"(?:fn|fun|struct|enum|trait|union|class|def|function\*?|interface|type|macro_rules!|func(?:\s*\([^)]*\))?)";
        // An indented variable is local, unless it is exported.
        let variable = r"(?:\s*(?:pub(?:\(\w+\))?|export)\s+)?(?:const|static|let|var)";
        let assigned = r"(?:\s*(?:module\.)?exports\.|\w+\.prototype\.)(\w+)\s*=|([A-Z][A-Z0-9_]+)\s*(?::[^=]+)?=";
        regex(&format!(r"^(?:(?:\s*{modifiers}{anywhere}|{variable})\s+(\w+)|{assigned})"))
    });
    let imports_a_type = line.trim_end().ends_with(',') && line.trim_start().starts_with("type ");
    name_in(&DEFINITION, line).filter(|_| !line.contains("require(") && !imports_a_type)
}

fn script_method(line: &str) -> Option<&str> {
    static METHOD: LazyLock<Regex> = LazyLock::new(|| {
        let modifier = r"(?:(?:async|static|public|private|protected|override)\s+)";
        let whole_head = r#"(?:<[^(]*>)?\s*\([^()]*\)\s*(?::[^=]+)?\{\s*$"#;
        regex(&format!(r"^\s+(?:{modifier}+(\w+)\s*[<(]|(\w+){whole_head})"))
    });
    name_in(&METHOD, line).filter(|name| !STATEMENTS.contains(name))
}

/// What follows `@Override` on the same line.
fn without_annotation(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix('@')?;
    Some(&rest[rest.find(' ')?..])
}

/// For C, C++, Java and C#, where a definition starts with its type.
fn after_type(line: &str) -> Option<&str> {
    static NOT_A_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        let kind = r"\s*(?:[a-z]+\s+)*(?:class|struct|enum|union|@?interface|record)\s+(?:[A-Z_]+_API\s+)?";
        let type_name = format!(r"{kind}(\w+)\s*(?:$|[{{:<(]|\s(?:extends|implements|final|where)\s)");
        let other_name = r"\s*#\s*define\s+(\w+)|(?:typedef\s[^(]*[ *]|\}\s*)(\w+);|\s*using\s+(\w+)\s*=";
        let field = r"\s*(?:public|protected|internal|private|extern|constexpr)\s[^(={]*[ *&](\w+)\s*(?:[=;{]|\[\])";
        let global = r"(?:static|const)\s[^(=]*[ *&](\w+)\s*(?:=|\[)";
        regex(&format!(r"^(?:{type_name}|{other_name}|{field}|{global})"))
    });
    name_in(&NOT_A_FUNCTION, line).or_else(|| typed_function(line))
}

fn typed_function(line: &str) -> Option<&str> {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"[A-Za-z_<][0-9A-Za-z_:.]*(?:<[^()=;]*>|>)?(?:\[\])*\??";
        regex(&format!(r"^(?:\s*(?:{word}[ \t*&]+)+)?(?:\w+(?:<[^()]*>)?::)*(\w+)(?:<[0-9A-Za-z_, ]*>)?\s*\("))
    });
    let name = name_in(&FUNCTION, line)?;
    let (head, parameters) = line.split_once('(')?;
    let is_statement = head.split_whitespace().any(|word| STATEMENTS.contains(&word));
    let ends_here = line.trim_end().ends_with(';');
    let has_type = head.split_whitespace().count() > 1;
    let is_macro_call = !has_type && (ends_here || !name.contains(|c: char| c.is_ascii_lowercase()));
    // `Timer timer(limit);` makes a variable. A parameter would have a type and a name.
    let first = parameters.split([',', ')']).next().unwrap_or_default().trim();
    let is_parameter =
        first.is_empty() || first == "void" || (first.contains([' ', '&', '*']) && !first.starts_with('"'));
    let is_variable = line.starts_with([' ', '\t']) && ends_here && !is_parameter;
    (!is_statement && !is_macro_call && !is_variable).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses() {
        for (path, line, expected) in [
            ("a.rs", "    pub(crate) const fn fire(&self) {", "fire"),
            ("a.rs", "pub const MAX_HEAT: u32 = 9;", "MAX_HEAT"),
            ("a.rs", "    let heat = fire();", ""),
            ("a.ts", "export default async function fire() {", "fire"),
            ("a.ts", "  fire(heat: number): void {", "fire"),
            ("a.js", "  if (heat) {", ""),
            ("a.js", "const path = require('path')", ""),
            ("a.go", "func (k *Kiln) Fire() error {", "Fire"),
            ("a.py", "MAX_HEAT: int = 9", "MAX_HEAT"),
            ("A.java", "  public static <T> Map<String, T> fire(int heat) throws IOException {", "fire"),
            ("A.java", "  public static final int MAX_HEAT = limit(9);", "MAX_HEAT"),
            ("A.java", "public final class Kiln implements Oven {", "Kiln"),
            ("A.java", "  @Deprecated public Kiln fire(int heat) {", "fire"),
            ("A.java", "    return fire(heat);", ""),
            ("A.java", "    Kiln kiln = new Kiln(9);", ""),
            ("a.c", "static const char *kiln_name(struct kiln *k) {", "kiln_name"),
            ("a.c", "  struct kiln *k;", ""),
            ("a.c", "  } else if (fire(k)) {", ""),
            ("a.c", "  fire(k);", ""),
            ("a.h", "#define MAX_HEAT 9", "MAX_HEAT"),
            ("a.h", "} kiln_t;", "kiln_t"),
            ("a.cpp", "std::vector<int> Kiln::Fire(int heat) const {", "Fire"),
            ("a.cpp", "  Timer timer(limit);", ""),
            ("a.cpp", "TEST(Kiln, Fires) {", ""),
            ("A.cs", "    public async Task<int?> FireAsync<T>(T heat)", "FireAsync"),
            ("A.cs", "    public string Name { get; set; }", "Name"),
            ("A.cs", "public sealed record Kiln(int Heat);", "Kiln"),
            ("A.cs", "        await FireAsync(9);", ""),
        ] {
            assert_eq!(Language::of(path).symbol(line).unwrap_or_default(), expected, "{line}");
        }
    }
}

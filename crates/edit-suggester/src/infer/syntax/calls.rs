//! A function's parameters, a call's arguments, and whether the two fit.

use super::symbols::Language;
use super::tokens::offset_in;

/// A longer list is not read.
const MAX_LIST_BYTES: usize = 4000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature<'a> {
    pub parameters: Vec<Parameter<'a>>,
    /// Whether it takes any number of further arguments.
    takes_more: bool,
    /// Whether it takes arguments of any other name.
    takes_other_names: bool,
    /// Whether it is called on an object, which `parameters` leaves out.
    pub has_receiver: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub is_required: bool,
    is_by_name_only: bool,
}

pub struct Call<'a> {
    positional: usize,
    named: Vec<&'a str>,
    language: Language,
    /// What follows the function's name, up to the closing bracket.
    text: &'a str,
    arguments: Vec<&'a str>,
}

impl<'a> Signature<'a> {
    /// `rest` is the text that follows the function's name in its definition.
    pub fn parse(language: Language, rest: &'a str) -> Option<Self> {
        let mut signature = Self::default();
        let mut is_by_name_only = false;
        for (number, item) in items(language, list_start(language, rest)?)?.0.into_iter().enumerate() {
            let name = parameter_name(language, item);
            let is_python = language == Language::Python;
            if number == 0 && (matches!(name, "self" | "cls" | "this") || item.starts_with("this ")) {
                signature.has_receiver = true;
            } else if is_python && item.starts_with("**") {
                signature.takes_other_names = true;
            } else if is_python && item.starts_with('*') {
                signature.takes_more = item != "*";
                is_by_name_only = true;
            } else if item.starts_with("params ") || (!is_python && item.contains("...") && !item.starts_with('{')) {
                signature.takes_more = true;
            } else if !matches!(item, "/" | "void") {
                signature.parameters.push(Parameter {
                    name,
                    is_required: !is_optional(language, item),
                    is_by_name_only,
                });
            }
        }
        Some(signature)
    }

    pub fn accepts(&self, call: &Call) -> bool {
        let by_position = self.parameters.iter().filter(|parameter| !parameter.is_by_name_only).count();
        let mut unfilled = self.parameters.iter().skip(call.positional.min(by_position));
        let is_known = |name: &&str| unfilled.clone().any(|parameter| parameter.name == *name);
        let has_room = self.takes_more || call.positional <= by_position;
        let knows_names = self.takes_other_names || call.named.iter().all(is_known);
        has_room
            && knows_names
            && unfilled.all(|parameter| !parameter.is_required || call.named.contains(&parameter.name))
    }

    /// How many lines below the function's name a compiler reports a call that does not fit. Another plugin may tell
    /// that error, and a place is told once only if both name the same line.
    pub fn lines_to_mistake(&self, call: &Call) -> usize {
        let by_position = self.parameters.iter().filter(|parameter| !parameter.is_by_name_only).count();
        let surplus = call.arguments.get(by_position).filter(|_| !self.takes_more && call.positional > by_position);
        let is_unknown =
            |name: &&&str| !self.takes_other_names && self.parameters.iter().all(|known| known.name != **name);
        let culprit = surplus.or_else(|| call.named.iter().find(is_unknown));
        let offset = match (call.language, culprit) {
            (Language::Rust | Language::Java | Language::CSharp, _) => 0,
            (_, Some(argument)) => offset_in(call.text, argument),
            (Language::Go | Language::C, None) => call.text.len(),
            (_, None) => 0,
        };
        call.text[..offset].matches('\n').count()
    }

    /// Such as `items, rate`.
    pub fn names(&self) -> String {
        let names = self.parameters.iter().map(|parameter| parameter.name);
        names.chain(self.takes_more.then_some("...")).collect::<Vec<_>>().join(", ")
    }
}

impl<'a> Call<'a> {
    /// `rest` follows the function's name. `None` if it is no call, or if the number of arguments cannot be told.
    pub fn parse(language: Language, rest: &'a str) -> Option<Self> {
        let list = after_generics(rest.strip_prefix("::").unwrap_or(rest)).strip_prefix('(')?;
        let (arguments, end) = items(language, list)?;
        let is_spread = |argument: &&str| {
            let is_starred = language == Language::Python && argument.starts_with('*');
            is_starred || argument.starts_with("...") || argument.ends_with("...")
        };
        // In Go, the results of one call may fill several parameters.
        let passes_results = language == Language::Go && matches!(arguments[..], [only] if only.ends_with(')'));
        if passes_results || arguments.iter().any(is_spread) {
            return None;
        }
        let named: Vec<_> = arguments.iter().filter_map(|argument| argument_name(language, argument)).collect();
        Some(Self {
            positional: arguments.len() - named.len(),
            named,
            language,
            text: &rest[..offset_in(rest, list) + end],
            arguments,
        })
    }

    pub fn len(&self) -> usize {
        self.positional + self.named.len()
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

fn argument_name(language: Language, argument: &str) -> Option<&str> {
    let mark = match language {
        Language::Python => '=',
        Language::CSharp => ':',
        _ => return None,
    };
    let (name, value) = argument.split_once(mark)?;
    (name.trim_end().chars().all(is_name_letter) && !value.starts_with(mark)).then_some(name.trim_end())
}

fn parameter_name(language: Language, item: &str) -> &str {
    let end = match language {
        Language::C | Language::Java | Language::CSharp => {
            item.find(['=', '[']).filter(|&at| item[at..].starts_with('='))
        }
        Language::Go => item.find(' '),
        _ if item.starts_with(['{', '[']) => return "{…}",
        _ => item.find([':', '=']),
    };
    let head = &item[..end.unwrap_or(item.len())];
    // Notes quote these names, so none is taken out of a string. In Rust, `'` starts a lifetime.
    let has_string = head.contains(['"', '`']) || (head.contains('\'') && language != Language::Rust);
    let follows_annotation = head.starts_with(['@', '[']) && head.ends_with(is_name_letter) && head.contains("\") ");
    let name = head.rsplit(|c| !is_name_letter(c)).find(|word| !word.is_empty());
    name.filter(|_| !has_string || follows_annotation).unwrap_or("…")
}

fn is_optional(language: Language, item: &str) -> bool {
    let has_default = item.replace("=>", "").contains('=');
    match language {
        Language::Rust | Language::Go | Language::Java => false,
        Language::Script => has_default || item.split(':').next().is_some_and(|name| name.trim_end().ends_with('?')),
        _ => has_default,
    }
}

/// What follows the `(` of a definition's parameters.
fn list_start(language: Language, rest: &str) -> Option<&str> {
    let mut rest = rest.trim_start_matches(' ');
    if language == Language::Script {
        for word in ["=", "async", "function"] {
            rest = rest.strip_prefix(word).unwrap_or(rest).trim_start_matches(' ');
        }
    }
    after_generics(rest).strip_prefix('(')
}

fn after_generics(text: &str) -> &str {
    let (open, close) = match text.as_bytes().first() {
        Some(b'<') => (b'<', b'>'),
        Some(b'[') => (b'[', b']'),
        _ => return text,
    };
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate().take(MAX_LIST_BYTES) {
        if byte == open {
            depth += 1;
        } else if byte == close && !text[..at].ends_with(['-', '=']) {
            depth -= 1;
        }
        if depth == 0 {
            return &text[at + 1..];
        }
    }
    text
}

/// The comma-separated items up to the `)` that closes the list, and where that is. `None` if the list cannot be read for sure.
fn items(language: Language, text: &str) -> Option<(Vec<&str>, usize)> {
    let bytes = text.as_bytes();
    let mut items = Vec::new();
    let mut open = Vec::new();
    // The item so far, without the spaces and comments around it.
    let mut item: Option<(usize, usize)> = None;
    let mut at = 0;
    while at < MAX_LIST_BYTES {
        let rest = text.get(at..)?;
        // The items differ with the preprocessor's conditions.
        if rest.starts_with("#if") {
            return None;
        }
        if let Some(length) = comment_length(language, rest) {
            at += length;
            continue;
        }
        let letter = rest.chars().next()?;
        let is_item_start = item.is_none() || text[..at].ends_with("move ");
        let length = unsplit_length(language, rest, is_item_start).unwrap_or(letter.len_utf8());
        let previous = if at == 0 { b' ' } else { bytes[at - 1] };
        match letter {
            ',' | ')' if open.is_empty() => {
                items.extend(item.take().map(|(start, end)| &text[start..end]));
                if letter == ')' {
                    return Some((items, at));
                }
                at += 1;
                continue;
            }
            '(' => open.push(')'),
            '[' => open.push(']'),
            '{' => open.push('}'),
            '<' if opens_generics(language, previous, rest) => open.push('>'),
            '>' if open.last() == Some(&'>') && !matches!(previous, b'-' | b'=') => _ = open.pop(),
            ')' | ']' | '}' => _ = open.pop().filter(|closer| *closer == letter)?,
            _ => {}
        }
        if !letter.is_whitespace() {
            item = Some((item.map_or(at, |(start, _)| start), at + length));
        }
        at += length;
    }
    None
}

/// `Map<A, B>` has no space before its `<`, and a comparison mostly has.
fn opens_generics(language: Language, previous: u8, rest: &str) -> bool {
    let follows_name = previous.is_ascii_alphanumeric() || previous == b':';
    follows_name && !matches!(language, Language::Python | Language::Go) && !rest[1..].starts_with([' ', '=', '<'])
}

fn comment_length(language: Language, rest: &str) -> Option<usize> {
    let is_python = language == Language::Python;
    if rest.starts_with(if is_python { "#" } else { "//" }) {
        rest.find('\n')
    } else if !is_python && rest.starts_with("/*") {
        rest.find("*/").map(|end| end + 2)
    } else {
        None
    }
}

/// The length of a string, a regular expression or a closure's parameters, whose commas separate nothing.
fn unsplit_length(language: Language, rest: &str, is_item_start: bool) -> Option<usize> {
    let closer = match (rest.chars().next()?, language) {
        ('"' | '\'', _) if rest.starts_with("\"\"\"") || rest.starts_with("'''") => {
            return rest[3..].find(&rest[..3]).map(|end| end + 6);
        }
        // A lifetime.
        ('\'', Language::Rust) if !rest[1..].starts_with('\\') && rest.chars().nth(2) != Some('\'') => return None,
        (quote @ ('"' | '\'' | '`'), _) => quote,
        ('|', Language::Rust) if is_item_start => '|',
        ('/', Language::Script) if is_item_start => '/',
        ('l', Language::Python) if is_item_start && rest.starts_with("lambda ") => ':',
        _ => return None,
    };
    let mut letters = rest.char_indices().skip(1).take(MAX_LIST_BYTES);
    while let Some((at, letter)) = letters.next() {
        if letter == closer {
            return Some(at + 1);
        } else if letter == '\\' {
            letters.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_fits_by_count_and_by_name() {
        use Language::*;
        for (language, parameters, arguments, fits) in [
            (Python, "(self, a, b=1, *, c)", "(1, c=f(2, 3))", true),
            (Python, "(self, a, b=1, *, c)", "(1, 2, 3)", false),
            (Python, "(a, b)", "(lambda x, y: x,  # one, two\n b='),')", true),
            (Python, "(a, limit=1)", "(1, size=2)", false),
            (Python, "(a, *rest, **more)", "(1, 2, size=2)", true),
            (Rust, "<'a, F: Fn() -> u8>(&'a self, a: Map<A, B>, b: &'a str)", "::<F>(|x, y| x < y, ',',)", true),
            (Rust, "(a: u8)", "()", false),
            (Script, " = async (a: (x, y) => void, b?: string) =>", "(/a,b/)", true),
            (Script, "({a, b}, ...rest)", "({a, b}, 1, 2)", true),
            (Go, "[T any](a, b T, c ...int)", "(1)", false),
            (C, "(void)", "()", true),
            (Java, "(Map<A, B> a, int[] b)", "(new HashMap<A, B>(), b)", true),
            (CSharp, "(this Kiln k, int a, int b = 1)", "(b: 2)", false),
        ] {
            let signature = Signature::parse(language, parameters).expect(parameters);
            assert_eq!(signature.accepts(&Call::parse(language, arguments).expect(arguments)), fits, "{parameters}");
        }
        let signature = Signature::parse(Java, r#"(@Param("id") int id, "tulip")"#).unwrap();
        assert_eq!(signature.names(), "id, …");
        for unknown in ["(*items)", "(a, (b)", " = 1"] {
            assert!(Call::parse(Python, unknown).is_none(), "{unknown}");
        }
    }
}

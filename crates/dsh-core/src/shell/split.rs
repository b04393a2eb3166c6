//! Splits a command line into words and operators, in one pass and without recursion. Nothing is expanded or run.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    /// With its quotes removed. `$name` and `$(…)` stay as typed.
    Word(String),
    /// `< file`
    Input(String),
    /// A here-document or here-string feeds the command.
    InlineInput,
    /// `> file`: standard output goes to a file.
    Output,
    Pipe,
    /// `;`, `&`, `&&`, `||` or a line break.
    End,
    Open,
    Close,
}

/// `None` for a line that a shell would refuse, such as one with an open quote.
pub(super) fn tokens(line: &str) -> Option<Vec<Token>> {
    let mut scanner = Scanner { chars: line.chars().peekable(), here_documents: Vec::new() };
    let mut tokens = Vec::new();
    let mut descriptor = None;
    while let Some(next) = scanner.peek_past_blanks() {
        if !is_operator(next) && next != '#' {
            let word = scanner.word()?;
            if word.len() == 1 && word.as_bytes()[0].is_ascii_digit() && scanner.at(&['<', '>']) {
                descriptor = Some(word);
            } else if next != '\\' || !word.is_empty() {
                tokens.push(Token::Word(word));
            }
            continue;
        }
        scanner.chars.next();
        match next {
            '#' => while scanner.chars.next_if(|&c| c != '\n').is_some() {},
            '\n' => {
                scanner.skip_here_documents();
                if tokens.last() != Some(&Token::Pipe) {
                    tokens.push(Token::End);
                }
            }
            '(' => tokens.push(Token::Open),
            ')' => tokens.push(Token::Close),
            '|' if !scanner.eat('|') => {
                scanner.eat('&');
                tokens.push(Token::Pipe);
            }
            '<' | '>' if scanner.eat('(') => {
                scanner.substitution(&mut String::new())?;
                tokens.push(Token::Word("-".into()));
            }
            '<' => {
                descriptor = None;
                tokens.push(scanner.input()?);
            }
            '>' => {
                let is_stdout = descriptor.take().is_none_or(|number| number == "1");
                let _ = scanner.eat('>') || scanner.eat('|');
                let duplicates = scanner.eat('&');
                if scanner.target()? != "/dev/null" && is_stdout && !duplicates {
                    tokens.push(Token::Output);
                }
            }
            '&' if scanner.at(&['>']) => {}
            _ => tokens.push(Token::End),
        }
    }
    Some(tokens)
}

fn is_operator(c: char) -> bool {
    matches!(c, '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r')
}

struct Scanner<'a> {
    chars: Peekable<Chars<'a>>,
    /// The end markers of the here-documents that start on the next line.
    here_documents: Vec<String>,
}

impl Scanner<'_> {
    fn eat(&mut self, expected: char) -> bool {
        self.chars.next_if_eq(&expected).is_some()
    }

    fn at(&mut self, any: &[char]) -> bool {
        self.chars.peek().is_some_and(|c| any.contains(c))
    }

    fn peek_past_blanks(&mut self) -> Option<char> {
        while self.chars.next_if(|&c| is_blank(c)).is_some() {}
        self.chars.peek().copied()
    }

    fn target(&mut self) -> Option<String> {
        self.peek_past_blanks()?;
        self.word()
    }

    fn input(&mut self) -> Option<Token> {
        if !self.eat('<') {
            return self.target().map(Token::Input);
        }
        if self.eat('<') {
            self.target()?;
        } else {
            self.eat('-');
            let marker = self.target()?;
            self.here_documents.push(marker);
        }
        Some(Token::InlineInput)
    }

    fn skip_here_documents(&mut self) {
        for marker in std::mem::take(&mut self.here_documents) {
            while self.chars.peek().is_some() {
                if self.chars.by_ref().take_while(|&c| c != '\n').collect::<String>().trim() == marker {
                    break;
                }
            }
        }
    }

    fn word(&mut self) -> Option<String> {
        let mut word = String::new();
        while let Some(c) = self.chars.next_if(|&c| !is_blank(c) && !is_operator(c)) {
            match c {
                '\\' => {
                    self.eat('\r');
                    word.extend(self.chars.next().filter(|&c| c != '\n'));
                }
                '\'' | '`' => self.literal(c, &mut word)?,
                '"' => self.quoted('"', &mut word)?,
                '$' if self.eat('\'') => self.quoted('\'', &mut word)?,
                '$' if self.eat('(') => self.substitution(&mut word)?,
                _ => word.push(c),
            }
        }
        Some(word)
    }

    fn literal(&mut self, close: char, word: &mut String) -> Option<()> {
        while !self.eat(close) {
            word.push(self.chars.next()?);
        }
        Some(())
    }

    fn quoted(&mut self, close: char, word: &mut String) -> Option<()> {
        while !self.eat(close) {
            match self.chars.next()? {
                '\\' if self.eat('\n') => {}
                '\\' if self.at(&[close, '\\', '$', '`']) => word.extend(self.chars.next()),
                '$' if self.eat('(') => self.substitution(word)?,
                c => word.push(c),
            }
        }
        Some(())
    }

    /// Copies `$(…)` from after its opening bracket.
    fn substitution(&mut self, word: &mut String) -> Option<()> {
        word.push_str("$(");
        let mut depth = 1_usize;
        let mut quote = None;
        while depth > 0 {
            let c = self.chars.next()?;
            word.push(c);
            match (c, quote) {
                ('\\', None | Some('"')) => word.extend(self.chars.next()),
                (_, Some(open)) if c == open => quote = None,
                ('\'' | '"', None) => quote = Some(c),
                ('(', None) => depth += 1,
                (')', None) => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }
}

//! Tells which commands of a `pwsh` call search files, and which read them.
//!
//! A PowerShell line is rewritten as the `bash` line that does the same, so that one parser serves both.

use super::Access;

/// The parameters of `Select-String`, `Get-ChildItem` and `Get-Content` that take a value. Any other is a switch.
const VALUED: [&str; 13] = [
    "pattern",
    "path",
    "literalpath",
    "include",
    "filter",
    "exclude",
    "context",
    "encoding",
    "culture",
    "depth",
    "totalcount",
    "tail",
    "erroraction",
];

/// As [`accesses`](super::accesses), for PowerShell: `Select-String`, `Get-Content` and their aliases count too.
pub fn powershell_accesses(line: &str) -> Vec<Access> {
    if line.len() > super::MAX_LINE_BYTES {
        return Vec::new();
    }
    let Some(pipelines) = split(line) else { return Vec::new() };
    super::accesses(&pipelines.iter().map(|pipeline| translate(pipeline)).collect::<Vec<_>>().join("\n"))
}

/// The words of one command.
type Command = Vec<String>;

/// The pipelines of a line. `None` if a quote is left open.
fn split(line: &str) -> Option<Vec<Vec<Command>>> {
    let mut pipelines = vec![vec![Command::new()]];
    let mut chars = line.chars().peekable();
    let mut word: Option<String> = None;
    loop {
        let next = chars.next();
        match next {
            Some(quote @ ('\'' | '"')) => {
                let word = word.get_or_insert_default();
                loop {
                    match chars.next()? {
                        // A doubled quote stands for one.
                        c if c == quote && chars.next_if_eq(&quote).is_none() => break,
                        '`' if quote == '"' => word.push(chars.next()?),
                        c => word.push(c),
                    }
                }
            }
            Some('`') => word.get_or_insert_default().extend(chars.next().filter(|c| !"\r\n".contains(*c))),
            Some(c) if !c.is_whitespace() && !";|&,()".contains(c) => word.get_or_insert_default().push(c),
            _ => {
                let pipeline = pipelines.last_mut()?;
                let command = pipeline.last_mut()?;
                command.extend(word.take().filter(|word| !word.is_empty()));
                match next {
                    None => return Some(pipelines),
                    Some(',') => command.push(",".into()),
                    Some('|') if chars.next_if_eq(&'|').is_none() => pipeline.push(Command::new()),
                    Some(';' | '\n' | '&' | '|') => pipelines.push(vec![Command::new()]),
                    Some(_) => {}
                }
            }
        }
    }
}

fn translate(pipeline: &[Command]) -> String {
    let mut commands: Vec<Command> = Vec::new();
    // The folders and globs of a `Get-ChildItem`, whose files the next command gets.
    let mut listing = Command::new();
    for command in pipeline {
        let Some((program, words)) = command.split_first() else { continue };
        let arguments = Arguments::parse(words);
        let listed = std::mem::take(&mut listing);
        match program.to_lowercase().as_str() {
            "get-childitem" | "gci" | "dir" | "ls" => {
                listing = arguments.paths(0);
                if listing.is_empty() {
                    listing.push(".".into());
                }
                listing.extend(arguments.globs());
            }
            "select-string" | "sls" => commands.push([arguments.search(), listed].concat()),
            "get-content" | "gc" | "type" => commands.push([vec!["cat".into()], arguments.paths(0)].concat()),
            "set-location" | "sl" | "cd" | "chdir" => commands.push([vec!["cd".into()], arguments.paths(0)].concat()),
            _ => commands.push(command.iter().map(|word| native_word(word)).collect()),
        }
    }
    let quoted = |word: &String| format!("'{}'", word.replace('\'', r"'\''"));
    let written = commands.iter().map(|command| command.iter().map(quoted).collect::<Vec<_>>().join(" "));
    written.collect::<Vec<_>>().join(" | ")
}

/// A word for a program such as `rg` may be a pattern, whose backslashes have to stay.
fn native_word(word: &str) -> String {
    if word.starts_with(".\\") || word.starts_with("..\\") { word.replace('\\', "/") } else { word.to_owned() }
}

/// A cmdlet's arguments. Each value is a list, since `a, b` is one argument.
#[derive(Default)]
struct Arguments {
    named: Vec<(String, Vec<String>)>,
    positional: Vec<Vec<String>>,
}

impl Arguments {
    fn parse(words: &[String]) -> Self {
        let mut parsed = Self::default();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            let name = word.strip_prefix('-').map(str::to_lowercase);
            let takes_value = name.as_deref().is_some_and(|name| VALUED.contains(&name));
            let first = if takes_value { words.next() } else { name.is_none().then_some(word) };
            let mut values: Vec<String> = first.into_iter().cloned().collect();
            while words.next_if(|next| *next == ",").is_some() {
                values.extend(words.next().cloned());
            }
            match name {
                Some(name) => parsed.named.push((name, values)),
                None => parsed.positional.push(values),
            }
        }
        parsed
    }

    fn named(&self, names: &[&str]) -> Option<&Vec<String>> {
        self.named.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, values)| values)
    }

    /// `-Path`, or else the positional argument at that place.
    fn paths(&self, position: usize) -> Vec<String> {
        let paths = self.named(&["path", "literalpath"]).or(self.positional.get(position));
        paths.into_iter().flatten().map(|path| path.replace('\\', "/")).collect()
    }

    fn globs(&self) -> impl Iterator<Item = String> {
        self.named(&["include", "filter"]).into_iter().flatten().map(|glob| format!("--glob={glob}"))
    }

    /// The `rg` command for a `Select-String`.
    fn search(&self) -> Command {
        let named = self.named(&["pattern"]);
        let patterns = named.or(self.positional.first()).into_iter().flatten();
        let mut command = vec!["rg".to_owned()];
        command.extend(self.named(&["simplematch"]).map(|_| "--fixed-strings".to_owned()));
        command.extend(patterns.map(|pattern| format!("--regexp={pattern}")));
        command.extend(self.globs());
        command.extend(self.paths(usize::from(named.is_none())));
        command
    }
}

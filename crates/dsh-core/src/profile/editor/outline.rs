//! Where each value of a YAML text lies.
//!
//! Only a parser's positions are taken from a library. A patch file needs an editor that can add to a list in brackets
//! and to a mapping in braces over several lines, which `yamlpatch` refuses to do.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use libyaml_safer::{Event, EventData, MappingStyle, Parser, SequenceStyle};

pub struct Node {
    pub kind: Kind,
    /// In bytes. A block ends with its last value, before any comment.
    pub span: Range<usize>,
    pub line: usize,
    /// Whether it is written in brackets or braces.
    pub is_flow: bool,
    /// Whether it has a tag, is an alias or is a scalar with an anchor, so that its text is more than its value.
    pub is_computed: bool,
}

pub enum Kind {
    /// Nothing at all, as after `config:`. It has no place of its own.
    Blank,
    Scalar(String),
    List(Vec<Node>),
    Mapping(Vec<Entry>),
}

pub struct Entry {
    pub key: Node,
    pub value: Node,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Mapping(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }
}

/// The outline of the text's first document; `None` if it has only comments. Parse the text with `serde_yaml` first,
/// which limits its nesting.
pub fn of(text: &str) -> Result<Option<Node>> {
    // The parser needs a line break after a block of text.
    let ended = format!("{text}\n");
    let mut parser = Parser::new();
    parser.set_input(ended.as_bytes());
    let mut events = parser.collect::<Result<Vec<_>, _>>().context("it is not valid YAML")?.into_iter();
    let Some(first) = events.find(|event| !is_boundary(event)) else { return Ok(None) };
    let root = node(text, first, &mut events, 0)?;
    Ok(Some(root).filter(|root| !matches!(root.kind, Kind::Blank)))
}

/// The value that starts with this event, somewhere after the byte `after`.
fn node(text: &str, event: Event, later: &mut impl Iterator<Item = Event>, after: usize) -> Result<Node> {
    let start = (event.start_mark.index as usize).min(text.len());
    // The span of a block of text ends with line breaks.
    let end = start + text[start..(event.end_mark.index as usize).min(text.len())].trim_end().len();
    let line = event.start_mark.line as usize + 1;
    let leaf = Node { kind: Kind::Blank, span: start..end, line, is_flow: false, is_computed: false };
    match event.data {
        EventData::Scalar { .. } if start == end => Ok(Node { span: after..after, ..leaf }),
        EventData::Scalar { value, tag, anchor, .. } => {
            Ok(Node { kind: Kind::Scalar(value), is_computed: tag.is_some() || anchor.is_some(), ..leaf })
        }
        EventData::SequenceStart { tag, style, .. } => {
            let opened = Node { is_flow: style == SequenceStyle::Flow, is_computed: tag.is_some(), ..leaf };
            filled(text, opened, later, |items| Ok(Kind::List(items)))
        }
        EventData::MappingStart { tag, style, .. } => {
            let opened = Node { is_flow: style == MappingStyle::Flow, is_computed: tag.is_some(), ..leaf };
            filled(text, opened, later, |children| paired(children).map(Kind::Mapping))
        }
        _ => Ok(Node { kind: Kind::Scalar(String::new()), is_computed: true, ..leaf }),
    }
}

/// Reads to the end of the list or mapping that `opened` starts.
fn filled(
    text: &str,
    opened: Node,
    later: &mut impl Iterator<Item = Event>,
    kind: fn(Vec<Node>) -> Result<Kind>,
) -> Result<Node> {
    // An anchor may stand before the opening bracket.
    let start = if opened.is_flow { opened.span.end.saturating_sub(1) } else { opened.span.start };
    let mut children: Vec<Node> = Vec::new();
    loop {
        let so_far = children.last().map_or(start, |child| child.span.end);
        let event = later.next().context("it ends too early")?;
        if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
            let end = if opened.is_flow { event.end_mark.index as usize } else { so_far };
            return Ok(Node { kind: kind(children)?, span: start..end, ..opened });
        }
        children.push(node(text, event, later, so_far)?);
    }
}

fn is_boundary(event: &Event) -> bool {
    use EventData::{DocumentEnd, DocumentStart, StreamEnd, StreamStart};
    matches!(event.data, StreamStart { .. } | DocumentStart { .. } | DocumentEnd { .. } | StreamEnd)
}

fn paired(children: Vec<Node>) -> Result<Vec<Entry>> {
    let mut children = children.into_iter();
    let mut entries = Vec::new();
    while let Some(key) = children.next() {
        let value = children.next().ok_or_else(|| anyhow!("line {}: a key has no value", key.line))?;
        entries.push(Entry { key, value });
    }
    Ok(entries)
}

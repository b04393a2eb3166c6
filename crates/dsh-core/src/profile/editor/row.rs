//! Edits one row in the text of a patch file, and leaves every other byte as it is.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value, json};

use super::Wanted;
use super::outline::{self, Entry, Kind, Node};
use crate::config::is_same_name;
use crate::text::without_bom;
use crate::{Words, words};

type Config = Map<String, Value>;

/// A patch file that parses.
struct Patches<'a> {
    text: &'a str,
    value: Value,
    outline: Option<Node>,
}

/// The entry whose `config` is in force or, if none has one, the last that names the row.
struct Found<'a> {
    node: &'a Node,
    /// Its place in [`Patches::value`], as a JSON pointer.
    pointer: String,
}

/// Replaces these bytes with that text.
struct Splice {
    bytes: Range<usize>,
    text: String,
}

/// The text in which the row has the wanted settings. A row that gets its first `config` starts from `inherited`,
/// since a `config` replaces the whole of an earlier one.
pub fn edit(text: &str, id: &str, inherited: &Config, wanted: &[(&str, Wanted)]) -> Result<String> {
    let body = without_bom(text);
    let mut edited = body.to_owned();
    for (name, wanted) in wanted {
        // Each round changes one key, and the file may spell a name in several ways.
        loop {
            let next = Patches::parse(&edited)?.with_setting(id, inherited, name, wanted)?;
            if next == edited {
                break;
            }
            edited = next;
        }
    }
    Ok(format!("{}{edited}", &text[..text.len() - body.len()]))
}

/// The `config` that the text gives the row.
pub fn config_in(text: &str, id: &str) -> Result<Option<Value>> {
    let patches = Patches::parse(without_bom(text))?;
    Ok(patches.find(id).and_then(|row| patches.value.pointer(&row.pointer)?.get("config").cloned()))
}

/// The line at which the text gives the row a `config`.
pub fn line_of_config(text: &str, id: &str) -> Result<Option<usize>> {
    let patches = Patches::parse(without_bom(text))?;
    Ok(patches.find(id).and_then(|row| Some(row.node.entry("config")?.key.line)))
}

/// The id and the line of each row that the text inserts.
pub fn inserted_rows(text: &str) -> Result<Vec<(String, usize)>> {
    let patches = Patches::parse(without_bom(text))?;
    let lists = patches.outline.iter().flat_map(Node::items).filter_map(|patch| patch.get("insert"));
    Ok(lists.flat_map(Node::items).filter_map(|row| Some((row.get("id")?.text()?.to_owned(), row.line))).collect())
}

/// The text in which each `insert` of the row has become a patch of the row that our bundle inserts.
pub fn without_insert(text: &str, id: &str) -> Result<String> {
    let body = without_bom(text);
    let mut edited = body.to_owned();
    while let Some(next) = Patches::parse(&edited)?.towards_no_insert(id)? {
        edited = next;
    }
    Ok(format!("{}{edited}", &text[..text.len() - body.len()]))
}

/// The config with these settings made so.
pub fn with_wanted(config: &Config, wanted: &[(&str, Wanted)]) -> Config {
    let mut config = config.clone();
    for (name, wanted) in wanted {
        let mut keys: Vec<_> = config.keys().filter(|key| is_same_name(name, key)).cloned().collect();
        let wants_default = matches!(wanted, Wanted::Value(Value::Null));
        if keys.is_empty() && !wants_default {
            keys.push((*name).to_owned());
        }
        for key in keys {
            let value = config.entry(key).or_insert(Value::Null);
            *value = match wanted {
                Wanted::Value(wanted) => wanted.clone(),
                Wanted::Members(members) => match missing(members, value) {
                    missing if missing.is_empty() && !value.is_null() => continue,
                    missing => [as_list(value), missing].concat().into(),
                },
            };
        }
    }
    config
}

/// A whole row, as a person would write it.
pub fn as_block(id: &str, config: &Config) -> String {
    format!("- id: {id}\n  config:{}", block_entries(config, "    "))
}

impl<'a> Patches<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let yaml = yaml_of(text).map_err(|cause| anyhow!(cause))?;
        let value = serde_json::to_value(yaml).context(words!("it is not a list of rows", "它不是由各项组成的列表"))?;
        let outline = outline::of(text)?;
        if let Some(root) = &outline {
            ensure!(value.is_array(), at(root.line, words!("it is not a list of rows", "它不是由各项组成的列表")));
        }
        Ok(Self { text, value, outline })
    }

    fn find(&self, id: &str) -> Option<Found<'_>> {
        let mut rows = Vec::new();
        for (index, patch) in self.outline.as_ref()?.items().iter().enumerate() {
            let Some(inserted) = patch.get("insert") else {
                // The host skips a patch whose `name` is another package's.
                let name = patch.get("name").and_then(Node::text);
                if name.is_none_or(|name| name == format!("dsh-{id}")) {
                    rows.push(Found { node: patch, pointer: format!("/{index}") });
                }
                continue;
            };
            for (inner, node) in inserted.items().iter().enumerate() {
                rows.push(Found { node, pointer: format!("/{index}/insert/{inner}") });
            }
        }
        rows.retain(|row| self.value.pointer(&row.pointer).is_some_and(|row| row["id"] == id));
        rows.into_iter().max_by_key(|row| row.node.get("config").is_some())
    }

    fn with_setting(&self, id: &str, inherited: &Config, name: &str, wanted: &Wanted) -> Result<String> {
        let setting = [(name, wanted.clone())];
        let mut expected = if self.value.is_null() { json!([]) } else { self.value.clone() };
        let Some(row) = self.find(id) else {
            let config = with_wanted(inherited, &setting);
            if config == *inherited {
                return Ok(self.text.to_owned());
            }
            let splices = self.add_row(id, &config);
            expected.as_array_mut().context("it is not a list of rows")?.push(json!({"id": id, "config": config}));
            return self.spliced(splices, &expected, self.text.lines().count());
        };

        let written = expected.pointer_mut(&row.pointer).context("the row is lost")?;
        refuse_if_computed(row.node, words!("the row", "这一项"))?;
        let config_entry = row.node.entry("config");
        if let Some(entry) = config_entry {
            refuse_if_computed(&entry.value, words!("`config`", "`config` "))?;
        }
        let old = match written.get("config") {
            None => inherited.clone(),
            Some(Value::Null) => Config::new(),
            Some(Value::Object(config)) => config.clone(),
            Some(_) => bail!(at(
                row.node.line,
                words!("`config` is not made of `name: value` lines", "`config` 不是由 `名称: 值` 的行组成的")
            )),
        };
        let new = with_wanted(&old, &setting);
        let Some((key, value)) = new.iter().find(|&(key, value)| old.get(key) != Some(value)) else {
            return Ok(self.text.to_owned());
        };
        let splice = match config_entry {
            None if row.node.is_flow => self.add_entry(row.node, "config", &format!(" {}", json!(new))),
            None => self.add_entry(row.node, "config", &block_entries(&new, &self.deeper_than(row.node))),
            Some(config) => match (&config.value.kind, config.value.entry(key)) {
                (Kind::Mapping(_), Some(entry)) => {
                    written["config"][key] = value.clone();
                    return self.spliced(self.change_entry(entry, &old[key], value)?, &expected, entry.key.line);
                }
                (Kind::Mapping(_), None) => self.add_entry(&config.value, key, &format!(" {}", flow(value))),
                (Kind::Blank, _) if !row.node.is_flow => {
                    let lines = block_entries(&new, &self.deeper_than(row.node));
                    Splice::at(self.end_of_line(config.key.span.end), lines)
                }
                _ => self.replace_value(config, &json!(new)),
            },
        };
        written["config"] = new.clone().into();
        self.spliced(vec![splice], &expected, row.node.line)
    }

    /// One step of [`without_insert`]: the row gets our package's name, or else moves. `None` if none is left.
    fn towards_no_insert(&self, id: &str) -> Result<Option<String>> {
        let found = self.outline.iter().flat_map(Node::items).enumerate().find_map(|(index, patch)| {
            let insert = patch.entry("insert")?;
            let inner = insert.value.items().iter().position(|row| row.get("id").and_then(Node::text) == Some(id))?;
            Some((index, patch, insert, inner))
        });
        let Some((index, patch, insert, inner)) = found else { return Ok(None) };
        let row = &insert.value.items()[inner];
        ensure!(!insert.value.is_flow, at(row.line, words!("the `insert` is in brackets", "`insert` 写在方括号里")));
        let mut expected = self.value.clone();

        let package = format!("dsh-{id}");
        if let Some(name) = row.entry("name").filter(|name| name.value.text() != Some(&package)) {
            refuse_if_computed(&name.value, words!("`name`", "`name` "))?;
            expected[index]["insert"][inner]["name"] = json!(package);
            return self.spliced(vec![self.replace_value(name, &json!(package))], &expected, row.line).map(Some);
        }

        let indent = |node: &Node| self.text[self.start_of_line(node.span.start)..].find(|c| c != ' ').unwrap_or(0);
        let excess = " ".repeat(indent(row).saturating_sub(indent(patch)));
        let lines = self.start_of_line(row.span.start)..self.end_of_line(row.span.end);
        let moved = self.text[lines.clone()].lines().map(|line| line.strip_prefix(&excess).unwrap_or(line));
        let moved = moved.collect::<Vec<_>>().join("\n");

        let rows = expected[index].get_mut("insert").and_then(Value::as_array_mut).context("the row is lost")?;
        let value = rows.remove(inner);
        let was_alone = rows.is_empty();
        let patches = expected.as_array_mut().context("it is not a list of rows")?;
        let splices = if was_alone {
            patches[index] = value;
            vec![self.remove_key(insert), Splice { bytes: lines, text: moved }]
        } else {
            patches.insert(index + 1, value);
            let cut = Splice { bytes: self.end_of_previous_line(row)..lines.end, text: String::new() };
            vec![cut, Splice::at(self.end_of_line(patch.span.end), format!("\n{moved}"))]
        };
        self.spliced(splices, &expected, row.line).map(Some)
    }

    /// Takes away the line of a key whose value is on the next ones, but not its comment.
    fn remove_key(&self, entry: &Entry) -> Splice {
        let rest = self.text[self.after_colon(entry)..].trim_start_matches(' ');
        let kept = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
        Splice { bytes: self.start_of_line(entry.key.span.start)..self.text.len() - kept.len(), text: String::new() }
    }

    fn add_row(&self, id: &str, config: &Config) -> Vec<Splice> {
        let end = self.text.len();
        let line_break = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        let append = |indent: &str| {
            let lines: String = as_block(id, config).lines().map(|line| format!("{indent}{line}\n")).collect();
            Splice::at(end, format!("{line_break}{lines}"))
        };
        let Some(root) = &self.outline else { return vec![append("")] };
        match root.items().first() {
            None => vec![self.remove_empty_list(root), append("")],
            Some(_) if root.is_flow => {
                vec![self.add_in_brackets(root, &json!({"id": id, "config": config}).to_string())]
            }
            Some(_) => {
                let first_line = &self.text[self.start_of_line(root.span.start)..];
                vec![append(&first_line[..first_line.len() - first_line.trim_start_matches(' ').len()])]
            }
        }
    }

    /// Takes away the `[]` of a fresh profile, with its line if it has that to itself.
    fn remove_empty_list(&self, list: &Node) -> Splice {
        let mut inside = self.text[list.span.start + 1..list.span.end - 1].to_owned();
        let mut bytes = list.span.clone();
        if inside.trim().is_empty() {
            inside.clear();
            let rest = &self.text[bytes.end..];
            let after_line = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'));
            if let Some(after_line) = after_line.filter(|_| self.start_of_line(bytes.start) == bytes.start) {
                bytes.end = self.text.len() - after_line.len();
            }
        }
        Splice { bytes, text: inside.replace("\r\n", "\n") }
    }

    /// `value` starts with a space or a line break.
    fn add_entry(&self, mapping: &Node, key: &str, value: &str) -> Splice {
        if mapping.is_flow {
            return self.add_in_brackets(mapping, &format!("{}:{value}", json!(key)));
        }
        Splice::at(self.end_of_line(mapping.span.end), format!("\n{}{key}:{value}", self.indent_of(mapping)))
    }

    fn add_in_brackets(&self, collection: &Node, text: &str) -> Splice {
        match collection.items().last().or(collection.entries().last().map(|entry| &entry.value)) {
            Some(last) => Splice::at(last.span.end, format!(", {text}")),
            None => Splice::at(collection.span.start + 1, text.to_owned()),
        }
    }

    fn change_entry(&self, entry: &Entry, old: &Value, new: &Value) -> Result<Vec<Splice>> {
        let name = entry.key.text().unwrap_or_default();
        let line = entry.key.line;
        let list = &entry.value;
        refuse_if_computed(list, words!("`{name}`", "`{name}` "))?;
        match (&list.kind, new.as_array()) {
            (Kind::List(_), Some(new)) if !list.is_flow => Ok(self.change_lines(entry, &as_list(old), new)),
            (Kind::List(_), Some(all)) if all.starts_with(&as_list(old)) => {
                let added: Vec<_> = all.iter().skip(as_list(old).len()).map(flow).collect();
                Ok(vec![self.add_in_brackets(list, &added.join(", "))])
            }
            (Kind::List(items), Some(new)) => {
                let marks = |node: &Node| self.text[node.span.clone()].matches('#').count();
                let has_comments = marks(list) > items.iter().map(marks).sum();
                ensure!(
                    !has_comments,
                    at(line, words!("the comments inside `{name}` would be lost", "`{name}` 里的注释会丢失"))
                );
                let old = as_list(old);
                let as_written = |member| match item_of(list, &old, member) {
                    Some(item) => self.text[item.span.clone()].replace("\r\n", "\n"),
                    None => flow(member),
                };
                let members: Vec<_> = new.iter().map(as_written).collect();
                Ok(vec![Splice { bytes: list.span.clone(), text: format!("[{}]", members.join(", ")) }])
            }
            (Kind::List(_) | Kind::Mapping(_), _) => {
                bail!(at(line, words!("`{name}` holds something else", "`{name}` 里是别的内容")))
            }
            _ => Ok(vec![self.replace_value(entry, new)]),
        }
    }

    /// For a list with a line for each member. One that stays or moves keeps its line, and so its comment.
    fn change_lines(&self, entry: &Entry, old: &[Value], mut new: &[Value]) -> Vec<Splice> {
        let list = &entry.value;
        let mut splices = Vec::new();
        if new.is_empty() {
            splices.push(Splice::at(self.after_colon(entry), " []".to_owned()));
        }
        let lines_of = |item: &Node| self.end_of_previous_line(item)..self.end_of_line(item.span.end);
        let line_for = |member: &Value, indent: &str| match item_of(list, old, member) {
            Some(moved) => self.text[lines_of(moved)].replace("\r\n", "\n"),
            None => format!("\n{indent}- {}", flow(member)),
        };
        let mut indent = "";
        for (number, (item, member)) in list.items().iter().zip(old).enumerate() {
            let line = &self.text[self.start_of_line(item.span.start)..];
            indent = &line[..line.len() - line.trim_start_matches(' ').len()];
            while let Some((added, rest)) = new.split_first().filter(|(next, _)| !old[number..].contains(next)) {
                splices.push(Splice::at(self.end_of_previous_line(item), line_for(added, indent)));
                new = rest;
            }
            match new.split_first() {
                Some((next, rest)) if next == member => new = rest,
                _ => splices.push(Splice { bytes: lines_of(item), text: String::new() }),
            }
        }
        let added = new.iter().map(|member| line_for(member, indent)).collect();
        splices.push(Splice::at(self.end_of_line(list.span.end), added));
        splices
    }

    fn end_of_previous_line(&self, node: &Node) -> usize {
        let before = &self.text[..self.start_of_line(node.span.start)];
        before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before).len()
    }

    fn replace_value(&self, entry: &Entry, value: &Value) -> Splice {
        match entry.value.kind {
            Kind::Blank => Splice::at(self.after_colon(entry), format!(" {}", flow(value))),
            _ => Splice { bytes: entry.value.span.clone(), text: flow(value) },
        }
    }

    fn after_colon(&self, entry: &Entry) -> usize {
        let after_key = entry.key.span.end;
        self.text[after_key..].find(':').map_or(after_key, |colon| after_key + colon + 1)
    }

    /// Applies the splices, which are in the order of the text, and makes sure that the result says what it should.
    fn spliced(&self, splices: Vec<Splice>, expected: &Value, line: usize) -> Result<String> {
        let line_break = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text = self.text.to_owned();
        for splice in splices.into_iter().rev() {
            text.replace_range(splice.bytes, &splice.text.replace('\n', line_break));
        }
        let is_right = Patches::parse(&text).is_ok_and(|result| result.value == *expected);
        is_right.then_some(text).ok_or_else(|| {
            anyhow!(at(
                line,
                words!("an edit here would change more than this setting", "在这里修改会连带改变其他内容")
            ))
        })
    }

    /// As many spaces as there are characters before the mapping's keys.
    fn indent_of(&self, mapping: &Node) -> String {
        let start = mapping.entries().first().map_or(mapping.span.start, |entry| entry.key.span.start);
        " ".repeat(self.text[self.start_of_line(start)..start].chars().count())
    }

    fn deeper_than(&self, mapping: &Node) -> String {
        format!("{}  ", self.indent_of(mapping))
    }

    fn start_of_line(&self, byte: usize) -> usize {
        self.text[..byte].rfind('\n').map_or(0, |line_break| line_break + 1)
    }

    fn end_of_line(&self, byte: usize) -> usize {
        self.text[byte..].find(['\r', '\n']).map_or(self.text.len(), |line_break| byte + line_break)
    }
}

impl Splice {
    fn at(byte: usize, text: String) -> Self {
        Self { bytes: byte..byte, text }
    }
}

fn refuse_if_computed(node: &Node, Words { en, zh }: Words) -> Result<()> {
    let is_computed = node.is_computed || node.entry("<<").is_some();
    let cause = words!(
        "{en} comes from a tag such as `!!js`, an anchor, an alias or a merge",
        "{zh}来自 `!!js` 之类的标签、锚点、别名或合并",
    );
    ensure!(!is_computed, at(node.line, cause));
    Ok(())
}

/// Only this type of value refuses a key that is given twice, as the host does.
pub fn yaml_of(text: &str) -> Result<serde_yaml::Value, Words> {
    serde_yaml::from_str(without_bom(text)).map_err(|error| not_yaml(&error))
}

fn not_yaml(error: &serde_yaml::Error) -> Words {
    let cause = words!("it is not valid YAML: {error}", "不是有效的 YAML：{error}");
    match error.location() {
        Some(place) => at(place.line(), cause),
        None => cause,
    }
}

fn at(line: usize, Words { en, zh }: Words) -> Words {
    words!("line {line}: {en}", "第 {line} 行：{zh}")
}

/// Where `list`, whose values are `members`, has this one.
fn item_of<'a>(list: &'a Node, members: &[Value], member: &Value) -> Option<&'a Node> {
    list.items().get(members.iter().position(|other| other == member)?)
}

/// A single name counts as a list of one.
fn as_list(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(members) => members.clone(),
        single => vec![single.clone()],
    }
}

/// YAML reads an unquoted `2024` as a number, which is still that name.
fn missing(wanted: &[String], list: &Value) -> Vec<Value> {
    let name = |member: &Value| member.as_str().map_or_else(|| member.to_string(), str::to_owned);
    let present: Vec<_> = as_list(list).iter().map(name).collect();
    wanted.iter().filter(|member| !present.contains(member)).map(|member| json!(member)).collect()
}

/// Each entry on a new line.
fn block_entries(config: &Config, indent: &str) -> String {
    config.iter().map(|(name, value)| format!("\n{indent}{name}: {}", flow(value))).collect()
}

/// JSON is YAML too, and quotes every text.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(members) => format!("[{}]", members.iter().map(flow).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

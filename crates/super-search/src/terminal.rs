//! Results as a person reads them. Old text cannot steer the terminal: its control characters are dropped.

use anstream::{eprintln, println};
use anstyle::{AnsiColor, Style};
use dsh_core::cli::{command, quoted};
use dsh_core::text::one_line;

use crate::answers::{Anchor, Hit, Label, Latest, Match, Preview, Progress, Recent, Results};
use crate::index::view::View;
use crate::log::Role;
use crate::notices;
use crate::query::MAX_QUERY;
use crate::query::period::shown;
use crate::tools::{fix, short_id};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const MATCH: Style = AnsiColor::Red.on_default().bold();

/// How to have a conversation printed.
pub struct Show<'a> {
    pub view: &'a View,
    /// The program with this run's options, as a shell takes it.
    pub command: String,
}

impl Show<'_> {
    fn print(&self, session: &Label, anchor: Option<&Anchor>) {
        let place = match anchor {
            None | Some(Anchor { role: Role::Title, .. }) => String::new(),
            Some(Anchor { role, seq, .. }) if role.is_action() => format!(" --seq {seq} --actions"),
            Some(Anchor { seq, .. }) => format!(" --seq {seq}"),
        };
        let id = quoted(&short_id(self.view, &session.session_id));
        println!("  {DIM}{} {id}{place}{DIM:#}\n", self.command);
    }
}

pub fn results(results: &Results, show: &Show) {
    let Results { hits, total, offset, sessions, .. } = results;
    if results.query_cut {
        eprintln!("warning: the query was cut to {MAX_QUERY} characters");
    }
    let mut opening = notices::readings(&results.readings, results.left_out, "--literal");
    opening.extend(notices::mended(results).map(|notice| format!("{notice} --as-typed mends nothing.")));
    opening.extend(notices::loose(results));
    if let Some(days) = notices::unread_days(results).filter(|_| results.whole_total == 0).map(quoted) {
        opening.push(format!("To list the conversations of those days: search --after {days} --before {days}"));
    }
    if !opening.is_empty() {
        println!("{}\n", opening.join("\n"));
    }
    let mut groups = Vec::<Vec<&Hit>>::new();
    for hit in hits {
        match groups.iter_mut().find(|group| group[0].session.session_id == hit.session.session_id) {
            Some(group) => group.push(hit),
            None => groups.push(vec![hit]),
        }
    }
    for group in groups {
        println!("{}", heading(&group[0].session));
        group.iter().for_each(|hit| print_hit(hit, results.loose));
        show.print(&group[0].session, Some(&group[0].anchor));
    }
    let searched = format!("in {} of {sessions} sessions", notices::searched(results));
    match hits.len() {
        0 if *total == 0 => println!("No match {searched}."),
        0 => println!("There are only {total} hits."),
        shown if results.truncated => {
            println!(
                "Hits {} to {next} of {total}, {searched}. More: --offset {next}",
                offset + 1,
                next = offset + shown
            );
        }
        _ => println!("{total} {} {searched}.", if *total == 1 { "hit" } else { "hits" }),
    }
    if !results.other_roles.is_empty() {
        println!("What the agent did has matches: add --role {}", notices::roles(&results.other_roles));
    }
    skipped(&results.index);
}

fn print_hit(hit: &Hit, are_all_near: bool) {
    let Anchor { role, seq, time, .. } = hit.anchor;
    let seq = if role == Role::Title { String::new() } else { format!(", seq {seq}") };
    let near = if hit.kind == Match::Near && !are_all_near { ", near" } else { "" };
    println!("  {DIM}{}, {}{seq}{near}{DIM:#}", notices::author(&hit.anchor), local(time));
    println!("    {}", highlighted(hit));
    let asked = hit.asked.iter().map(|asked| format!("Asked > {}", one_line(asked, 200)));
    asked.chain(hit.fix.iter().flat_map(fix::lines)).for_each(|line| println!("    {line}"));
}

pub fn latest(recent: &Recent, show: &Show) {
    notices::readings(&recent.readings, 0, "").iter().for_each(|sentence| println!("{sentence}\n"));
    for Latest { session, anchor, messages, snippet, about } in &recent.conversations {
        println!("{}", heading(session));
        println!("  {DIM}{messages} messages, the last at {}{DIM:#}", local(anchor.time));
        println!("    {}", one_line(about.as_ref().filter(|_| !anchor.role.is_action()).unwrap_or(snippet), 1000));
        show.print(session, None);
    }
    let next = recent.offset + recent.conversations.len();
    match recent.truncated {
        true => println!("Conversations {} to {next} of {}. More: --offset {next}", recent.offset + 1, recent.total),
        false => println!("{} conversation(s).", recent.total),
    }
    skipped(&recent.index);
}

pub fn conversation(label: &Label, preview: &Preview) {
    println!("{}", heading(label));
    if preview.earlier > 0 {
        println!("\n{DIM}({} earlier){DIM:#}", preview.earlier);
    }
    for message in &preview.messages {
        let anchor = &message.anchor;
        println!("\n{BOLD}{}{BOLD:#} {DIM}{}, seq {}{DIM:#}", notices::author(anchor), local(anchor.time), anchor.seq);
        println!("{}", message.text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', ""));
    }
    if preview.later > 0 {
        println!("\n{DIM}({} later){DIM:#}", preview.later);
    }
}

pub fn skipped(progress: &Progress) {
    for log in &progress.skipped {
        eprintln!("warning: skipped some or all of {}: {}", one_line(&log.path, 1000), one_line(&log.reason, 1000));
    }
    if progress.skipped_count > progress.skipped.len() {
        eprintln!(
            "warning: and {} more, which `{}` lists",
            progress.skipped_count - progress.skipped.len(),
            command("index")
        );
    }
}

fn heading(Label { title, cwd, archived, subagent, .. }: &Label) -> String {
    let title = one_line(title.as_deref().unwrap_or("(untitled)"), 100);
    let flags = [if *archived { " [archived]" } else { "" }, if *subagent { " [subagent]" } else { "" }].concat();
    format!("{BOLD}{title}{BOLD:#}{flags}  {DIM}{}{DIM:#}", one_line(cwd.as_deref().unwrap_or_default(), 300))
}

fn highlighted(hit: &Hit) -> String {
    let mut line = String::new();
    let mut units = 0;
    let mut edges = hit
        .highlights
        .iter()
        .flat_map(|&[start, end]| [(start, format!("{MATCH}")), (end, format!("{MATCH:#}"))])
        .peekable();
    for c in hit.snippet.chars() {
        line.extend(edges.next_if(|(edge, _)| *edge == units).map(|(_, style)| style));
        line.push(if c.is_control() { ' ' } else { c });
        units += c.len_utf16();
    }
    line.extend(edges.map(|(_, style)| style));
    line
}

fn local(time: i64) -> String {
    shown(time, "%Y-%m-%d %H:%M")
}

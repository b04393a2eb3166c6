//! Results as a person reads them. Old text cannot steer the terminal: its control characters are dropped.

use anstream::{eprintln, println};
use anstyle::{AnsiColor, Style};
use dsh_core::text::one_line;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::answers::{Anchor, Hit, Label, Match, Preview, Progress, Results};
use crate::log::Role;
use crate::notices;
use crate::query::MAX_QUERY;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const MATCH: Style = AnsiColor::Red.on_default().bold();

pub fn results(results: &Results) {
    let Results { hits, total, offset, sessions, .. } = results;
    if results.query_cut {
        eprintln!("warning: the query was cut to its first {MAX_QUERY} characters");
    }
    notices::mended(results).inspect(|notice| println!("{notice} --as-typed mends nothing.\n"));
    let first_near = hits.iter().position(|hit| hit.kind == Match::Near);
    for (index, hit) in hits.iter().enumerate() {
        if first_near == Some(index) {
            println!(
                "{}\n",
                if results.loose { "No message has every term; these are near matches." } else { "Near matches:" }
            );
        }
        let Anchor { role, seq, time, .. } = hit.anchor;
        let place = match role {
            Role::Title => String::new(),
            _ if role.is_action() => format!(" --seq {seq} --actions"),
            _ => format!(" --seq {seq}"),
        };
        println!("{}", heading(&hit.session));
        let id = one_line(&hit.session.session_id, 200);
        println!("  {DIM}{}, {}: show {id}{place}{DIM:#}", notices::author(&hit.anchor), local(time));
        println!("  {}\n", highlighted(hit));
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
    notices::left_out(results).inspect(|notice| println!("{notice}"));
    if !results.other_roles.is_empty() {
        println!("What the agent did has matches: add --role {}", notices::other_roles(results));
    }
    skipped(&results.index);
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
            "warning: and {} more, which `dsh-super-search index` lists",
            progress.skipped_count - progress.skipped.len()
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

fn local(time: i64) -> impl std::fmt::Display {
    Timestamp::from_millisecond(time)
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

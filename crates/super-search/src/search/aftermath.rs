//! What lies around an action: the question that a file was changed for, and what followed an error.

use foldhash::HashSet;

use crate::index::conversation::Conversation;
use crate::index::doc::Doc;
use crate::log::Role;

/// The most steps of a fix that are listed.
const MAX_STEPS: usize = 8;
/// Where there are more, calls of these programs are the first to be left out.
const LOOKING: [&str; 9] = ["ls", "cat", "head", "tail", "grep", "rg", "pwd", "which", "wc"];

/// What followed a command's error until it next succeeded or, if it never did, until the end of the turn.
pub struct Aftermath<'a> {
    pub command: Doc<'a>,
    pub is_fixed: bool,
    /// Commands and files, each once.
    pub steps: Vec<Doc<'a>>,
    pub omitted: usize,
    pub answer: Option<Doc<'a>>,
}

/// The last thing that the person typed before the doc.
pub fn asked<'a>(conversation: Conversation<'a>, doc: Doc) -> Option<Doc<'a>> {
    conversation.questions().take_while(|question| question.seq() < doc.seq()).last()
}

/// None for an error that is not a command's.
pub fn of_error<'a>(conversation: Conversation<'a>, error: Doc) -> Option<Aftermath<'a>> {
    let cause = error.cause()?;
    let is_cause = |doc: &Doc| doc.role() == Role::Command && doc.seq() == cause;
    let mut onward = conversation.actions().skip_while(|doc| !is_cause(doc));
    let command = onward.next()?;
    let later: Vec<_> = onward.filter(|doc| doc.role() != Role::Error && doc.seq() > error.seq()).collect();
    let failed = evenly_spaced(&command.text());
    let passed = conversation.passed();
    let success = later.iter().position(|doc| {
        let is_alike = doc.role() == Role::Command && doc.record().folder == command.record().folder;
        is_alike && passed.contains(&doc.seq()) && ends_with(&evenly_spaced(&doc.text()), &failed)
    });

    let next_question = conversation.questions().map(Doc::seq).find(|&seq| seq > error.seq());
    let between = match success {
        Some(at) => &later[..=at],
        None => &later[..later.iter().take_while(|doc| next_question.is_none_or(|seq| doc.seq() < seq)).count()],
    };
    let mut seen = HashSet::from_iter([failed]);
    let mut steps: Vec<_> = between.iter().copied().filter(|doc| seen.insert(evenly_spaced(&doc.text()))).collect();
    let all = steps.len();
    if all > MAX_STEPS {
        steps.retain(|doc| doc.role() == Role::File || !only_looks(&doc.text()));
    }
    // A fix is most often the first thing that was tried, or the last.
    if steps.len() > MAX_STEPS {
        steps.drain(MAX_STEPS / 2..steps.len() - MAX_STEPS / 2);
    }
    let omitted = all - steps.len();
    let answer = conversation.closing_answer(success.map_or(error.seq(), |at| later[at].seq()));
    Some(Aftermath { command, is_fixed: success.is_some(), steps, omitted, answer })
}

/// And without the redirection that agents add and drop at will.
fn evenly_spaced(command: &str) -> String {
    let lines = command
        .lines()
        .map(|line| line.split_whitespace().filter(|word| *word != "2>&1").collect::<Vec<_>>().join(" "));
    lines.collect::<Vec<_>>().join("\n")
}

fn only_looks(command: &str) -> bool {
    let program = command.split_whitespace().next().unwrap_or_default();
    LOOKING.contains(&program) && !command.contains(['>', ';', '&'])
}

/// Whether a line's success proves that of the command: it is the command, or runs it last and in the same folder.
/// After a pipe it does not.
fn ends_with(line: &str, command: &str) -> bool {
    let Some(before) = line.strip_suffix(command) else { return false };
    let (earlier, lead) = before.rsplit_once(['\n', ';', '&']).unwrap_or(("", before));
    let only_sets_variables = lead.split_whitespace().all(|word| word.contains('=') && !word.starts_with('-'));
    let stands_alone = lead.is_empty() || lead.ends_with(' ');
    let moves = earlier.split([' ', '\n', ';', '&', '(']).any(|word| matches!(word, "cd" | "pushd" | "Set-Location"));
    only_sets_variables && stands_alone && !moves
}

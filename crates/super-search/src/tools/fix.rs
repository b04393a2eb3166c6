//! What followed an error, in a few lines.

use dsh_core::text::one_line;

use crate::answers::Fix;
use crate::log::Role;

/// In characters.
const COMMAND: usize = 200;
const ANSWER: usize = 300;

pub fn lines(Fix { fixed, command, steps, omitted, answer }: &Fix) -> Vec<String> {
    let mut lines = vec![format!("Failed > {}", one_line(command, COMMAND))];
    for step in steps {
        let verb = if step.role == Role::File { "changed" } else { "ran" };
        lines.push(format!("Then {verb} > {}", one_line(&step.text, COMMAND)));
    }
    lines.extend((*omitted > 0).then(|| format!("({omitted} more steps)")));
    let outcome = match (fixed, steps.is_empty()) {
        (true, false) => "The command then succeeded.",
        (true, true) => "The command then succeeded, with no other command or edit between.",
        (false, _) => "That exact command never succeeded later in the conversation.",
    };
    lines.push(outcome.to_owned());
    lines.extend(answer.as_ref().map(|answer| format!("Answer > {}", one_line(answer, ANSWER))));
    lines
}

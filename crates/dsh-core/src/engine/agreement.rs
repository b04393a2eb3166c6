//! Checks that the hooks which a plugin asks for are the methods that it implements.

use std::any::type_name;

use crate::plugin::Unimplemented;
use crate::{Hooks, Plugin};

/// A sentence for each hook that is stated in one of the two places alone.
pub fn mismatches<P: Plugin>(hooks: &Hooks) -> Vec<String> {
    let mut found = Vec::new();
    let mut compare = |method: &str, field: &str, is_implemented: bool, is_asked: bool| {
        if is_asked && !is_implemented {
            found.push(format!("`Hooks::{field}` is set, but `Plugin::{method}` is not implemented"));
        } else if is_implemented && !is_asked && !hooks.partial {
            found.push(format!(
                "`Plugin::{method}` is implemented, but never runs: set `Hooks::{field}`, or `Hooks::partial` if that is meant"
            ));
        }
    };
    compare("prepare", "prepare", is_own(P::prepare), hooks.prepare.is_some());
    compare("before_tool", "before_tool", is_own(P::before_tool), !hooks.before_tool.is_empty());
    compare("after_tool", "after_tool", is_own_with_two(P::after_tool), !hooks.after_tool.is_empty());
    compare("turn_stopping", "turn_stopping", is_own(P::turn_stopping), hooks.turn_stopping.is_some());
    // A plugin may ask for steps only to have its inbox delivered.
    if is_own_with_two(P::before_step) {
        compare("before_step", "step", true, hooks.step.is_some());
    }
    found
}

/// Whether a hook of one argument is the plugin's own. The trait's default returns a type that no other method can.
fn is_own<P, A, F>(_method: impl Fn(P, A) -> F) -> bool {
    !is_default::<F>()
}

fn is_own_with_two<P, A, B, F>(_method: impl Fn(P, A, B) -> F) -> bool {
    !is_default::<F>()
}

fn is_default<F>() -> bool {
    let without_parameters = |name: &'static str| name.split('<').next();
    without_parameters(type_name::<F>()) == without_parameters(type_name::<Unimplemented<()>>())
}

#[cfg(test)]
mod tests {
    use anyhow::Result;

    use super::*;
    use crate::{Config, Context, Note, ToolCall, ToolOutcome};

    #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
    struct NoSettings {}

    impl Config for NoSettings {}

    struct AfterToolOnly;

    impl Plugin for AfterToolOnly {
        const ID: &'static str = "test";
        const VERSION: &'static str = "0";
        type Config = NoSettings;

        fn new(_: Context<NoSettings>) -> Self {
            Self
        }

        fn configure(&self) {}

        async fn after_tool(&self, _: &ToolCall, _: &ToolOutcome) -> Result<Option<Note>> {
            Ok(None)
        }
    }

    #[test]
    fn a_hook_that_is_stated_once_is_named() {
        let write = || vec!["write".to_owned()];
        let agreeing = Hooks { after_tool: write(), step: Some(0), ..Hooks::default() };
        assert_eq!(mismatches::<AfterToolOnly>(&agreeing), [""; 0]);
        assert_eq!(mismatches::<AfterToolOnly>(&Hooks { partial: true, ..Hooks::default() }), [""; 0]);

        let swapped = mismatches::<AfterToolOnly>(&Hooks { before_tool: write(), ..Hooks::default() });
        assert_eq!(swapped[0], "`Hooks::before_tool` is set, but `Plugin::before_tool` is not implemented");
        assert!(swapped[1].starts_with("`Plugin::after_tool` is implemented, but never runs"));
        assert_eq!(swapped.len(), 2);
    }
}
